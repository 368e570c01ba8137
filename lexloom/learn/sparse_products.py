"""A sparse matrix times a dense one, a panel of columns at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lexloom._utils.arrays import Floats, aligned_zeros, blocks
from lexloom._utils.parallel import for_each
from lexloom.learn.linalg import row_slices

PANEL, NARROW_PANEL = 64, 16
BLOCK_CELLS = 500_000
FEW_CELLS = 200_000  # SciPy multiplies these before Numba, with its 130 MB, has loaded


def _panels(dense: Floats, threads: int, rounded: bool) -> list[NDArray[Any]]:
    """PANEL columns each. If `rounded`, as bfloat16, of which twice as many fit in cache."""
    if dense.shape[1] == PANEL and dense.dtype == np.float32 and dense.flags.c_contiguous and not rounded:
        return [dense]
    starts = range(0, dense.shape[1], PANEL)
    widths = (PANEL if dense.shape[1] - first > NARROW_PANEL else NARROW_PANEL for first in starts)
    panels = [aligned_zeros(len(dense), width // (1 + rounded)).view("u2" if rounded else "f4") for width in widths]

    def fill(rows: slice) -> None:
        some = dense[rows].astype(np.float32, copy=False)
        values = (some.view(np.uint32) + 0x8000) >> 16 if rounded else some
        for first, panel in zip(starts, panels, strict=True):
            panel[rows, : dense.shape[1] - first] = values[:, first : first + PANEL]

    for_each(fill, row_slices(len(dense)), threads)
    return panels


def _add_product(matrix: sparse.csr_array, panels: list[NDArray[Any]], threads: int, onto: Floats) -> None:
    from lexloom.learn.panel_kernel import add_product

    cells = matrix.indices, matrix.data.astype(np.float32, copy=False)

    def multiply(job: tuple[int, int, int]) -> None:
        number, first, end = job
        add_product(matrix.indptr[first : end + 1], *cells, panels[number], onto[first:end], number * PANEL)

    row_blocks = blocks(matrix.indptr, BLOCK_CELLS)
    for_each(multiply, ((number, *block) for number in range(len(panels)) for block in row_blocks), threads)


def sparse_product(
    matrix: sparse.csr_array, dense: Floats, threads: int, onto: Floats | None = None, rounded: bool = False
) -> Floats:
    """`matrix @ dense`, in float32. It is added `onto` an array, if given. `dense` may be `rounded` to bfloat16."""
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
