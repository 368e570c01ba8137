"""Bring the next block's rows into cache one at a time, while the present block's products keep the CPU busy.

Fetching many at once would stall it. A queue holds the index of its next entry, that of its end, and then the rows'
addresses.
"""

import numpy as np

from lexloom._utils.arrays import CACHE_LINE, Floats, Integers
from lexloom._utils.jit import step
from lexloom.learn.simd import address, item, prefetch_to_write

_FIRST = 2


def new_queue(rows: int) -> Integers:
    queue = np.zeros(_FIRST + rows, np.int64)
    queue[:_FIRST] = _FIRST
    return queue


@step
def enqueue(queue: Integers, table: Floats, rows: Integers) -> None:
    for at in range(len(rows)):
        queue[queue[1] + at] = address(table, item(rows, at))
    queue[1] += len(rows)


@step
def fetch_next(queue: Integers, width: int) -> None:
    if item(queue, 0) < item(queue, 1):
        row = item(queue, item(queue, 0))
        queue[0] += 1
        for at in range(0, width, CACHE_LINE):
            prefetch_to_write(row + 4 * at)  # or a row that another core has would be waited for twice


@step
def fetch_rest(queue: Integers, width: int) -> None:
    for _ in range(queue[1] - queue[0]):
        fetch_next(queue, width)
    queue[0] = queue[1] = _FIRST
