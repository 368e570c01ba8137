"""A sparse matrix times a few dense columns, whose sums stay in registers and whose common rows stay in cache."""

import numpy as np

from lexloom.arrays import CACHE_LINE, Floats, Integers
from lexloom.jit import kernel
from lexloom.learn.linalg import PANEL
from lexloom.learn.simd import add_to, address, broadcast, fma, item, load, prefetch, store

LOOK_AHEAD = 16


@kernel
def add_product(offsets: Integers, columns: Integers, values: Floats, panel: Floats, out: Floats, first: int) -> None:
    """Onto the columns of `out` from its `first`. `panel` is flat, with rows of PANEL."""
    count = min(PANEL, out.shape[1] - first)
    last, sums, flat = len(columns) - 1, np.empty(PANEL, np.float32), out.reshape(-1)
    for row in range(len(offsets) - 1):
        if offsets[row] == offsets[row + 1]:
            continue
        summed, to = broadcast(0, PANEL), row * out.shape[1] + first
        for cell in range(offsets[row], offsets[row + 1]):
            ahead = item(columns, min(cell + LOOK_AHEAD, last)) * PANEL
            for line in range(0, PANEL, CACHE_LINE * 4 // panel.itemsize):
                prefetch(address(panel, ahead + line))
            summed = fma(broadcast(item(values, cell), PANEL), load(panel, item(columns, cell) * PANEL, PANEL), summed)
        if count == PANEL:
            add_to(flat, to, summed)
        else:
            store(sums, 0, summed)
            for at in range(count):
                flat[np.uint64(to + at)] += item(sums, at)
