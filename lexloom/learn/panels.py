"""Cut a dense matrix into panels of a few columns, which is the layout that the sparse product's kernel reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexloom._utils.arrays import Floats, aligned_zeros, row_slices
from lexloom._utils.parallel import for_each
from lexloom.learn.linalg import BLOCK_ROWS

PANEL, NARROW_PANEL = 64, 16


def _new_panel(rows: int, columns: int, rounded: bool) -> NDArray[Any]:
    width = PANEL if columns > NARROW_PANEL else NARROW_PANEL
    return aligned_zeros(rows, width // 2).view(np.uint16) if rounded else aligned_zeros(rows, width)


def as_panels(dense: Floats, threads: int, rounded: bool) -> list[NDArray[Any]]:
    """Return panels of PANEL columns. If `rounded`, they hold bfloat16, so that twice as many rows fit in cache."""
    if dense.shape[1] == PANEL and dense.dtype == np.float32 and dense.flags.c_contiguous and not rounded:
        return [dense]
    starts = range(0, dense.shape[1], PANEL)
    panels = [_new_panel(len(dense), dense.shape[1] - first, rounded) for first in starts]

    def fill(rows: slice) -> None:
        some = dense[rows].astype(np.float32, copy=False)
        values = (some.view(np.uint32) + 0x8000) >> 16 if rounded else some
        for first, panel in zip(starts, panels, strict=True):
            panel[rows, : dense.shape[1] - first] = values[:, first : first + PANEL]

    for_each(fill, row_slices(len(dense), BLOCK_ROWS), threads)
    return panels
