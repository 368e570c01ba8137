"""Importing a 1 GB text file, loading in a new process, and what a classifier loses when a team moves to lexloom."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from gensim.models import KeyedVectors
from harness import arguments, classified, lexloom, print_row, scratch
from peers import Peer
from sklearn.linear_model import LogisticRegression

from lexloom import load
from lexloom.formats.writing import WRITERS

WORDS, DIM, KEPT = 400_000, 300, 5000

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the runs and the peers, to reuse next time")
parser.add_argument("--parts", nargs="*", default=["importing", "loading", "moving"])
options = parser.parse_args()
reference = options.data / "corpora/enwiki"


def seconds(code, *given):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", code, *map(str, given)], check=True)
    return time.perf_counter() - started


def gensim_seconds(file, binary):
    code = (
        "import sys; from gensim.models import KeyedVectors as K; K.load_word2vec_format(sys.argv[1], binary={})['the']"
    )
    return seconds(code.format(binary), file)


def importing():
    """Our words and their compounds, with vectors that answer analogies, in five decimals as in GloVe's files."""
    random, parts = np.random.default_rng(0), {word: (row, row) for row, word in enumerate(ours.words)}
    for a, b in random.integers(0, 20_000, (WORDS, 2)).tolist():
        parts.setdefault(ours.words[a] + ours.words[b], (a, b))
    words, rows = list(parts)[:WORDS], np.array(list(parts.values()))
    wide = ours.vectors @ np.linalg.qr(random.normal(size=(DIM, ours.dim)))[0].T
    with (file := temporary / "large.txt").open("wb") as out:
        out.write(b"%d %d\n" % (WORDS, DIM))
        for some in (slice(first, first + 20_000) for first in range(0, WORDS, 20_000)):
            table = pl.DataFrame(3 * wide[rows[some]].sum(axis=1) + random.normal(0, 0.1, (20_000, DIM)))
            layout = {"include_header": False, "separator": " ", "float_precision": 5, "quote_style": "never"}
            out.write(table.insert_column(0, pl.Series(words[some])).write_csv(**layout).encode())
    (temporary / "kept.txt").write_text("\n".join(words[:: WORDS // KEPT]), encoding="utf-8")
    print_row(f"{file.stat().st_size / 1e9:.2f} GB", "Seconds", "Of which reading", "Peak GB")
    print_row("load_word2vec_format", gensim_seconds(file, False), "", "")
    for name, more in {"large": [], "few": ["--words", temporary / "kept.txt"]}.items():
        run = lexloom(["import", file, "--name", name, *more], temporary)
        reading = load(run.summary["path"]).manifest.stages["import"].seconds
        print_row(f"lexloom import, {run.summary['words']:,} words", run.seconds, reading, f"{run.peak_gb:.2f}")
    time_loading(load("large", temporary / "store"))


def time_loading(model):
    with (file := temporary / "vectors.bin").open("wb") as out:
        WRITERS["word2vec-binary"](out, model.words, np.asarray(model.vectors))
    code, store = "import sys, lexloom; lexloom.load(*sys.argv[1:]).embed(['the'])", model.folder.parents[2]
    mine, theirs = np.median(
        [(seconds(code, model.label, store), gensim_seconds(file, True)) for _ in range(5)], axis=0
    )
    print(f"First lookup, {len(model):,} words: {mine:.3f} s, and gensim {theirs:.2f} s ({theirs / mine:.1f} times)")


def loading():
    time_loading(ours)


def moving():
    lexloom(["tokenize", reference, "-o", folder / "en.txt"], folder)
    peer = Peer("gensim", folder / "en.txt", folder, ours.tokenizer)
    keyed = KeyedVectors(200)
    keyed.add_vectors(peer.words, peer.vectors)
    keyed.save_word2vec_format(str(temporary / "gensim.bin"), binary=True)
    old = load(
        lexloom(["import", temporary / "gensim.bin", "--name", "old", "--corpus", reference], folder).summary["path"]
    )
    summary = lexloom(["run", reference, "--name", "moved", "--align-to", old.label], folder).summary
    new = load(summary["path"])
    print(f"It has gensim's space: {new.space == old.space}. {summary['reason']}")
    print_row("A classifier on sentence vectors", "gensim's", "Ours", "Ours, refitted")
    for name in ("sst2", "trec"):
        train, test = classified(options.data, name)
        before, after = (
            LogisticRegression(alpha=0.1, max_iter=2000).fit(m.encode(train.texts), train.labels) for m in (old, new)
        )
        pairs = (before, old), (before, new), (after, new)
        print_row(name, *(100 * classifier.score(model.encode(test.texts), test.labels) for classifier, model in pairs))


with scratch() as temporary:
    folder = options.keep or temporary
    ours = load(lexloom(["run", reference, "--name", "en", "--no-promote"], folder).summary["path"])
    for part in options.parts:
        globals()[part]()
