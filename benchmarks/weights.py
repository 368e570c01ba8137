"""What a weight does for a small source of medical abstracts that is mixed with Wikipedia."""

import json
import shutil

import numpy as np
import tomli_w
from harness import FEW, accuracies, arguments, lexloom, print_row, read_text, scratch, sets_in, values_of
from threadpoolctl import threadpool_limits

from lexloom import load
from lexloom.evaluate.intrinsic import Scorer

parser = arguments(__doc__)
parser.add_argument("--parts", type=int, default=3, help="how many of Wikipedia's eight parts to use")
parser.add_argument("--weights", type=float, nargs="+", default=[1, 3])
parser.add_argument("--copies", type=int, help="also train on so many copies of the abstracts, with no deduplication")
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
ohsumed = options.data / "domain/ohsumed"


def labelled(part):
    rows = [json.loads(line) for line in read_text(ohsumed / f"{part}.jsonl.zst").split("\n") if line]
    return [row["text"] for row in rows], np.array([row["label"] for row in rows])


def classify(model):
    (train, labels), (test, answers) = ((model.encode(texts), y) for texts, y in map(labelled, ("train", "test")))
    return accuracies(train, labels, test, answers)


def similarities(model, words):
    """Every model is scored on the same `words`, since copies let rarer ones into the vocabulary."""
    scorer = Scorer(words, model.embed_tokens(words))
    medical, general = (
        {
            name: value
            for each in sets_in(options.data, similarity=path)
            for name, value in values_of(each.score(scorer)).items()
        }
        for path in ("similarity/medical", "similarity/en")
    )
    return medical["umnsrs-sim"], medical["umnsrs-rel"], float(np.mean(list(general.values())))


def runs(folder):
    """Yield each run's title, the source of its abstracts, and its other settings."""
    for weight in options.weights:
        yield f"weight {weight:g}", {"path": str(ohsumed / "corpus.jsonl.zst"), "weight": weight}, {}
    if options.copies:
        (folder / "copies").mkdir()
        for copy in range(options.copies):
            shutil.copyfile(ohsumed / "corpus.jsonl.zst", folder / "copies" / f"{copy}.jsonl.zst")
        off = dict.fromkeys(["dedup.exact", "dedup.near", "dedup.templates"], "false")
        yield f"{options.copies} copies", {"path": str(folder / "copies")}, off


with scratch() as folder, threadpool_limits(1):
    wikipedia, words = sorted((options.data / "corpora/enwiki").iterdir())[: options.parts], None
    print_row(
        "Abstracts",
        "Their share",
        "Words",
        f"{FEW} labels",
        "All labels",
        "UMNSRS-sim",
        "UMNSRS-rel",
        "General",
        "CPU s",
    )
    for number, (title, source, settings) in enumerate(runs(folder)):
        (config := folder / "lexloom.toml").write_text(tomli_w.dumps({"sources": [source | {"name": "ohsumed"}]}))
        command = ["run", *wikipedia, "--name", f"mixed{number}", "--config", config]
        run = lexloom(command, folder, {"threads": 1, "seed": options.seed, **settings})
        model = load(run.summary["path"])
        words, sizes = words or model.words, {each.name: each.weight * each.tokens for each in model.manifest.sources}
        share = f"{sizes['ohsumed'] / sum(sizes.values()):.0%}"
        print_row(title, share, len(model), *classify(model), *similarities(model, words), round(run.cpu_seconds))
