"""Array types and the few NumPy idioms that several packages share."""

import mmap
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Hashes: TypeAlias = NDArray[np.uint64]
Flags: TypeAlias = NDArray[np.bool_]
STRETCH = 1_000_000
CACHE_LINE = 16  # floats
PRODUCTS_AT_ONCE, QUERIES_AT_ONCE = 2_000_000, 1024


def aligned_zeros(rows: int, columns: int) -> Floats:
    """A matrix that starts on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(rows * columns + CACHE_LINE, np.float32)
    start = -(buffer.ctypes.data // 4) % CACHE_LINE
    return buffer[start : start + rows * columns].reshape(rows, columns)


def row_lengths(matrix: Floats) -> Floats:
    """Each row's Euclidean length, with 1 for a zero row so that it is safe to divide by."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.where(lengths > 0, lengths, 1)


def unit_rows(matrix: Floats) -> Floats:
    return matrix / row_lengths(matrix)[:, None]


def filled_rows(matrix: Floats) -> Flags:
    """Which rows are not all zeros."""
    return np.asarray(matrix.any(axis=1))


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


def offsets_of(lengths: ArrayLike) -> Integers:
    """Where each of several runs starts when they are laid end to end, then where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """`arange(start, start + length)` for each pair, laid end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def blocks(offsets: Integers, size: int) -> list[tuple[int, int]]:
    """Group consecutive runs into (first, past the last) blocks of about `size` items each."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    edges = np.unique(np.concatenate([[0], cuts, [len(offsets) - 1]])).tolist()
    return list(pairwise(edges))


def _runs_by_length(offsets: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Runs of one length and their items' places, a column to a run. So few at once that their rows stay in cache."""
    lengths = np.diff(offsets)
    order = np.argsort(lengths, kind="stable")
    for runs in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        if length := int(lengths[runs].max(initial=0)):
            step = max(1000 // length, 1)
            for some in (runs[first : first + step] for first in range(0, len(runs), step)):
                yield some, offsets[some] + np.arange(length)[:, None]


def reduce_runs(table: Floats, rows: Integers, offsets: Integers, operation: np.ufunc) -> Floats:
    """`operation.reduceat(table[rows], offsets)`, with zeros for an empty run, and several times faster."""
    result = np.zeros((len(offsets) - 1, table.shape[1]), table.dtype)
    for runs, places in _runs_by_length(offsets):
        result[runs] = operation.reduce(table[rows[places]], axis=0)
    return result


def weighted_sums(table: Floats, rows: Integers, weights: Floats, offsets: Integers) -> Floats:
    """Of each run of `table[rows]`."""
    result = np.zeros((len(offsets) - 1, table.shape[1]), table.dtype)
    for runs, places in _runs_by_length(offsets):
        result[runs] = (weights[places.T][:, None] @ table[rows[places.T]])[:, 0]
    return result


def spooled(parts: Iterable[Integers], dtype: type, file: Path) -> Integers:
    """The parts end to end, mapped from a file so that they need not fit in memory."""
    with file.open("wb") as out:
        size = sum(out.write(part.data) for part in parts)
    return np.asarray(np.memmap(file, dtype)) if size else np.zeros(0, dtype)


class ArrayFile:
    """A `.npy` file that is written some rows at a time. NumPy pads the header, so that the count can grow."""

    def __init__(self, path: Path, dtype: type) -> None:
        self._file, self._dtype, self._count = path.open("wb"), np.dtype(dtype), 0

    def __enter__(self) -> "ArrayFile":
        return self

    def __exit__(self, *failure: object) -> None:
        self._file.close()

    def append(self, rows: NDArray[Any]) -> None:
        self._count += len(rows)
        self._file.seek(0)
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": (self._count, *rows.shape[1:])}
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(rows, self._dtype).ravel().data)


def page_out(mapped: Integers) -> None:
    """Give back the memory of a `spooled` array. It is read from its file again when it is next used."""
    if mapped.base is not None and hasattr(mmap, "MADV_DONTNEED"):
        mapped.base.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]


def among(values: Integers, ordered: Integers) -> Flags:
    """`np.isin` for a sorted array, in a fraction of the memory."""
    found = np.zeros(len(values), bool)
    for start in range(0, len(values) if len(ordered) else 0, STRETCH):
        part = values[start : start + STRETCH]
        found[start : start + STRETCH] = ordered.take(ordered.searchsorted(part), mode="clip") == part
    return found


def repeats(hashes: Integers) -> tuple[Integers, Integers]:
    """Where a value stands again, and where it stood first."""
    ordered = np.sort(hashes)
    places = np.flatnonzero(among(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    _, firsts, groups = np.unique(hashes[places], return_index=True, return_inverse=True)
    is_later = firsts[groups] != np.arange(len(places))
    return places[is_later], places[firsts[groups]][is_later]
