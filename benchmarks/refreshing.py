"""What a refresh costs and keeps, beside cold runs on the English reference corpus."""

import re

import numpy as np
from harness import arguments, classified, english_quality, lexloom, print_row, read_text, scratch
from sklearn.linear_model import LogisticRegression

from lexloom import load
from lexloom.evaluate.comparison import compare

WINDOW, REFRESHES = 34, 10  # deliveries, so that ten refreshes replace 29% of the text
RETRAINED = 4, 8  # of eight updates

parser = arguments(__doc__)
parser.add_argument("--only", choices=["update", "window"])
options = parser.parse_args()
reference, update = (options.data / "corpora" / name for name in ("enwiki", "enwiki-update"))
CLASSIFIED = [(name, pooling) for name in ("sst2", "trec") for pooling in ("weighted", "common")]


def quality(run):
    model = load(run.summary["path"])
    scores = english_quality(options.data, model.words, model.vectors)
    return scores["analogy"], scores["similarity"]


def mean_cosine(old, new):
    return f"{compare(*(load(run.summary['path']) for run in (old, new))).cosines().mean():.3f}"


def examples(run, name, pooling, split):
    texts, labels = classified(options.data, name)[split]
    return load(run.summary["path"]).encode(texts, pooling), labels


def first_stages(run):
    stages = run.summary["stages"]
    return sum(stages[name]["cpu_seconds"] for name in ("read", "tokenize", "count", "train"))


def try_update(folder):
    lexloom(["demo"], folder / "warm-up")
    first = lexloom(["run", reference, "--name", "m"], folder / "warm")
    warm = lexloom(["refresh", reference, update, "--name", "m"], folder / "warm")
    cold = lexloom(["run", reference, update, "--name", "m"], folder / "cold")
    print_row("With the update", "CPU seconds", "Read, tokenise, count, train", "Analogy", "Similarity")
    for name, run in {"A cold run": cold, "A refresh": warm}.items():
        print_row(name, run.cpu_seconds, first_stages(run), *quality(run))
    print(f"Mean cosine to the version before: {mean_cosine(first, warm)}\n")


def try_window(folder):
    text = "".join(read_text(file) for file in [*sorted(reference.iterdir()), *update.iterdir()])
    documents = re.findall(r"(?s)<doc .*?</doc>\n", text)
    deliveries = [folder / f"{number:02}.txt" for number in range(WINDOW + REFRESHES)]
    for file, part in zip(deliveries, np.array_split(np.array(documents, object), len(deliveries)), strict=True):
        file.write_text("".join(part), encoding="utf-8")

    def refresh(name, start, retrain=False):
        command = ["refresh", *deliveries[start : start + WINDOW], "--name", name, *["--from-scratch"] * retrain]
        run = lexloom(command, folder / "window", {"refresh.max_change": 1})
        assert run.summary["warm"] == (start > 0 and not retrain), run.summary["why_cold"]
        if run.summary["held_back"]:
            print(f"Version {run.summary['version']} was held back: {run.summary['reason']}")
        return run

    runs = [refresh("mixed", start, start in RETRAINED) for start in range(max(RETRAINED) + 1)]
    classifiers = {
        task: LogisticRegression(C=10, max_iter=2000).fit(*examples(runs[0], *task, 0)) for task in CLASSIFIED
    }
    print_row("Version", "Analogy", "Similarity", "Mean cosine to the version before", *map(", ".join, classifiers))
    for at, run in enumerate(runs):
        accuracies = [100 * classifier.score(*examples(run, *task, 1)) for task, classifier in classifiers.items()]
        name = f"{at + 1}, {'refreshed' if run.summary['warm'] else 'from scratch'}"
        print_row(name, *quality(run), mean_cosine(runs[at - 1], run) if at else "", *accuracies)
    print_row("Ten refreshes", *quality([refresh("warm", start) for start in range(REFRESHES + 1)][-1]))
    print_row("A cold run on the same text", *quality(refresh("cold", REFRESHES, retrain=True)))


with scratch() as folder:
    if options.only != "window":
        try_update(folder)
    if options.only != "update":
        try_window(folder)
