"""Hold the server's models and index. Follow the alias and the index's folder, and drop deleted versions."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from lexloom._utils.redaction import redact
from lexloom.errors import InputError
from lexloom.loading import load
from lexloom.model.embeddings import Embeddings
from lexloom.search.index import Index, read_about
from lexloom.storage.aliases import Alias
from lexloom.storage.place import Address, Place
from lexloom.storage.registry import split_model
from lexloom.storage.versions import is_deleted

POLL_SECONDS, RETRY_SECONDS = 0.5, 5
PINNED = 4
_log = logging.getLogger("lexloom.serve")


def _warm(model: Embeddings) -> Embeddings:
    """Encode once, so that no request pays to load the tables, and a version that cannot encode is never served."""
    model.nearest(model.pool(model.tokenizer.encode_texts([f"{model.words[0]} unseenish 苹果"]))[0], phrases=True)
    return model


def _version_of(alias: Alias) -> int:
    if (version := alias.last().version) is None:
        raise InputError("its alias was deleted")
    return version


class Loaded:
    def __init__(self, model: str, store: Address | None, index: Path | None) -> None:
        self._address, self._store, self._named = model, store, split_model(model, store)
        self.model = _warm(load(model, store))
        self._refuse_deleted(self.model.version)
        self.index = Index(index, store) if index else None
        self.problems: dict[str, str] = {}  # why the newest model or index is not being served
        self.deleted: Embeddings | None = None  # `model`, if the store no longer has it
        self._due: dict[str, tuple[float, object]] = {}
        self._pinned: dict[int, Embeddings] = {}  # the most recently used comes last
        self._opening = threading.Lock()
        self._drop_deleted()

    def _is_deleted(self, version: int) -> bool:
        return is_deleted(self._named[0].folder(version) if self._named else Place.at(self._address))

    def _refuse_deleted(self, version: int) -> None:
        """Ask the store, since `load` would open this machine's download of a deleted version."""
        if self._is_deleted(version):
            raise InputError(f"{self.model.name}@{version} is not in the store. Serve another version.")

    def pinned(self, selector: str) -> Embeddings:
        """Return the version that a number or an alias names, and keep the last few open."""
        if not self._named:
            raise InputError(f"Only {self.model.label} is served, from its folder.")
        version = int(selector) if selector.isdecimal() else self._named[0].resolve(selector)[1]["version"]
        with self._opening:
            if version == self.model.version:
                return self.model
            if version not in self._pinned:
                self._refuse_deleted(version)
                self._pinned[version] = _warm(load(f"{self.model.name}@{version}", self._store))
            model = self._pinned[version] = self._pinned.pop(version)
            if len(self._pinned) > PINNED:
                del self._pinned[next(iter(self._pinned))]
            return model

    def _lost_its_model(self, index: Index) -> bool:
        """An index loads its model from where that was when it was built, or else from the store."""
        about = index.about
        if not about["version"]:  # a transformer is not in any store
            return False
        named = split_model(about["model"], self._store)
        folders = [named[0].folder(about["version"])] if named else []
        with suppress(InputError):  # this machine may lack the library for that kind of address
            folders.append(Place.at(about["folder"]))
        return all(map(is_deleted, folders))

    def _drop_deleted(self) -> None:
        """Stop answering from versions that the store no longer has, since they may hold forgotten text."""
        for version in filter(self._is_deleted, list(self._pinned)):
            with self._opening:
                self._pinned.pop(version, None)
        model = self.model
        deleted = model if self._is_deleted(model.version) else None
        if deleted is not None and deleted is not self.deleted:
            _log.warning("%s has been deleted, so it is no longer served.", model.label)
        self.deleted = deleted
        if (index := self.index) is not None and not index.failure and self._lost_its_model(index):
            index.failure, index.encoder = f"{index.about['model']} has been deleted", None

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
            self._follow("model", partial(_version_of, alias), self.model.version, self._take_model)
        self._drop_deleted()
        if (index := self.index) is not None:
            current = None if index.failure else index.about["id"]  # its model may come back

            def take(_: object) -> None:
                if (opened := Index(index.folder, self._store)).failure:
                    raise InputError(opened.failure)
                if self._lost_its_model(opened):
                    raise InputError(f"{opened.about['model']} has been deleted. Build the index again.")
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
