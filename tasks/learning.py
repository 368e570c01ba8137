"""Stages from tokens to vectors."""

from dataclasses import dataclass
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats
from lexloom.corpus.columns import read_table
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import SEGMENT_HASHES, TokenShard, training_text
from lexloom.corpus.weighing import is_weighted
from lexloom.errors import NO_CONTEXTS, InputError
from lexloom.learn import cells, context_map, counting, fusion, merging, subwords, svd, warm, word2vec
from lexloom.learn.bags import Bags, gather_bags
from lexloom.learn.loss import Weights
from lexloom.learn.shelf import Shelf
from lexloom.learn.text_table import learn_text_table
from lexloom.learn.weight_files import load_directions, load_weights, save_weights
from lexloom.model.folder import BASE_VECTORS, CONTEXT_MAP, HISTORY, LENGTHS, TEXT_VECTORS, VECTORS, VOCABULARY
from lexloom.model.history import new_history
from lexloom.model.quantized import save_table
from lexloom.runtime.stage import Context, Output, stage
from lexloom.runtime.watching import Size
from lexloom.settings import Settings
from lexloom.settings.sections import RefreshSettings, Schedule
from lexloom.storage.place import link_or_copy
from lexloom.tasks.corpus import Tokens, Vocabulary, usage_of, weights_of, words_of
from lexloom.tasks.preparing import Corpus
from lexloom.tasks.weighing import context_sample, weighted_tokens

OUTPUTS, POSITIONS, SPARE = "outputs.npy", "positions.npy", "spare.npy"


@dataclass(frozen=True)
class WarmStart:
    """What a refresh continues from."""

    state: Output[None]  # production's, with a folder for each stage
    added: int  # tokens since then
    settings: RefreshSettings

    def rows(self, file: str, words: pl.Series) -> Floats:
        """A table of the state's, with its rows in the order of these words."""
        old_words = read_table(self.state.path / "vocabulary" / VOCABULARY)["word"]
        return warm.carried_over(load_weights(self.state.path / file), old_words, words)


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


@stage("count", version=4, per_shard=True)
def count(context: Context, tokens: Output[Tokens], settings: Settings, stopwords: list[str]) -> Counts:
    """Count one shard's co-occurrences. This needs no vocabulary, so an added file recounts only its own shard."""
    weights = counting.distance_weights(settings.count.window, settings.count.weighting, settings.count.sides)
    return Counts(
        counting.count_shard(TokenShard.load(tokens.path), stopwords, weights, context.out), int(weights[0, 0])
    )


@stage("merge", version=3)
def merge(
    context: Context,
    counts: list[Output[Counts]],
    weights: list[float],
    vocabulary: Output[Vocabulary],
    settings: Settings,
) -> Counts:
    """Sum the shards' counts of the vocabulary's words, each times its weight."""
    words = read_table(vocabulary.path / VOCABULARY)
    words.write_parquet(context.out / cells.WORDS)
    keep = keep_probabilities(usage_of(vocabulary).weighted, settings.count.sample)
    folders, unit = [shard.path for shard in counts], counts[0].facts.unit
    with TemporaryDirectory(dir=context.out) as scratch:
        shelf = Shelf(context.room, Path(scratch))
        merged = merging.merge_counts(folders, words, unit, keep, settings.count.tfidf, shelf, context.threads, weights)
        if not (size := cells.write_cells(merged, context.out)):
            raise InputError(NO_CONTEXTS)
    return Counts(size)


@stage("svd", version=5)
def factorize(context: Context, counts: Output[Counts], settings: Settings, start: WarmStart | None) -> Factorized:
    """Take the SVD of the counts' PPMI."""
    words, dim = read_table(counts.path / cells.WORDS)["word"], settings.dim
    basis = np.hstack([start.rows(f"svd/{name}", words) for name in (VECTORS, SPARE)]) if start else None
    with TemporaryDirectory(dir=context.out) as scratch:
        matrix = svd.Ppmi(counts.path, Shelf(context.room, Path(scratch)), context.threads)
        basis, values = svd.truncated_svd(matrix, words.to_list(), dim, settings.seed, context.threads, basis)
    save_weights(context.out / VECTORS, basis[:, :dim])
    save_weights(context.out / SPARE, basis[:, dim:])  # A refresh continues from these columns too.
    return Factorized(values[:dim].tolist())


def _schedule(corpus: Corpus, settings: Settings, start: WarmStart | None) -> Schedule:
    full = settings.schedule(weighted_tokens(corpus.shards))
    if start is None:
        return full
    epochs, rate = ceil(full.epochs * start.settings.epoch_share), full.learning_rate * start.settings.rate_share
    return full.model_copy(update={"epochs": epochs, "learning_rate": rate})


def _tokens_to_train(corpus: Corpus, settings: Settings, start: WarmStart | None) -> Size:
    tokens = weighted_tokens(corpus.shards)
    if start:
        tokens = min(tokens, round(start.added * (1 + start.settings.replay)))
    return Size(tokens * _schedule(corpus, settings, start).epochs, "tokens")


