"""Turn segments into what a trainer steps through: subsampled words, window radii and negatives."""

from typing import NamedTuple

import numpy as np

from lexloom.arrays import Floats, Integers
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import Segments
from lexloom.jit import kernel
from lexloom.learn.simd import item, padded
from lexloom.learn.tiles import TILE

BLOCK = 16
NEGATIVE_POWER = 0.75


class Examples(NamedTuple):
    """Words are given by where their rows start in a flat weight table."""

    rows: Integers  # a multiple of BLOCK; the padding has segments of one word, which teach nothing
    segment_starts: Integers  # for each word, where its segment starts and ends in `rows`
    segment_ends: Integers
    radii: Integers  # one for each block
    negatives: Integers  # for each block, a multiple of TILE


@kernel
def _subsample(
    text: Segments, chosen: Integers, thresholds: Integers, state: np.uint64, rows: Integers, lengths: Integers
) -> int:
    kept = 0
    for index, segment in enumerate(chosen):
        first = kept
        for position in range(text.offsets[segment], text.offsets[segment + 1]):
            # Knuth's 64-bit linear congruential generator, of which only the good high bits are used.
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            word = rows[kept] = item(text.tokens, position)
            kept += np.uint32(state >> np.uint64(33)) < item(thresholds, word)
        if kept == first + 1:
            kept = first
        lengths[index] = kept - first
    return kept


@kernel
def _alias_table(shares: Floats, aliases: Integers) -> None:
    """Walker's method, in place: `shares` averages 1, and becomes the chance of keeping a uniform draw."""
    small, large = list(np.flatnonzero(shares < 1)), list(np.flatnonzero(shares >= 1))
    while small and large:
        taker = small.pop()
        aliases[taker] = large[-1]
        shares[large[-1]] -= 1 - shares[taker]
        if shares[large[-1]] < 1:
            small.append(large.pop())


class Sampler:
    def __init__(self, counts: Integers, sample: float, window: int, negatives: int) -> None:
        self.window, self.negatives = window, padded(negatives, TILE)
        self._thresholds = (keep_probabilities(counts, sample) * 2**31).astype(np.uint32)
        weights = counts**NEGATIVE_POWER
        self._shares, self._aliases = weights / weights.mean(), np.arange(len(counts))
        _alias_table(self._shares, self._aliases)

    def draw_negatives(self, count: int, random: np.random.Generator) -> Integers:
        draws = random.random(count) * len(self._shares)
        words = draws.astype(np.int64)
        return np.where(draws - words < self._shares[words], words, self._aliases[words])

    def examples(self, text: Segments, chosen: Integers, width: int, random: np.random.Generator) -> Examples:
        most = int((text.offsets[chosen + 1] - text.offsets[chosen]).sum())
        rows, lengths = np.zeros(most + BLOCK, np.int64), np.ones(len(chosen) + BLOCK, np.int32)
        kept = _subsample(text, chosen, self._thresholds, np.uint64(random.integers(2**63)), rows, lengths)
        size = padded(kept, BLOCK)
        ends = np.cumsum(lengths, dtype=np.int32)
        return Examples(
            rows[:size] * width,
            np.repeat(ends - lengths, lengths)[:size],
            np.repeat(ends, lengths)[:size],
            random.integers(1, self.window + 1, size // BLOCK),
            self.draw_negatives(size // BLOCK * self.negatives, random) * width,
        )
