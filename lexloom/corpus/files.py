"""Find a corpus's files, and group them into the units that one task reads."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import IO, Any

import fsspec
import xxhash
from fsspec.implementations.local import LocalFileSystem

from lexloom.errors import InputError
from lexloom.redaction import redact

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
class CorpusFile:
    fs: fsspec.AbstractFileSystem
    path: str
    name: str  # below the folder that was given, so that a corpus can move
    size: int
    stamp: str | None  # changes whenever the content may have; None if the file system cannot tell
    modified: float  # on a local disk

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
        """Not every web server can send a range."""
        return _is_web(self.fs)

    def open(self) -> IO[bytes]:
        options = {"block_size": 0} if self.is_streamed else {}
        try:
            file: IO[bytes] = self.fs.open(self.path, "rb", **options)
        except PermissionError:
            raise InputError(f"{self.path} may not be read. Allow that, or move it out of the corpus.") from None
        return file

    def has_changed(self) -> bool:
        return _stamp(_followed(self.fs, self.fs.info(self.path))) != self.stamp


@dataclass
class Listing:
    files: list[CorpusFile] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # of no known format

    @cached_property
    def _root(self) -> str:
        first, last = (bound(redact(file.path) for file in self.files).split("/")[:-1] for bound in (min, max))
        return "/".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False)))

    def label(self, file: CorpusFile) -> str:
        """A file's path below the folder that holds them all, fit to store."""
        return os.fsencode(redact(file.path)[len(self._root) :].lstrip("/")).decode(errors="replace")


def _is_web(fs: fsspec.AbstractFileSystem) -> bool:
    return "http" in fs.protocol


def _stamp(info: dict[str, Any]) -> str | None:
    marks = [info[key] for key in ("mtime", "created", "ino", "ETag", "etag", "generation") if key in info]
    return str([info["size"], *marks]) if marks else None


def _followed(fs: fsspec.AbstractFileSystem, info: dict[str, Any]) -> dict[str, Any]:
    if not info.get("islink"):
        return info
    if not os.path.exists(info["name"]):  # noqa: PTH110
        raise InputError(f"{info['name']} is a link to nothing. Mend it, or move it out of the corpus.")
    target: dict[str, Any] = fs.info(os.path.realpath(info["name"]))
    return target | {"name": info["name"]}


def identity(fs: fsspec.AbstractFileSystem, path: str) -> str:
    return os.path.realpath(path) if isinstance(fs, LocalFileSystem) else fs.unstrip_protocol(path.rstrip("/"))


def _walk(fs: fsspec.AbstractFileSystem, info: dict[str, Any], seen: set[str]) -> Iterator[dict[str, Any]]:
    """The files at or below an entry, once each however they are linked or listed."""
    info = _followed(fs, info)
    place = identity(fs, info["name"])
    if place in seen:
        return
    seen.add(place)
    if info["type"] == "file":
        yield info
    elif info["type"] == "directory":
        children = sorted(fs.ls(info["name"], detail=True), key=lambda child: child["name"])
        for child in [] if any(child["name"].endswith(f"/{INDEX_MARK}") for child in children) else children:
            if not _is_hidden(posixpath.basename(child["name"].rstrip("/"))):
                yield from _walk(fs, child, seen)


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in name.split("/"))


def _locate(source: str) -> tuple[fsspec.AbstractFileSystem, str]:
    try:
        fs, path = fsspec.url_to_fs(source, use_listings_cache=False)
    except (ValueError, ImportError) as error:
        raise InputError(f"Cannot open {source}: {error}") from None
    return fs, path


def find_files(sources: Sources, exclude: Sequence[str] = (), any_extension: bool = False) -> Listing:
    """Expand files, folders, globs and URLs. Hidden files and the folders to `exclude` are not corpus."""
    names = [os.fspath(source) for source in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    listing = Listing()
    excluded = tuple(identity(*_locate(folder)) + "/" for folder in exclude)
    seen: set[str] = set()
    for source in names:
        fs, path = _locate(source)
        if source and fs.exists(path):
            entries = [fs.info(path)]
            root = path if entries[0]["type"] == "directory" else posixpath.dirname(path)
            own = tuple(folder for folder in excluded if not (identity(fs, path) + "/").startswith(folder))
        else:
            root, own = posixpath.dirname(re.split(r"[*?\[]", path)[0]), excluded
            matches = fs.glob(path, detail=True) if glob.has_magic(path) else {}
            entries = [matches[match] for match in sorted(matches) if not _is_hidden(match[len(root) :])]
        if not entries:
            raise InputError(f"There is no file or folder {source!r}. Check the path, or the pattern.")
        if entries[0]["type"] == "other" and not entries[0].get("islink"):
            raise InputError(f"{source} is a pipe or a device, which cannot be read twice. Save it to a file.")
        seen.update(folder.rstrip("/") for folder in own)
        for info in (info for entry in entries for info in _walk(fs, entry, seen)):
            if glob.has_magic(path) and identity(fs, info["name"]).startswith(own):
                continue
            name = info["name"][len(root) :].lstrip("/")
            name = name.partition("?")[0] if _is_web(fs) else name
            modified = info["mtime"] if isinstance(fs, LocalFileSystem) else 0
            file = CorpusFile(fs, info["name"], name, info["size"] or 0, _stamp(info), modified)
            if any_extension or file.extension in FORMATS or file.path == path:
                listing.files.append(file)
            else:
                listing.skipped.append(redact(os.fsencode(file.path).decode(errors="replace")))
    if not listing.files:
        skipped = (
            f" {listing.skipped[0]} is of no known format; set corpus.format to read it." if listing.skipped else ""
        )
        raise InputError(f"The corpus is empty: there are no text files in {', '.join(names) or 'it'}.{skipped}")
    return listing


def group_files(files: Sequence[CorpusFile]) -> list[list[CorpusFile]]:
    """A large file stands alone. Small ones share a group, until one whose name's hash ends it.

    So a file that is added or changed moves no other group's edge.
    """
    few = sum(file.size < SMALL_FILE for file in files) <= FEW_FILES
    groups: list[list[CorpusFile]] = []
    is_open = False
    for file in files:
        alone = few or file.size >= SMALL_FILE
        if alone or not is_open:
            groups.append([])
        groups[-1].append(file)
        is_open = not alone and xxhash.xxh3_64_intdigest(os.fsencode(file.name)) % FILES_PER_GROUP != 0
    return groups
