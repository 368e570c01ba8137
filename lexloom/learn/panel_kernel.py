"""A sparse matrix times a few dense columns, whose sums stay in registers and whose common rows stay in cache."""

from collections.abc import Callable

import numpy as np

from lexloom._utils.arrays import CACHE_LINE, Floats, Integers
from lexloom._utils.jit import kernel, step
from lexloom.learn.panels import NARROW_PANEL, PANEL
from lexloom.learn.simd import add_to, address, broadcast, fma, item, load, prefetch, store

LOOK_AHEAD = 16


def _row_summer(lanes: int) -> Callable[..., None]:
    @step
    def sum_row(first: int, end: int, columns: Integers, values: Floats, panel: Floats, sums: Floats) -> None:
        summed = broadcast(0, lanes)
        for cell in range(first, end):
            ahead = item(columns, min(cell + LOOK_AHEAD, len(columns) - 1)) * lanes
            for line in range(0, lanes, CACHE_LINE * 4 // panel.itemsize):
                prefetch(address(panel, ahead + line))
            summed = fma(broadcast(item(values, cell), lanes), load(panel, item(columns, cell) * lanes, lanes), summed)
        store(sums, 0, summed)

    return sum_row


_sum_wide, _sum_narrow = _row_summer(PANEL), _row_summer(NARROW_PANEL)


@kernel
def add_product(offsets: Integers, columns: Integers, values: Floats, panel: Floats, out: Floats, first: int) -> None:
    """Multiply a CSR matrix by `panel`, and add the result to the columns of `out` that start at `first`."""
    count, sums, flat = min(PANEL, out.shape[1] - first), np.empty(PANEL, np.float32), out.reshape(-1)
    for row in range(len(offsets) - 1):
        if offsets[row] == offsets[row + 1]:
            continue
        if panel.shape[1] == PANEL:
            _sum_wide(offsets[row], offsets[row + 1], columns, values, panel, sums)
        else:
            _sum_narrow(offsets[row], offsets[row + 1], columns, values, panel, sums)
        to = row * out.shape[1] + first
        if count == PANEL:
            add_to(flat, to, load(sums, 0, PANEL))
        else:
            for at in range(count):
                flat[np.uint64(to + at)] += item(sums, at)
