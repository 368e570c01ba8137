"""Each stage and the whole run on the English reference corpus, beside peers on the same tokens.

POLARS_MAX_THREADS sets the threads of every side.
"""

import json
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

import numpy as np
import polars as pl
from harness import (
    EQUAL,
    arguments,
    english_quality,
    equal_runs,
    gigabytes,
    lexloom,
    print_row,
    print_stages,
    scratch,
    seconds,
)
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from lexloom import load
from lexloom._utils.jit import kernel
from lexloom._utils.parallel import for_each
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import TokenShard
from lexloom.learn import svd
from lexloom.learn.counting import count_rows, distance_weights
from lexloom.learn.shelf import Shelf
from lexloom.learn.simd import WIDTH, broadcast, fma, padded, total

LANES = (16 if WIDTH == 16 else 8) * WIDTH  # enough independent sums to keep the FMA units busy

parser = arguments(__doc__)
parser.add_argument(
    "--parts", nargs="*", default=["cbow", "skipgram", "counting", "factorizing", "commands", "scaling"]
)
parser.add_argument("--fasttext-epochs", type=int, default=5, help="With fewer, its time for five is estimated.")
options = parser.parse_args()
corpus, threads = options.data / "corpora/enwiki", pl.thread_pool_size()


def quality(words, vectors):
    scores = english_quality(options.data, words, vectors)
    return "{analogy:.1f} ({analogy_semantic:.1f} / {analogy_syntactic:.1f})".format(**scores), scores["similarity"]


@kernel
def multiply_add(rounds, value):
    sums, factor = broadcast(value, LANES), broadcast(value / 2, LANES)
    for _ in range(rounds):
        sums = fma(sums, factor, factor)
    return total(sums)


def share_of_the_fma_limit(model, trained, window, negatives, epochs, sample, **_):
    """The products that CBOW needs, against a loop that does nothing else."""
    multiply_add(1, 0.5)
    limit = threads * 1e9 * LANES / seconds(for_each, lambda _: multiply_add(10**9, 0.5), range(threads), threads)
    counts = model.vocabulary["count"].to_numpy()
    each = padded(model.dim) * (3 * (negatives + 1) + 2 * (window + 1))
    share = epochs * counts @ keep_probabilities(counts, sample) * each / trained["seconds"] / limit
    return f"{share:.0%} of the limit of {limit / 1e9:.0f} billion FMAs a second"


def word2vec(recipe):
    run, theirs, *times = equal_runs(recipe, [corpus], folder, {"threads": threads}, given := EQUAL[recipe])
    model, ours = load(run["path"]), run["stages"]["train"]
    print_row(f"lexloom's {recipe}", ours["seconds"], ours["cpu_seconds"], *quality(model.words, model.vectors))
    print_row(f"gensim's {recipe}", *times, *quality(theirs.index_to_key, theirs.vectors))
    print(f"{recipe}: {times[0] / ours['seconds']:.1f} times gensim's speed")
    if recipe == "cbow":
        print(f"The whole run: {whole.cpu_seconds / times[1]:.2f} of gensim's CPU time")
        print("This kernel:", share_of_the_fma_limit(model, ours, **given))


def scaling():
    """The whole run again, on one thread."""
    one = lexloom(["run", corpus, "--name", "m"], folder / "one-thread", {"threads": 1})
    print_row(f"On one thread, in {one.peak_gb:.2f} GB", one.seconds, one.cpu_seconds)
    print_stages(one)
    serial = (threads * whole.seconds - one.seconds) / (threads - 1) if threads > 1 else 0
    print(
        f"{threads} threads: {one.seconds / whole.seconds:.2f} times one thread's speed, so {serial:.0f} s are serial"
    )


def fasttext():
    """Not among the usual parts, since it takes twenty minutes of CPU and `pip install fasttext-community`."""
    import fasttext

    lexloom(["tokenize", corpus, "-o", tokens := folder / "tokens.txt"], folder)

    def cpu_seconds(epochs):
        started = time.process_time()
        fasttext.train_unsupervised(str(tokens), dim=200, thread=threads, epoch=epochs, verbose=0)
        return time.process_time() - started

    setup, epochs = cpu_seconds(0), options.fasttext_epochs
    cpu = setup + (cpu_seconds(epochs) - setup) * 5 / epochs
    print(f"fastText's skip-gram: {cpu:.0f} CPU seconds, of which {setup:.0f} before its first epoch")
    print(f"The whole run: {whole.cpu_seconds / cpu:.3f} of fastText's CPU time")


