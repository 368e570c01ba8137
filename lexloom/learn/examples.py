"""Turn segments into what a trainer steps through: subsampled words, window radii and negatives."""

from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Floats, Integers
from lexloom._utils.jit import kernel, step
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import Segments
from lexloom.learn.simd import item, padded
from lexloom.learn.tiles import TILE

BLOCK = 16
NEGATIVE_POWER = 0.75


class Examples(NamedTuple):
    """One chunk of training text. Each word is given as the index at which its row starts in a flat weight table."""

    rows: Integers  # a multiple of BLOCK; the padding has segments of one word, which teach nothing
    segment_starts: Integers  # for each word, where its segment starts and ends in `rows`
    segment_ends: Integers
    radii: Integers  # one for each block
    negatives: Integers  # for each block, a multiple of TILE


@step
def _advanced(state: np.uint64) -> np.uint64:
    """Knuth's 64-bit linear congruential generator, of which only the high bits are good."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel
def _subsample(
    text: Segments,
    chosen: Integers,
    thresholds: Integers,
    state: np.uint64,
    width: int,
    out: tuple[Integers, Integers, Integers],
) -> int:
    """Fill the first three fields of `Examples`, and return the number of words, including the padding."""
    (rows, starts, ends), kept = out, 0
    for segment in chosen:
        first = kept
        for position in range(text.offsets[segment], text.offsets[segment + 1]):
            state, word = _advanced(state), item(text.tokens, position)
            rows[np.uint64(kept)] = word * width
            # The next word overwrites one that is dropped, since a branch here would be hard to predict.
            kept += np.uint32(state >> np.uint64(33)) < item(thresholds, word)
        if kept == first + 1:
            kept = first
        starts[first:kept], ends[first:kept] = first, kept
    while kept % BLOCK:
        rows[kept], starts[kept], ends[kept] = 0, kept, kept + 1
        kept += 1
    return kept


@kernel
def _draw(table: Integers, state: np.uint64, width: int, out: Integers) -> None:
    """`table` has a row for each word: the chance of keeping it, out of 2³¹, and its alias."""
    for at in range(len(out)):
        word = (_advanced(state) >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32)
        state = _advanced(_advanced(state))
        is_kept = np.uint32(state >> np.uint64(33)) < table[word, 0]
        alias = table[word, 1]
        out[at] = (np.uint32(word) if is_kept else alias) * width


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
    def __init__(self, counts: Integers | Floats, sample: float, window: int, negatives: int) -> None:
        self.window, self.negatives = window, padded(negatives, TILE)
        self._thresholds = (keep_probabilities(counts, sample) * 2**31).astype(np.uint32)
        weights = counts**NEGATIVE_POWER
        shares, aliases = weights / weights.mean(), np.arange(len(counts))
        _alias_table(shares, aliases)
        self._table = np.column_stack([shares.clip(0, 1) * 2**31, aliases]).astype(np.uint32)

    def draw_negatives(self, count: int, random: np.random.Generator, width: int = 1) -> Integers:
        _draw(self._table, np.uint64(random.integers(2**63)), width, negatives := np.empty(count, np.int64))
        return negatives

    def examples(self, text: Segments, chosen: Integers, width: int, random: np.random.Generator) -> Examples:
        most = int((text.offsets[chosen + 1] - text.offsets[chosen]).sum()) + BLOCK
        rows, starts, ends = np.empty(most, np.int64), np.empty(most, np.int32), np.empty(most, np.int32)
        seed = np.uint64(random.integers(2**63))
        size = _subsample(text, chosen, self._thresholds, seed, width, (rows, starts, ends))
        radii = random.integers(1, self.window + 1, size // BLOCK)
        negatives = self.draw_negatives(len(radii) * self.negatives, random, width)
        return Examples(rows[:size], starts[:size], ends[:size], radii, negatives)
