"""Hold the server's models and index. Follow the store and the index's folder, and drop deleted versions.

A version is known by its manifest's digest, since a store that is restored or made again reuses the numbers.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lexloom._utils.redaction import redact
from lexloom.errors import InputError
from lexloom.loading import load, open_stored
from lexloom.model.embeddings import Embeddings
from lexloom.search.index import Index, read_about
from lexloom.server.own_copies import own_index, own_model
from lexloom.storage.place import Address, Place
from lexloom.storage.registry import locate, split_model
from lexloom.storage.versions import fate_of, read_manifest

POLL_SECONDS, RETRY_SECONDS = 0.5, 5
PINNED = 4
_log = logging.getLogger("lexloom.serve")


class Loaded:
    def __init__(self, model: str, store: Address | None, index: Path | None) -> None:
        self._address, self._store = model, store
        self.registry = named[0] if (named := split_model(model, store)) else None
        self.model = self._open(model)
        self.index = own_index(index, store, self.model) if index else None
        self.problems: dict[str, str] = {}  # why the newest model or index is not being served
        self.deleted: Embeddings | None = None  # `model`, if the store no longer has it
        self._due: dict[str, tuple[float, object]] = {}
        self._pinned: dict[int, Embeddings] = {}  # the most recently used comes last
        self._opening = threading.Lock()
        self._drop_deleted()

    def _folder(self, version: int) -> Place:
        return self.registry.folder(version) if self.registry else Place.at(self._address)

    def _open(self, name: str) -> Embeddings:
        model = load(name, self._store)
        if self._is_gone(model):  # `load` keeps to a download if the store lacks the version, or is slow to answer.
            if (stored := read_manifest(folder := self._folder(model.version))) is None:
                raise InputError(f"{model.label} is not in the store. Serve another version.")
            model = open_stored(folder, stored)
        return own_model(model)

    def _is_gone(self, model: Embeddings) -> bool:
        return fate_of(self._folder(model.version), model.manifest.digest) is not None

    def pinned(self, selector: str) -> Embeddings:
        """Return the version that a number or an alias names, and keep the last few open."""
        if not self.registry:
            raise InputError(f"Only {self.model.label} is served, from its folder.")
        version = int(selector) if selector.isdecimal() else self.registry.resolve(selector)[1]["version"]
        with self._opening:
            if version == self.model.version:
                return self.model
            return self._keep(self._pinned.get(version) or self._open(f"{self.registry.name}@{version}"))

    def _keep(self, model: Embeddings) -> Embeddings:
        self._pinned.pop(model.version, None)
        self._pinned[model.version] = model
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
        return all(fate_of(folder, about["digest"]) for folder in folders)

    def _drop_deleted(self) -> None:
        """Stop answering from versions that the store no longer has, since they may hold forgotten text."""
        for model in filter(self._is_gone, list(self._pinned.values())):
            with self._opening:
                self._pinned.pop(model.version, None)
        # With no problem, the store has just named this very model.
        deleted = self.model if "model" in self.problems and self._is_gone(self.model) else None
        if deleted is not None and deleted is not self.deleted:
            _log.warning("%s has been deleted or replaced, so it is no longer served.", deleted.label)
        self.deleted = deleted
        if (index := self.index) is not None and not index.failure and self._lost_its_model(index):
            index.failure, index.encoder = f"{index.about['model']} has been deleted or replaced", None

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
                _log.warning("Cannot bring the %s up to date: %s", what, problem)
            self.problems[what] = problem

    def _wanted_digest(self) -> object:
        """Identify the version that the server's alias, number or folder names now."""
        return locate(self._address, self._store)[1]["digest"]

    def _take_model(self, digest: object) -> None:
        with self._opening:
            kept = [model for model in self._pinned.values() if model.manifest.digest == digest]
            self.model = self._keep(kept[0] if kept else self._open(self._address))
        _log.info("Serving %s, in space %s", self.model.label, self.model.space)

    def check(self) -> None:
        self._follow("model", self._wanted_digest, self.model.manifest.digest, self._take_model)
        self._drop_deleted()
        if (index := self.index) is not None:
            current = None if index.failure else index.about["id"]  # its model may come back

            def take(_: object) -> None:
                if (opened := own_index(index.folder, self._store, self.model)).failure:
                    raise InputError(opened.failure)
                if self._lost_its_model(opened):
                    raise InputError(f"{opened.about['model']} has been deleted or replaced. Build the index again.")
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
