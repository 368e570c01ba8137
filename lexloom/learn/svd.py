"""Vectors from counts: positive pointwise mutual information, then a randomised SVD."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from lexloom import progress
from lexloom.arrays import Floats, Integers
from lexloom.corpus.hashing import random_signs
from lexloom.jit import kernel
from lexloom.learn.cells import Rows, square_matrix
from lexloom.learn.linalg import PANEL, reduced, sparse_product
from lexloom.learn.simd import item, padded

CONTEXT_POWER = 0.75  # lifts rare contexts, whose PMI would otherwise be the highest
SINGULAR_POWER = 0.5
OVERSAMPLING = 24
PASSES = 4


@kernel
def _ratios_above_one(counts: Rows, row_factors: Floats, context_factors: Floats, out: Rows) -> None:
    size = 0
    for row, factor in enumerate(row_factors):
        for cell in range(counts.offsets[row], counts.offsets[row + 1]):
            context: Integers = item(counts.contexts, cell)
            ratio = item(counts.weights, cell) * factor * item(context_factors, context)
            out.contexts[size], out.weights[size] = context, ratio
            size += ratio > 1
        out.offsets[row + 1] = size


def ppmi(counts: sparse.csr_array) -> sparse.csr_array:
    words, contexts = counts.sum(axis=1), counts.sum(axis=0).astype(np.float64) ** CONTEXT_POWER
    out = Rows(np.zeros(len(words) + 1, np.int64), np.empty(counts.nnz, np.int32), np.empty(counts.nnz, np.float32))
    with np.errstate(divide="ignore", invalid="ignore"):  # no cell reads the factor of an empty row or column
        _ratios_above_one(Rows(counts.indptr, counts.indices, counts.data), 1 / words, contexts.sum() / contexts, out)
    ratios = out.weights[: out.offsets[-1]]
    return square_matrix(Rows(out.offsets, out.contexts[: len(ratios)], np.log(ratios, out=ratios)))


def truncated_svd(
    matrix: sparse.csr_array, words: Iterable[str], dim: int, seed: int, threads: int, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """U·Σ^0.5 and Σ, by subspace iteration (Halko, Martinsson and Tropp 2011), with more columns than `dim`.

    Each row starts from its word's own random numbers, so that a retraining finds the same weak directions
    again. From the `start` that a similar matrix gave, one pass is enough.
    """
    rank = min(padded(dim + OVERSAMPLING, PANEL), matrix.shape[1])
    transposed, passes = matrix.T.tocsr(), PASSES if start is None else 1
    left = random_signs(words, seed, rank)
    if start is not None:
        filled = np.flatnonzero(start[:, :rank].any(axis=0))
        left *= start[:, filled[-1:]].std() if len(filled) else 1
        left[:, filled] = start[:, filled]
        left, _ = reduced(left, rank, 0, threads)
    for done in range(passes):
        progress.report(done / passes)
        right, _ = reduced(sparse_product(transposed, left, threads), rank, 0, threads)
        left, values = reduced(
            sparse_product(matrix, right, threads), rank, SINGULAR_POWER * (done == passes - 1), threads
        )
    return left, values


def strongest_contexts(counts: sparse.csr_array, word: int, k: int) -> list[tuple[int, float, float]]:
    """The word's `k` contexts of highest PPMI, each with that and its weight."""
    row = ppmi(counts)[[word]]
    best = np.argsort(-row.data, kind="stable")[:k]
    return [(int(row.indices[at]), float(row.data[at]), float(counts[word, row.indices[at]])) for at in best]
