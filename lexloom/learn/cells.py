"""A sparse word × context matrix in Parquet: a row of `word`, `context` and `weight` for each cell.

Words and contexts are row numbers in the `words.parquet` beside it.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy import sparse

from lexloom.arrays import Integers, blocks, offsets_of

FILE, WORDS = "cells.parquet", "words.parquet"
GROUP_CELLS = 1_000_000


class Rows(NamedTuple):
    """Consecutive rows, compressed as in CSR."""

    offsets: Integers
    contexts: Integers
    weights: NDArray[Any]


def row_blocks(matrix: sparse.csr_array) -> Iterator[Rows]:
    for first, end in blocks(matrix.indptr, GROUP_CELLS):
        offsets = matrix.indptr[first : end + 1]
        cells = slice(offsets[0], offsets[-1])
        yield Rows(offsets - offsets[0], matrix.indices[cells].astype(np.int32, copy=False), matrix.data[cells])


def write_cells(row_groups: Iterable[Rows], folder: Path, weight: type = np.int64) -> int:
    """Write every row, in order. Gives the number of cells."""
    types = {"word": pa.int32(), "context": pa.int32(), "weight": pa.from_numpy_dtype(weight)}
    schema = pa.schema([pa.field(name, kind, nullable=False) for name, kind in types.items()])
    # Delta packing makes the integers a third of the size, for less time than any compressor takes.
    packed = {name: "DELTA_BINARY_PACKED" for name, kind in types.items() if pa.types.is_integer(kind)}
    options = {"compression": None, "use_dictionary": False, "column_encoding": packed}
    first = cells = 0
    with pq.ParquetWriter(folder / FILE, schema, write_statistics=["word"], **options) as writer:
        for offsets, contexts, weights in row_groups:
            words = np.repeat(np.arange(first, first + len(offsets) - 1, dtype=np.int32), np.diff(offsets))
            writer.write_table(pa.table([words, contexts, weights], schema=schema), row_group_size=2**26)
            first, cells = first + len(offsets) - 1, cells + len(words)
    return cells


def read_cells(folder: Path) -> sparse.csr_array:
    words = pq.read_metadata(folder / WORDS).num_rows
    with pq.ParquetFile(folder / FILE) as file:
        size = file.metadata.num_rows
        contexts = np.empty(size, np.int32)
        weights = np.empty(size, file.schema_arrow.field("weight").type.to_pandas_dtype())
        lengths, at = np.zeros(words, np.int64), 0
        for batch in file.iter_batches(use_threads=False):
            rows, contexts[at : at + len(batch)], weights[at : at + len(batch)] = (c.to_numpy() for c in batch)
            low, high = rows[0], rows[-1] + 1
            lengths[low:high] += np.diff(np.searchsorted(rows, np.arange(low, high + 1, dtype=np.int32)))
            at += len(batch)
    return square_matrix(Rows(offsets_of(lengths), contexts, weights))


def square_matrix(rows: Rows) -> sparse.csr_array:
    # SciPy would otherwise widen the contexts to match the offsets.
    offsets = rows.offsets.astype(np.int32) if rows.offsets[-1] < 2**31 else rows.offsets
    return sparse.csr_array((rows.weights, rows.contexts, offsets), shape=(len(offsets) - 1,) * 2)
