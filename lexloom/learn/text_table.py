"""The table for texts: a row for each word, whose sum over a text is that text's vector.

Word vectors know which words are alike, and passages know which belong to one subject and how much each tells.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, reduce_runs, row_lengths, unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.corpus.stopwords import QUESTION_WORDS
from lexloom.learn.bags import Bags, Sample
from lexloom.learn.linalg import conjugate_gradients, fill_rows, inner, principal_axes, product, spread
from lexloom.learn.sparse_products import sparse_product
from lexloom.learn.svd import SINGULAR_POWER, truncated_svd
from lexloom.model.alignment import nearest_rotation
from lexloom.model.sentences import negates

# Each pair is for a small corpus and for a large one, whose word vectors are good enough to need less help.
TOKENS = 2e6, 16e6
SUBJECT_WEIGHT, NEIGHBOUR_WEIGHT = (0.85, 0.3), (1.5, 0)
RARITY_POWER, BURST_POWER = (1, 0.5), (0.25, 0)
NEIGHBOURS = 5
FITTED_PASSAGES = 20_000
RIDGE, STEPS = 0.3, 12
UNSEEN_WEIGHT = 0.6  # of a rare word's, since its form tells less than its uses would
WHITENING = 0.45  # More helps retrieval, and costs classification with few labels.
DECISIVE_LENGTH = 0.5, 1.0  # of a rare word's row, at least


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
    weighted.data *= np.repeat(np.sqrt(bags.sample().emphasis), np.diff(weighted.indptr))
    # With a large vocabulary most features are in no passage of the sample, and would only take room.
    used = np.flatnonzero(np.bincount(weighted.indices))
    matrix = _Sparse(weighted[:, used].T, threads)
    basis, values = truncated_svd(matrix, [names[feature] for feature in used], dim, seed, threads)
    axes = basis[:, :dim]
    axes /= (values[:dim] ** SINGULAR_POWER).clip(min=1e-12)
    axes *= bags.rarity[used, None]
    return sparse_product(of_words[:, used], np.pad(axes, ((0, 0), (0, dim - axes.shape[1]))), threads)


def whitened(sample: Sample, table: Floats, threads: int) -> Floats:
    """Shrink the directions in which the words of one passage differ, since those tell of wording more than subject."""
    counts = sample.counts
    emphasis = counts.power(2).T @ (sample.emphasis * row_lengths(sparse_product(counts, table, threads)) ** -2)
    return product(table, spread(table, -WHITENING, threads, emphasis), threads)


def joined(sample: Sample, tables: Sequence[tuple[Floats, float]], dim: int, threads: int) -> Floats:
    """Set tables side by side, each with its weight, and keep the `dim` axes along which the passages vary most."""
    sums = [sparse_product(sample.counts, table, threads) for table, _ in tables]
    lengths = [(sample.emphasis * row_lengths(each)).mean() for each in sums]
    factors = [np.float32(weight / length) for (_, weight), length in zip(tables, lengths, strict=True)]
    passages = unit_rows(np.hstack([factor * each for factor, each in zip(factors, sums, strict=True)]))
    axes = principal_axes(passages * np.sqrt(sample.emphasis)[:, None], threads)[1][:, :dim]

    def side_by_side(rows: slice) -> Floats:
        return np.hstack([factor * table[rows] for factor, (table, _) in zip(factors, tables, strict=True)])

    result, axes = np.empty((len(tables[0][0]), axes.shape[1]), np.float32), axes.astype(np.float32)
    return fill_rows(result, lambda rows: side_by_side(rows) @ axes, threads)


def refitted(
    counts: sparse.csr_array,
    table: Floats,
    targets: Floats,
    threads: int,
    ridge: float = RIDGE,
    emphasis: Floats | None = None,
) -> Floats:
    """Correct each row by ridge regression, so that the passages' sums point toward the unit vectors `targets`."""
    sums, lengths = sparse_product(counts, table, threads), np.linalg.norm(table, axis=1)
    # A row's correction is measured against its own length, so that a light word stays light.
    roots = np.ones(len(sums), np.float32) if emphasis is None else np.sqrt(emphasis)
    shares = _scaled_rows(counts, roots / row_lengths(sums))
    shares.data *= lengths[shares.indices]
    matrix, inverse = _Sparse(shares, threads), 1 / (shares.power(2).sum(axis=0) + np.float32(ridge))
    corrections = conjugate_gradients(
        lambda rows: matrix.transposed_times(matrix.times(rows)) + np.float32(ridge) * rows,
        matrix.transposed_times(roots[:, None] * (targets - unit_rows(sums))),
        inverse[:, None],
        STEPS,
    )
    result: Floats = table + lengths[:, None] * corrections
    return result


