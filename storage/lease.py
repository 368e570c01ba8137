"""One run of a model at a time in a work folder. A run that was killed does not keep the lease."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from lexloom.storage.place import Place

TERM_SECONDS = 30.0


class _RenewedLease:
    """For an object store, which has no locks: the last numbered record holds until it expires."""

    def __init__(self, folder: Place) -> None:
        self._folder, self._holder, self._released = folder, uuid.uuid4().hex, threading.Event()

    def _record(self, seconds: float) -> dict[str, object]:
        return {"holder": self._holder, "expires": time.time() + seconds}

    def acquire(self, blocking: bool) -> None:
        last = max(self._folder.numbers(), default=0)
        self._place = self._folder / f"{last + 1}.json"
        is_taken = last and (self._folder / f"{last}.json").read_json()["expires"] > time.time()
        if is_taken or not self._place.write_json(self._record(TERM_SECONDS)):
            raise Timeout(str(self._folder))
        self._renewer = threading.Thread(target=self._renew, daemon=True)
        self._renewer.start()

    def _renew(self) -> None:
        while not self._released.wait(TERM_SECONDS / 6):
            with suppress(Exception):  # the next try is still in time
                self._place.write_json(self._record(TERM_SECONDS), replace=True)

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(Exception):  # then it expires
            self._place.write_json(self._record(0), replace=True)


@contextmanager
def lease(work: Place, name: str, on_wait: Callable[[], None] | None) -> Iterator[bool]:
    """Gives whether it is held. With `on_wait`, waits until it is."""
    place = work / "leases" / name
    lock = FileLock(f"{place.local}.lock") if place.local else _RenewedLease(place)
    while True:
        try:
            lock.acquire(blocking=False)
            break
        except Timeout:
            if on_wait is None:
                yield False
                return
            on_wait()
            time.sleep(0.5)
    try:
        yield True
    finally:
        lock.release()
