"""The text that phrases are learned from: one array of tokens, with a gap wherever punctuation stood."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Integers, offsets_of
from lexloom.corpus.columns import numbers_in
from lexloom.corpus.tokens import Segments, TokenShard

MOST_TOKENS = 20_000_000  # A larger corpus is sampled, which bounds both time and memory.
UNKNOWN, GAP = -2, -1  # They index the two rows that `per_token` adds to a table.
MARGIN = 16  # gaps after the last token, so that no window needs a check of its bounds


class Part(NamedTuple):
    """One shard, and what is known of it beside its tokens."""

    shard: TokenShard
    document_lengths: Integers
    breaks: Flags  # whether each token follows punctuation
    weight: float


@dataclass(frozen=True)
class Clauses:
    tokens: Integers  # rows of the vocabulary, UNKNOWN or GAP. Each segment starts with a gap
    offsets: Integers  # where each segment starts, then where the last ends
    documents: Integers  # of each segment
    weights: Floats  # of each segment's source

    def segments_at(self, positions: Integers) -> Integers:
        return np.searchsorted(self.offsets, positions, "right") - 1


def per_token[Table: (Flags, Floats, Integers)](of_words: Table, unknown: float = 0, gap: float = 0) -> Table:
    """Extend a table that has a value for each word, so that any token can index it."""
    return np.append(of_words, np.array([unknown, gap], of_words.dtype))


def _with_gaps(part: Part, words: pl.Series) -> Segments:
    (tokens, offsets), numbers = part.shard.segments, numbers_in(words, part.shard.words)
    has_gap = part.breaks.copy()
    has_gap[offsets[:-1]] = True
    gaps = np.flatnonzero(has_gap)
    numbers[numbers < 0] = UNKNOWN
    return Segments(np.insert(numbers[tokens], gaps, GAP), offsets + np.searchsorted(gaps, offsets))


def gather_clauses(parts: Iterable[Part], words: pl.Series, tokens: int) -> Clauses:
    """Join the shards of a corpus of so many `tokens`. Content picks and orders the segments, so sharding does not."""
    texts, hashes, documents, weights, earlier = [], [], [], [], 0
    for part in parts:
        is_chosen = part.shard.hashes / 2**64 <= MOST_TOKENS / tokens
        starts = part.shard.segments.offsets[:-1][is_chosen]
        texts.append(_with_gaps(part, words).where(is_chosen))
        hashes.append(part.shard.hashes[is_chosen])
        documents.append(earlier + np.searchsorted(offsets_of(part.document_lengths), starts, "right"))
        weights.append(np.full(len(starts), part.weight, np.float32))
        earlier += len(part.document_lengths)
    order = np.argsort(np.concatenate(hashes), kind="stable")
    text = Segments.joined(texts).take(order)
    padded = np.pad(text.tokens, (0, MARGIN), constant_values=GAP)
    return Clauses(padded, text.offsets, np.concatenate(documents)[order], np.concatenate(weights)[order])
