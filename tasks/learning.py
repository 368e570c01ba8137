"""Stages from tokens to vectors."""

import shutil
from dataclasses import dataclass
from math import ceil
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
from lexloom.learn.bags import Bags, gather_bags
from lexloom.learn.loss import Weights
from lexloom.learn.shelf import Shelf
from lexloom.learn.text_table import learn_text_table
from lexloom.model.folder import (
    BASE_VECTORS,
    CONTEXT_MAP,
    LENGTHS,
    NGRAM_VECTORS,
    NGRAMS,
    TEXT_VECTORS,
    VECTORS,
    VOCABULARY,
)
from lexloom.runtime.stage import Context, Output, stage
from lexloom.runtime.watching import Size
from lexloom.settings import Settings
from lexloom.settings.sections import RefreshSettings, Schedule
from lexloom.tasks.corpus import Tokens, Vocabulary, words_of
from lexloom.tasks.preparing import Corpus

OUTPUTS, POSITIONS, BASIS = "outputs.npy", "positions.npy", "basis.npy"


@dataclass(frozen=True)
class WarmStart:
    """What a refresh continues from."""

    state: Output[None]  # production's, with a folder for each stage
    added: int  # tokens since then
    settings: RefreshSettings

    def rows(self, file: str, words: pl.Series) -> Floats:
        """A table of the state's, with its rows in the order of these words."""
        old_words = read_table(self.state.path / "vocabulary" / VOCABULARY)["word"]
        return warm.carried_over(np.load(self.state.path / file), old_words, words)


@dataclass(frozen=True)
class Counts:
    cells: int
    unit: int = 1  # the weight of an adjacent pair

    @property
    def size(self) -> Size:
        return Size(self.cells, "cells")


@dataclass(frozen=True)
class Factorized:
    singular_values: list[float]


@dataclass(frozen=True)
class Trained:
    held_out_loss: list[float | None]  # after each epoch


@stage("count", version=2, per_shard=True)
def count(context: Context, tokens: Output[Tokens], settings: Settings, stopwords: list[str]) -> Counts:
    """Count one shard's co-occurrences. This needs no vocabulary, so an added file recounts only its own shard."""
    weights = counting.distance_weights(settings.count.window, settings.count.weighting, settings.count.sides)
    return Counts(
        counting.count_shard(TokenShard.load(tokens.path), stopwords, weights, context.out), int(weights[0, 0])
    )


@stage("merge", version=2)
def merge(context: Context, counts: list[Output[Counts]], vocabulary: Output[Vocabulary], settings: Settings) -> Counts:
    """Sum the shards' counts of the vocabulary's words."""
    words = read_table(vocabulary.path / VOCABULARY)
    words.write_parquet(context.out / cells.WORDS)
    keep = keep_probabilities(words["count"].to_numpy(), settings.count.sample)
    folders, unit = [shard.path for shard in counts], counts[0].facts.unit
    with TemporaryDirectory(dir=context.out) as scratch:
        shelf = Shelf(context.room, Path(scratch))
        merged = merging.merge_counts(folders, words, unit, keep, settings.count.tfidf, shelf, context.threads)
        if not (size := cells.write_cells(merged, context.out)):
            raise InputError(NO_CONTEXTS)
    return Counts(size)


@stage("svd", version=4)
def factorize(context: Context, counts: Output[Counts], settings: Settings, start: WarmStart | None) -> Factorized:
    """Take the SVD of the counts' PPMI."""
    words, dim = read_table(counts.path / cells.WORDS)["word"], settings.dim
    basis = start.rows(f"svd/{BASIS}", words) if start else None
    with TemporaryDirectory(dir=context.out) as scratch:
        matrix = svd.Ppmi(counts.path, Shelf(context.room, Path(scratch)), context.threads)
        basis, values = svd.truncated_svd(matrix, words.to_list(), dim, settings.seed, context.threads, basis)
    np.save(context.out / VECTORS, basis[:, :dim])
    np.save(context.out / BASIS, basis.astype(np.float16))
    return Factorized(values[:dim].tolist())


def _schedule(corpus: Corpus, settings: Settings, start: WarmStart | None) -> Schedule:
    full = settings.schedule(corpus.summary.tokens)
    if start is None:
        return full
    epochs, rate = ceil(full.epochs * start.settings.epoch_share), full.learning_rate * start.settings.rate_share
    return full.model_copy(update={"epochs": epochs, "learning_rate": rate})


def _tokens_to_train(corpus: Corpus, settings: Settings, start: WarmStart | None) -> Size:
    tokens = corpus.summary.tokens
    if start:
        tokens = min(tokens, round(start.added * (1 + start.settings.replay)))
    return Size(tokens * _schedule(corpus, settings, start).epochs, "tokens")


