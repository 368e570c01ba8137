"""Stages from tokens to vectors."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lexloom.corpus.columns import read_table
from lexloom.corpus.tokens import TokenShard, training_text
from lexloom.corpus.vocabulary import keep_probabilities
from lexloom.learn import cells, counting, fusion, merging, subwords, svd, word2vec
from lexloom.model.folder import NGRAM_VECTORS, NGRAMS, VECTORS
from lexloom.settings import TrainSettings
from lexloom.tasks.stage import Facts, stage

OUTPUTS = "outputs.npy"


@stage("count", version=1)
def count(out: Path, tokens: Path, stopwords: list[str], window: int, weighting: str, sides: str) -> Facts:
    weights = counting.distance_weights(window, weighting, sides)
    return {"cells": counting.count_shard(TokenShard.load(tokens), stopwords, weights, out)}


@stage("merge", version=1)
def merge(out: Path, counts: list[Path], vocabulary: Path, sample: float, tfidf: bool) -> Facts:
    words = read_table(vocabulary)
    keep = keep_probabilities(words["count"].to_numpy(), sample)
    merged = merging.merge_counts(counts, words["word"], keep, tfidf)
    words.write_parquet(out / cells.WORDS)
    return {"cells": cells.write_cells(cells.row_blocks(merged), out, np.float32)}


@stage("svd", version=1)
def factorize(out: Path, merged: Path, dim: int, seed: int, threads: int) -> Facts:
    vectors, values = svd.truncated_svd(svd.ppmi(cells.read_cells(merged)), dim, seed, threads)
    np.save(out / VECTORS, vectors)
    return {"singular_values": values.tolist()}


@stage("train", version=1, libraries=("gensim",))
def train(
    out: Path, tokens: list[Path], vocabulary: Path, dim: int, settings: TrainSettings, seed: int, threads: int
) -> Facts:
    words = read_table(vocabulary)
    with TemporaryDirectory(dir=out) as scratch:
        text, held_out = training_text(tokens, words["word"], Path(scratch))
        counts = words["count"].to_numpy()
        weights, losses = word2vec.train_cbow(text, held_out, counts, dim, settings, seed, threads, Path(scratch))
    np.save(out / VECTORS, weights.inputs)
    np.save(out / OUTPUTS, weights.outputs)
    return {"held_out_loss": losses}


@stage("fuse", version=1)
def fuse(out: Path, vocabulary: Path, trained: Path, factorized: Path, merged: Path, threads: int) -> Facts:
    views = np.load(trained / VECTORS), np.load(trained / OUTPUTS), np.load(factorized / VECTORS)
    np.save(out / VECTORS, fusion.fuse(read_table(vocabulary), *views, cells.read_cells(merged), threads))
    return {}


@stage("subwords", version=1)
def fit_subwords(out: Path, vocabulary: Path, learned: Path, threads: int) -> Facts:
    vectors, table = subwords.complete(read_table(vocabulary)["word"], np.load(learned), threads)
    np.save(out / VECTORS, vectors)
    np.save(out / NGRAM_VECTORS, table.vectors)
    table.ngrams.to_frame().write_parquet(out / NGRAMS)
    return {}
