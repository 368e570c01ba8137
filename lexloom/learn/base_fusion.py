"""Fuse what a base knows into the word vectors and the text table.

The corpus's words come first, and the base's ordinary words follow. Such a word's rows are the base's vector of it
under maps that all words share, so they are the same whether or not the corpus used it a few times.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lexloom._utils.arrays import Floats, Integers, filled_rows, row_lengths, unit_rows
from lexloom.learn.linalg import centred, product, reduced, ridge_map
from lexloom.learn.sparse_products import sparse_product
from lexloom.learn.text_table import FITTED_PASSAGES, drawn_together, joined, refitted, turned_toward

PREDICTION_RIDGE = 0.3
BASE_WORD_WEIGHT, WORD_POWER = 1.0, 0.8
DOUBT = 10  # the count at which a word's own vector weighs as much as what the base predicts of it

MAP_RIDGE, ROW_RIDGE = 0.01, 1.0
OWN_TEXT_WEIGHT, EVENING = 0.8, 0.15
CENTRING = 1
ORDINARY_WEIGHT = 1
SMOOTH = 1


class Passages(NamedTuple):
    counts: sparse.csr_array  # of every word, the ordinary ones included
    vectors: Floats  # the base's


def without_mean(rows: Floats, threads: int) -> Floats:
    return centred(rows.astype(np.float32), filled_rows(rows), threads)


def _predicted(base: Floats, own: Floats, threads: int) -> Floats:
    """Give for every word what the base predicts of its row in `own`, which only the corpus's words have."""
    fitted = ridge_map(base[: len(own)], own, PREDICTION_RIDGE, threads, filled_rows(own).astype(np.float32))
    return product(base, fitted, threads)


def fuse_words(own: Floats, counts: Integers, base: Floats, threads: int) -> Floats:
    """`own` has the unit vectors of the corpus's words. `counts` and the centred `base` have every word."""
    trust = (counts / (counts + DOUBT)).astype(np.float32)[: len(own), None]
    ours = _predicted(base, own, threads)
    ours[: len(own)] += trust * (own - ours[: len(own)])
    both = np.hstack([unit_rows(ours), BASE_WORD_WEIGHT * base])
    return unit_rows(reduced(both, own.shape[1], WORD_POWER, threads)[0])


def _with_ordinary(own: Floats, ordinary: Floats) -> Floats:
    """Add the ordinary words' rows at the weight of the corpus's rarer words."""
    return np.concatenate([own, ORDINARY_WEIGHT * np.median(row_lengths(own)[len(own) // 2 :]) * ordinary])


def _distilled(passages: Passages, base: Floats, own: Floats, published: int, threads: int) -> Floats:
    """Fit a table whose sums are the base's vectors of the passages: first by one linear map, and then row by row."""
    targets = unit_rows(passages.vectors.astype(np.float32) - CENTRING * passages.vectors.astype(np.float32).mean(0))
    rarity = np.log((len(targets) + 1) / ((passages.counts[:, :published] > 0).sum(axis=0) + 0.5)).astype(np.float32)
    tables = _with_ordinary(rarity[:, None] * base[:published], base[published:]), own
    counts = passages.counts[:, :published]
    features = np.hstack([t / row_lengths(sparse_product(counts, t[:published], threads)).mean() for t in tables])
    sums = unit_rows(sparse_product(counts, features[:published], threads))
    # The map is shrunk toward the base's own word vectors, which is all that a very small corpus can tell.
    plain = np.eye(features.shape[1], base.shape[1], dtype=np.float32)
    table = product(features, plain + ridge_map(sums, targets - sums[:, : base.shape[1]], MAP_RIDGE, threads), threads)
    # The ordinary words take their part of a passage, so that its other words do not. Their corrections are dropped.
    table[:published] = refitted(passages.counts, table, targets, threads, ROW_RIDGE)[:published]
    return table


def fuse_texts(
    own: Floats, bags: sparse.csr_array, base: Floats, passages: Passages, vectors: Floats, threads: int
) -> Floats:
    """`own` is the corpus's text table, and `bags` has its passages. `vectors` are the fused word vectors."""
    published, dim = own.shape
    own = _with_ordinary(own, _predicted(base, unit_rows(own), threads)[published:])
    distilled, bags = _distilled(passages, base, own, published, threads), bags[:FITTED_PASSAGES]
    bags.resize(bags.shape[0], len(base))
    table = joined(bags, [(distilled, 1), (own, OWN_TEXT_WEIGHT)], dim, threads, EVENING)
    return turned_toward(drawn_together(bags, table, threads) if SMOOTH else table, vectors, threads)
