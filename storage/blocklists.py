"""Where a model's block list is kept. Its words are in the work folder, and the store says only that it exists."""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

from lexloom.errors import LexloomError
from lexloom.storage.place import Place, now

PRIVATE = "private"


class Notice(NamedTuple):
    """The store's record of a change to the list."""

    number: int = 0  # 0 before the first
    id: str | None = None  # random, and the name of the private record. None if the list is empty
    latest: int = 0  # the model's newest version at the time


def _notices(store: Place, name: str) -> Place:
    return store / name / "blocklist"


def _read_notice(notices: Place, number: int) -> Notice:
    file = notices / f"{number}.json"
    try:
        stored = file.read_json()
        return Notice(number, stored["id"] and uuid.UUID(stored["id"]).hex, int(stored["latest"]))
    except (ValueError, KeyError, TypeError):
        raise LexloomError(f"{file} is damaged. Restore it.") from None


def last_notice(store: Place, name: str) -> Notice:
    numbers = _notices(store, name).numbers()
    return _read_notice(_notices(store, name), numbers[-1]) if numbers else Notice()


class BlockRecords:
    def __init__(self, store: Place, work: Place, name: str) -> None:
        self.name, self.last = name, last_notice(store, name)
        self._notices, self._records = _notices(store, name), work / PRIVATE / name

    def outdated(self) -> Place | None:
        """Find this work folder's record of an earlier form of the list, if it has one."""
        present = set(self._records.names())
        earlier = (_read_notice(self._notices, number).id for number in self._notices.numbers() if present)
        return next((self.file(each) for each in earlier if each and self.read(each) is not None), None)

    def file(self, identity: str) -> Place:
        return self._records / f"blocklist-{identity}.json"

    def read(self, identity: str) -> list[str] | None:
        """Return the list's words, or None if this work folder lacks that list."""
        try:
            stored = self.file(identity).read_json()
            return None if stored is None else list(stored["words"])
        except (ValueError, KeyError, TypeError):
            raise LexloomError(f"{self.file(identity)} is damaged. Restore it, or delete it and run again.") from None

    def write(self, words: Sequence[str], latest: int) -> Notice:
        """Save the words in the work folder first, so that the store never names a list that does not exist."""
        notice = Notice(self.last.number + 1, uuid.uuid4().hex if words else None, latest)
        if notice.id:
            self.file(notice.id).write_json({"words": list(words)})
        stored = {"id": notice.id, "latest": latest, "time": now(), "writer": uuid.uuid4().hex}
        if not (self._notices / f"{notice.number}.json").write_json(stored):
            raise LexloomError("Another run changed the block list meanwhile. Run again.")
        if self.last.id:
            self.file(self.last.id).remove()
        return notice
