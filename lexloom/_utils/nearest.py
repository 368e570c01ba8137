"""Exact search for the largest products with a table's rows."""

import numpy as np

from lexloom._utils.arrays import Floats, Integers, offsets_of, row_slices

PRODUCTS_AT_ONCE, QUERIES_AT_ONCE = 2_000_000, 1024


def highest(scores: Floats, k: int) -> Integers:
    """Return the indices of the `k` highest scores, best first. A tie goes to the earlier one."""
    rows = (scores >= np.partition(scores, -k)[-k]).nonzero()[0] if k < len(scores) else np.arange(len(scores))
    return rows[(-scores[rows]).argsort(kind="stable")[:k]]


def _ranking(owners: Integers, rows: Integers, values: Floats) -> Integers:
    """Return `np.lexsort((rows, -values, owners))`, about ten times as fast for a batch of a thousand queries.

    The value and the row are sorted as one integer, since a positive float's bits sort as the float does.
    """
    bits = (-values).view(np.int32).astype(np.int64)
    order = np.argsort(np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) << 32 | rows)
    return order[np.argsort(owners[order].astype(np.int16), kind="stable")]


def _largest_of_few(queries: Floats, table: Floats, k: int, lengths: Floats | None) -> tuple[Integers, Floats]:
    """Search the table a block at a time, so that the products stay in cache.

    Only the few products that beat a query's kth best so far are kept and sorted.
    """
    count, step = len(queries), max(PRODUCTS_AT_ONCE // len(queries), k)
    buffer, floor = np.empty(count * min(step, len(table)), np.float32), np.zeros((count, 1), np.float32)
    found: list[tuple[Integers, Integers, Floats]] = []
    for first in range(0, len(table), step):
        part = table[first : first + step]
        products = np.matmul(queries, part.T, out=buffer[: count * len(part)].reshape(count, -1))
        if lengths is not None:
            products /= lengths[first : first + step]
        is_rival = products > floor if found else ~(products < np.partition(products, -k)[:, -k, None])
        rivals = np.flatnonzero(is_rival)
        found.append((rivals // len(part), first + rivals % len(part), buffer[rivals]))
        if not first or sum(len(owners) for owners, *_ in found) > 2 * count * k or first + step >= len(table):
            owners, rows, values = map(np.concatenate, zip(*found, strict=True))
            best = _ranking(owners, rows, values)[offsets_of(np.bincount(owners))[:-1, None] + np.arange(k)]
            found, floor = [(owners[best].ravel(), rows[best].ravel(), values[best].ravel())], values[best[:, -1:]]
    return rows[best], values[best]


def largest_products(queries: Floats, table: Floats, k: int, lengths: Floats | None = None) -> tuple[Integers, Floats]:
    """Return each query's `k` rows of `table` with the largest dot products, best first, and those products.

    If `lengths` is given, each product is divided by its row's length. A tie goes to the earlier row.
    """
    k = min(k, len(table))
    if k and len(queries) == 1:  # One query's products fit in cache, so they need no blocks.
        products = table @ queries[0] if lengths is None else table @ queries[0] / lengths
        if (best := highest(products, k)[None]).size == k:  # A NaN leaves fewer.
            return best, products[best].astype(np.float32, copy=False)
    rows, values = np.zeros((len(queries), k), np.int64), np.zeros((len(queries), k), np.float32)
    if k == 0:
        return rows, values
    for some in row_slices(len(queries), QUERIES_AT_ONCE):
        rows[some], values[some] = _largest_of_few(queries[some], table, k, lengths)
    return rows, values
