"""The last checkpoint of a model's long stage. It is one file, whose name holds the digest of its content."""

import re
from collections.abc import Callable
from pathlib import Path

from lexloom.storage.cache import Cache, digest_path
from lexloom.storage.place import draft_folder

CHECKPOINTS = "checkpoints"
CHECKPOINT_NAME = re.compile(r"(?P<key>\w+)-(?P<digest>[0-9a-f]{32})\.checkpoint")


class Checkpoint:
    def __init__(self, cache: Cache, key: str) -> None:
        self._cache, self._key = cache, key
        self._folder = cache.work / CHECKPOINTS / cache.owner

    def _saved(self) -> dict[str, str]:
        """Map the names of this stage's files to their digests. A kill during a save can leave two."""
        names = map(CHECKPOINT_NAME.fullmatch, self._folder.names())
        return {name[0]: name["digest"] for name in names if name and name["key"] == self._key}

    def load(self, scratch: Path) -> Path | None:
        """Copy the checkpoint into `scratch`. Return None if there is none, or it is damaged."""
        for name, digest in self._saved().items():
            self._folder.download([name], scratch)
            if digest_path(scratch / name) == digest:
                return scratch / name
            (scratch / name).unlink()
        return None

    def save(self, write: Callable[[Path], None]) -> None:
        with draft_folder(self._cache.drafts) as draft:
            write(file := draft / self._key)
            name = f"{self._key}-{digest_path(file)}.checkpoint"
            if folder := self._folder.local:
                folder.mkdir(parents=True, exist_ok=True)
                file.replace(folder / name)
            else:
                (self._folder / name).copy_from(file)
        for earlier in self._saved().keys() - {name}:
            (self._folder / earlier).remove()

    def clear(self) -> None:
        """Delete all the model's checkpoints, including those of abandoned runs."""
        for name in filter(CHECKPOINT_NAME.fullmatch, self._folder.names()):
            (self._folder / name).remove()
        self._folder.remove_if_empty()
