"""A path on any file system, with the two writes that must be all or nothing."""

import json
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from lexloom.errors import InputError

Address = str | os.PathLike[str]


def store_address(store: Address | None) -> str:
    return os.fspath(store or os.environ.get("LEXLOOM_STORE") or "lexloom-store")


def work_address(work: Address | None) -> str:
    return os.fspath(work or os.environ.get("LEXLOOM_WORK") or "lexloom-work")


def to_json(value: Any) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def files_in(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to fill and rename. Unlike a temporary one, it has the usual permissions."""
    draft = parent / f".draft-{uuid.uuid4().hex}"
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_folder(draft: Path, target: Path) -> None:
    """Rename, unless another writer was first."""
    try:
        draft.rename(target)
    except OSError:
        if not target.exists():
            raise


@dataclass(frozen=True)
class Place:
    fs: fsspec.AbstractFileSystem
    path: str

    @classmethod
    def at(cls, address: Address) -> "Place":
        try:
            # A remembered listing would hide what another run has just written.
            return cls(*fsspec.url_to_fs(os.fspath(address), use_listings_cache=False))
        except (ValueError, ImportError) as error:
            raise InputError(f"Cannot open {address}: {error}") from None

    def __truediv__(self, name: object) -> "Place":
        return Place(self.fs, posixpath.join(self.path, str(name)))

    def __str__(self) -> str:
        return self.path if self.local else self.fs.unstrip_protocol(self.path)

    @property
    def local(self) -> Path | None:
        return Path(self.path) if isinstance(self.fs, LocalFileSystem) else None

    def prepare(self, option: str) -> None:
        """Make sure, before any work is done, that this folder can be written."""
        if folder := self.local:
            try:
                with draft_folder(folder):
                    pass
            except OSError as error:
                raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another {option}.") from None

    def names(self) -> list[str]:
        try:
            return [posixpath.basename(path.rstrip("/")) for path in self.fs.ls(self.path, detail=False)]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def numbers(self) -> list[int]:
        """The entries that are named by a number, in order."""
        stems = (name.removesuffix(".json") for name in self.names())
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def read_json(self) -> Any:
        """None if there is no such file."""
        try:
            return json.loads(self.fs.cat_file(self.path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write_json(self, value: Any, *, replace: bool = False) -> bool:
        """Write the file whole. Of several writers that do not `replace`, exactly one gets True."""
        try:
            if file := self.local:
                with draft_folder(file.parent) as folder:
                    draft = folder / file.name
                    with draft.open("wb") as out:
                        out.write(to_json(value))
                        out.flush()
                        os.fsync(out.fileno())
                    (os.replace if replace else os.link)(draft, file)
            else:
                self.fs.pipe_file(self.path, to_json(value), mode="overwrite" if replace else "create")
        except FileExistsError:
            if not self.fs.isfile(self.path):
                raise
            return False
        return True

    def upload(self, folder: Path) -> None:
        for name, file in files_in(folder).items():
            self.fs.makedirs(posixpath.dirname((self / name).path), exist_ok=True)
            self.fs.put_file(str(file), (self / name).path)

    def download(self, names: list[str], folder: Path) -> None:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            self.fs.get_file((self / name).path, str(folder / name))
