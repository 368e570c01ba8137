"""Give each phrase the vector that a word with its contexts would have (à la carte, Khodak et al. 2018).

Words and phrases have their contexts summed in the same way. A regression on the words then maps those sums to vectors.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, Integers, filled_rows, offsets_of, ranges, row_slices, unit_rows
from lexloom.corpus.hashing import extended
from lexloom.learn.clauses import Clauses, per_token
from lexloom.learn.linalg import product, ridge_map, spread
from lexloom.learn.sparse_products import sparse_product
from lexloom.model.context import neighbour_weights

WINDOW, DECAY = 5, 0.5  # a context at distance d weighs d to the power -DECAY
MOST_USES = 100  # More make a vector no better.
EXAMPLES, EXAMPLE_USES = 10_000, 60  # the commonest words teach the regression, each by so many occurrences
RIDGE, FEW_EXAMPLES_RIDGE = 0.01, 0.1  # the second applies in full when there are as many features as examples
SPREAD = -1.25  # A regression leans towards the strong directions, which many words share. This undoes that.
PARTS_USES = 2  # the uses that a phrase's own words are worth
AT_ONCE = 10_000  # phrases


class Uses(NamedTuple):
    """Where each of several words or phrases stands in the text."""

    positions: Integers  # of the first token, grouped by owner
    counts: Integers  # of each owner
    lengths: Integers  # of each owner, in tokens

    def take(self, owners: Integers, most: int) -> "Uses":
        counts = self.counts[owners].clip(max=most)
        return Uses(self.positions[ranges(offsets_of(self.counts)[owners], counts)], counts, self.lengths[owners])


def _examples(text: Clauses, words: Integers, shares: Floats) -> Uses:
    """A fair sample of each word's occurrences."""
    chances = np.zeros(len(shares))
    chances[words] = EXAMPLE_USES / (shares[words] * len(text.tokens))
    limits, found = per_token((chances.clip(max=1) * 2**32).astype(np.uint64)), []
    for part in row_slices(len(text.tokens), 1_000_000):
        draws = extended(np.zeros(1, np.uint64), np.arange(part.start, part.stop, dtype=np.uint64)) >> np.uint64(32)
        found.append(part.start + np.flatnonzero(draws < limits[text.tokens[part]]))
    positions = np.concatenate(found)
    owners = np.searchsorted(words, text.tokens[positions])
    counts = np.bincount(owners, minlength=len(words))
    return Uses(positions[np.argsort(owners, kind="stable")], counts, np.ones(len(words), int))


def _views(text: Clauses, uses: Uses, vectors: Floats, shares: Floats, threads: int) -> Floats:
    """Sum each owner's window, the words before it and the words after it, and set those side by side."""
    segments, starts = text.segments_at(uses.positions), uses.positions[:, None]
    steps = np.arange(1, WINDOW + 1)
    at = np.hstack([starts - steps, starts + np.repeat(uses.lengths, uses.counts)[:, None] - 1 + steps])
    found = text.tokens[at]
    is_context = (found >= 0) & (at >= text.offsets[segments, None]) & (at < text.offsets[segments + 1, None])

    def counted(columns: slice, weights: Floats) -> sparse.csr_array:
        wanted = is_context[:, columns]
        cells = (text.weights[segments, None] * weights.astype(np.float32))[wanted], found[:, columns][wanted]
        rows = offsets_of(wanted.sum(axis=1))[offsets_of(uses.counts)].astype(np.int32)
        return sparse.csr_array((*cells, rows), (len(uses.counts), len(vectors)))

    window = counted(slice(None), np.tile(steps**-DECAY, 2))
    window.data *= neighbour_weights(shares)[window.indices]
    sides = [counted(slice(column, column + 1), np.ones(1)) for column in (0, WINDOW)]
    for side in sides:  # The root keeps "the" from drowning the other neighbours.
        side.sum_duplicates()
        side.data **= 0.5
    sums = unit_rows(sparse_product(sparse.vstack([window, *sides], "csr"), vectors, threads))
    return np.hstack(np.split(sums, 3))


def learn_phrase_vectors(
    text: Clauses, uses: Uses, of_parts: Floats, vectors: Floats, shares: Floats, threads: int
) -> Floats:
    """`vectors` and `shares` are the words'. `of_parts` has what each phrase's own words make of it."""
    words = np.flatnonzero(filled_rows(vectors) & (shares > 0))[:EXAMPLES]
    features = _views(text, _examples(text, words, shares), vectors, shares, threads)
    mean, ridge = features.mean(axis=0), RIDGE + FEW_EXAMPLES_RIDGE * features.shape[1] / len(words)
    features -= mean
    mapping = ridge_map(features, vectors[words], ridge, threads) @ spread(vectors, SPREAD, threads)
    learned = PARTS_USES / uses.counts[:, None].astype(np.float32) * of_parts
    for part in row_slices(len(learned), AT_ONCE):
        progress.report(part.start / len(learned))
        some = uses.take(np.arange(part.start, part.stop), MOST_USES)
        learned[part] += unit_rows(product(_views(text, some, vectors, shares, threads) - mean, mapping, threads))
    return unit_rows(learned)