def drawn_together(sample: Sample, table: Floats, weight: float, threads: int) -> Floats:
    """Draw each passage toward its nearest others. What they share is their subject, and the rest is wording."""
    if not weight:
        return table
    counts, emphasis = sample
    passages = unit_rows(sparse_product(counts, table, threads))
    nearest = largest_products(passages, passages, NEIGHBOURS + 1)[0]  # which include the passage itself
    sums = reduce_runs(passages, nearest.ravel(), nearest.shape[1] * np.arange(len(nearest) + 1), np.add)
    return refitted(counts, table, unit_rows(passages + weight / nearest.shape[1] * sums), threads, RIDGE, emphasis)


def rare_length(table: Floats) -> float:
    """Give the usual length of a row among the rarer half of the words."""
    return float(np.median(row_lengths(table)[len(table) // 2 :]))


def turned_toward(table: Floats, vectors: Floats, threads: int, unseen_weight: float = UNSEEN_WEIGHT) -> Floats:
    """Rotate the table toward the word vectors, and scale it so that a unit vector can stand for an unseen word."""
    turn = nearest_rotation(inner(table, vectors, threads, 1 / row_lengths(table)))
    return product(table, turn / (unseen_weight * rare_length(table)), threads)


def for_size(bags: Bags, pair: tuple[float, float]) -> float:
    """Choose between a constant's value for a small corpus and its value for a large one."""
    return float(np.interp(np.log(bags.tokens), np.log(TOKENS), pair))


def with_decisive_words(table: Floats, bags: Bags) -> Floats:
    """Lengthen the rows of the corpus's negations and question words, in place."""
    words = bags.features.names[: bags.counts.shape[1]]
    rows = [row for row, word in enumerate(words) if negates(word) or word.lower() in QUESTION_WORDS]
    least = for_size(bags, DECISIVE_LENGTH) * rare_length(table)
    table[rows] *= np.maximum(least / row_lengths(table[rows]), 1)[:, None]
    return table


def learn_text_table(bags: Bags, vectors: Floats, seed: int, threads: int) -> Floats:
    """`vectors` are the words' unit vectors."""
    dim, of_words, fitted = vectors.shape[1], bags.features.of_words, bags.sample(FITTED_PASSAGES)
    # A word that a passage repeats is more likely its subject (Church and Gale 1995).
    emphasis = bags.sample().emphasis.astype(np.float64)
    repeats = (emphasis @ bags.counts / (emphasis @ (bags.counts > 0)).clip(min=1e-30)).clip(min=1)
    burst = (repeats ** for_size(bags, BURST_POWER)).astype(np.float32)[:, None]
    rarity = (of_words @ bags.rarity / of_words.sum(axis=1))[:, None] ** for_size(bags, RARITY_POWER)
    meanings = whitened(fitted, vectors * (burst * rarity), threads)
    with progress.within(0, 0.6):
        subjects = _subjects(bags, dim, seed, threads)
    subjects *= burst
    table = joined(fitted, [(meanings, 1), (subjects, for_size(bags, SUBJECT_WEIGHT))], dim, threads)
    del meanings, subjects
    table = drawn_together(fitted, table, for_size(bags, NEIGHBOUR_WEIGHT), threads)
    return with_decisive_words(turned_toward(table, vectors, threads), bags)
