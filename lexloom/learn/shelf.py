"""Arrays that stay in memory while there is room, and go to disk after that."""

import threading
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class _Spilled:
    file: Path
    dtype: np.dtype[Any]
    size: int

    def __getitem__(self, span: slice) -> NDArray[Any]:
        """Read a slice from the file. Mapping it would keep its pages in memory."""
        start, end, _ = span.indices(self.size)
        return np.fromfile(self.file, self.dtype, end - start, offset=start * self.dtype.itemsize)


Shelved = NDArray[Any] | _Spilled  # either gives an array for a slice


class Shelf:
    def __init__(self, room: float, scratch: Path) -> None:
        """`room` is in bytes."""
        self._room, self._scratch, self._lock = room, scratch, threading.Lock()

    def put(self, array: NDArray[Any]) -> Shelved:
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return array
        with (file := self._scratch / uuid.uuid4().hex).open("wb") as out:
            out.write(array.data)
        return _Spilled(file, array.dtype, len(array))
