"""A path on any file system, with the two writes that must be all or nothing."""

import errno
import json
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from lexloom._utils.redaction import redact
from lexloom.errors import InputError

Address = str | os.PathLike[str]


def store_address(store: Address | None) -> str:
    return os.fspath(store or os.environ.get("LEXLOOM_STORE") or "lexloom-store")


def work_address(work: Address | None) -> str:
    return os.fspath(work or os.environ.get("LEXLOOM_WORK") or "lexloom-work")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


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
    except Exception as error:
        # Libraries each have their own error for this, and some do not name it.
        if draft.exists() and shutil.disk_usage(draft).free < 100_000 and not isinstance(error, InputError):
            raise OSError(errno.ENOSPC, f"The disk of {parent} is full. Make room, as with `lexloom gc`") from error
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_folder(draft: Path, target: Path) -> None:
    """Rename, unless another writer was first."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.rename(target)
    except OSError:
        if not target.exists():
            raise


@dataclass(frozen=True)
class Place:
    """A local disk is read without fsspec, which takes longer to import than a model does to load."""

    path: str
    remote: Any = None  # an fsspec file system

    @classmethod
    def at(cls, address: Address) -> "Place":
        if ":" not in os.fspath(address):
            return cls(Path(os.path.abspath(Path(address).expanduser())).as_posix())  # noqa: PTH100
        if os.fspath(address).startswith(("http://", "https://")):
            from lexloom._utils.web import web_file_system

            return cls(os.fspath(address), web_file_system())
        import fsspec

        try:
            # A remembered listing would hide what another run has just written.
            fs, path = fsspec.url_to_fs(os.fspath(address), use_listings_cache=False)
        except (ValueError, ImportError) as error:
            hint = ' Install lexloom with its extra "s3".' if os.fspath(address).startswith("s3") else ""
            raise InputError(redact(f"Cannot open {address} ({error}).{hint}")) from None
        return cls(path, None if "local" in fs.protocol else fs)

    def __truediv__(self, name: object) -> "Place":
        return Place(posixpath.join(self.path, str(name)), self.remote)

    def __str__(self) -> str:
        return self.path if self.local else redact(self.fs.unstrip_protocol(self.path))

    @property
    def fs(self) -> Any:
        import fsspec

        return fsspec.filesystem("file") if self.local else self.remote

    @property
    def local(self) -> Path | None:
        return Path(self.path) if self.remote is None else None

    def open(self) -> IO[bytes]:
        file: IO[bytes] = self.local.open("rb") if self.local else self.fs.open(self.path, "rb")
        return file

    def prepare(self, option: str) -> None:
        """Make sure, before any work is done, that this folder can be written."""
        probe = self / f".probe-{uuid.uuid4().hex}"
        try:
            probe.touch()
            probe.remove()
        except Exception as error:
            is_wrong = isinstance(error, PermissionError | FileNotFoundError | FileExistsError | NotADirectoryError)
            if not is_wrong and getattr(error, "errno", None) != errno.EROFS:
                raise
            raise InputError(f"Cannot write in {self}: {error}. Choose another {option}.") from None

    def names(self) -> list[str]:
        try:
            if self.local:
                return [entry.name for entry in self.local.iterdir()]
            return [posixpath.basename(path.rstrip("/")) for path in self.fs.ls(self.path, detail=False)]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def sizes(self) -> dict[str, int]:
        """Of every file below this folder, by its path from here."""
        found = self.fs.find(self.path, detail=True)
        return {path[len(self.path) :].lstrip("/"): info["size"] for path, info in found.items()}

    def write(self, data: bytes) -> None:
        if file := self.local:
            file.parent.mkdir(parents=True, exist_ok=True)
        self.fs.pipe_file(self.path, data)

    def touch(self) -> None:
        self.write(b"\n")

    def remove(self) -> None:
        """A file or a whole folder, if it is there. Not by fsspec's `rm`, which reads the path as a pattern."""
        with suppress(FileNotFoundError):
            if self.local and self.local.is_dir():
                shutil.rmtree(self.local)
            else:
                for path in self.fs.find(self.path):
                    self.fs.rm_file(path)

    def numbers(self) -> list[int]:
        """The entries that are named by a number, in order."""
        stems = (name.removesuffix(".json") for name in self.names())
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def read_json(self) -> Any:
        """None if there is no such file."""
        try:
            return json.loads(self.local.read_bytes() if self.local else self.fs.cat_file(self.path))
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
            # A client that retries after a lost reply finds its own file.
            return bool(self.fs.cat_file(self.path) == to_json(value))
        return True

    def copy_from(self, file: Path) -> None:
        """Durably."""
        if self.local:
            with shutil.copyfile(file, self.local).open("r+b") as written:
                os.fsync(written.fileno())
        else:
            self.fs.put_file(str(file), self.path)

    def upload(self, folder: Path) -> None:
        for name, file in files_in(folder).items():
            (self / name).copy_from(file)

    def download(self, names: list[str], folder: Path) -> None:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            self.fs.get_file((self / name).path, str(folder / name))
