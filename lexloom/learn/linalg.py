"""Products of tall matrices, a block of rows to a thread.

The blocks do not depend on the number of threads, so neither do the results, while BLAS keeps to one.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from lexloom.arrays import Floats, aligned_zeros, blocks
from lexloom.parallel import for_each, in_threads

PANEL = 64  # dense columns that a sparse matrix multiplies at a time
BLOCK_ROWS = 4096
BLOCK_CELLS = 500_000
FEW_CELLS = 200_000  # SciPy multiplies these before Numba, with its 130 MB, has loaded


def sparse_product(matrix: sparse.csr_array, dense: Floats, threads: int, onto: Floats | None = None) -> Floats:
    """`matrix @ dense`, in float32. It is added `onto` an array, if one is given."""
    if matrix.nnz <= FEW_CELLS:
        found: Floats = (matrix @ dense).astype(np.float32, copy=False)
        return found if onto is None else np.add(onto, found, out=onto)
    from lexloom.learn.panel_kernel import add_product

    result = aligned_zeros(matrix.shape[0], dense.shape[1]) if onto is None else onto
    is_a_panel = dense.shape[1] == PANEL and dense.dtype == np.float32 and dense.flags.c_contiguous
    panel = dense if is_a_panel else aligned_zeros(len(dense), PANEL)
    cells = matrix.indices, matrix.data.astype(np.float32, copy=False)

    def multiply(job: tuple[int, int, int, int]) -> None:
        column, count, first, end = job
        add_product(matrix.indptr[first : end + 1], *cells, panel.ravel(), result[first:end], column, count)

    for column in range(0, dense.shape[1], PANEL):
        count = min(PANEL, dense.shape[1] - column)
        if not is_a_panel:
            panel[:, :count] = dense[:, column : column + count]
        for_each(multiply, ((column, count, *block) for block in blocks(matrix.indptr, BLOCK_CELLS)), threads)
    return result


def blocked_product(row_blocks: Iterable[tuple[int, sparse.csr_array]], dense: Floats, threads: int) -> Floats:
    """For a square matrix that comes as blocks of rows, each with its first."""
    result = np.zeros(dense.shape, np.float32)
    for first, block in row_blocks:
        sparse_product(block, dense, threads, result[first : first + block.shape[0]])
    return result


def _slices(rows: int) -> list[slice]:
    return [slice(first, first + BLOCK_ROWS) for first in range(0, rows, BLOCK_ROWS)]


def product(tall: Floats, small: Floats, threads: int, dtype: DTypeLike = np.float32) -> Floats:
    """`tall @ small`, worked out in float32."""
    result, small = np.empty((len(tall), small.shape[1]), dtype), small.astype(np.float32)

    def multiply(rows: slice) -> None:
        result[rows] = tall[rows].astype(np.float32, copy=False) @ small

    for_each(multiply, _slices(len(tall)), threads)
    return result


def inner(a: Floats, b: Floats, threads: int, emphasis: Floats | None = None) -> Floats:
    """`a.T @ b`, summed over blocks in float64, with each row counted `emphasis` times."""

    def of_block(rows: slice) -> Floats:
        return (a[rows] if emphasis is None else a[rows] * emphasis[rows, None]).T @ b[rows]

    start: Floats = np.zeros((a.shape[1], b.shape[1]))
    return sum(in_threads(of_block, _slices(len(a)), threads), start)


def ridge_solution(gram: Floats, moments: Floats, ridge: float) -> Floats:
    """`ridge` is a share of a feature's mean energy."""
    penalty = np.eye(len(gram)) * (ridge * np.trace(gram) / len(gram) + 1e-12)
    return np.linalg.solve(gram + penalty, moments).astype(np.float32)


def ridge_map(features: Floats, targets: Floats, ridge: float, threads: int, emphasis: Floats | None = None) -> Floats:
    """The matrix that best takes `features` to `targets`."""
    gram, moments = (inner(features, other, threads, emphasis) for other in (features, targets))
    return ridge_solution(gram, moments, ridge)


def principal_axes(tall: Floats, threads: int, emphasis: Floats | None = None) -> tuple[Floats, Floats]:
    """The singular values, largest first, and the right singular vectors as columns with fixed signs."""
    squares, axes = np.linalg.eigh(inner(tall, tall, threads, emphasis))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]


def spread(tall: Floats, power: float, threads: int) -> Floats:
    """The symmetric map that stretches each principal axis by a power of its strength, relative to the mean."""
    values, axes = principal_axes(tall, threads)
    strengths = (values / max(values.mean(), 1e-30)).clip(min=0.3)  # weaker ones are noise, not to be magnified
    result: Floats = ((axes * strengths**power) @ axes.T).astype(np.float32)
    return result


def reduced(
    tall: Floats, dim: int, power: float, threads: int, emphasis: Floats | None = None
) -> tuple[Floats, Floats]:
    """U·Σ^power for the `dim` largest singular values, and those values. `emphasis` is each row's say in the axes."""
    values, axes = (part[..., :dim] for part in principal_axes(tall, threads, emphasis))
    # Below this, float32 has only noise left, which a power under 1 would magnify.
    real = values > values[0] * 1e-3
    return product(tall, axes * (real * np.where(real, values, 1) ** (power - 1)), threads), values
