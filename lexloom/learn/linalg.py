"""Products of tall matrices, a block of rows to a thread.

The blocks do not depend on the number of threads, so neither do the results, while BLAS keeps to one.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lexloom.arrays import Flags, Floats, aligned_zeros, blocks, row_lengths
from lexloom.parallel import for_each, in_threads

PANEL = 64  # dense columns that a sparse matrix multiplies at a time
BLOCK_ROWS = 4096
BLOCK_CELLS = 500_000
FEW_CELLS = 200_000  # SciPy multiplies these before Numba, with its 130 MB, has loaded


def _panels(dense: Floats, threads: int, rounded: bool) -> list[NDArray[Any]]:
    """PANEL columns each. If `rounded`, as bfloat16, of which twice as many fit in cache."""
    if dense.shape[1] == PANEL and dense.dtype == np.float32 and dense.flags.c_contiguous and not rounded:
        return [dense]
    starts = range(0, dense.shape[1], PANEL)
    panels = [aligned_zeros(len(dense), PANEL // (1 + rounded)).view("u2" if rounded else "f4") for _ in starts]

    def fill(rows: slice) -> None:
        some = dense[rows].astype(np.float32, copy=False)
        values = (some.view(np.uint32) + 0x8000) >> 16 if rounded else some
        for first, panel in zip(starts, panels, strict=True):
            panel[rows, : dense.shape[1] - first] = values[:, first : first + PANEL]

    for_each(fill, _slices(len(dense)), threads)
    return panels


def _add_product(matrix: sparse.csr_array, panels: list[NDArray[Any]], threads: int, onto: Floats) -> None:
    from lexloom.learn.panel_kernel import add_product

    cells = matrix.indices, matrix.data.astype(np.float32, copy=False)

    def multiply(job: tuple[int, int, int]) -> None:
        number, first, end = job
        add_product(matrix.indptr[first : end + 1], *cells, panels[number].ravel(), onto[first:end], number * PANEL)

    row_blocks = blocks(matrix.indptr, BLOCK_CELLS)
    for_each(multiply, ((number, *block) for number in range(len(panels)) for block in row_blocks), threads)


def sparse_product(
    matrix: sparse.csr_array, dense: Floats, threads: int, onto: Floats | None = None, rounded: bool = False
) -> Floats:
    """`matrix @ dense`, in float32. It is added `onto` an array, if given. `dense` may be `rounded` to 8 bits."""
    if matrix.nnz <= FEW_CELLS:
        found: Floats = (matrix @ dense).astype(np.float32, copy=False)
        return found if onto is None else np.add(onto, found, out=onto)
    result = aligned_zeros(matrix.shape[0], dense.shape[1]) if onto is None else onto
    _add_product(matrix, _panels(dense, threads, rounded), threads, result)
    return result


def blocked_product(
    row_blocks: Iterable[tuple[int, sparse.csr_array]], dense: Floats, threads: int, rounded: bool = False
) -> Floats:
    """For a square matrix that comes as blocks of rows, each with its first."""
    result, panels = aligned_zeros(*dense.shape), _panels(dense, threads, rounded)
    for first, block in row_blocks:
        _add_product(block, panels, threads, result[first : first + block.shape[0]])
    return result


def _slices(rows: int) -> list[slice]:
    return [slice(first, first + BLOCK_ROWS) for first in range(0, rows, BLOCK_ROWS)]


def centred(view: Floats, seen: Flags, threads: int) -> Floats:
    """Subtract the mean and scale rows to unit length, in place. Words not `seen` are zero, and count for nothing."""
    mean = (seen.astype(np.float32) @ view) / np.float32(max(seen.sum(), 1))

    def centre(rows: slice) -> None:
        view[rows] -= mean
        view[rows] *= (seen[rows] / row_lengths(view[rows]))[:, None]

    for_each(centre, _slices(len(view)), threads)
    return view


def product(tall: Floats, small: Floats, threads: int, out: Floats | None = None) -> Floats:
    """`tall @ small`, worked out in float32. `out` may be `tall` itself, which saves fresh memory and its time."""
    result, small = np.empty((len(tall), small.shape[1]), np.float32) if out is None else out, small.astype(np.float32)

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
    """U·Σ^power for the `dim` largest singular values, and those values. `emphasis` is each row's say in the axes.

    If no dimension is dropped, this is done in place.
    """
    values, axes = (part[..., :dim] for part in principal_axes(tall, threads, emphasis))
    # Below this, float32 has only noise left, which a power under 1 would magnify.
    real = values > values[0] * 1e-3
    factors = real * np.where(real, values, 1) ** (power - 1)
    return product(tall, axes * factors, threads, tall if len(values) == tall.shape[1] else None), values
