"""Find a corpus's files, and group them into the units that one task reads."""

import glob
import math
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import urlsplit

import fsspec
import xxhash
from fsspec.implementations.local import LocalFileSystem

from lexloom._utils.redaction import redact
from lexloom.corpus import arguments, datasets, foreign
from lexloom.errors import InputError
from lexloom.settings.sections import CorpusSettings

if TYPE_CHECKING:
    import polars as pl

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
# None: the first characters tell, since WikiExtractor's output and dumps come under any of these.
FORMATS = {
    **dict.fromkeys(["", ".txt", ".text", ".md"]),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    ".json": "json",
    ".xml": "mediawiki",
}
INDEX_MARK = "lexloom-index.json"  # a folder that has it is a search index, and no part of a corpus
SMALL_FILE = 256_000
FEW_FILES = 32
FILES_PER_GROUP = 256

Sources = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Source:
    """One part of a corpus, with all that decides which of its rows are read, and how."""

    name: str  # which is published
    settings: CorpusSettings
    weight: float = 1
    exclusions: tuple[str, ...] = ()  # the conditions of the rows to forget
    first_day: str | None = None  # of its window, as YYYY-MM-DD
    loose_exclusions: tuple[str, ...] = ()  # those of other models, which hold only in a file that has their columns
    is_exempt: bool = False  # from all conditions to forget


_PLAIN = Source("corpus", CorpusSettings.model_construct())


@dataclass(frozen=True)
class CorpusFile:
    fs: fsspec.AbstractFileSystem
    path: str
    name: str  # below the folder that was given, so that a corpus can move
    size: int
    stamp: str | None  # changes whenever the content may have; None if the file system cannot tell
    modified: float  # on a local disk
    given: str = ""  # the argument that led to it
    source: Source = _PLAIN
    is_chunk: bool = False  # of a table that was fetched, so that it lasts only while it is read

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(posixpath.splitext(self.name.lower())[1])

    @property
    def extension(self) -> str:
        name = posixpath.splitext(self.name)[0] if self.compression else self.name
        # Wikipedia's dumps end in .xml-p1p41242
        return re.sub(r"-p\d+p\d+.*", "", posixpath.splitext(name.lower())[1])

    @property
    def is_streamed(self) -> bool:
        """A file on the web is read from start to end, since not every server can send a range."""
        return _is_web(self.fs)

    @property
    def shown(self) -> str:
        """What a message calls it. A chunk's path would mean nothing to the reader."""
        return self.source.name if self.is_chunk else self.path

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def open(self) -> IO[bytes]:
        try:
            file: IO[bytes] = self.fs.open(self.path, "rb")
        except PermissionError:
            raise InputError(f"{self.path} may not be read. Allow that, or move it out of the corpus.") from None
        return file

    def has_changed(self) -> bool:
        return _stamp(_followed(self.fs, self.fs.info(self.path))) != self.stamp


def chunk_file(path: Path, source: Source) -> CorpusFile:
    """Its time never lies in the past, so that no digest is remembered for a path that will not come again."""
    fs, name = LocalFileSystem(), f"{source.name}/{path.name}"
    info = fs.info(str(path))
    return CorpusFile(fs, info["name"], name, info["size"], _stamp(info), math.inf, source=source, is_chunk=True)


@dataclass(frozen=True)
class TableSource:
    """A query, a Delta table or a Python object, which `snapshots.fetch_tables` turns into files."""

    source: Source = field(repr=False)
    batches: Callable[[Path], Iterator["pl.DataFrame"]] = field(repr=False)  # It is given a folder to spool in.
    file: str | None = None  # of a database that is one


@dataclass
class Listing:
    files: list[CorpusFile] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # of no known format
    ignored: list[str] = field(default_factory=list)  # files and folders whose names start with an underscore
    tables: list[TableSource] = field(default_factory=list)

    def extend(self, other: "Listing", files: Sequence[CorpusFile]) -> None:
        """Take in another listing, with those of its `files` that this one lacks."""
        present = {identity(file.fs, file.path) for file in self.files}
        self.files += [file for file in files if not present or identity(file.fs, file.path) not in present]
        self.skipped += other.skipped
        self.ignored += other.ignored

    @cached_property
    def _root(self) -> str:
        paths = [redact(file.path) for file in self.files if not file.is_chunk]
        first, last = (bound(paths).split("/")[:-1] for bound in (min, max))
        return "/".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False)))

    def label(self, file: CorpusFile) -> str:
        """Give a file's path below the folder that holds them all, in a form that is safe to store."""
        name = file.name if file.is_chunk else redact(file.path)[len(self._root) :].lstrip("/")
        return os.fsencode(name).decode(errors="replace")


def _is_web(fs: fsspec.AbstractFileSystem) -> bool:
    return "http" in fs.protocol


