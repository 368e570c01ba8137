"""Array types and the few NumPy idioms that several packages share."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]
type Hashes = NDArray[np.uint64]
type Flags = NDArray[np.bool_]
STRETCH = 1_000_000
CACHE_LINE = 16  # floats
FEW_RUNS = 32  # So many are summed sooner one by one than sorted by length.


def aligned_zeros(rows: int, columns: int) -> Floats:
    """A matrix that starts on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(rows * columns + CACHE_LINE, np.float32)
    start = -(buffer.ctypes.data // 4) % CACHE_LINE
    return buffer[start : start + rows * columns].reshape(rows, columns)


def row_lengths(matrix: Floats) -> Floats:
    """Each row's Euclidean length, with 1 for a zero row so that it is safe to divide by."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.where(lengths > 0, lengths, 1)


def unit(vector: Floats) -> Floats:
    return vector / (math.sqrt(np.vdot(vector, vector)) or 1)


def unit_rows(matrix: Floats) -> Floats:
    return unit(matrix) if len(matrix) == 1 else matrix / row_lengths(matrix)[:, None]


def filled_rows(matrix: Floats) -> Flags:
    """Which rows are not all zeros."""
    return np.asarray(matrix.any(axis=1))


def row_slices(rows: int, size: int) -> list[slice]:
    """Cut `rows` rows into consecutive slices of `size`. The last may be shorter."""
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]


def offsets_of(lengths: ArrayLike) -> Integers:
    """Lay runs of these lengths end to end. Return where each starts, followed by where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """`arange(start, start + length)` for each pair, laid end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def equal_pieces(offsets: Integers, most: int) -> tuple[Integers, Integers]:
    """Cut each run into equal pieces of `most` items or fewer. Return their offsets, and how many each run has."""
    lengths = np.diff(offsets)
    counts = np.maximum(-(-lengths // most), 1)
    number, owner = ranges(np.zeros_like(counts), counts), np.repeat(np.arange(len(counts)), counts)
    return np.append(offsets[owner] + lengths[owner] * number // counts[owner], offsets[-1]), counts


def blocks(offsets: Integers, size: int) -> list[tuple[int, int]]:
    """Group consecutive runs into (first, past the last) blocks of about `size` items each."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    edges = np.unique(np.concatenate([[0], cuts, [len(offsets) - 1]])).tolist()
    return list(pairwise(edges))


def _runs_by_length(offsets: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Yield batches of runs that have the same length, and their items' indices with a column for each run.

    A batch is small enough for its rows to stay in cache.
    """
    lengths = np.diff(offsets)
    order = np.argsort(lengths, kind="stable")
    for runs in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        if length := int(lengths[runs].max(initial=0)):
            for batch in row_slices(len(runs), max(1000 // length, 1)):
                yield runs[batch], offsets[runs[batch]] + np.arange(length)[:, None]


def reduce_runs(table: Floats, rows: Integers, offsets: Integers, operation: np.ufunc) -> Floats:
    """Compute `operation.reduceat(table[rows], offsets)` without building `table[rows]`. An empty run gives zeros."""
    result = np.zeros((len(offsets) - 1, table.shape[1]), table.dtype)
    for runs, indices in _runs_by_length(offsets):
        result[runs] = operation.reduce(table[rows[indices]], axis=0)
    return result


def weighted_sums(table: Floats, rows: Integers, weights: Floats, offsets: Integers) -> Floats:
    """Return the weighted sum of each run of `table[rows]`. `offsets` says where the runs start."""
    result = np.zeros((len(offsets) - 1, table.shape[1]), table.dtype)
    for runs, indices in _runs_by_length(offsets):
        result[runs] = (weights[indices.T][:, None] @ table[rows[indices.T]])[:, 0]
    return result


def listed_sums(table: Floats, runs: Sequence[list[int]], weights: Sequence[list[float]]) -> Floats:
    """`weighted_sums` for lists of rows and of their weights."""
    if len(runs) <= FEW_RUNS:
        sums = np.zeros((len(runs), table.shape[1]), table.dtype)
        for at, run in enumerate(runs):
            if run:
                np.array(weights[at], table.dtype).dot(table.take(run, axis=0), sums[at])
        return sums
    offsets = offsets_of(list(map(len, runs)))
    rows = np.fromiter(chain.from_iterable(runs), np.int64, offsets[-1])
    return weighted_sums(table, rows, np.fromiter(chain.from_iterable(weights), np.float32), offsets)


def among(values: Integers, ordered: Integers) -> Flags:
    """`np.isin` for a sorted array, in a fraction of the memory."""
    found = np.zeros(len(values), bool)
    if len(ordered) == 0:
        return found
    for part in row_slices(len(values), STRETCH):
        found[part] = ordered.take(ordered.searchsorted(values[part]), mode="clip") == values[part]
    return found


def repeats(hashes: Integers) -> tuple[Integers, Integers]:
    """Return the indices of the values that repeat an earlier one, and the index of each one's first occurrence."""
    ordered = np.sort(hashes)
    indices = np.flatnonzero(among(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    _, firsts, groups = np.unique(hashes[indices], return_index=True, return_inverse=True)
    is_later = firsts[groups] != np.arange(len(indices))
    return indices[is_later], indices[firsts[groups]][is_later]
