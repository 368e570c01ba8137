"""Remember files' digests by their size and time, so that an unchanged corpus is not read again."""

import time
from collections.abc import Sequence
from typing import IO, Protocol

from lexloom.storage.cache import digest_file, digest_of
from lexloom.storage.place import Place

# A file written twice within one tick of its file system's clock keeps its time.
CLOCK_TICK = 2.0


class File(Protocol):
    @property
    def path(self) -> str: ...
    @property
    def stamp(self) -> str | None: ...
    @property
    def modified(self) -> float: ...
    def open(self) -> IO[bytes]: ...


def file_digests(files: Sequence[File], memory: Place) -> list[str]:
    try:
        known = memory.read_json() or {}
    except ValueError:
        known = {}
    if not isinstance(known, dict):
        known = {}
    settled = time.time() - CLOCK_TICK
    digests, remembered = [], {}
    for file in files:
        key = digest_of([file.path, file.stamp])  # a URL may hold credentials
        if not (digest := known.get(key)):
            with file.open() as data:
                digest = digest_file(data)
        digests.append(digest)
        if file.stamp and file.modified < settled:
            remembered[key] = digest
    if remembered != known:
        memory.write_json(remembered, replace=True)
    return digests
