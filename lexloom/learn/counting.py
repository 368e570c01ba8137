"""Count one shard's co-occurrences, over the shard's own words.

Positions are sorted by word, and each word's row is summed in one dense accumulator: no hash table, and
nothing to spill. Weights are integers, so that sums are exact in any order.
"""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Integers, blocks, offsets_of
from lexloom._utils.jit import kernel
from lexloom.corpus.tokens import Segments, TokenShard
from lexloom.learn.cells import WORDS, Rows, write_cells
from lexloom.learn.row_sums import RowSums, drain, mark, new_row_sums
from lexloom.learn.simd import item

PRECISION = 55440  # every distance up to 12 divides it
BLOCK_TOKENS = 100_000


def distance_weights(window: int, weighting: str = "harmonic", sides: str = "both") -> Integers:
    """Return a row of weights for the `window` contexts on the left and one for the right, as small integers."""
    distances = np.arange(1, window + 1)
    shares = {"harmonic": 1 / distances, "linear": distances[::-1] / window, "flat": np.ones(window)}[weighting]
    weights = np.rint(PRECISION * shares).astype(np.int32)
    weights //= np.gcd.reduce(weights)
    right = weights if sides == "both" else np.zeros_like(weights)
    return np.stack([weights, right])


@kernel
def _index(text: Segments, is_stopword: Flags, next_slot: Integers, contexts: Integers, lefts: Integers) -> None:
    """Fill `contexts` with the tokens that are not stopwords, and -1 around each segment.

    `lefts` gets the index in `contexts` of each token's nearest context on the left, grouped by word.
    """
    last = 0
    contexts[0] = -1
    for segment in range(len(text.offsets) - 1):
        for position in range(text.offsets[segment], text.offsets[segment + 1]):
            word = item(text.tokens, position)
            lefts[next_slot[word]] = last
            next_slot[word] += 1
            contexts[last + 1] = word
            last += not item(is_stopword, word)  # a branch here would be hard to predict
        last += 1
        contexts[last] = -1


@kernel
def _count_rows(
    contexts: Integers,
    lefts: Integers,
    starts: Integers,
    is_stopword: Flags,
    weights: Integers,
    summed: RowSums,
    out: Rows,
) -> None:
    sums = summed.sums
    for row in range(len(starts) - 1):
        size, to_right = out.offsets[row], 1 if is_stopword[row] else 2
        for slot in range(starts[row], starts[row + 1]):
            left = item(lefts, slot)
            for side in range(2):
                nearest, direction = left + side * to_right, 2 * side - 1
                for rank in range(weights.shape[1]):
                    context = item(contexts, nearest + direction * rank)
                    if context < 0 or weights[side, rank] == 0:
                        break
                    before = item(sums, context)
                    sums[np.uint32(context)] = before + weights[side, rank]
                    out.contexts[np.uint64(size)] = context
                    size += before == 0  # only a new context is kept, without a branch
        for cell in range(out.offsets[row], size):
            mark(summed, np.uint32(item(out.contexts, cell)))
        drain(summed, out, row)


def _weight_type(counts: Integers, weights: Integers) -> type[np.integer[Any]]:
    """Return a type that holds the largest sum that a cell could reach."""
    return np.int32 if int(counts.max(initial=0)) * int(weights.sum()) < 2**31 else np.int64


def count_rows(text: Segments, is_stopword: Flags, weights: Integers) -> Iterator[Rows]:
    """Every word's row, a block at a time. A word's contexts are the nearest non-stopwords on each side."""
    words = len(is_stopword)
    counts = np.bincount(text.tokens, minlength=words)
    starts = offsets_of(counts)
    contexts = np.empty(len(text.tokens) + len(text.offsets) + 1, np.int32)
    lefts = np.empty(len(text.tokens), np.int32)
    _index(text, is_stopword, starts.copy(), contexts, lefts)
    summed = new_row_sums(words, kind := _weight_type(counts, weights))
    for first, end in blocks(starts, BLOCK_TOKENS):
        most = int(np.minimum(counts[first:end] * weights.size, words).sum()) + 1
        out = Rows(np.zeros(end - first + 1, np.int64), np.empty(most, np.int32), np.empty(most, kind))
        _count_rows(contexts, lefts, starts[first : end + 1], is_stopword[first:end], weights, summed, out)
        yield Rows(out.offsets, out.contexts[: out.offsets[-1]], out.weights[: out.offsets[-1]])


def count_shard(shard: TokenShard, stopwords: Collection[str], weights: Integers, folder: Path) -> int:
    """Write the shard's words and cells, and return the number of cells."""
    text = shard.segments.where(~shard.held_out)
    counts = np.bincount(text.tokens, minlength=len(shard.words))
    # With the commonest words first, most contexts are near each other, which suits both the cache and compression.
    order = np.argsort(-counts, kind="stable")
    words, text = shard.words.gather(order), text._replace(tokens=np.argsort(order).astype(np.int32)[text.tokens])
    pl.DataFrame({"word": words}).write_parquet(folder / WORDS)
    is_stopword = words.is_in(list(stopwords)).to_numpy(writable=True)
    return write_cells(count_rows(text, is_stopword, weights), folder, _weight_type(counts, weights))
