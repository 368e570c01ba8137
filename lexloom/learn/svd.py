"""Vectors from counts: positive pointwise mutual information, then a randomised SVD."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, Integers, aligned_zeros
from lexloom._utils.jit import kernel
from lexloom.corpus.hashing import random_signs
from lexloom.learn.cells import Rows, as_matrix, row_blocks
from lexloom.learn.linalg import reduced
from lexloom.learn.panels import PANEL
from lexloom.learn.shelf import Shelf
from lexloom.learn.simd import item, padded
from lexloom.learn.sparse_products import blocked_product, sparse_product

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
            size += ratio > 1  # a branch here would be hard to predict
        out.offsets[row + 1] = size


def _context_factors(counts: Path, threads: int) -> Floats:
    sums = sum(row_blocks(counts, threads, lambda _, block: block.sum(axis=0).astype(np.float64)), np.zeros(1))
    smoothed = sums**CONTEXT_POWER
    factors: Floats = smoothed.sum() / smoothed.clip(min=1e-30)
    return factors


def _ppmi(counts: sparse.csr_array, context_factors: Floats) -> sparse.csr_array:
    out = Rows(
        np.zeros(counts.shape[0] + 1, np.int64), np.empty(counts.nnz, np.int32), np.empty(counts.nnz, np.float32)
    )
    rows = Rows(counts.indptr, counts.indices, counts.data)
    _ratios_above_one(rows, 1 / counts.sum(axis=1).clip(min=1e-30), context_factors, out)
    size = out.offsets[-1]
    return as_matrix(Rows(out.offsets, out.contexts[:size].copy(), np.log(out.weights[:size])), counts.shape[1])


class Operator(Protocol):
    def times(self, dense: Floats) -> Floats: ...
    def transposed_times(self, dense: Floats) -> Floats: ...


class Ppmi:
    """The PPMI matrix, kept on a shelf as blocks of rows and their transposes.

    Products round the dense side to bfloat16, an error that subspace iteration tolerates.
    """

    def __init__(self, counts: Path, shelf: Shelf, threads: int) -> None:
        factors = _context_factors(counts, threads)

        def shelved(first: int, block: sparse.csr_array) -> tuple[int, list[Any]]:
            both = (matrix := _ppmi(block, factors)), matrix.T.tocsr()
            return first, [
                (each.shape, [shelf.put(a) for a in (each.data, each.indices, each.indptr)]) for each in both
            ]

        self._stored, self._threads = [], threads
        for stored in row_blocks(counts, threads, shelved):
            progress.report(0)
            self._stored.append(stored)

    def _blocks(self, is_transposed: bool) -> Iterator[tuple[int, sparse.csr_array]]:
        for done, (first, both) in enumerate(self._stored):
            progress.report(done / len(self._stored))
            shape, parts = both[is_transposed]
            yield first, sparse.csr_array(tuple(part[:] for part in parts), shape)

    def times(self, dense: Floats) -> Floats:
        return blocked_product(self._blocks(False), dense, self._threads, rounded=True)

    def transposed_times(self, dense: Floats) -> Floats:
        result = aligned_zeros(*dense.shape)
        for first, block in self._blocks(True):
            sparse_product(block, dense[first : first + block.shape[1]], self._threads, result, rounded=True)
        return result


def truncated_svd(
    matrix: Operator, words: Collection[str], dim: int, seed: int, threads: int, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """U·Σ^0.5 and Σ, by subspace iteration (Halko, Martinsson and Tropp 2011), with more columns than `dim`.

    Each row starts from its word's own random numbers, so that a retraining finds the same weak directions
    again. From the `start` that a similar matrix gave, one pass is enough.
    """
    rank = min(padded(dim + OVERSAMPLING, PANEL), len(words))
    passes = PASSES if start is None else 1
    basis = random_signs(words, seed, rank)
    if start is not None:
        filled = np.flatnonzero(start[:, :rank].any(axis=0))
        basis *= start[:, filled[-1:]].std() if len(filled) else 1
        basis[:, filled] = start[:, filled]
        basis, _ = reduced(basis, rank, 0, threads, out=basis)
    for done in range(passes):
        is_last = done == passes - 1
        with progress.within(done / passes, (done + 0.5) / passes):
            basis = matrix.transposed_times(basis)
        # A power of 0 makes the columns orthonormal. At -1 they are shrunk by as much as the next product will stretch
        # them, so that its result is nearly orthonormal as it is.
        basis, _ = reduced(basis, rank, 0 if is_last else -1, threads, out=basis)
        with progress.within((done + 0.5) / passes, (done + 1) / passes):
            basis = matrix.times(basis)
    basis, values = reduced(basis, rank, SINGULAR_POWER, threads, out=basis)
    return basis, values


def strongest_contexts(counts: Path, word: int, k: int) -> list[tuple[int, float, float]]:
    """Return the id, PPMI and co-occurrence weight of the word's `k` contexts with the highest PPMI."""
    for first, block in row_blocks(counts, 1):
        if first <= word < first + block.shape[0]:
            row = _ppmi(own := block[[word - first]], _context_factors(counts, 1))
            best = np.argsort(-row.data, kind="stable")[:k]
            return [(int(row.indices[at]), float(row.data[at]), float(own[0, row.indices[at]])) for at in best]
    return []
