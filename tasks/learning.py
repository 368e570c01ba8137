"""Stages from tokens to vectors. Where there is a `previous`, it is the state of the version to continue from."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats, unit_rows
from lexloom.corpus.columns import read_table
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import SEGMENT_HASHES, TokenShard, sample_text, training_text
from lexloom.errors import NO_CONTEXTS, InputError
from lexloom.learn import cells, context_map, counting, fusion, merging, subwords, svd, warm, word2vec
from lexloom.learn.loss import Weights
from lexloom.learn.shelf import Shelf
from lexloom.model.folder import BASE_VECTORS, CONTEXT_MAP, LENGTHS, NGRAM_VECTORS, NGRAMS, VECTORS, VOCABULARY
from lexloom.runtime.stage import Facts, stage
from lexloom.settings.sections import Schedule
from lexloom.storage.checkpoint import Checkpoint

OUTPUTS, POSITIONS, BASIS = "outputs.npy", "positions.npy", "basis.npy"


def _carried_over(previous: Path, file: str, words: pl.Series) -> Floats:
    return warm.carried_over(np.load(previous / file), read_table(previous / "vocabulary" / VOCABULARY)["word"], words)


@stage("count", version=2, per_shard=True)
def count(out: Path, tokens: Path, stopwords: list[str], window: int, weighting: str, sides: str) -> Facts:
    weights = counting.distance_weights(window, weighting, sides)
    return {"cells": counting.count_shard(TokenShard.load(tokens), stopwords, weights, out), "unit": int(weights[0, 0])}


@stage("merge", version=2)
def merge(
    out: Path, counts: list[Path], vocabulary: Path, unit: int, sample: float, tfidf: bool, room: float, threads: int
) -> Facts:
    """`unit` is the weight of an adjacent pair, and `room` how many bytes of counts may stay in memory."""
    words = read_table(vocabulary)
    words.write_parquet(out / cells.WORDS)
    keep = keep_probabilities(words["count"].to_numpy(), sample)
    with TemporaryDirectory(dir=out) as scratch:
        merged = merging.merge_counts(counts, words, unit, keep, tfidf, Shelf(room, Path(scratch)), threads)
        if not (size := cells.write_cells(merged, out)):
            raise InputError(NO_CONTEXTS)
    return {"cells": size}


@stage("svd", version=4)
def factorize(out: Path, merged: Path, previous: Path | None, dim: int, seed: int, room: float, threads: int) -> Facts:
    words = read_table(merged / cells.WORDS)["word"]
    start = _carried_over(previous, f"svd/{BASIS}", words) if previous else None
    with TemporaryDirectory(dir=out) as scratch:
        matrix = svd.Ppmi(merged, Shelf(room, Path(scratch)), threads)
        basis, values = svd.truncated_svd(matrix, words.to_list(), dim, seed, threads, start)
    np.save(out / VECTORS, basis[:, :dim])
    np.save(out / BASIS, basis.astype(np.float16))
    return {"singular_values": values[:dim].tolist()}


@stage("train", version=2, libraries=("gensim",), resumable=True)
def train(
    out: Path,
    checkpoint: Checkpoint,
    checkpoint_seconds: float,
    tokens: list[Path],
    vocabulary: Path,
    previous: Path | None,
    replay: float | None,
    dim: int,
    settings: Schedule,
    skipgram: bool,
    seed: int,
    threads: int,
) -> Facts:
    words, counts = read_table(vocabulary)
    with TemporaryDirectory(dir=out) as scratch:
        text, hashes, held_out = training_text(tokens, words, Path(scratch))
        is_absent = ~text.words_present(len(words))
        if previous:
            inputs, outputs = (_carried_over(previous, f"train/{name}", words) for name in (VECTORS, OUTPUTS))
            start = Weights(inputs, outputs, np.load(previous / "train" / POSITIONS))
            is_new_word = warm.start_new_words(inputs, outputs, words, text, threads)
            is_new = ~np.isin(hashes, read_table(previous / "index" / SEGMENT_HASHES)["hash"].to_numpy())
            kept = warm.steps_to_keep(text, is_new, counts.to_numpy(), is_new_word)
            text = text.take(warm.choose_segments(text, is_new, is_new_word, replay or 0, seed))
        else:
            start = word2vec.initial_weights(len(words), dim, settings.window, seed)
        training = word2vec.Training(text, counts.to_numpy(), settings, seed, threads, Path(scratch), skipgram)
        weights, losses = word2vec.train_word2vec(training, start, held_out, checkpoint, checkpoint_seconds)
    for table, before in zip(weights[:2], start, strict=False) if previous else []:
        table -= (1 - kept) * (table - before)
    weights.inputs[is_absent] = weights.outputs[is_absent] = 0
    for name, table in zip((VECTORS, OUTPUTS, POSITIONS), weights, strict=True):
        np.save(out / name, np.ascontiguousarray(table))
    return {"held_out_loss": losses}


@stage("fuse", version=6)
def fuse(out: Path, vocabulary: Path, trained: Path, factorized: Path, merged: Path, threads: int) -> Facts:
    views = trained / VECTORS, trained / OUTPUTS, factorized / VECTORS
    np.save(out / VECTORS, fusion.fuse(read_table(vocabulary), *views, merged, threads))
    return {}


@stage("conec", version=1)
def encode_contexts(out: Path, trained: Path, merged: Path, threads: int) -> Facts:
    base = unit_rows(np.load(trained / VECTORS))
    means = fusion.context_means(merged, base, threads)
    np.save(out / VECTORS, means)
    np.save(out / BASE_VECTORS, base)
    np.save(out / LENGTHS, np.linalg.norm(means, axis=1, keepdims=True))
    return {}


@stage("tables", version=5)
def fit_tables(out: Path, vocabulary: Path, learned: Path, tokens: list[Path], total: int, threads: int) -> Facts:
    """The final vectors, and the two tables that give unseen words theirs."""
    words, counts = read_table(vocabulary)
    vectors, table = subwords.complete(words, np.load(learned / VECTORS), threads)
    np.save(out / VECTORS, vectors)
    np.save(out / NGRAM_VECTORS, table.vectors)
    table.ngrams.to_frame().write_parquet(out / NGRAMS)
    text = sample_text(tokens, words, context_map.SAMPLE_TOKENS / total)
    np.save(out / CONTEXT_MAP, context_map.fit_context_map(text, vectors, counts.to_numpy() / total, threads))
    for name in {BASE_VECTORS, LENGTHS} & {file.name for file in learned.iterdir()}:
        shutil.copyfile(learned / name, out / name)
    return {}
