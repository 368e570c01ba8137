"""A model's block list, or its list of rows to forget. The work folder has it, and the store only a notice."""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

from lexloom.errors import LexloomError
from lexloom.storage.place import Place, now

PRIVATE = "private"
BLOCK_LIST, EXCLUSIONS = "blocklist", "exclusions"


class Notice(NamedTuple):
    """The store's record of a change to the list."""

    number: int = 0  # 0 before the first
    id: str | None = None  # random, and the name of the private record. None if the list is empty
    latest: int = 0  # the model's newest version at the time


def _read_notice(notices: Place, number: int) -> Notice:
    file = notices / f"{number}.json"
    try:
        stored = file.read_json()
        return Notice(number, stored["id"] and uuid.UUID(stored["id"]).hex, int(stored["latest"]))
    except (ValueError, KeyError, TypeError):
        raise LexloomError(f"{file} is damaged. Restore it.") from None


def last_notice(store: Place, name: str, kind: str = BLOCK_LIST) -> Notice:
    numbers = (store / name / kind).records()
    return _read_notice(store / name / kind, numbers[-1]) if numbers else Notice()


def _read_record(file: Place) -> list[str] | None:
    try:
        stored = file.read_json()
        return None if stored is None else list(stored["words"])
    except (ValueError, KeyError, TypeError):
        raise LexloomError(f"{file} is damaged. Restore it, or delete it and run again.") from None


def recorded_exclusions(work: Place, name: str) -> list[str]:
    """Give the conditions that a work folder has for a model of this name, whichever store that is in."""
    records = work / PRIVATE / name
    files = sorted(file for file in records.names() if file.startswith(f"{EXCLUSIONS}-"))
    return [condition for file in files for condition in _read_record(records / file) or ()]


class PrivateList:
    def __init__(self, store: Place, work: Place, name: str, kind: str = BLOCK_LIST) -> None:
        self.name, self.last, self._kind = name, last_notice(store, name, kind), kind
        self.notices, self._records = store / name / kind, work / PRIVATE / name

    def outdated(self) -> Place | None:
        """Find this work folder's record of an earlier form of the list, if it has one."""
        present = set(self._records.names())
        earlier = (_read_notice(self.notices, number).id for number in self.notices.records() if present)
        return next((self.file(each) for each in earlier if each and self.read(each) is not None), None)

    def file(self, identity: str) -> Place:
        return self._records / f"{self._kind}-{uuid.UUID(identity).hex}.json"

    def read(self, identity: str) -> list[str] | None:
        """Return the list's words, or None if this work folder lacks that list."""
        return _read_record(self.file(identity))

    def write(self, words: Sequence[str], latest: int) -> Notice:
        """Save the words in the work folder first, so that the store never names a list that does not exist."""
        notice = Notice(self.last.number + 1, uuid.uuid4().hex if words else None, latest)
        if notice.id:
            self.file(notice.id).write_json({"words": list(words)})
        stored = {"id": notice.id, "latest": latest, "time": now(), "writer": uuid.uuid4().hex}
        if not (self.notices / f"{notice.number}.json").write_json(stored):
            raise LexloomError(f"Another run changed {self.notices} meanwhile. Run again.")
        if self.last.id:
            self.file(self.last.id).remove()
        return notice
