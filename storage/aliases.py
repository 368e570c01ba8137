"""An alias is stored as a numbered record of each move. Only one writer can create the next, so no move is lost."""

import uuid
from typing import NamedTuple

from lexloom.errors import LexloomError
from lexloom.storage.place import Place, now

LATEST, PRODUCTION = "latest", "production"
ROLLBACK, PIN, UNPIN = "rollback", "pin", "unpin"


class Move(NamedTuple):
    number: int = 0  # 0 before the first
    version: int | None = None  # None if the alias names no version
    action: str = ""  # publish, promote or rollback, and for a consumer's alias pin or unpin
    time: str = ""
    previous: int | None = None


class Alias:
    def __init__(self, records: Place) -> None:
        self._records = records

    def _move(self, number: int) -> Move:
        file = self._records / f"{number}.json"
        try:
            record = file.read_json()
            return Move(number, *(record[field] for field in Move._fields[1:]))
        except (ValueError, KeyError, TypeError):
            raise LexloomError(f"{file} is damaged. Restore it, or delete it to undo that move.") from None

    def last(self) -> Move:
        numbers = self._records.records()
        return self._move(numbers[-1]) if numbers else Move()

    def history(self) -> list[Move]:
        return [self._move(number) for number in self._records.records()]

    def move(self, after: Move, version: int | None, action: str) -> Move | None:
        """Point the alias at a version. Return None, and change nothing, if it has moved since `after`."""
        move = Move(after.number + 1, version, action, now(), after.version)
        record = move._asdict() | {"writer": uuid.uuid4().hex}
        return move if (self._records / f"{move.number}.json").write_json(record) else None

    def advance(self, version: int) -> Move | None:
        """Move to a newly published version, unless the alias has reached it or a later one."""
        while ((last := self.last()).version or 0) < version:
            if move := self.move(last, version, "publish"):
                return move
        return None

    def earlier_versions(self) -> list[int]:
        """List the versions that successive rollbacks go back to, nearest first, except those rolled back before."""
        stack: list[int] = []
        for move in self.history():
            assert move.version
            if move.action == ROLLBACK:
                stack = stack[: stack.index(move.version)] if move.version in stack else stack[:-1]
            stack = [*(version for version in stack if version != move.version), move.version]
        return stack[-2::-1]
