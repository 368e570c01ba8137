"""What the words around a token say about it."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers, filled_rows, offsets_of, reduce_runs, unit_rows
from lexloom.corpus.subsampling import keep_probabilities

BLOCK = 128


class Reach(NamedTuple):
    """A neighbour at distance d, up to `window`, weighs d to the power `-decay`."""

    window: int
    decay: float


SENTENCE = Reach(40, 0.3)
SAMPLE = 2e-5  # frequent neighbours weigh as little as they would after subsampling at this rate


def neighbour_weights(shares: Floats) -> Floats:
    """From each word's share of the corpus."""
    return keep_probabilities(shares, SAMPLE, total=1).astype(np.float32)


def neighbour_sums(rows: Floats, offsets: Integers, reach: Reach, wanted: Integers | None = None) -> Floats:
    """For each row, the weighted sum of the others near it in its segment. A banded product, so linear in time.

    `wanted` limits the result to some rows, and must be in ascending order.
    """
    window, wanted = reach.window, np.arange(len(rows)) if wanted is None else wanted
    distances = np.abs(np.arange(BLOCK)[:, None] + window - np.arange(BLOCK + 2 * window))
    band = (((distances > 0) & (distances <= window)) / np.maximum(distances, 1) ** reach.decay).astype(np.float32)
    segments = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    sums, starts = np.empty((len(wanted), rows.shape[1]), rows.dtype), range(0, len(rows), BLOCK)
    edges = np.searchsorted(wanted, [*starts, len(rows)]).tolist()
    for start, (first, end) in zip(starts, pairwise(edges), strict=True):
        some, low, high = wanted[first:end], max(start - window, 0), min(start + BLOCK + window, len(rows))
        weights = band[some - start, low - start + window : high - start + window]
        sums[first:end] = (weights * (segments[some, None] == segments[low:high])) @ rows[low:high]
    return sums


def sums_by_word(rows: Floats, words: Integers, count: int) -> Floats:
    order = np.argsort(words, kind="stable")
    return reduce_runs(rows, order, offsets_of(np.bincount(words, minlength=count)), np.add)


def context_views(
    vectors: Floats, shares: Floats, tokens: Integers, offsets: Integers, wanted: Flags | None = None
) -> Iterator[Floats]:
    """What the context map reads, a row for each `wanted` token: its sentence, the word before, the word after and a 1.

    All are zeros for a token with no context. `tokens` are rows of `vectors`, whose words have these `shares`.
    """
    vectors, chosen = unit_rows(vectors), np.arange(len(tokens)) if wanted is None else np.flatnonzero(wanted)
    sentence = neighbour_sums((vectors * neighbour_weights(shares)[:, None])[tokens], offsets, SENTENCE, chosen)
    yield unit_rows(sentence)
    is_filled = np.diff(offsets) > 0
    for step, edges in (1, offsets[:-1]), (-1, offsets[1:] - 1):
        beside, is_edge = vectors[tokens.take(chosen - step, mode="clip")], np.zeros(len(tokens), bool)
        is_edge[edges[is_filled]] = True
        beside[is_edge[chosen]] = 0
        yield beside
    yield filled_rows(sentence)[:, None].astype(np.float32)


def _parts(context_map: Floats) -> list[Floats]:
    """One for each of `context_views`."""
    return np.split(context_map, context_map.shape[1] * np.arange(1, 4))


def predicted(views: Iterable[Floats], context_map: Floats) -> Floats:
    """The vector of the word that would have each context. A plain mean of neighbours would look like a common word."""
    return reduce(iadd, map(np.matmul, views, _parts(context_map)))


def mixed(share: float, first: Floats, second: Floats) -> Floats:
    """Of their directions. Where either is zeros, the other stands alone, whatever its share."""
    return unit_rows(max(share, 1e-9) * unit_rows(first) + max(1 - share, 1e-9) * unit_rows(second))


def rotated_map(context_map: Floats, rotation: Floats) -> Floats:
    *squares, constant = _parts(context_map)
    return np.vstack([*(rotation.T @ square for square in squares), constant]) @ rotation
