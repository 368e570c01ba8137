"""Stages from cleaned text to tokens and a vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from lexloom.corpus import dedup, shards, vocabulary
from lexloom.corpus.columns import read_table
from lexloom.corpus.documents import Layout, Spacing, count_documents
from lexloom.corpus.removals import REMOVED, TEMPLATES, explain
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import (
    BREAKS,
    DOCUMENT_LENGTHS,
    FILES,
    HELD_OUT,
    SEGMENT_HASHES,
    STRETCH_LENGTHS,
    TokenShard,
    index_segments,
    save_segment_files,
    word_order,
)
from lexloom.corpus.weighing import Usage, is_weighted, weighted_counts
from lexloom.model.folder import VOCABULARY
from lexloom.runtime.stage import Context, Output, stage
from lexloom.runtime.watching import Size
from lexloom.settings import Settings
from lexloom.tasks.reading import Texts

LAYOUT = shards.OWNERS, FILES, shards.PARAGRAPHS
WEIGHTED_COUNTS = "weighted_counts.npy"  # beside a vocabulary, if any weight is not 1


@dataclass(frozen=True)
class TextShard:
    folder: Output[None]
    size: Size


@dataclass(frozen=True)
class Duplicates:
    removed: dict[str, int]  # documents, by reason
    template_lines: int


@dataclass(frozen=True)
class Tokens:
    tokens: int
    documents: int
    content: int  # a sum of hashes, which does not depend on how the segments are ordered or sharded
    has_paragraphs: bool = False  # of a text file that is not one document
    weight: float = 1  # its source's, which the run fills in afterwards

    @property
    def size(self) -> Size:
        return Size(self.tokens, "tokens")


@dataclass(frozen=True)
class SegmentIndex:
    word_order: float | None


@dataclass(frozen=True)
class Vocabulary:
    words: int
    seen: int  # those that the corpus has, which a word to keep need not be
    too_few_documents: int  # words that were left out for that reason alone

    @property
    def size(self) -> Size:
        return Size(self.words, "words")


def words_of(files: Output[object], vocabulary: Output[object]) -> pl.DataFrame:
    """Read the words of a model's rows. They are the corpus's `vocabulary`, unless the model has more."""
    has_own = any(Path(name).name == VOCABULARY for name in files.ref.files)
    return read_table((files if has_own else vocabulary).path / VOCABULARY)


def weights_of(shards: Sequence[Output[Tokens]]) -> list[float]:
    return [shard.facts.weight for shard in shards]


def usage_of(vocabulary: Output[Vocabulary]) -> Usage:
    words, counts = read_table(vocabulary.path / VOCABULARY)
    has_weights, seen = WEIGHTED_COUNTS in vocabulary.ref.files, counts.to_numpy()
    return Usage(words, seen, np.load(vocabulary.path / WEIGHTED_COUNTS) if has_weights else seen)


@stage("deduplicate", version=1)
def deduplicate(context: Context, texts: list[TextShard], settings: Settings) -> Duplicates:
    """Write the segments to drop from each shard, and the documents and template lines that they belong to."""
    with TemporaryDirectory(dir=context.out) as scratch:
        folders = [shard.folder.path for shard in texts]
        verdict = dedup.find_duplicates(folders, settings.dedup, Path(scratch), context.threads)
    for number, segments in enumerate(verdict.dropped):
        np.save(context.out / f"{number}.npy", segments)
    verdict.removed.write_parquet(context.out / REMOVED)
    verdict.templates.write_parquet(context.out / TEMPLATES)
    return Duplicates(dict(sorted(verdict.removed["reason"].value_counts().rows())), len(verdict.templates))


@stage("removals", version=1)
def list_removals(
    context: Context, groups: list[Output[Texts]], names: list[list[str]], duplicates: Output[Duplicates]
) -> None:
    """List what was removed by file and line. This is a stage of its own, because only it needs the files' names."""
    tables = read_table(duplicates.path / REMOVED), read_table(duplicates.path / TEMPLATES)
    removed, templates = explain([(group.path, own) for group, own in zip(groups, names, strict=True)], *tables)
    removed.write_parquet(context.out / REMOVED)
    templates.write_parquet(context.out / TEMPLATES)


@stage("tokenize", version=7, libraries=("polars", "rjieba"), per_shard=True)
def tokenize(
    context: Context, text: TextShard, dropped: Output[None], spacing: Spacing, settings: Settings, revision: int
) -> Tokens:
    texts = read_table(text.folder.path / shards.SEGMENTS)["text"]
    kept = np.delete(np.arange(len(texts)), np.load(dropped.path))
    tokenized, breaks = Tokenizer(settings.text, revision).encode_with_breaks(texts.gather(kept))
    layout = Layout(*(np.load(text.folder.path / name)[kept] for name in LAYOUT))
    lengths, stretches, frequencies = count_documents(tokenized, layout, spacing)
    shard = TokenShard.of(tokenized)
    shard.save(context.out, **frequencies)
    save_segment_files(context.out, layout.files, tokenized)
    np.save(context.out / DOCUMENT_LENGTHS, lengths)
    np.save(context.out / STRETCH_LENGTHS, stretches)
    np.save(context.out / BREAKS, np.packbits(breaks))
    return Tokens(len(shard.segments.tokens), len(lengths), int(shard.hashes.sum()), bool(layout.is_paragraph.any()))


@stage("index", version=2)
def index_text(context: Context, tokens: list[Output[Tokens]]) -> SegmentIndex:
    """Write the segments' hashes and the held-out text, which later versions compare their own text with."""
    hashes, held_out = index_segments((TokenShard.load(shard.path) for shard in tokens), weights_of(tokens))
    hashes.write_parquet(context.out / SEGMENT_HASHES)
    held_out.write_parquet(context.out / HELD_OUT)
    largest = sorted(tokens, key=lambda shard: -shard.facts.tokens)[:8]
    return SegmentIndex(word_order(TokenShard.load(shard.path) for shard in largest))


@stage("vocabulary", version=3)
def choose_vocabulary(context: Context, tokens: list[Output[Tokens]], settings: Settings) -> Vocabulary:
    """Choose the words by the text as it is. The weights have no say in what is published."""
    folders, documents = [shard.path for shard in tokens], sum(shard.facts.documents for shard in tokens)
    words, too_few_documents = vocabulary.choose_words(folders, documents, settings.vocabulary, settings.text)
    words.rechunk().write_parquet(context.out / VOCABULARY)
    if is_weighted(weights := weights_of(tokens)):
        np.save(context.out / WEIGHTED_COUNTS, weighted_counts(folders, weights, words["word"]))
    return Vocabulary(len(words), int((words["count"] > 0).sum()), too_few_documents)
