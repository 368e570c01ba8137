"""Is junk filtered or held back, and do honest deliveries pass?"""

import json
import os
import random
import shutil
from collections import Counter
from itertools import product

import polars as pl
from harness import arguments, print_row, scratch
from junk_texts import CHINESE, ENGLISH, NAMES, documents, junk_of, mixed_up, shuffled, size_of, take

os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")

from lexloom import flows

CHEAP = {"dim": 16, "threads": 1, "train.epochs": 2}
REASONS = ["log", "encoded", "mojibake", "symbols", "repetition", "scrambled"]
BYTES = 300_000
GROWTH = [0.01, 0.03, 0.1, 0.2, 0.5, 1, 5]
FILTERED = 0.9  # Junk counts as filtered once this share of its bytes is removed.

parser = arguments(__doc__)
parser.add_argument("--only", choices=["junk", "damage", "honest"])
parser.add_argument("--seed", type=int, default=0, help="chooses the forms of junk, and the honest text")
options = parser.parse_args()
rng = random.Random(options.seed)


class Model:
    """With a first version in production, which candidates leave there."""

    def __init__(self, folder, files):
        self.folder, self.files = folder, files
        self.first = self.refresh(files, promote=True)

    def refresh(self, files, promote=False):
        shutil.rmtree(corpus := self.folder / "corpus", ignore_errors=True)
        corpus.mkdir(parents=True)
        for name, texts in files.items():
            (corpus / f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        return flows.refresh(corpus, "m", self.folder / "store", self.folder / "work", CHEAP, promote=promote)


def failed(summary):
    return [gate.name for gate in summary.gates if gate.status == "fail"]


def filtered(summary, files):
    removed = pl.read_parquet(summary.removed_path).filter(pl.col("reason").is_in(REASONS))
    return [files[file.removesuffix(".jsonl")][line - 1] for file, line in removed["file", "line"].rows()]


def try_junk(folder):
    print_row("Junk", "Corpus", "10%, new file", "10%, mixed in", "30%, new file", "30%, mixed in")
    caught = Counter()
    for sources in (["enwiki", "stackoverflow", "reuters"], ["zhwiki", "shopping"]):
        streams = {source: iter(documents(options.data, source)) for source in sources}
        models = {source: Model(folder / source, {"old": take(streams[source], BYTES)}) for source in sources}
        rests = {source: list(stream) for source, stream in streams.items()}
        for number, kind in enumerate(NAMES):
            source, cells = sources[(number + options.seed) % len(sources)], []
            for share, is_mixed in product([0.1, 0.3], [False, True]):
                model, rest = models[source], iter(rests[source])
                honest = take(rest, BYTES * 0.3) if is_mixed else []
                size = (BYTES + size_of(honest)) * share / (1 - share)
                junk = junk_of(options.data, kind, source, list(rest), size, rng.random())
                files = model.files | {"new": mixed_up(honest + junk, rng)}
                summary = model.refresh(files)
                removed = set(filtered(summary, files))
                gone = size_of(text for text in junk if text in removed) / size_of(junk)
                outcome = "filtered" if gone >= FILTERED else "held" if "delivery" in failed(summary) else "missed"
                caught[outcome] += 1
                cells.append(f"{outcome}, {gone:.0%} removed" if gone else outcome)
            print_row(kind, source, *cells)
    print("\nCounting only the filter and the delivery gate:", dict(caught), "\n")


def try_damage(folder):
    print_row("Corpus", "A file cut to 0 bytes", "Shuffled a tenth at a time", "A shuffled first version")
    for source in ("enwiki", "hotels"):
        stream = iter(documents(options.data, source))
        files = {f"part-{number}": take(stream, BYTES / 4) for number in range(4)}
        model = Model(folder / source, files)
        cut = failed(model.refresh(files | {"part-2": []}))
        spoiled = {
            name: [" ".join(shuffled(rng, [text], source in ENGLISH)) for text in texts]
            if source in CHINESE
            else [" ".join(mixed_up(text.split(), rng)) for text in texts]
            for name, texts in files.items()
        }
        held = 0
        for tenths in range(1, 11):
            now = {
                name: [spoiled[name][at] if at % 10 < tenths else text for at, text in enumerate(texts)]
                for name, texts in files.items()
            }
            held += "delivery" in failed(model.refresh(now, promote=True))
        first = failed(Model(folder / f"{source}-first", spoiled).first)
        print_row(source, ", ".join(cut) or "missed", f"{held} of 10 held", ", ".join(first) or "missed")
    print()


def honest_deliveries(source, stream, old):
    """Each with its description and all the corpus's files."""
    rest = list(stream)
    for growth in GROWTH:
        spare = take(rest, size_of(rest) - size_of(old) * growth)
        new = take(rest[rng.randrange(len(spare)) :], size_of(old) * growth)
        yield f"{growth:.0%} more", {"old": old, "new": new}
    yield "replaced", {"new": take(rest, size_of(old))}
    others = [name for name in (ENGLISH if source in ENGLISH else CHINESE) if name != source]
    for other in ["stackoverflow", "cisi"] if source == "banking77" else [rng.choice(others)]:
        yield f"{other} added", {"old": old, "new": take(documents(options.data, other), size_of(old))}


def try_honest(folder):
    runs, by_delivery, by_any, delivered, removed = 0, 0, 0, 0, 0
    for source in ENGLISH | CHINESE:
        texts = documents(options.data, source)
        old = take(stream := iter(texts), min(BYTES / 2, size_of(texts) / 6.2))
        model = Model(folder / source, {"old": old})
        if model.first.held_back:
            print_row(source, "first version", model.first.reason)
        for about, files in honest_deliveries(source, stream, old):
            summary = model.refresh(files)
            new = set(files["new"])
            removed += size_of(text for text in filtered(summary, files) if text in new)
            runs, delivered = runs + 1, delivered + size_of(files["new"])
            by_delivery += "delivery" in failed(summary)
            by_any += summary.held_back
            if summary.held_back:
                print_row(source, about, summary.reason)
    print(f"Of {runs} honest deliveries, {by_any} were held back, {by_delivery} of them by the delivery gate.")
    print(f"{removed / delivered:.3%} of their text was filtered.")


with scratch() as folder:
    for name, part in {"junk": try_junk, "damage": try_damage, "honest": try_honest}.items():
        if options.only in (None, name):
            part(folder / name)
