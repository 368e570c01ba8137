"""A version's folder: its manifest and checksums, and a verified local copy of a remote one."""

import os
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Literal

import xxhash

from lexloom.errors import LexloomError
from lexloom.storage.cache import digest_of
from lexloom.storage.place import Place, draft_folder, move_folder, to_json

MANIFEST = "manifest.json"
FORMAT = 2
Manifest = dict[str, Any]
# SHA-256 is for people and `verify`. XXH3 is fast enough to check at every load, which need not import the other.
_HASHES: dict[str, Any] = {"sha256": lambda: import_module("hashlib").sha256(), "xxh3_128": xxhash.xxh3_128}
ANSWER_SECONDS = 3
FAST = ("xxh3_128",)
_KEYS = """name version created files digest space parent compared_with inputs fingerprint words dim tokens metrics
gates settings tokenizer length exports"""


def manifest_digest(manifest: Mapping[str, Any]) -> str:
    return digest_of({key: value for key, value in manifest.items() if key != "digest"})


def checksum(file: IO[bytes], kinds: tuple[str, ...] = tuple(_HASHES)) -> dict[str, Any]:
    digests, size = {kind: _HASHES[kind]() for kind in kinds}, 0
    while block := file.read(1 << 18):
        size += len(block)
        for digest in digests.values():
            digest.update(block)
    return {"size": size, **{kind: digest.hexdigest() for kind, digest in digests.items()}}


def read_manifest(folder: Place) -> Manifest | None:
    """Return the manifest, or None if there is no version here."""
    try:
        manifest: Manifest | None = (folder / MANIFEST).read_json()
        if manifest is not None and manifest["format"] > FORMAT:
            raise LexloomError(
                f"{folder} has format {manifest['format']}, and this lexloom reads {FORMAT}. Upgrade it."
            )
        if manifest is not None and not all(re.fullmatch(r"\w[\w.-]*", name) for name in manifest["files"]):
            raise ValueError("a file's name is not plain")
        if manifest is not None and (missing := set(_KEYS.split()) - set(manifest)):
            raise KeyError(min(missing))
    except (ValueError, KeyError, TypeError) as error:
        raise LexloomError(f"{folder / MANIFEST} is damaged ({error!r}). Restore it, or use another version.") from None
    return manifest


def own_files(manifest: Mapping[str, Any]) -> list[str]:
    """List the files that loading needs. Exports are for other tools, so loading neither downloads nor checks them."""
    return [name for name in manifest["files"] if name not in manifest["exports"]]


def damaged_files(folder: Place, manifest: Mapping[str, Any], kinds: tuple[str, ...] = tuple(_HASHES)) -> list[str]:
    def is_whole(name: str) -> bool:
        try:
            with (folder / name).open() as file:
                return checksum(file, kinds).items() <= dict(manifest["files"][name]).items()
        except FileNotFoundError:
            return False

    damaged = [name for name in (own_files(manifest) if kinds == FAST else manifest["files"]) if not is_whole(name)]
    return damaged if manifest["digest"] == manifest_digest(manifest) else [MANIFEST, *damaged]


def check_manifest(folder: Place, manifest: Mapping[str, Any]) -> None:
    """For a reader that needs only the manifest."""
    if manifest["digest"] != manifest_digest(manifest):
        raise LexloomError(f"{folder / MANIFEST} does not match its digest. Restore it, or promote another version.")


def check_whole(folder: Place, manifest: Mapping[str, Any], shown: Place | None = None) -> None:
    if damaged := damaged_files(folder, manifest, FAST):
        raise LexloomError(
            f"{manifest['name']}@{manifest['version']} is damaged: {(shown or folder) / damaged[0]} is missing or "
            "does not match its checksum. Restore it, or use another version."
        )


def _downloads() -> Place:
    import platformdirs

    return Place.at(os.environ.get("LEXLOOM_CACHE") or platformdirs.user_cache_path("lexloom")) / "versions"


def _address_digest(folder: Place) -> str:
    endpoints = {key: value for key, value in os.environ.items() if "ENDPOINT_URL" in key}
    return digest_of([str(folder), endpoints])


def _pointer(folder: Place) -> Place:
    """Locate the file that names this machine's copy of a remote version."""
    return _downloads() / f"{_address_digest(folder)}.json"


def _draft_prefix(folder: Place) -> str:
    """A download's draft is named for its version, so that one that was killed can be deleted with it."""
    return f".draft-{_address_digest(folder)}-"


def download_files(folder: Place) -> list[Place]:
    """List what this machine has downloaded of a version, whether or not the store still has it."""
    if folder.local or not (present := _downloads().names()):
        return []
    names = [name for name in present if name.startswith(f"{_address_digest(folder)}.")]
    for pointer in list(names):
        with suppress(ValueError):
            names.append((_downloads() / pointer).read_json())
    with suppress(ValueError):  # it may have been downloaded by another address
        names.append(digest_of((folder / MANIFEST).read_json()))
    drafts = _draft_prefix(folder)
    found = [name for name in present if name in names or name.startswith(drafts)]
    # The pointer comes last, so that a deletion that is cut short can be repeated.
    return [_downloads() / name for name in sorted(found, key=lambda name: name.endswith(".json"))]


def fate_of(folder: Place, digest: str) -> Literal["deleted", "replaced"] | None:
    """Ask the store what became of the version with this digest. Give None if it is there, or in an outage."""
    with suppress(Exception):
        if (stored := (folder / MANIFEST).read_json()) is None:
            return "deleted"
        if stored["digest"] != digest:
            return "replaced"
    return None


def is_replaced(folder: Place, digest: str) -> bool:
    """Whether the store says in good time that the folder now holds another version, as a store made again may.

    It is asked on a thread of its own, since a client may go on retrying for minutes through an outage.
    """
    answers: list[str | None] = []
    (asking := threading.Thread(target=lambda: answers.append(fate_of(folder, digest)), daemon=True)).start()
    asking.join(ANSWER_SECONDS)
    return "replaced" in answers


def downloaded(folder: Place) -> tuple[Path, Manifest] | None:
    """Find an earlier copy of a remote version without asking its store."""
    name = None if folder.local else _pointer(folder).read_json()
    manifest = read_manifest(_downloads() / name) if name else None
    if manifest and not damaged_files(_downloads() / name, manifest, FAST):
        return Path((_downloads() / name).path), manifest
    return None


def local_copy(folder: Place, manifest: Manifest) -> Path:
    """Return a local folder that holds the version, with its files checked. A remote one is downloaded once."""
    if folder.local:
        check_whole(folder, manifest)
        return folder.local
    if (earlier := downloaded(folder)) and earlier[1] == manifest:
        return earlier[0]
    if earlier:  # Another process may still use that copy, so it is only noted, for a deletion to find.
        (_downloads() / f"{_address_digest(folder)}.{earlier[0].name}.json").write_json(earlier[0].name)
    name = digest_of(manifest)
    copy = _downloads() / name
    if copy.names() and damaged_files(copy, manifest, FAST):
        copy.remove()
    with draft_folder(Path(_downloads().path), _draft_prefix(folder)) as draft:
        with suppress(FileNotFoundError):  # The check names the file.
            folder.download(own_files(manifest), draft)
        check_whole(Place.at(draft), manifest, shown=folder)
        (draft / MANIFEST).write_bytes(to_json(manifest))
        move_folder(draft, Path(copy.path))
    _pointer(folder).write_json(name, replace=True)
    return Path(copy.path)
