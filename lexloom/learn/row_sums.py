"""Sum one row of a sparse matrix in a dense array, and read its cells back in order without sorting them."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import DTypeLike

from lexloom._utils.arrays import Hashes, Integers
from lexloom._utils.jit import step
from lexloom.learn.cells import Rows

_ONE = np.uint64(1)


class RowSums(NamedTuple):
    sums: Integers  # for each context
    seen: Hashes  # a bit for each context
    coarse: Hashes  # a bit for each 64 bits of `seen`


def new_row_sums(contexts: int, kind: DTypeLike) -> RowSums:
    return RowSums(np.zeros(contexts, kind), *(np.zeros(contexts // bits + 1, np.uint64) for bits in (64, 64 * 64)))


@step
def mark(row: RowSums, context: np.uint32) -> None:
    """Note that the row has a cell for this context."""
    row.seen[context >> 6] |= _ONE << np.uint64(context & 63)
    row.coarse[context >> 12] |= _ONE << np.uint64(context >> 6 & 63)


@step
def drain(row: RowSums, out: Rows, number: int) -> None:
    """Write the marked cells as row `number` of `out`, and clear them for the next row."""
    size = out.offsets[number]
    for high in range(len(row.coarse)):
        words = row.coarse[high]
        while words:
            word = np.uint64(64 * high) + trailing_zeros(words)
            bits, words = row.seen[word], words & (words - _ONE)
            while bits:
                found, bits = np.uint64(64) * word + trailing_zeros(bits), bits & (bits - _ONE)
                out.contexts[np.uint64(size)], out.weights[np.uint64(size)] = found, row.sums[found]
                row.sums[found], size = 0, size + 1
            row.seen[word] = 0
        row.coarse[high] = 0
    out.offsets[number + 1] = size