@stage("train", version=3, libraries=("gensim",), varies_with_threads=True, resumable=True, size=_tokens_to_train)
def train_word2vec(context: Context, corpus: Corpus, settings: Settings, start: WarmStart | None) -> Trained:
    """Train CBOW or skip-gram: on the whole corpus, or from a warm start on the new text and a replay of old."""
    words, counts = corpus.read_vocabulary()
    schedule, seed, threads = _schedule(corpus, settings, start), settings.seed, context.threads
    with TemporaryDirectory(dir=context.out) as scratch:
        text, hashes, held_out = training_text([shard.path for shard in corpus.shards], words, Path(scratch))
        is_absent = ~text.words_present(len(words))
        if start:
            inputs, outputs = (start.rows(f"train/{name}", words) for name in (VECTORS, OUTPUTS))
            first = Weights(inputs, outputs, np.load(start.state.path / "train" / POSITIONS))
            is_new_word = warm.start_new_words(inputs, outputs, words, text, threads)
            is_new = ~np.isin(hashes, read_table(start.state.path / "index" / SEGMENT_HASHES)["hash"].to_numpy())
            kept = warm.steps_to_keep(text, is_new, counts.to_numpy(), is_new_word)
            text = text.take(warm.choose_segments(text, is_new, is_new_word, start.settings.replay, seed))
        else:
            first = word2vec.initial_weights(len(words), settings.dim, schedule.window, seed)
        is_skipgram = settings.recipe == "skipgram"
        training = word2vec.Training(text, counts.to_numpy(), schedule, seed, threads, Path(scratch), is_skipgram)
        weights, losses = word2vec.train_word2vec(
            training, first, held_out, context.checkpoint, settings.checkpoint_seconds
        )
    if start:
        for table, before in (weights.inputs, first.inputs), (weights.outputs, first.outputs):
            table -= (1 - kept) * (table - before)
    weights.inputs[is_absent] = weights.outputs[is_absent] = 0
    for name, table in zip((VECTORS, OUTPUTS, POSITIONS), weights, strict=True):
        np.save(context.out / name, np.ascontiguousarray(table))
    return Trained(losses)


@stage("fuse", version=6)
def fuse(
    context: Context,
    vocabulary: Output[Vocabulary],
    counts: Output[Counts],
    factorized: Output[Factorized],
    trained: Output[Trained],
) -> None:
    """Join CBOW, the SVD and each word's form into one vector."""
    views = trained.path / VECTORS, trained.path / OUTPUTS, factorized.path / VECTORS
    words = read_table(vocabulary.path / VOCABULARY)
    np.save(context.out / VECTORS, fusion.fuse(words, *views, counts.path, context.threads))


@stage("conec", version=1)
def encode_contexts(context: Context, counts: Output[Counts], trained: Output[Trained]) -> None:
    """Give each word the mean of its contexts' CBOW vectors."""
    base = unit_rows(np.load(trained.path / VECTORS))
    means = fusion.context_means(counts.path, base, context.threads)
    np.save(context.out / VECTORS, means)
    np.save(context.out / BASE_VECTORS, base)
    np.save(context.out / LENGTHS, np.linalg.norm(means, axis=1, keepdims=True))


def bags_of_corpus(corpus: Corpus, lengths: list[Output[None]]) -> Bags:
    shards = (
        (TokenShard.load(shard.path), np.load(own.path)) for shard, own in zip(corpus.shards, lengths, strict=True)
    )
    return gather_bags(shards, corpus.read_vocabulary()["word"], corpus.summary.tokens)


@stage("texts", version=3, libraries=("pystemmer",))
def learn_texts(
    context: Context, corpus: Corpus, lengths: list[Output[None]], learned: Output[object], settings: Settings
) -> None:
    """Learn the table for texts. `lengths` are those of each shard's documents."""
    bags = bags_of_corpus(corpus, lengths)
    table = learn_text_table(bags, unit_rows(np.load(learned.path / VECTORS)), settings.seed, context.threads)
    np.save(context.out / TEXT_VECTORS, table.astype(np.float16))


@stage("tables", version=6)
def fit_tables(context: Context, corpus: Corpus, learned: Output[object], texts: Output[None]) -> None:
    """Gather the model's files: the final vectors, the text table, and the two tables for unseen words."""
    (words, counts), tokens, out = corpus.read_vocabulary(), corpus.summary.tokens, context.out
    vectors, table = subwords.complete(
        words_of(learned, corpus.vocabulary)["word"], np.load(learned.path / VECTORS), context.threads
    )
    np.save(out / VECTORS, vectors)
    shutil.copyfile(texts.path / TEXT_VECTORS, out / TEXT_VECTORS)
    np.save(out / NGRAM_VECTORS, table.vectors)
    table.ngrams.to_frame().write_parquet(out / NGRAMS)
    text = sample_text([shard.path for shard in corpus.shards], words, context_map.SAMPLE_TOKENS / tokens)
    shares = counts.to_numpy() / tokens
    np.save(out / CONTEXT_MAP, context_map.fit_context_map(text, vectors[: len(words)], shares, context.threads))
    for name in {BASE_VECTORS, LENGTHS, VOCABULARY} & set(learned.ref.files):
        shutil.copyfile(learned.path / name, out / name)


TRAINER = [train_word2vec.version, factorize.version]  # a refresh continues only from what these made
