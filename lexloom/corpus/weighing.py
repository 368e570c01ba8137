"""How often each word counts, once the sources' weights apply."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats, Integers
from lexloom.corpus.columns import numbers_in
from lexloom.corpus.tokens import word_counts

RESOLUTION = 10_000  # Where a sum must be exact, a weight is rounded to four decimals.


class Usage(NamedTuple):
    """A vocabulary's words with both of their counts, which are the same if every weight is 1."""

    words: pl.Series
    seen: Integers
    weighted: Integers | Floats

    @property
    def evidence(self) -> Integers | Floats:
        """Give the counts that say how far a word's vector can be trusted. Reading a text again adds nothing."""
        least: Integers | Floats = np.minimum(self.seen, self.weighted)
        return least


def is_weighted(weights: Sequence[float]) -> bool:
    return any(weight != 1 for weight in weights)


def whole_factors(weights: Sequence[float]) -> tuple[Integers, int]:
    """Give the weights as small integers over one denominator, since integers sum alike in any order."""
    scaled = np.rint(RESOLUTION * np.array([*weights, 1])).astype(np.int64)
    scaled //= np.gcd.reduce(scaled)
    return scaled[:-1], int(scaled[-1])


def weighted_counts(shards: Sequence[Path], weights: Sequence[float], words: pl.Series) -> Floats:
    (factors, denominator), sums = whole_factors(weights), np.zeros(len(words), np.int64)
    for shard, factor in zip(shards, factors, strict=True):
        own, counts = word_counts(shard)
        rows = numbers_in(words, own)
        sums[rows[rows >= 0]] += factor * counts.to_numpy()[rows >= 0]
    return sums / denominator
