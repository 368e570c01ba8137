"""A record of each run in `work/runs`, with the cache entries that it used."""

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lexloom._utils.redaction import describe_error
from lexloom.errors import LexloomError
from lexloom.storage.lease import Lease, lease
from lexloom.storage.place import Place, now

RUNS = "runs"
NO_MODEL = "+"  # owns the work of commands that train nothing. No model can have this name
SWEEPS = "+sweep"
CLEANUP = "+cleanup"  # the lease that is held while cache entries are deleted
_RECORD = re.compile(r"\d{4}-\d\d-\d\dT\d{6}-[0-9a-f]{8}\.json")


def _marked(marks: Place) -> list[str]:
    return [name.replace(".", "/") for name in marks.names() if not name.startswith(".")]


def mark(marks: Place, entry: str) -> None:
    """Tell cleanups that a run uses this entry. `marks` is the run's folder in `work/runs`."""
    (marks / entry.replace("/", ".")).touch()
    # A cleanup that starts later sees the mark. One that is under way may not, so it must end first.
    Lease(marks.parent.parent, CLEANUP).wait_until_free()


class RunLog:
    def __init__(self, work: Place, name: str, command: str | None = None) -> None:
        """A run with no `command` is recorded only to protect its cache entries, and is not listed."""
        self.id, self._started = f"{now()[:19].replace(':', '')}-{uuid.uuid4().hex[:8]}", time.time()
        self.record: dict[str, Any] = {"id": self.id, "name": name, "command": command, "status": "running"}
        self.record |= {"started": now(), "order": self._started}
        self.entries: set[str] = set()
        self._file, self.marks = work / RUNS / f"{self.id}.json", work / RUNS / self.id

    def update(self, **facts: object) -> None:
        self.record |= facts
        self._file.write_json(self.record, replace=True)

    def note(self, entry: str) -> None:
        """Record that the run uses an entry. Call this before reading or building it, so that `gc` spares it."""
        if entry not in self.entries:
            mark(self.marks, entry)
            self.entries.add(entry)

    @contextmanager
    def recording(self) -> Iterator[None]:
        self._file.write_json(self.record)
        try:
            yield
        except BaseException as error:
            with suppress(Exception):  # what broke the run may break this too
                self.finish("failed" if isinstance(error, Exception) else "interrupted", describe_error(error))
            raise
        self.finish("done")

    def finish(self, status: str, error: str | None = None) -> None:
        seconds = round(time.time() - self._started, 1)
        entries = sorted({*self.entries, *_marked(self.marks)})  # a cluster's workers mark theirs
        self.update(status=status, error=error, ended=now(), seconds=seconds, entries=entries)
        self.marks.remove()


def _read_record(file: Place) -> dict[str, Any] | None:
    try:
        record: dict[str, Any] | None = file.read_json()
        if record is None or {"name", "status", "order"} <= set(record):
            return record
    except (ValueError, TypeError):
        pass
    raise LexloomError(f"{file} is damaged. Restore it, or delete it and run `lexloom gc`.")


def all_runs(work: Place) -> list[dict[str, Any]]:
    """List the runs' records, oldest first. A killed run's status is still `running`."""
    records = []
    for file in sorted(filter(_RECORD.fullmatch, (work / RUNS).names())):
        marks = _marked(work / RUNS / file.removesuffix(".json"))  # first, since a run that ends removes them
        if record := _read_record(work / RUNS / file):
            records.append({"entries": marks, **record})
    return sorted(records, key=lambda record: record["order"])


def listed_runs(work: Place) -> list[dict[str, Any]]:
    """List the runs of commands for a person to read. Those that were killed are marked as interrupted."""
    runs, alive = all_runs(work), set()
    for name, last in {run["name"]: run for run in runs}.items():
        if last["status"] == "running":
            with lease(work, name, None) as is_free:
                if not is_free:
                    alive.add(last["id"])
    killed = {"status": "interrupted", "error": "The process was killed."}
    unknown: dict[str, Any] = dict.fromkeys(["version", "seconds", "error"]) | {
        "settings": {},
        "metrics": {},
        "stages": {},
    }
    return [
        {key: value for key, value in run.items() if key not in ("entries", "order")}
        | {key: value for key, value in unknown.items() if key not in run}
        | (killed if run["status"] == "running" and run["id"] not in alive else {})
        for run in runs
        if run["command"]
    ]
