"""Arrays that go to a file as they are made, so that they need not fit in memory."""

import mmap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexloom._utils.arrays import Integers


def spooled(parts: Iterable[Integers], dtype: type, file: Path) -> Integers:
    """Concatenate the parts in a file and map it, so that they need not fit in memory."""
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
