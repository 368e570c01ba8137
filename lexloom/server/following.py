"""What the server has loaded, kept up with an alias and with an index's folder."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from lexloom._utils.redaction import redact
from lexloom.errors import InputError
from lexloom.loading import load
from lexloom.model.embeddings import Embeddings
from lexloom.search.index import Index, read_about
from lexloom.storage.place import Address
from lexloom.storage.registry import split_model

POLL_SECONDS, RETRY_SECONDS = 0.5, 5
PINNED = 4
_log = logging.getLogger("lexloom.serve")


def _warm(model: Embeddings) -> Embeddings:
    """So that no request pays for the tables, and a version that cannot encode is never served."""
    model.nearest(model.pool(model.tokenizer.encode_texts([f"{model.words[0]} unseenish 苹果"]))[0])
    return model


class Loaded:
    def __init__(self, model: str, store: Address | None, index: Path | None) -> None:
        self._store, self._named = store, split_model(model, store)
        self.model = _warm(load(model, store))
        self.index = Index(index, store) if index else None
        self.problems: dict[str, str] = {}  # why the newest model or index is not being served
        self._due: dict[str, tuple[float, object]] = {}
        self._opened, self._opening = lru_cache(PINNED)(self._open), threading.Lock()

    def _open(self, version: int) -> Embeddings:
        return _warm(load(f"{self.model.name}@{version}", self._store))

    def pinned(self, selector: str) -> Embeddings:
        """By its number or an alias."""
        if not self._named:
            raise InputError(f"Only {self.model.label} is served, from its folder.")
        version = int(selector) if selector.isdecimal() else self._named[0].resolve(selector)[1]["version"]
        with self._opening:
            return self.model if version == self.model.version else self._opened(version)

    def _follow(self, what: str, newest: Callable[[], object], current: object, take: Callable[[object], None]) -> None:
        wanted = None
        try:
            if (wanted := newest()) != current:
                due, failed = self._due.get(what, (0, None))
                if wanted == failed and time.monotonic() < due:
                    return
                take(wanted)
            self.problems.pop(what, None)
        except Exception as error:
            self._due[what] = time.monotonic() + RETRY_SECONDS, wanted
            if self.problems.get(what) != (problem := redact(str(error))):
                _log.warning("Still serving the earlier %s: %s", what, problem)
            self.problems[what] = problem

    def _take_model(self, version: object) -> None:
        self.model = self.pinned(str(version))
        _log.info("Serving %s", self.model.label)

    def check(self) -> None:
        if self._named and not self._named[1].isdecimal():
            alias = self._named[0].alias(self._named[1])
            self._follow("model", lambda: alias.last().version, self.model.version, self._take_model)
        if (index := self.index) is not None:
            current = None if index.failure else index.about["id"]  # its model may come back

            def take(_: object) -> None:
                if (opened := Index(index.folder, self._store)).failure:
                    raise InputError(opened.failure)
                self.index = opened

            self._follow("index", lambda: read_about(index.folder)["id"], current, take)

    @contextmanager
    def following(self) -> Iterator[None]:
        def watch() -> None:
            while not stopping.wait(POLL_SECONDS):
                self.check()

        stopping = threading.Event()
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stopping.set()
