"""A model's numbered, immutable versions, and the aliases that point at them."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs

from lexloom.errors import InputError, LexloomError
from lexloom.storage.place import Address, Place, draft_folder, move_folder, store_address, to_json

MANIFEST = "manifest.json"
LATEST, PRODUCTION = "latest", "production"
_NAME = re.compile(r"\w[\w.-]{0,99}")


def check_name(name: str, kind: str = "model") -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot be the name of a {kind}. Use up to 100 letters, digits, '_', '-' and '.', "
            "starting with a letter or digit."
        )
    return name


def _checksum(file: Path) -> dict[str, Any]:
    with file.open("rb") as data:
        return {"size": file.stat().st_size, "sha256": hashlib.file_digest(data, "sha256").hexdigest()}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Registry:
    def __init__(self, store: Address | None, name: str) -> None:
        self.name = check_name(name)
        self.store = Place.at(store_address(store))
        self._root = self.store / name

    def folder(self, version: int) -> Place:
        return self._root / "versions" / version

    def manifest(self, version: int) -> dict[str, Any] | None:
        return read_manifest(self.folder(version))

    def find(self, fingerprint: str) -> dict[str, Any] | None:
        manifests = map(self.manifest, reversed((self._root / "versions").numbers()))
        return next((found for found in manifests if found and found["fingerprint"] == fingerprint), None)

    def publish(self, files: Mapping[str, Path], details: Mapping[str, Any]) -> dict[str, Any]:
        """Add a version, which appears whole or not at all. Gives its manifest."""
        claims = self._root / "claims"
        version = max([0, *claims.numbers(), *(self._root / "versions").numbers()]) + 1
        while not (claims / f"{version}.json").write_json({"time": _now()}):
            version += 1
        checksums = {name: _checksum(file) for name, file in files.items()}
        manifest = {"name": self.name, "version": version, "created": _now(), **details, "files": checksums}
        place = self.folder(version)
        if folder := place.local:
            with draft_folder(folder.parent) as draft:
                (draft / MANIFEST).write_bytes(to_json(manifest))
                for name, file in files.items():
                    shutil.copyfile(file, draft / name)
                for file in draft.iterdir():
                    with file.open("r+b") as written:
                        os.fsync(written.fileno())
                draft.rename(folder)
        else:
            for name, file in files.items():
                place.fs.put_file(str(file), (place / name).path)
            (place / MANIFEST).write_json(manifest)
        return manifest

    def _last_move(self, alias: str) -> tuple[int, int | None]:
        records = self._root / "aliases" / check_name(alias, "version's alias")
        last = max(records.numbers(), default=0)
        return last, (records / f"{last}.json").read_json()["version"] if last else None

    def alias(self, alias: str) -> int | None:
        return self._last_move(alias)[1]

    def advance(self, alias: str, version: int) -> None:
        """Point the alias at the version, unless it has reached that or a later one.

        Each move creates the next numbered record, and only one writer can: a compare-and-swap.
        """
        while True:
            last, current = self._last_move(alias)
            record = self._root / "aliases" / alias / f"{last + 1}.json"
            if (current or 0) >= version or record.write_json({"version": version, "time": _now()}):
                return

    def resolve(self, selector: str) -> Place:
        """The folder of a version, given by its number or an alias."""
        version = int(selector) if selector.isdecimal() else self.alias(selector)
        if version is not None and self.manifest(version):
            return self.folder(version)
        if versions := (self._root / "versions").numbers():
            known = ", ".join([*sorted((self._root / "aliases").names()), *map(str, versions[-10:])])
            raise InputError(f"{self.name} has no version {selector!r}. It has: {known}.")
        models = ", ".join(sorted(name for name in self.store.names() if _NAME.fullmatch(name))) or "none"
        raise InputError(f"There is no model {self.name!r} in {self.store} (it has: {models}). Check --store.")


def read_manifest(folder: Place) -> dict[str, Any] | None:
    try:
        manifest: dict[str, Any] | None = (folder / MANIFEST).read_json()
    except ValueError as error:
        raise LexloomError(f"{folder / MANIFEST} is damaged ({error}). Restore it from a backup.") from None
    return manifest


def locate(model: Address, store: Address | None) -> Place:
    """The folder of `NAME`, `NAME@ALIAS` or `NAME@3`, or that of a version given directly."""
    name, _, selector = os.fspath(model).partition("@")
    is_name = isinstance(model, str) and _NAME.fullmatch(name) and "/" not in selector
    if is_name and (selector or (Place.at(store_address(store)) / name / "versions").names()):
        return Registry(store, name).resolve(selector or PRODUCTION)
    if read_manifest(folder := Place.at(model)):
        return folder
    if is_name:
        return Registry(store, name).resolve(PRODUCTION)
    raise InputError(f"{model} is not a version's folder: it has no {MANIFEST}. Give one, or NAME@VERSION.")


def local_copy(folder: Place, manifest: Mapping[str, Any]) -> Path:
    """The version on a local disk: where it is, or else downloaded once and verified."""
    if folder.local:
        return folder.local
    copy = platformdirs.user_cache_path("lexloom") / "versions" / hashlib.sha256(to_json(manifest)).hexdigest()
    if not copy.exists():
        with draft_folder(copy.parent) as draft:
            folder.download([check_name(name, "version's file") for name in manifest["files"]], draft)
            for name, checksum in manifest["files"].items():
                if _checksum(draft / name) != checksum:
                    raise LexloomError(f"{folder / name} is damaged: its checksum is not the manifest's.")
            move_folder(draft, copy)
    return copy
