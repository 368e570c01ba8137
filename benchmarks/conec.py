"""The experiments of the context encoders paper (Li and Gu, after Horn 2017), on the English reference corpus."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import arguments, conll, english_quality, lexloom, print_row, print_table, scratch
from matplotlib.figure import Figure

from lexloom import load

PUBLISHED = {"train.negatives": 13, "train.window": 5, "train.epochs": 10, "train.sample": 1e-3}
PUBLISHED |= {"train.position_weights": "false", "train.learning_rate": 0.025}
SHARES, SEEDS = [0, 0.2, 0.4, 0.6, 0.8, 1], [3, 4, 5]
COMMONEST = 30_000
TYPES = "PER", "LOC", "ORG", "MISC"

parser = arguments(__doc__)
parser.add_argument("--plot", type=Path, default=Path("conec.png"))
parser.add_argument("--keep", type=Path, help="a folder for the runs, to reuse next time")
parser.add_argument("--parts", nargs="*", default=["analogies", "schedules", "tagging"])
options = parser.parse_args()


def analogies(folder):
    recipes = {"CBOW": {"recipe": "cbow", **PUBLISHED}, "conec": {"recipe": "conec", **PUBLISHED}, "Default": {}}
    columns = {}
    for name, settings in recipes.items():
        run = lexloom(["run", options.data / "corpora/enwiki", "--name", name], folder, settings | {"seed": 3})
        score = run.summary["metrics"]["analogy"]
        columns[name] = {part: each["value"] for part, each in (score["parts"] | {"All": score}).items()}
    print_table("Analogies", columns)


def schedules(folder):
    """Horn trains with no subsampling, mostly at a tenth of the rate, and scores on the 30,000 commonest words."""
    print_row("Epochs", "Subsampling", "CBOW", "conec", "CBOW, semantic", "conec, semantic")
    for epochs, sample in (1, 0), (3, 0), (10, 1e-3):
        given = PUBLISHED | {"recipe": "conec", "seed": 3, "train.epochs": epochs, "train.sample": sample}
        run = lexloom(["run", options.data / "corpora/enwiki", "--name", f"horn{epochs}"], folder, given)
        model = load(run.summary["path"])
        tables = np.load(model.folder / "base_vectors.npy"), model.vectors
        scores = [english_quality(options.data, model.words[:COMMONEST], table[:COMMONEST]) for table in tables]
        print_row(epochs, str(sample), *(each[key] for key in ("analogy", "analogy_semantic") for each in scores))


def tagging(folder):
    tagged, settings = conll(options.data, folder / "conll.txt")
    found = np.zeros((len(SEEDS), len(SHARES), 2, 1 + len(TYPES)))
    for seed, by_share in zip(SEEDS, found, strict=True):
        given = settings | PUBLISHED | {"recipe": "conec", "seed": seed, "train.epochs": 20}
        model = load(lexloom(["run", folder / "conll.txt", "--name", f"c{seed}"], folder, given).summary["path"])
        for m, by_split in zip(SHARES, by_share, strict=True):
            scores = [outcomes.score for outcomes in replace(tagged, m=m).score(model).values()]
            by_split[:] = [[score.value, *(score.parts[kind].value for kind in TYPES)] for score in scores]
    print_row("m", "testa", *TYPES, "testb", *TYPES)
    for m, row in zip(SHARES, found.mean(axis=0), strict=True):
        print_row(str(m), *row.ravel().tolist())
    figure = Figure((9, 3.4), layout="constrained")
    for split, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for kind, by_seed in zip(("All", *TYPES), found[:, :, split].transpose(2, 0, 1), strict=True):
            axes.plot(SHARES, by_seed.mean(axis=0), "o-", label=kind, linewidth=3 if kind == "All" else 1, markersize=3)
            axes.fill_between(SHARES, by_seed.min(axis=0), by_seed.max(axis=0), alpha=0.15)
        axes.set(title=("testa", "testb")[split], xlabel="m, the global share", ylabel="F1")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right")
    figure.savefig(options.plot, dpi=90)


with scratch() as temporary:
    for part in options.parts:
        globals()[part](options.keep or temporary)
