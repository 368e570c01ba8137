"""Tables that are stored in a few bits a value, and read back a few rows at a time.

A file is a NumPy array with a record for each row: a `scale`, and the whole numbers that it multiplies.
"""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lexloom._utils.arrays import Flags, Floats, Integers, row_slices

type Bits = Literal[4, 8]
BLOCK_ROWS = 4096
_LARGEST = {8: 127, 4: 7}
# For each byte, the two numbers from -8 to 7 in its low and its high half.
_PAIRS = (np.stack([np.arange(256) & 15, np.arange(256) >> 4], axis=1) - 8).astype(np.float32)


class Quantized:
    """A read-only matrix. Indexing it by rows gives 32-bit floats, and `np.asarray` gives all of them."""

    def __init__(self, records: NDArray[np.void], dim: int) -> None:
        self.records, self.shape = records, (len(records), dim)
        self.bits: Bits = 4 if "pairs" in (records.dtype.names or ()) else 8

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Integers | Flags | slice) -> Floats:
        return self._decoded(self.records[rows])

    def take(self, rows: Integers | list[int], axis: Literal[0], mode: Literal["raise", "clip"] = "raise") -> Floats:
        """This is faster than indexing. It has NumPy's signature, so that it serves wherever an array does."""
        return self._decoded(self.records.take(rows, axis, mode=mode))

    def _decoded(self, chosen: NDArray[np.void]) -> Floats:
        scales = chosen["scale"][..., None]
        if self.bits == 8:
            whole: Floats = chosen["values"] * scales
            return whole
        pairs = chosen["pairs"]
        values = _PAIRS.take(pairs, axis=0).reshape(*pairs.shape[:-1], 2 * pairs.shape[-1])
        halves: Floats = values[..., : self.shape[1]] * scales
        return halves

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self[:]


# Format 1 has plain 16-bit floats, and a table that is being learned is a plain array too.
type Table = Quantized | Floats


def quantized(table: Table, bits: Bits = 8) -> Quantized:
    """Round each row to multiples of its own scale. Rounding a row again leaves it exactly as it is."""
    if isinstance(table, Quantized) and table.bits == bits:
        return table
    (rows, dim), largest = table.shape, _LARGEST[bits]
    field = ("values", np.int8, (dim,)) if bits == 8 else ("pairs", np.uint8, ((dim + 1) // 2,))
    records = np.zeros(rows, [("scale", np.float32), field])
    for block in row_slices(rows, BLOCK_ROWS):
        some = table[block].astype(np.float32, copy=False)
        # Without its last 8 bits, a scale times a value is exact, so the same scale is found the next time.
        scales = ((np.abs(some).max(axis=1, keepdims=True) / largest).view(np.uint32) >> 8 << 8).view(np.float32)
        records["scale"][block] = scales[:, 0]
        values = np.rint(some / np.where(scales > 0, scales, 1)).astype(np.int8)
        if bits == 8:
            records["values"][block] = values
        else:
            halves = (np.pad(values, ((0, 0), (0, dim % 2))) + 8).view(np.uint8)
            records["pairs"][block] = halves[:, ::2] | halves[:, 1::2] << 4
    return Quantized(records, dim)


def save_table(file: Path, table: Table, bits: Bits = 8) -> None:
    np.save(file, quantized(table, bits).records)


def as_table(stored: NDArray[Any], dim: int) -> Table:
    """Wrap the array of a table's file."""
    plain = np.asarray(stored)  # A memory map takes microseconds longer to index.
    return Quantized(plain, dim) if plain.dtype.names else plain


def load_table(file: Path, dim: int) -> Table:
    return as_table(np.load(file, mmap_mode="r"), dim)
