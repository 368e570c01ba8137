"""Array types and the few NumPy idioms that several packages share."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Hashes: TypeAlias = NDArray[np.uint64]
Flags: TypeAlias = NDArray[np.bool_]


def row_lengths(matrix: Floats) -> Floats:
    """Each row's Euclidean length, with 1 for a zero row so that it is safe to divide by."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.where(lengths > 0, lengths, 1)


def unit_rows(matrix: Floats) -> Floats:
    return matrix / row_lengths(matrix)[:, None]


def filled_rows(matrix: Floats) -> Flags:
    """Which rows are not all zeros."""
    return np.asarray(matrix.any(axis=1))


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


def spooled(parts: Iterable[Integers], dtype: type, file: Path) -> Integers:
    """The parts end to end, mapped from a file so that they need not fit in memory."""
    with file.open("wb") as out:
        size = sum(out.write(part.data) for part in parts)
    return np.asarray(np.memmap(file, dtype)) if size else np.zeros(0, dtype)
