"""A sparse matrix times a dense one, a panel of columns at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lexloom._utils.arrays import Floats, aligned_zeros, blocks
from lexloom._utils.parallel import for_each
from lexloom.learn.panels import PANEL, as_panels

BLOCK_CELLS = 500_000
# SciPy multiplies matrices up to this size, so that importing a few thousand words does not load Numba (150 MB).
FEW_CELLS = 200_000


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
    """Return `matrix @ dense` in float32, added `onto` an array if given. `rounded` allows bfloat16 for `dense`."""
    if matrix.nnz <= FEW_CELLS:
        found: Floats = (matrix @ dense).astype(np.float32, copy=False)
        return found if onto is None else np.add(onto, found, out=onto)
    result = aligned_zeros(matrix.shape[0], dense.shape[1]) if onto is None else onto
    _add_product(matrix, as_panels(dense, threads, rounded), threads, result)
    return result


def blocked_product(
    row_blocks: Iterable[tuple[int, sparse.csr_array]], dense: Floats, threads: int, rounded: bool = False
) -> Floats:
    """Multiply a square matrix by `dense`. The matrix comes as blocks of rows, each with the index of its first row."""
    result, panels = aligned_zeros(*dense.shape), as_panels(dense, threads, rounded)
    for first, block in row_blocks:
        _add_product(block, panels, threads, result[first : first + block.shape[0]])
    return result
