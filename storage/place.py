"""A path on a local disk or in an object store, and ways to write a file or a folder all at once."""

import errno
import json
import os
import posixpath
import re
import shutil
import time
import uuid
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from lexloom._utils.database_urls import database_kind, may_hold_password, sqlite_file
from lexloom._utils.redaction import redact
from lexloom.errors import Forbidden, InputError

Address = str | os.PathLike[str]
CONFLICT_DELAYS = (0.1, 0.2, 0.4, 0.8, 1.6)
MOST_RECORDS = 2**24
_DRAFT = re.compile(r"\.draft-[0-9a-f]{32}")
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


def store_address(store: Address | None) -> str:
    return os.fspath(store or os.environ.get("LEXLOOM_STORE") or "lexloom-store")


def work_address(work: Address | None) -> str:
    return os.fspath(work or os.environ.get("LEXLOOM_WORK") or "lexloom-work")


def lasting_address(address: str) -> str:
    """Give an address that a later run can use from any folder, and that may be put on record."""
    if (kind := database_kind(address)) == "sqlite":
        return f"sqlite:///{quote(sqlite_file(address).as_posix(), safe='/: ')}"
    if may_hold_password(address) if kind else redact(address) != address:
        raise InputError(f"The credentials of {redact(address)} would be stored. Put them in the environment.")
    return address if "://" in address else str(Path(address).expanduser().absolute())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def to_json(value: Any) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def files_in(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}


def link_or_copy(source: Path, target: Path) -> None:
    """Make a hard link, which takes no room, or a copy where the disk refuses one."""
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:
        shutil.copyfile(source, target)


