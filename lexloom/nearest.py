"""Exact search for the largest products with a table's rows."""

import numpy as np

from lexloom.arrays import Floats, Integers, offsets_of

PRODUCTS_AT_ONCE, QUERIES_AT_ONCE = 2_000_000, 1024


def _largest_of_few(queries: Floats, table: Floats, k: int, lengths: Floats | None) -> tuple[Integers, Floats]:
    """A stretch of the table at a time, whose products stay in cache. Few of them beat a query's kth so far."""
    count, step = len(queries), max(PRODUCTS_AT_ONCE // len(queries), k)
    buffer, found, floor = np.empty(count * min(step, len(table)), np.float32), [], None
    for first in range(0, len(table), step):
        part = table[first : first + step]
        products = np.matmul(queries, part.T, out=buffer[: count * len(part)].reshape(count, -1))
        if lengths is not None:
            products /= lengths[first : first + step]
        if floor is None:
            places = (np.argpartition(products, -k)[:, -k:] + len(part) * np.arange(count)[:, None]).ravel()
        else:
            places = np.flatnonzero(products > floor)
        found.append((places // len(part), first + places % len(part), buffer[places]))
        if floor is None or sum(len(owners) for owners, *_ in found) > 2 * count * k or first + step >= len(table):
            owners, rows, values = map(np.concatenate, zip(*found, strict=True))
            order = np.argsort(-values)
            order = order[np.argsort(owners[order].astype(np.int16), kind="stable")]  # several times lexsort's speed
            best = order[offsets_of(np.bincount(owners))[:-1, None] + np.arange(k)]
            found, floor = [(owners[best].ravel(), rows[best].ravel(), values[best].ravel())], values[best[:, -1:]]
    best = np.take_along_axis(best, np.lexsort((rows[best], -values[best])), 1)
    return rows[best], values[best]


def largest_products(queries: Floats, table: Floats, k: int, lengths: Floats | None = None) -> tuple[Integers, Floats]:
    """For each query, the `k` rows of `table` with the largest products over their `lengths`, and those. Best first."""
    k = min(k, len(table))
    rows, values = np.zeros((len(queries), k), np.int64), np.zeros((len(queries), k), np.float32)
    for some in (
        slice(first, first + QUERIES_AT_ONCE) for first in range(0, len(queries) if k else 0, QUERIES_AT_ONCE)
    ):
        rows[some], values[some] = _largest_of_few(queries[some], table, k, lengths)
    return rows, values