def _stamp(info: dict[str, Any]) -> str | None:
    marks = [info[key] for key in ("mtime", "created", "ino", "ETag", "etag", "generation") if key in info]
    return str([info["size"], *marks]) if marks else None


def _followed(fs: fsspec.AbstractFileSystem, info: dict[str, Any]) -> dict[str, Any]:
    if _is_web(fs) and info["type"] == "link":
        described: dict[str, Any] = fs.info(info["name"])
        return described
    if not info.get("islink"):
        return info
    if not os.path.exists(info["name"]):  # noqa: PTH110
        raise InputError(f"{info['name']} is a link to nothing. Mend it, or move it out of the corpus.")
    target: dict[str, Any] = fs.info(os.path.realpath(info["name"]))
    return target | {"name": info["name"]}


def identity(fs: fsspec.AbstractFileSystem, path: str) -> str:
    return os.path.realpath(path) if isinstance(fs, LocalFileSystem) else fs.unstrip_protocol(path.rstrip("/"))


def _shown(path: str) -> str:
    return redact(os.fsencode(path).decode(errors="replace"))


def _as_listed(fs: fsspec.AbstractFileSystem, info: dict[str, Any]) -> dict[str, Any]:
    """A web server's listing has only links, which say nothing of what is behind them."""
    return info | {"type": "link"} if _is_web(fs) and info["type"] == "file" else info


def _walk(fs: fsspec.AbstractFileSystem, info: dict[str, Any], seen: set[str]) -> Iterator[dict[str, Any]]:
    """Yield the files and ignored names at or below an entry, once each however they are linked or listed."""
    if info["type"] == "ignored":
        yield info
        return
    info = _followed(fs, info)
    key = identity(fs, info["name"])
    if key in seen:
        return
    seen.add(key)
    if info["type"] == "file":
        yield info
    elif info["type"] == "directory":
        children = sorted(fs.ls(info["name"], detail=True), key=lambda child: child["name"])
        if any(child["name"].endswith(f"/{INDEX_MARK}") for child in children):
            return
        for child in children:
            name = posixpath.basename(child["name"].rstrip("/"))
            if not _is_hidden(fs, name):
                yield from _walk(fs, _ignored(child["name"]) if name.startswith("_") else _as_listed(fs, child), seen)


def _ignored(path: str) -> dict[str, Any]:
    """As in pyarrow's datasets, a name that starts with an underscore is not data."""
    return {"name": path.rstrip("/"), "type": "ignored"}


def _is_hidden(fs: fsspec.AbstractFileSystem, name: str) -> bool:
    # A web server's listing links to itself in other orders, as ?C=N.
    prefixes = (".", "~$", "?") if _is_web(fs) else (".", "~$")
    return any(part.startswith(prefixes) or part == "__MACOSX" for part in name.split("/"))


