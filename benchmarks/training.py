"""Quality, time and memory on the English reference corpus, beside gensim's CBOW on the same tokens."""

from harness import arguments, english_quality, gensim_cbow, lexloom, print_row, scratch

from lexloom import load

EQUAL = {"window": 5, "negatives": 16, "epochs": 5, "sample": 1e-3, "learning_rate": 0.025, "position_weights": "false"}

parser = arguments(__doc__)
parser.add_argument("--threads", type=int, default=1)
options = parser.parse_args()
corpus = options.data / "corpora/enwiki"


def quality(words, vectors):
    scores = english_quality(options.data, words, vectors)
    return "{analogy:.1f} ({analogy_semantic:.1f} / {analogy_syntactic:.1f})".format(**scores), scores["similarity"]


with scratch() as folder:
    threads = {"threads": options.threads}
    lexloom(["demo"], folder / "warm-up")  # compiles the kernels, which is done once for an installation
    print_row("", "Seconds", "CPU seconds", "Analogy (semantic / syntactic)", "Similarity")

    whole = lexloom(["run", corpus, "--name", "default"], folder, threads)
    model = load(whole.summary["path"])
    print_row("lexloom, the whole default run", whole.seconds, whole.cpu_seconds, *quality(model.words, model.vectors))

    settings = {"recipe": "cbow", **threads, **{f"train.{key}": value for key, value in EQUAL.items()}}
    cbow = lexloom(["run", corpus, "--name", "cbow"], folder, settings).summary
    model, ours = load(cbow["path"]), cbow["stages"]["train"]
    print_row("lexloom's CBOW, training", ours["seconds"], ours["cpu_seconds"], *quality(model.words, model.vectors))

    lexloom(["tokenize", corpus, "-o", folder / "tokens.txt"], folder)
    theirs, seconds, cpu_seconds = gensim_cbow(
        folder / "tokens.txt",
        options.threads,
        **{key: EQUAL[key] for key in ("window", "epochs", "sample")},
        negative=EQUAL["negatives"],
        alpha=EQUAL["learning_rate"],
    )
    print_row("gensim's CBOW, training", seconds, cpu_seconds, *quality(theirs.index_to_key, theirs.vectors))

print(f"\nCBOW at equal settings: {seconds / ours['seconds']:.1f} times gensim's speed")
print(f"The whole run: {whole.cpu_seconds / cpu_seconds:.2f} of gensim's CPU time, peaking at {whole.peak_gb:.2f} GB")
print(
    "CPU seconds by stage:", {name: round(stage["cpu_seconds"], 1) for name, stage in whole.summary["stages"].items()}
)
