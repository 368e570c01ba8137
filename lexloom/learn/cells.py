"""A sparse word × context matrix in Parquet: a row of `word`, `context` and `weight` for each cell.

Words and contexts are row numbers in the `words.parquet` beside it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from lexloom._utils.arrays import Integers, blocks, offsets_of
from lexloom._utils.parallel import in_threads

FILE, WORDS = "cells.parquet", "words.parquet"
GROUP_CELLS, BLOCK_CELLS, CELLS_PER_WORD = 100_000, 5_000_000, 32


class Rows(NamedTuple):
    """Consecutive rows, compressed as in CSR."""

    offsets: Integers
    contexts: Integers
    weights: NDArray[Any]


def _table(first: int, rows: Rows, schema: pa.Schema) -> pa.Table:
    words = np.repeat(np.arange(first, first + len(rows.offsets) - 1, dtype=np.int32), np.diff(rows.offsets))
    return pa.table({"word": words, "context": rows.contexts, "weight": rows.weights}, schema=schema)


def write_cells(row_groups: Iterable[Rows], folder: Path, weight_type: DTypeLike = np.float32) -> int:
    """Write every row in order, and return the number of cells."""
    types = {"word": pa.int32(), "context": pa.int32(), "weight": pa.from_numpy_dtype(weight_type)}
    schema = pa.schema(pa.field(name, kind, nullable=False) for name, kind in types.items())
    first, cells = 0, 0
    # Words and contexts ascend. Whole weights are mostly small, and floats repeat, since most cells have one pair.
    is_whole = np.issubdtype(weight_type, np.integer)
    encodings = dict.fromkeys(["word", "context"], "DELTA_BINARY_PACKED")
    encodings |= {"weight": "BYTE_STREAM_SPLIT"} if is_whole else {}
    options: dict[str, Any] = {"column_encoding": encodings, "use_dictionary": [] if is_whole else ["weight"]}
    options |= {"compression": "zstd", "compression_level": 1}
    with pq.ParquetWriter(
        folder / FILE, schema, write_statistics=["word"], write_batch_size=2**16, max_rows_per_page=2**18, **options
    ) as writer:
        for rows in row_groups:
            if len(rows.contexts):
                writer.write_table(_table(first, rows, schema), row_group_size=2**26)
            first, cells = first + len(rows.offsets) - 1, cells + len(rows.contexts)
    return cells


def _read_groups(folder: Path, groups: Sequence[int]) -> tuple[int, Rows]:
    with pq.ParquetFile(folder / FILE) as file:
        words, contexts, weights = (column.to_numpy() for column in file.read_row_groups(groups, use_threads=False))
    return int(words[0]), Rows(
        np.searchsorted(words, np.arange(words[0], words[-1] + 2, dtype=np.int32)), contexts, weights
    )


def read_groups(
    folder: Path, cells: int = GROUP_CELLS, threads: int = 1, then: Callable[[int, Rows], Any] = lambda *found: found
) -> Iterator[Any]:
    """Read blocks of about `cells` cells, and yield `then(index of the first row, rows)` for each."""
    about = pq.read_metadata(folder / FILE)
    spans = blocks(offsets_of([about.row_group(at).num_rows for at in range(about.num_row_groups)]), cells)
    return in_threads(lambda span: then(*_read_groups(folder, range(*span))), spans, threads)


def as_matrix(rows: Rows, columns: int) -> sparse.csr_array:
    # SciPy would otherwise widen the contexts to match the offsets.
    offsets = rows.offsets.astype(np.int32)
    return sparse.csr_array((rows.weights, rows.contexts, offsets), shape=(len(offsets) - 1, columns))


def row_blocks(
    folder: Path, threads: int, then: Callable[[int, sparse.csr_array], Any] = lambda *found: found
) -> Iterator[Any]:
    """Like `read_groups`, but yield sparse matrices. They are large, since each product passes over the vocabulary."""
    words = pq.read_metadata(folder / WORDS).num_rows
    cells = max(BLOCK_CELLS, CELLS_PER_WORD * words)
    return read_groups(folder, cells, threads, lambda first, rows: then(first, as_matrix(rows, words)))