def _s3_code(error: OSError) -> str | None:
    """Find the service's own code for an error. s3fs keeps it only in the error's cause."""
    response = getattr(error.__cause__, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else None


@contextmanager
def draft_folder(parent: Path, prefix: str = ".draft-") -> Iterator[Path]:
    """Make a hidden folder to fill and rename. Unlike a temporary one, it has the usual permissions."""
    draft = parent / f"{prefix}{uuid.uuid4().hex}"
    draft.mkdir(parents=True)
    try:
        yield draft
    except Exception as error:
        # Each library has its own error for a full disk, and some do not name the cause.
        if draft.exists() and shutil.disk_usage(draft).free < 100_000 and not isinstance(error, InputError):
            raise OSError(errno.ENOSPC, f"The disk of {parent} is full. Make room, as with `lexloom gc`") from error
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_folder(draft: Path, target: Path) -> None:
    """Rename the draft to `target`, unless another writer has already put a folder there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.rename(target)
    except OSError:
        if not target.exists():
            raise


def _write_whole(file: Path, data: bytes, replace: bool) -> None:
    with draft_folder(file.parent) as folder:
        draft = folder / file.name
        with draft.open("wb") as out:
            out.write(data)
            out.flush()
            os.fsync(out.fileno())
        if replace:
            draft.replace(file)
            return
        try:
            os.link(draft, file)  # unlike a rename, this fails if the file exists
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            raise InputError("The disk has no hard links, which keep two runs from overwriting each other.") from None


@dataclass(frozen=True)
class Place:
    """The path of a file or folder, with the file system that it is on.

    A local disk is read without fsspec, which takes longer to import than a model does to load.
    """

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

    @property
    def is_on_web(self) -> bool:
        """A web server may give files without listing them."""
        return self.remote is not None and "http" in self.remote.protocol

    def exists(self) -> bool:
        if not self.is_on_web:
            return bool(self.fs.exists(self.path))
        try:
            self.open().close()  # fsspec's `exists` would take an outage for a missing file.
        except FileNotFoundError:
            return False
        except Forbidden:
            if not self.parent._forbids_missing_files():
                raise
            return False
        return True

    def _forbids_missing_files(self) -> bool:
        """A bucket that may not be listed answers 403 where other servers answer 404."""
        try:
            with suppress(FileNotFoundError):
                (self / f"{uuid.uuid4().hex}.json").open().close()
        except Forbidden:
            return True
        return False

    def open(self) -> IO[bytes]:
        file: IO[bytes] = self.local.open("rb") if self.local else self.fs.open(self.path, "rb")
        return file

    @property
    def parent(self) -> "Place":
        return Place(posixpath.dirname(self.path), self.remote)

    def prepare(self, option: str, *, exclusive: bool = True) -> None:
        """Make sure, before any work is done, that this folder can be written.

        With `exclusive`, it must also let only one of two writers create a file. `option` is named in the error.
        """
        probe = self / f".probe-{uuid.uuid4().hex}"
        try:
            probe.touch()
            probe.remove()
            if exclusive:
                probe._check_exclusive_writes()
        except InputError as error:
            raise InputError(f"Cannot use {self}. {error} Choose another {option}.") from None
        except Exception as error:
            is_wrong = isinstance(error, PermissionError | FileNotFoundError | FileExistsError | NotADirectoryError)
            if not is_wrong and getattr(error, "errno", None) != errno.EROFS:
                raise
            raise InputError(f"Cannot write in {self}: {error}. Choose another {option}.") from None

    def _check_exclusive_writes(self) -> None:
        try:
            self.write_json("first")
            if self.write_json("second"):
                raise InputError("Its service ignores If-None-Match, so two runs could overwrite each other.")
        finally:
            self.remove()

    def names(self) -> list[str]:
        try:
            if self.local:
                return [entry.name for entry in self.local.iterdir()]
            return [posixpath.basename(path.rstrip("/")) for path in self.fs.ls(self.path, detail=False)]
        except (FileNotFoundError, NotADirectoryError, Forbidden):
            return []

    def drafts(self) -> list["Place"]:
        """List the folders that `draft_folder` made here."""
        return [self / name for name in sorted(self.names()) if _DRAFT.fullmatch(name)]

    def sizes(self) -> dict[str, int]:
        """Give the size of every file below this folder, by its path from here."""
        found = self.fs.find(self.path, detail=True)
        return {path[len(self.path) :].lstrip("/"): info["size"] for path, info in found.items()}

    def write(self, data: bytes) -> None:
        if file := self.local:
            file.parent.mkdir(parents=True, exist_ok=True)
        self.fs.pipe_file(self.path, data)

    def touch(self) -> None:
        self.write(b"\n")

    def remove(self) -> None:
        """Delete a file or a whole folder, if it is there. fsspec's `rm` would read the path as a pattern."""
        with suppress(FileNotFoundError):
            if self.local and self.local.is_dir():
                shutil.rmtree(self.local)
            else:
                for path in self.fs.find(self.path):
                    self.fs.rm_file(path)

    def remove_if_empty(self) -> None:
        if self.local:  # an object store has no empty folders
            with suppress(OSError):
                self.local.rmdir()

    def numbers(self) -> list[int]:
        """List the numbers that name files or folders here, in order."""
        stems = (name.removesuffix(".json") for name in self.names())
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def records(self) -> list[int]:
        """List the numbers of the files 1.json, 2.json and so on. Where there is no listing, they are asked for."""
        if (listed := self.numbers()) or not self.is_on_web:
            return listed

        def is_missing(number: int) -> bool:
            return not (self / f"{number}.json").exists()

        end = 1
        while not is_missing(end):
            if (end := 2 * end) > MOST_RECORDS:
                raise InputError(f"The server of {self} answers for files that do not exist. Make it answer 404.")
        return list(range(1, bisect_left(range(end), True, end // 2 + 1, key=is_missing)))

    def read_json(self) -> Any:
        """Return the file's value, or None if there is no such file."""
        try:
            return json.loads(self.local.read_bytes() if self.local else self.fs.cat_file(self.path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write_json(self, value: Any, *, replace: bool = False) -> bool:
        """Write the file whole. Of several writers that do not `replace`, exactly one gets True."""
        data = to_json(value)
        try:
            if self.local:
                _write_whole(self.local, data, replace)
            elif replace:
                self.fs.pipe_file(self.path, data)
            else:
                self._create_object(data)
        except FileExistsError:
            # A client that retries after a lost reply finds its own file.
            with suppress(FileNotFoundError):
                return bool(self.fs.cat_file(self.path) == data)
            return False
        return True

    def _create_object(self, data: bytes) -> None:
        """Raise FileExistsError if the object exists, however the service words that."""
        for delay in CONFLICT_DELAYS:
            try:
                self.fs.pipe_file(self.path, data, mode="create")
                return
            except OSError as error:
                code = _s3_code(error)
                if code in ("PreconditionFailed", "412"):
                    raise FileExistsError(str(self)) from None
                if code in ("NotImplemented", "501"):
                    raise InputError("The service lacks conditional writes (If-None-Match), which runs need.") from None
                if code not in ("ConditionalRequestConflict", "OperationAborted", "409"):
                    raise
            time.sleep(delay)  # another write is under way, and it may yet fail
        raise OSError(errno.EBUSY, f"Other writers keep conflicting over {self}. Try again")

    def copy_from(self, file: Path) -> None:
        """Copy a local file here, and wait until it is safely stored."""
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