@stage("train", version=6, libraries=("gensim",), varies_with_threads=True, resumable=True, size=_tokens_to_train)
def train_word2vec(context: Context, corpus: Corpus, settings: Settings, start: WarmStart | None) -> Trained:
    """Train CBOW or skip-gram: on the whole corpus, or from a warm start on the new text and a replay of old."""
    usage, shard_weights = usage_of(corpus.vocabulary), weights_of(corpus.shards)
    words, counts, folders = usage.words, usage.weighted, [shard.path for shard in corpus.shards]
    schedule, seed, threads = _schedule(corpus, settings, start), settings.seed, context.threads
    with TemporaryDirectory(dir=context.out) as scratch:
        text, hashes, repeats, held_out = training_text(folders, shard_weights, words, Path(scratch))
        is_absent = ~text.words_present(len(words))
        if start:
            inputs, outputs = (start.rows(f"train/{name}", words) for name in (VECTORS, OUTPUTS))
            first = Weights(inputs, outputs, load_weights(start.state.path / "train" / POSITIONS))
            is_new_word = warm.start_new_words(inputs, outputs, words, text, repeats, threads)
            is_new = ~np.isin(hashes, read_table(start.state.path / "index" / SEGMENT_HASHES)["hash"].to_numpy())
            kept = warm.steps_to_keep(text, repeats, is_new, counts, is_new_word)
            chosen = warm.choose_segments(text, repeats, is_new, is_new_word, start.settings.replay, seed)
            text, repeats = text.take(chosen), repeats[chosen]
        else:
            first = word2vec.initial_weights(len(words), settings.dim, schedule.window, seed)
        is_skipgram = settings.recipe == "skipgram"
        training = word2vec.Training(
            text, counts, schedule, seed, threads, Path(scratch), is_skipgram, repeats, usage.evidence
        )
        if not start:  # A word that no epoch reads would keep its random start.
            is_absent |= training.unread_words()
        weights, losses = word2vec.train_word2vec(
            training, first, held_out, context.checkpoint, settings.checkpoint_seconds
        )
    if start:
        for table, before in (weights.inputs, first.inputs), (weights.outputs, first.outputs):
            table -= (1 - kept) * (table - before)
    weights.inputs[is_absent] = weights.outputs[is_absent] = 0
    for name, table in zip((VECTORS, OUTPUTS, POSITIONS), weights, strict=True):
        save_weights(context.out / name, table)
    return Trained(losses)


@stage("fuse", version=10)
def fuse(
    context: Context,
    vocabulary: Output[Vocabulary],
    counts: Output[Counts],
    factorized: Output[Factorized],
    trained: Output[Trained],
) -> None:
    """Join CBOW, the SVD and each word's form into one vector."""
    views = trained.path / VECTORS, trained.path / OUTPUTS, factorized.path / VECTORS
    usage = usage_of(vocabulary)
    words = pl.DataFrame({"word": usage.words, "count": usage.evidence})
    save_weights(context.out / VECTORS, fusion.fuse(words, *views, counts.path, context.threads))


@stage("conec", version=2)
def encode_contexts(context: Context, counts: Output[Counts], trained: Output[Trained]) -> None:
    """Give each word the mean of its contexts' CBOW vectors."""
    base = load_directions(trained.path / VECTORS, context.threads)
    occurrences = read_table(counts.path / cells.WORDS)["count"].to_numpy().astype(np.float32)
    means = fusion.context_means(counts.path, base, occurrences, context.threads)
    np.save(context.out / VECTORS, means)
    np.save(context.out / BASE_VECTORS, base)
    np.save(context.out / LENGTHS, np.linalg.norm(means, axis=1, keepdims=True))


def bags_of_corpus(corpus: Corpus, lengths: list[Output[None]], threads: int) -> Bags:
    shards = (
        (TokenShard.load(shard.path), np.load(own.path)) for shard, own in zip(corpus.shards, lengths, strict=True)
    )
    words, tokens = corpus.read_vocabulary()["word"], weighted_tokens(corpus.shards)
    return gather_bags(shards, words, tokens, weights_of(corpus.shards), threads)


@stage("texts", version=4, libraries=("pystemmer",))
def learn_texts(
    context: Context, corpus: Corpus, lengths: list[Output[None]], learned: Output[object], settings: Settings
) -> None:
    """Learn the table for texts. `lengths` are those of each shard's documents."""
    bags = bags_of_corpus(corpus, lengths, context.threads)
    vectors = load_directions(learned.path / VECTORS, context.threads)
    table = learn_text_table(bags, vectors, settings.seed, context.threads)
    save_table(context.out / TEXT_VECTORS, table)


@stage("tables", version=9)
def fit_tables(context: Context, corpus: Corpus, learned: Output[object], texts: Output[None]) -> None:
    """Gather the model's files: the final vectors, the text table, and the two tables for unseen words."""
    rows, out = words_of(learned, corpus.vocabulary), context.out
    vectors = load_directions(learned.path / VECTORS, context.threads)
    table = subwords.complete(rows["word"], vectors, context.threads)
    np.save(out / VECTORS, vectors)
    link_or_copy(texts.path / TEXT_VECTORS, out / TEXT_VECTORS)
    table.save(out)
    text, shares = context_sample(corpus), usage_of(corpus.vocabulary).weighted / weighted_tokens(corpus.shards)
    np.save(out / CONTEXT_MAP, context_map.fit_context_map(text, vectors[: len(shares)], shares, context.threads))
    if is_weighted(weights_of(corpus.shards)):  # The frequencies then do not follow from the published counts.
        new_history(rows, np.pad(shares, (0, len(rows) - len(shares)))).write_parquet(out / HISTORY)
    for name in {BASE_VECTORS, LENGTHS, VOCABULARY} & set(learned.ref.files):
        link_or_copy(learned.path / name, out / name)


TRAINER = [train_word2vec.version, factorize.version]  # a refresh continues only from what these made
