"""Inputs that nothing was tuned to, and then each feature through the command line and through Python."""

import re
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import polars as pl
from harness import (
    EQUAL,
    arguments,
    classified,
    equal_runs,
    lexloom,
    print_row,
    print_stages,
    print_table,
    read_text,
    scratch,
    seconds,
)

from lexloom import Index, build_index, load

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the runs, to reuse next time")
parser.add_argument("--parts", nargs="*", default=["inputs", "trainers", "features"])
parser.add_argument("--inputs", nargs="*", default=["chinese", "short", "dim50", "dim300", "million"])
options = parser.parse_args()
english, chinese, news = (options.data / "corpora" / name for name in ("enwiki", "zhwiki", "reuters"))
warnings.filterwarnings("ignore", ".* are missing from")
EVERY_WORD = {"vocabulary.min_count": 1, "text.lowercase": "false", "text.simplify": "false"}


def clauses():
    """The English corpus as one file of short records."""
    lines = (line for file in sorted(english.iterdir()) for line in read_text(file).split("\n") if line[:1] != "<")
    texts = [clause for line in lines for clause in re.split("(?<=[.,;]) ", line) if clause]
    pl.DataFrame({"text": texts}).write_ndjson(file := folder / "clauses.jsonl")
    return file


@cache
def cases():
    """Give the name, corpus and settings of each input that was asked for."""
    known = {
        "chinese": ([chinese], {}),
        "short": ([clauses()] if "short" in options.inputs else [], {}),
        "dim50": ([english], {"dim": 50}),
        "dim300": ([english], {"dim": 300}),
        "million": ([english, chinese], EVERY_WORD),
    }
    return [(name, *known[name]) for name in options.inputs]


def inputs():
    print_row("Input", "Documents", "Words", "Seconds", "Peak GB")
    for name, corpus, settings in cases():
        run = lexloom(["run", *corpus, "--name", name], folder / name, settings)
        print_row(name, f"{run.summary['documents']['read']:,}", f"{run.summary['words']:,}", run.seconds, run.peak_gb)
        print_stages(run)


def trainers():
    print_row("Input", "CBOW against gensim, for two epochs")
    for name, corpus, settings in cases():
        ours, _, theirs, _ = equal_runs("cbow", corpus, folder / name, settings, EQUAL["cbow"] | {"epochs": 2})
        print_row(name, theirs / ours["stages"]["train"]["seconds"])


def times_of(name):
    store, work, out = folder / name / "store", folder / name / "work", temporary / f"{name}-output"
    out.mkdir()
    commands = {
        "show": ["show", name],
        "verify": ["verify", name],
        "neighbors": ["neighbors", name, "war"],
        "neighbors, unseen": ["neighbors", name, "warlikeish"],
        "diff": ["diff", name, name],
        "collocates": ["collocates", name, "war", "--work", work],
        "eval": ["eval", name, "--similarity", options.data / "similarity/en", "--work", work],
        "export": ["export", name, "-o", out / "vectors.txt"],
        "coverage": ["coverage", name, news, "--work", out / "work"],
        "extend": ["extend", name, news, "--name", out.parent.name, "--work", out / "work"],
        "index": ["index", name, news, "-o", out / "index", "--work", out / "work"],
        "search": ["search", out / "index", "oil prices fell"],
    }
    program, quietly = Path(sys.executable).with_name("lexloom"), {"check": True, "capture_output": True}
    times = {
        key: seconds(subprocess.run, [program, *line, "--store", store], **quietly) for key, line in commands.items()
    }
    times["load()"], model = seconds(load, name, store), load(name, store)
    texts = classified(options.data, "sst2")[0].texts[:5000]
    words = list(dict.fromkeys(model.tokenize(" ".join(texts))))
    calls = {
        "encode(5,000 texts)": lambda: model.encode(texts),
        "in_context(5,000 texts joined)": lambda: model.in_context(" ".join(texts)),
        "induce()": lambda: model.induce(["a ___ is a small bird"]),
        "matrix(their words)": lambda: model.matrix(words, counts=dict.fromkeys(words, 1)),
        "neighbors_of(1,000 words)": lambda: model.neighbors_of(words[:1000]),
        "build_index()": lambda: build_index(name, news, out / "again", store, work=out / "work"),
        "search_all(1,000 texts)": lambda: Index(out / "again", store).search_all(texts[:1000]),
    }
    return {key: f"{value:.2f}" for key, value in (times | {key: seconds(call) for key, call in calls.items()}).items()}


def features():
    lexloom(["run", english, "--name", "english"], folder / "english")
    print_table("Seconds", {name: times_of(name) for name in ("demo", "english", "million")})


with scratch() as temporary:
    folder = options.keep or temporary
    lexloom(["demo"], folder / "demo")
    for part in options.parts:
        globals()[part]()