def counting():
    """Both count each shard with no stopwords, first in memory and then into Parquet."""

    def group_by(shard):
        words, offsets = shard.segments
        table = pl.LazyFrame({"word": words, "segment": np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))})
        pairs = (
            table.with_columns(context=pl.col("word").shift(step), weight=pl.lit(1 / abs(step), pl.Float32))
            .filter(pl.col("segment") == pl.col("segment").shift(step))
            .drop("segment")
            for step in (*range(-5, 0), *range(1, 6))
        )
        return pl.concat(pairs).group_by("word", "context").agg(pl.col("weight").sum()).collect()

    def count(shard):
        deque(count_rows(shard.segments, np.zeros(len(shard.words), bool), distance_weights(5)), maxlen=0)

    shards = list(map(TokenShard.load, (folder / "work/cache/tokenize").iterdir()))
    ours = min(seconds(for_each, count, shards, threads) for _ in range(2))
    theirs = min(seconds(for_each, group_by, shards, 1) for _ in range(2))
    print(f"Counting: {ours:.2f} s, and a Polars group-by {theirs / ours:.1f} times that")
    settings = {"recipe": "svd", "dim": 8, "count.stopwords": "[]", "threads": threads}
    ours = lexloom(["run", corpus, "--name", "counted"], folder, settings).summary["stages"]["count"]["seconds"]
    written = seconds(
        for_each, lambda shard: group_by(shard).write_parquet(folder / "pairs", compression="lz4"), shards, 1
    )
    print(
        f"The stage: {ours:.2f} s. Polars takes {written / ours:.1f} times that, or {theirs / ours:.1f} with no writing"
    )


def factorizing():
    """scikit-learn has as many columns and products as we do, and is given the PPMI matrix ready."""
    state = json.loads((folder / "work/state/default/1/manifest.json").read_text())["facts"]
    [factorized] = (folder / "work" / entry for entry in state["entries"] if "/svd/" in entry)
    ours = json.loads((factorized / "manifest.json").read_text())["facts"]["singular_values"]
    ppmi = svd.Ppmi(folder / "work" / state["counts"], Shelf(np.inf, folder), threads)
    matrix, started = sparse.vstack([block for _, block in ppmi._blocks(False)], "csr"), time.perf_counter()
    with threadpool_limits(threads):
        theirs = randomized_svd(matrix, 200, n_oversamples=56, n_iter=svd.PASSES - 1, random_state=0)[1]
    ratio = (time.perf_counter() - started) / whole.summary["stages"]["svd"]["seconds"]
    print(
        f"SVD: {ratio:.1f} times scikit-learn's speed. Our singular values sum to {sum(ours) / theirs.sum():.4f} of its"
    )


def commands():
    print(
        f"A cached rerun: {lexloom(['run', corpus, '--name', 'default'], folder, {'threads': threads}).seconds:.1f} s"
    )
    for command in "--help", "versions default --store store", "neighbors default king --store store":
        line = [Path(sys.executable).with_name("lexloom"), *command.split()]
        times = [seconds(subprocess.run, line, cwd=folder, check=True, capture_output=True) for _ in range(5)]
        print(f"{command}: {np.median(times):.2f} s")
    keyed, words = default.to_gensim(), default.words[::50][:1000]
    with threadpool_limits(threads):
        ours = min(seconds(default.neighbors_of, words) for _ in range(3))
        theirs = min(seconds(list, map(keyed.most_similar, words)) for _ in range(3))
    print(f"Neighbours of 1,000 words: {ours:.2f} s, and most_similar {theirs / ours:.1f} times that")


with scratch() as folder:
    # These compile the kernels, which is done once for an installation.
    lexloom(["run", options.data / "corpora/reuters", "--name", "news"], folder / "warm-up", {"train.epochs": 1})
    lexloom(["demo"], folder / "warm-up", {"recipe": "skipgram"})
    print_row(f"{threads} threads", "Seconds", "CPU seconds", "Analogy (semantic / syntactic)", "Similarity")
    whole = lexloom(["run", corpus, "--name", "default"], folder, {"threads": threads})
    default, stages = load(whole.summary["path"]), whole.summary["stages"]
    print(f"The version has {whole.summary['bytes'] / 1e6:.0f} MB, the work folder {gigabytes(folder / 'work'):.2f} GB")
    title = f"The whole default run, in {whole.peak_gb:.2f} GB"
    print_row(title, whole.seconds, whole.cpu_seconds, *quality(default.words, default.vectors))
    print_stages(whole)
    print(
        "Its kernel:", share_of_the_fma_limit(default, stages["train"], window=10, negatives=32, epochs=12, sample=1e-4)
    )
    for part in options.parts:
        word2vec(part) if part in EQUAL else globals()[part]()
