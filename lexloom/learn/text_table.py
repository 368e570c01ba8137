"""The table for texts: a row for each word, whose sum over a text is that text's vector.

Word vectors know which words are alike, and passages know which belong to one subject and how much each tells.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, reduce_runs, row_lengths, unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.learn.bags import Bags
from lexloom.learn.linalg import conjugate_gradients, inner, principal_axes, product
from lexloom.learn.sparse_products import sparse_product
from lexloom.learn.svd import SINGULAR_POWER, truncated_svd
from lexloom.model.alignment import nearest_rotation

SUBJECT_WEIGHT = 0.85
BURST_POWER = 0.25
NEIGHBOURS, NEIGHBOUR_WEIGHT = 5, 1.5
FITTED_PASSAGES = 20_000
RIDGE, STEPS = 0.3, 12
UNSEEN_WEIGHT = 0.6  # of a rare word's, since its form tells less than its uses would


def _scaled_rows(matrix: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    return (sparse.diags_array(factors.astype(np.float32)) @ matrix).tocsr()


class _Sparse:
    def __init__(self, matrix: sparse.csr_array, threads: int) -> None:
        self._matrix, self._transposed, self._threads = matrix.tocsr(), matrix.T.tocsr(), threads

    def times(self, dense: Floats) -> Floats:
        return sparse_product(self._matrix, dense, self._threads)

    def transposed_times(self, dense: Floats) -> Floats:
        return sparse_product(self._transposed, dense, self._threads)


def _subjects(bags: Bags, dim: int, seed: int, threads: int) -> Floats:
    """Latent semantic analysis (Deerwester et al. 1990): the SVD of the passages' TF-IDF rows."""
    names, of_words = bags.features
    weighted = bags.counts @ (of_words > 0).astype(np.float32)
    weighted.data = (1 + np.log(weighted.data)) * (bags.rarity * of_words.max(axis=0).toarray())[weighted.indices]
    weighted = _scaled_rows(weighted, weighted.power(2).sum(axis=1).clip(min=1e-12) ** -0.5)
    basis, values = truncated_svd(_Sparse(weighted.T, threads), names, dim, seed, threads)
    axes: Floats = basis[:, :dim] / (values[:dim] ** SINGULAR_POWER).clip(min=1e-12).astype(np.float32)
    return sparse_product(of_words, axes * bags.rarity[:, None], threads)


def joined(
    counts: sparse.csr_array, tables: Sequence[tuple[Floats, float]], dim: int, threads: int, evening: float = 0
) -> Floats:
    """Set tables side by side, each with its weight, and keep the `dim` axes along which the passages vary most.

    Each axis is divided by its strength to the power `evening`.
    """
    sums = [sparse_product(counts, table, threads) for table, _ in tables]
    factors = [np.float32(weight / row_lengths(each).mean()) for (_, weight), each in zip(tables, sums, strict=True)]
    passages = unit_rows(np.hstack([factor * each for factor, each in zip(factors, sums, strict=True)]))
    values, axes = (part[..., :dim] for part in principal_axes(passages, threads))
    axes = axes * values.clip(min=1e-3 * values[0]) ** -evening
    both = np.hstack([factor * table for factor, (table, _) in zip(factors, tables, strict=True)])
    return product(both, axes, threads)


def refitted(counts: sparse.csr_array, table: Floats, targets: Floats, threads: int, ridge: float = RIDGE) -> Floats:
    """Correct each row by ridge regression, so that the passages' sums point toward the unit vectors `targets`."""
    sums, lengths = sparse_product(counts, table, threads), np.linalg.norm(table, axis=1)
    # A row's correction is measured against its own length, so that a light word stays light.
    shares = _scaled_rows(counts, 1 / row_lengths(sums))
    shares.data *= lengths[shares.indices]
    matrix, inverse = _Sparse(shares, threads), 1 / (shares.power(2).sum(axis=0) + np.float32(ridge))
    corrections = conjugate_gradients(
        lambda rows: matrix.transposed_times(matrix.times(rows)) + np.float32(ridge) * rows,
        matrix.transposed_times(targets - unit_rows(sums)),
        inverse[:, None],
        STEPS,
    )
    result: Floats = table + lengths[:, None] * corrections
    return result


def drawn_together(counts: sparse.csr_array, table: Floats, threads: int) -> Floats:
    """Draw each passage toward its nearest others. What they share is their subject, and the rest is wording."""
    passages = unit_rows(sparse_product(counts, table, threads))
    nearest = largest_products(passages, passages, NEIGHBOURS + 1)[0]  # which include the passage itself
    sums = reduce_runs(passages, nearest.ravel(), nearest.shape[1] * np.arange(len(nearest) + 1), np.add)
    return refitted(counts, table, unit_rows(passages + NEIGHBOUR_WEIGHT / nearest.shape[1] * sums), threads)


def turned_toward(table: Floats, vectors: Floats, threads: int) -> Floats:
    """Rotate the table toward the word vectors, and scale it so that a unit vector can stand for an unseen word."""
    turn = nearest_rotation(inner(unit_rows(table), vectors, threads))
    return product(table, turn / (UNSEEN_WEIGHT * np.median(row_lengths(table)[len(table) // 2 :])), threads)


def learn_text_table(bags: Bags, vectors: Floats, seed: int, threads: int) -> Floats:
    """`vectors` are the words' unit vectors."""
    dim, of_words, fitted = vectors.shape[1], bags.features.of_words, bags.counts[:FITTED_PASSAGES]
    # A word that a passage repeats is more likely its subject (Church and Gale 1995).
    burst = (bags.counts.sum(axis=0) / (bags.counts > 0).sum(axis=0).clip(min=1)).clip(min=1) ** BURST_POWER
    burst = burst.astype(np.float32)[:, None]
    meanings = vectors * (burst * (of_words @ bags.rarity / of_words.sum(axis=1))[:, None])
    with progress.within(0, 0.6):
        subjects = burst * _subjects(bags, dim, seed, threads)
    table = joined(fitted, [(meanings, 1), (subjects, SUBJECT_WEIGHT)], dim, threads)
    return turned_toward(drawn_together(fitted, table, threads), vectors, threads)