def _locate(source: str) -> tuple[fsspec.AbstractFileSystem, str]:
    if source.startswith(("http://", "https://")):
        from lexloom._utils.web import web_file_system  # its library is large

        return web_file_system(), source
    try:
        fs, path = fsspec.url_to_fs(source, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise InputError(redact(f"Cannot open {source}: {error}")) from None
    return fs, path


def _named(fs: fsspec.AbstractFileSystem, path: str) -> dict[str, Any] | None:
    """Describe the file or folder of exactly this name, if there is one."""
    if not _is_web(fs):
        return fs.info(path) if fs.exists(path) else None
    if re.search(r"[*\[]", urlsplit(path).path):
        return None
    info: dict[str, Any] = fs.info(path)
    if info["type"] == "directory":
        raise InputError(
            f"{redact(path)} is a directory listing. Name the files in it, "
            f"or give a pattern such as {redact(path).rstrip('/')}/*.txt"
        )
    return info


def _matches(fs: fsspec.AbstractFileSystem, pattern: str, root: str) -> Iterator[dict[str, Any]]:
    """Yield a glob's matches. One that spells out a leading underscore, such as */_posts/*, asks for those names."""
    asked = [part for part in pattern[len(root) :].split("/") if part.startswith("_")]
    matches = fs.glob(pattern, detail=True) if glob.has_magic(pattern) else {}
    for match in sorted(matches):
        below = match[len(root) :]
        if _is_hidden(fs, below):
            continue
        parts = below.split("/")
        for depth, part in enumerate(parts, 1):
            if part.startswith("_") and not any(fnmatchcase(part, each) for each in asked):
                yield _ignored(root + "/".join(parts[:depth]))
                break
        else:
            yield _as_listed(fs, matches[match])


def _expand(
    fs: fsspec.AbstractFileSystem, path: str, source: str, excluded: Sequence[str], seen: set[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the entries that one source stands for, each with its name below the folder that was given."""
    if source and (entry := _named(fs, path)):
        entries = [entry]
        bare = _without_query(fs, path)
        root = path if entry["type"] == "directory" else posixpath.dirname(bare)
        own = tuple(folder for folder in excluded if not (identity(fs, path) + "/").startswith(folder))
    else:
        root, own = posixpath.dirname(re.split(r"[*?\[]", path)[0]), tuple(excluded)
        entries = list(_matches(fs, path, root))
    if not entries:
        raise InputError(f"There is no file or folder {redact(source)!r}. Check the path, or the pattern.")
    if entries[0]["type"] == "other" and not entries[0].get("islink"):
        raise InputError(f"{source} is a pipe or a device, which cannot be read twice. Save it to a file.")
    seen.update(folder.rstrip("/") for folder in own)
    for info in (info for entry in entries for info in _walk(fs, entry, seen)):
        if not (glob.has_magic(path) and identity(fs, info["name"]).startswith(own)):
            yield _without_query(fs, info["name"])[len(root) :].lstrip("/"), info


def _without_query(fs: fsspec.AbstractFileSystem, path: str) -> str:
    return re.split("[?#]", path)[0] if _is_web(fs) else path


def _empty(names: Sequence[str], skipped: Sequence[CorpusFile], ignored: Sequence[str]) -> InputError:
    hint = ""
    if skipped:
        kind = foreign.by_extension(skipped[0].extension) or "of no known format; set corpus.format to read it"
        hint = f" {_shown(skipped[0].path)} is {kind}."
    if ignored:
        hint += f" {ignored[0]} is ignored, since its name starts with an underscore; name it to read it."
    return InputError(f"The corpus is empty: there are no text files in {redact(', '.join(names)) or 'it'}.{hint}")


def as_names(sources: Sources | None) -> list[str]:
    """Give a corpus as it may be shown, with a placeholder for a table or for texts."""
    return arguments.describe(sources)


def delta_address(name: str) -> str | None:
    """Give the address of the Delta table whose own folder this is, if it is one."""
    fs, path = _locate(name)
    is_table = name and not _is_web(fs) and datasets.is_delta(fs, path)
    return (path if isinstance(fs, LocalFileSystem) else name) if is_table else None


def find_files(sources: Sources, exclude: Sequence[str] = (), any_extension: bool = False) -> Listing:
    """Expand files, folders, globs and URLs.

    Names below them that start with a dot or an underscore are not corpus, and nor are the folders to `exclude`.
    """
    names = [os.fspath(each) for each in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    excluded = tuple(identity(*_locate(folder)) + "/" for folder in exclude)
    files, skipped, ignored = list[CorpusFile](), list[CorpusFile](), dict[str, str]()
    seen, checked = set[str](), set[str]()
    for source in names:
        fs, path = _locate(source)
        entries = _expand(fs, path, source, excluded, seen)
        if len(names) > 1 and datasets.is_leftover(last := posixpath.basename(path.rstrip("/"))):
            entries = iter([(last, _ignored(path))])  # A shell's pattern has matched it.
        try:
            for name, info in entries:
                # One file of a table may be meant as it is. Several are what a shell makes of a pattern.
                if not _is_web(fs) and (info["name"] != path or len(names) > 1):
                    datasets.refuse_table(fs, info["name"], checked)
                if info["type"] == "ignored":
                    if not datasets.is_bookkeeping(posixpath.basename(name)):
                        ignored[identity(fs, info["name"])] = _shown(info["name"])
                    continue
                modified = info["mtime"] if isinstance(fs, LocalFileSystem) else 0
                file = CorpusFile(fs, info["name"], name, info["size"] or 0, _stamp(info), modified, source)
                if any_extension or file.extension in FORMATS or file.path == path:
                    files.append(file)
                else:
                    skipped.append(file)
        except FileNotFoundError as error:
            if not _is_web(fs):
                raise
            raise InputError(str(error)) from None
    unread = [shown for key, shown in ignored.items() if key not in seen]
    if not files:
        raise _empty(names, skipped, unread)
    return Listing(files, [_shown(file.path) for file in skipped], unread)


def group_files(files: Sequence[CorpusFile]) -> list[list[CorpusFile]]:
    """A large file or a chunk stands alone. Small ones share a group, until one whose name's hash ends it.

    So a file that is added or changed moves no other group's edge.
    """
    few = sum(file.size < SMALL_FILE and not file.is_chunk for file in files) <= FEW_FILES
    groups: list[list[CorpusFile]] = []
    is_open = False
    for file in files:
        alone = few or file.is_chunk or file.size >= SMALL_FILE
        if alone or not is_open or groups[-1][-1].source is not file.source:
            groups.append([])
        groups[-1].append(file)
        is_open = not alone and xxhash.xxh3_64_intdigest(os.fsencode(file.name)) % FILES_PER_GROUP != 0
    return groups
