"""What the words around a token say about it."""

from typing import NamedTuple

import numpy as np

from lexloom.arrays import Floats, Integers, filled_rows, offsets_of, reduce_runs, unit_rows
from lexloom.corpus.vocabulary import keep_probabilities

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


def neighbour_sums(rows: Floats, offsets: Integers, reach: Reach) -> Floats:
    """For each row, the weighted sum of the others near it in its segment. A banded product, so linear in time."""
    window, sums = reach.window, np.empty_like(rows)
    distances = np.abs(np.arange(BLOCK)[:, None] + window - np.arange(BLOCK + 2 * window))
    band = (((distances > 0) & (distances <= window)) / np.maximum(distances, 1) ** reach.decay).astype(np.float32)
    segments = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    for start in range(0, len(rows), BLOCK):
        end, low, high = min(start + BLOCK, len(rows)), max(start - window, 0), min(start + BLOCK + window, len(rows))
        weights = band[: end - start, low - start + window : high - start + window]
        sums[start:end] = (weights * (segments[start:end, None] == segments[low:high])) @ rows[low:high]
    return sums


def sums_by_word(rows: Floats, words: Integers, count: int) -> Floats:
    order = np.argsort(words, kind="stable")
    return reduce_runs(rows, order, offsets_of(np.bincount(words, minlength=count)), np.add)


def mapped(contexts: Floats, context_map: Floats) -> Floats:
    """The unit vector of the word that would have each context, or zeros for no context.

    The map is affine: its last row is added. A plain mean of neighbours would look like a common word.
    """
    return unit_rows(unit_rows(contexts) @ context_map[:-1] + context_map[-1]) * filled_rows(contexts)[:, None]


def mixed(share: float, first: Floats, second: Floats) -> Floats:
    """Where either is zeros, the other stands alone, whatever its share."""
    return unit_rows(max(share, 1e-9) * first + max(1 - share, 1e-9) * second)


def rotated_map(context_map: Floats, rotation: Floats) -> Floats:
    return np.vstack([rotation.T @ context_map[:-1], context_map[-1:]]) @ rotation
