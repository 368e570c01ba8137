"""Let one run of a model use a work folder at a time. A run that was killed does not keep the lease."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lexloom.errors import LexloomError
from lexloom.storage.place import Place

TERM_SECONDS = 30.0


class _DiskLock:
    """A lock on a file, which the operating system releases when the process ends."""

    poll_seconds = 0.1

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, FileLock(file)

    def acquire(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        self._inode = self._file.stat().st_ino
        return True

    def is_mine(self) -> bool:
        """If the file was deleted, another run can lock a new one of the same name."""
        try:
            return self._file.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def release(self) -> None:
        self._lock.release()

    def is_taken(self) -> bool:
        if not self.acquire():
            return True
        self.release()
        return False


class _ObjectLock:
    """An object store has no locks, so each holder creates the next numbered record and keeps rewriting it.

    The last record holds until it is released or has not been rewritten for a term. Its age is measured on the
    service's own clock, so the machines' clocks need not agree.
    """

    poll_seconds = 1.0

    def __init__(self, folder: Place) -> None:
        self._folder, self._holder, self._number = folder, uuid.uuid4().hex, 0
        self._released = threading.Event()

    def _file(self, number: int) -> Place:
        return self._folder / f"{number}.json"

    def _last(self) -> int:
        return max(self._folder.numbers(), default=0)

    def _read(self, number: int) -> Any:
        try:
            return self._file(number).read_json()
        except ValueError:
            return {}  # a damaged record lapses like any other

    def _write(self, *, replace: bool, released: bool = False) -> bool:
        record = {"holder": self._holder, "renewal": uuid.uuid4().hex, "released": released}
        # Only earlier releases read `expires`, and they may share the folder.
        expires = 0 if released else time.time() + TERM_SECONDS
        return self._file(self._number).write_json(record | {"expires": expires}, replace=replace)

    def _has_ended(self, number: int, record: Any) -> bool:
        if record is None:
            return False  # it was withdrawn just now, so the one before it holds
        if record.get("released"):
            return True
        clock, fs = self._folder / "clock", self._folder.fs
        clock.touch()
        try:
            age = fs.modified(clock.path) - fs.modified(self._file(number).path)
        except FileNotFoundError:
            return False
        return bool(age.total_seconds() > TERM_SECONDS)

    def acquire(self) -> bool:
        last = self._last()
        seen = self._read(last) if last else None
        if last and not self._has_ended(last, seen):
            return False
        self._number = last + 1
        if not self._write(replace=False):
            return False
        if last and self._read(last) != seen:
            # Its holder woke and renewed it meanwhile, and may have been told that it still holds.
            self._file(self._number).remove()
            return False
        self._renewer = threading.Thread(target=self._renew, daemon=True)
        self._renewer.start()
        return True

    def _renew(self) -> None:
        while not self._released.wait(TERM_SECONDS / 6):
            with suppress(Exception):  # the next try is still in time
                if not self.is_mine():
                    return

    def is_mine(self) -> bool:
        """Renew first, so that a True answer stays true for a whole term."""
        if (self._read(self._number) or {}).get("holder") != self._holder:
            return False
        self._write(replace=True)
        return self._last() == self._number

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(Exception):  # then it lapses
            if self._read(self._number)["holder"] == self._holder:
                self._write(replace=True, released=True)

    def is_taken(self) -> bool:
        last = self._last()
        return last > 0 and not self._has_ended(last, self._read(last))


class Lease:
    """What `lease` yields. It is true if the lease was taken."""

    def __init__(self, work: Place, name: str) -> None:
        self._place, self._is_held = work / "leases" / name, False
        local = self._place.local
        self._lock = _DiskLock(Path(f"{local}.lock")) if local else _ObjectLock(self._place)

    def __bool__(self) -> bool:
        return self._is_held

    def acquire(self, on_wait: Callable[[], None] | None) -> None:
        while not self._lock.acquire():
            if on_wait is None:
                return
            on_wait()
            time.sleep(self._lock.poll_seconds)
        self._is_held = True

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            self._lock.release()

    def check(self) -> None:
        """Raise unless the lease is still held. Call this before a step that only one run may take."""
        if not (self._is_held and self._lock.is_mine()):
            raise LexloomError(
                f"This run has lost its lease, {self._place}, so it stopped. It was paused or cut off for over "
                f"{TERM_SECONDS:g} seconds, or the lease was deleted. Run it again."
            )

    def wait_until_free(self) -> None:
        """Wait for the present holder, if there is one, without keeping the lease."""
        while self._lock.is_taken():
            time.sleep(self._lock.poll_seconds)


@contextmanager
def lease(work: Place, name: str, on_wait: Callable[[], None] | None) -> Iterator[Lease]:
    """Try to take the lease. With `on_wait`, keep trying until it is free, and call that between tries."""
    attempt = Lease(work, name)
    attempt.acquire(on_wait)
    try:
        yield attempt
    finally:
        attempt.release()
