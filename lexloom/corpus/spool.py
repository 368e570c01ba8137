"""Set batches of rows aside on disk."""

import os
import pickle
import weakref
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile


class Spool[Batch]:
    """Its file has no name, so nobody else can write it, and not even a killed process leaves it behind."""

    def __init__(self, folder: Path) -> None:
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._offsets = defaultdict[int, list[int]](list)
        weakref.finalize(self, self._file.close)

    def add(self, batch: Batch, pile: int = 0) -> None:
        self._offsets[pile].append(self._file.seek(0, os.SEEK_END))
        pickle.dump(batch, self._file)

    def read(self, pile: int = 0) -> Iterator[Batch]:
        for offset in self._offsets[pile]:
            self._file.seek(offset)
            yield pickle.load(self._file)
