"""What a refresh costs and keeps, beside cold runs on the English reference corpus."""

from harness import arguments, english_quality, lexloom, print_row, print_stages, scratch

from lexloom import load
from lexloom.evaluate.comparison import compare

options = arguments(__doc__).parse_args()
reference, update = (options.data / "corpora" / name for name in ("enwiki", "enwiki-update"))


def quality(run):
    model = load(run.summary["path"])
    scores = english_quality(options.data, model.words, model.vectors)
    return scores["analogy"], scores["similarity"]


def mean_cosine(old, new):
    return f"{compare(*(load(run.summary['path']) for run in (old, new))).cosines().mean():.3f}"


def try_update(folder):
    lexloom(["demo"], folder / "warm-up")
    first = lexloom(["run", reference, "--name", "m"], folder / "warm")
    warm = lexloom(["refresh", reference, update, "--name", "m"], folder / "warm")
    cold = lexloom(["run", reference, update, "--name", "m"], folder / "cold")
    print_row("With the update", "CPU seconds", "Analogy", "Similarity")
    for name, run in {"A cold run": cold, "A refresh": warm}.items():
        print_row(name, run.cpu_seconds, *quality(run))
        print_stages(run)
    print(f"Mean cosine to the version before: {mean_cosine(first, warm)}\n")


with scratch() as folder:
    try_update(folder)
