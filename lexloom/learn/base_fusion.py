"""Fuse what a base knows into the word vectors and the text table.

The corpus's words come first, and the base's ordinary words follow. Such a word's rows come from its form and the
base's vector of it, by maps that all words share, so they do not show whether the corpus used it a few times.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from lexloom._utils.arrays import Floats, Integers, filled_rows, row_lengths, unit_rows
from lexloom._utils.bm25 import inverse_document_frequency
from lexloom.learn.bags import Bags
from lexloom.learn.linalg import centred, product, reduced, ridge_map
from lexloom.learn.sparse_products import sparse_product
from lexloom.learn.subwords import fit_table
from lexloom.learn.text_table import (
    FITTED_PASSAGES,
    drawn_together,
    for_size,
    joined,
    rare_length,
    refitted,
    turned_toward,
    whitened,
    with_decisive_words,
)

PREDICTION_RIDGE = 0.3
BASE_WORD_WEIGHT, WORD_POWER = 1.4, 0.8
DOUBT = 10  # the count at which a word's own vector weighs as much as what the base predicts of it

MAP_RIDGE, ROW_RIDGE = 0.1, 0.5
FORM_WEIGHT = 0.7
# Each pair is for a small corpus and for a large one. A large one has enough passages to teach all that the base knows,
# and is more often general text, whose rare words are names that the base lets drown the rest of a sentence.
OWN_TEXT_WEIGHT, NEIGHBOUR_WEIGHT, LENGTH_POWER = (0.9, 0.5), (0.5, 0), (1, 0.65)
UNSEEN_WEIGHT = 1.0  # of a rare word's, since forms are fitted to many more words than without a base


class Passages(NamedTuple):
    counts: sparse.csr_array  # of every word, the ordinary ones included
    vectors: Floats  # the base's


def without_mean(rows: Floats, threads: int) -> Floats:
    return centred(rows.astype(np.float32), filled_rows(rows), threads)


def _predicted(base: Floats, own: Floats, threads: int) -> Floats:
    """Give for every word what the base predicts of its row in `own`, which only the corpus's words have."""
    fitted = ridge_map(base[: len(own)], own, PREDICTION_RIDGE, threads, filled_rows(own).astype(np.float32))
    return product(base, fitted, threads)


def fuse_words(own: Floats, counts: Integers | Floats, base: Floats, threads: int) -> Floats:
    """`own` and `counts` are the unit vectors and counts of the corpus's words. The centred `base` has every word."""
    trust = (counts / (counts + DOUBT)).astype(np.float32)[:, None]
    ours = _predicted(base, own, threads)
    ours[: len(own)] += trust * (own - ours[: len(own)])
    both = np.hstack([unit_rows(ours), BASE_WORD_WEIGHT * base])
    return unit_rows(reduced(both, own.shape[1], WORD_POWER, threads)[0])


def _with_ordinary(own: Floats, ordinary: Floats) -> Floats:
    """Add the ordinary words' rows at the weight of the corpus's rarer words."""
    return np.concatenate([own, rare_length(own) * ordinary])


def _distilled(passages: Passages, base: Floats, own: Floats, published: int, threads: int) -> Floats:
    """Fit a table whose sums are the base's vectors of the passages: first by one linear map, and then row by row."""
    targets = passages.vectors.astype(np.float32)
    rarity = inverse_document_frequency((passages.counts[:, :published] > 0).sum(axis=0), len(targets))
    tables = _with_ordinary(rarity[:, None] * base[:published], base[published:]), own
    counts = passages.counts[:, :published]
    scales = (row_lengths(sparse_product(counts, table[:published], threads)).mean() for table in tables)
    features = np.hstack([table / scale for table, scale in zip(tables, scales, strict=True)])
    sums = unit_rows(sparse_product(counts, features[:published], threads))
    # The map is shrunk toward the base's own word vectors, which is all that a very small corpus can tell.
    plain = np.eye(features.shape[1], base.shape[1], dtype=np.float32)
    table = product(features, plain + ridge_map(sums, targets - sums[:, : base.shape[1]], MAP_RIDGE, threads), threads)
    # The ordinary words take their part of a passage, so that its other words do not. Their corrections are dropped.
    table[:published] = refitted(passages.counts, table, targets, threads, ROW_RIDGE)[:published]
    return table


def fuse_texts(
    words: pl.Series, own: Floats, bags: Bags, base: Floats, passages: Passages, vectors: Floats, threads: int
) -> Floats:
    """`own` is the corpus's text table, and `bags` has its passages. `vectors` are the fused word vectors."""
    published, dim = own.shape
    directions = unit_rows(own)
    forms = fit_table(words[:published], directions, threads).embed(words[published:])
    own = _with_ordinary(own, _predicted(base, directions, threads)[published:] + FORM_WEIGHT * forms)
    distilled, fitted = _distilled(passages, base, own, published, threads), bags.sample(FITTED_PASSAGES)
    fitted = fitted._replace(counts=fitted.counts.copy())
    fitted.counts.resize(fitted.counts.shape[0], len(base))
    weighted = (distilled, 1), (own, for_size(bags, OWN_TEXT_WEIGHT))
    table = joined(fitted, [(whitened(fitted, each, threads), weight) for each, weight in weighted], dim, threads)
    table *= row_lengths(table)[:, None] ** (for_size(bags, LENGTH_POWER) - 1)
    table = drawn_together(fitted, table, for_size(bags, NEIGHBOUR_WEIGHT), threads)
    return with_decisive_words(turned_toward(table, vectors, threads, UNSEEN_WEIGHT), bags)
