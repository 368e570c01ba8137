"""The last checkpoint of a model's long stage: one file, replaced whole."""

from collections.abc import Callable
from pathlib import Path

from lexloom.storage.cache import Cache
from lexloom.storage.place import draft_folder

CHECKPOINTS = "checkpoints"


class Checkpoint:
    def __init__(self, cache: Cache, key: str) -> None:
        self._cache, self._key = cache, key
        self._folder = cache.work / CHECKPOINTS / cache.owner

    def load(self, scratch: Path) -> Path | None:
        if self._key not in self._folder.names():
            return None
        self._folder.download([self._key], scratch)
        return scratch / self._key

    def save(self, write: Callable[[Path], None]) -> None:
        with draft_folder(self._cache.drafts) as draft:
            write(draft / self._key)
            if folder := self._folder.local:
                folder.mkdir(parents=True, exist_ok=True)
                (draft / self._key).replace(folder / self._key)
            else:
                self._folder.upload(draft)

    def clear(self) -> None:
        """Also those of the model's abandoned runs."""
        self._folder.remove()
