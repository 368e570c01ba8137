"""A record of each run in `work/runs`, with the cache entries that it used."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lexloom.redaction import redact
from lexloom.storage.place import Place, now

RUNS = "runs"
NO_MODEL = "+"  # owns the work of commands that train nothing. No model can have this name


class RunLog:
    def __init__(self, work: Place, name: str) -> None:
        self.id = f"{now()[:19].replace(':', '')}-{uuid.uuid4().hex[:8]}"
        self.record: dict[str, Any] = {"id": self.id, "name": name, "started": now(), "status": "running"}
        self.entries: set[str] = set()
        self._file, self._marks = work / RUNS / f"{self.id}.json", work / RUNS / self.id

    def note(self, entry: str) -> None:
        """Call before the entry is read or built, so that even a killed run has said so."""
        if entry not in self.entries:
            (self._marks / entry.replace("/", ".")).touch()
            self.entries.add(entry)

    @contextmanager
    def recording(self) -> Iterator[None]:
        self._file.write_json(self.record)
        try:
            yield
        except BaseException as error:
            status = "failed" if isinstance(error, Exception) else "interrupted"
            with suppress(Exception):  # what broke the run may break this too
                self._finish(status=status, error=redact(ascii(error)))
            raise
        self._finish(status="done")

    def _finish(self, **outcome: str) -> None:
        self._file.write_json(self.record | outcome | {"ended": now(), "entries": sorted(self.entries)}, replace=True)
        self._marks.remove()


def all_runs(work: Place) -> list[dict[str, Any]]:
    """Oldest first. A killed run's status is still `running`."""
    records = []
    for file in sorted(name for name in (work / RUNS).names() if name.endswith(".json")):
        marks = (work / RUNS / file.removesuffix(".json")).names()  # first, since a run that ends removes them
        if record := (work / RUNS / file).read_json():
            records.append({"entries": [mark.replace(".", "/") for mark in marks], **record})
    return records
