"""A model's numbered, immutable versions, and the aliases that point at them."""

import os
import re
import unicodedata
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lexloom.errors import InputError, LexloomError
from lexloom.storage.aliases import LATEST, PIN, PRODUCTION, ROLLBACK, UNPIN, Alias, Move
from lexloom.storage.place import Address, Place, draft_folder, now, store_address
from lexloom.storage.removal import SPARED, Removal
from lexloom.storage.versions import (
    FAST,
    FORMAT,
    MANIFEST,
    Manifest,
    check_whole,
    checksum,
    damaged_files,
    manifest_digest,
    read_manifest,
)

_NAME = re.compile(r"\w[\w.-]{0,99}")


def check_name(name: str, kind: str = "model") -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot be the name of a {kind}. Use up to 100 letters, digits, '_', '-' and '.', "
            "starting with a letter or digit."
        )
    return name


def _folded(name: str) -> str:
    """Spell a name as the laxest disk does. Those of macOS and Windows ignore case, and the latter a final dot."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def model_names(store: Place) -> list[str]:
    return sorted(name for name in store.names() if _NAME.fullmatch(name) and (store / name / "claims").names())


def _write_version(folder: Place, files: Mapping[str, Path], manifest: Manifest) -> None:
    """Copy the files and add their checksums to the manifest. Write that last, since it makes the version exist."""
    from concurrent.futures import ThreadPoolExecutor  # not needed to load a model

    with ThreadPoolExecutor(1) as writer:  # which mostly waits for the disk or the network
        copies = writer.map(Place.copy_from, (folder / name for name in files), files.values())
        for name, file in files.items():
            with file.open("rb") as data:
                manifest["files"][name] = checksum(data)
        list(copies)
    manifest["digest"] = manifest_digest(manifest)
    (folder / MANIFEST).write_json(manifest)


class Registry:
    def __init__(self, store: Address | None, name: str) -> None:
        self.name = check_name(name)
        self._address, self.store = store, Place.at(store_address(store))
        self._root = self.store / name
        self.latest, self.production = self.alias(LATEST), self.alias(PRODUCTION)

    def sibling(self, name: str) -> "Registry":
        """Open another model of the same store."""
        return Registry(self._address, name)

    def alias(self, alias: str) -> Alias:
        return Alias(self._root / "aliases" / check_name(alias, "version's alias"))

    def _consumers_aliases(self) -> list[str]:
        """List their names, including those of deleted ones, whose records stay."""
        return sorted(filter(_NAME.fullmatch, set((self._root / "aliases").names()) - {LATEST, PRODUCTION}))

    def pinned(self) -> dict[str, int]:
        """Give the version of each consumer's alias."""
        return {alias: at for alias in self._consumers_aliases() if (at := self.alias(alias).last().version)}

    def aliased(self) -> dict[str, int | None]:
        """Give the version of every alias: `latest`, `production`, and then the consumers'."""
        return {LATEST: self.latest.last().version, PRODUCTION: self.production.last().version, **self.pinned()}

    def folder(self, version: int) -> Place:
        return self._root / "versions" / version

    def _numbers(self) -> list[int]:
        """List the numbers that may be versions'. A web server with no listings tells them by their claims."""
        listed = (self._root / "versions").numbers()
        return self.claimed() if self.store.is_on_web and not listed else listed

    def versions(self) -> list[int]:
        return [version for version in self._numbers() if (self.folder(version) / MANIFEST).exists()]

    def manifests(self) -> Iterator[Manifest]:
        """Yield the manifests that can be read, newest first."""
        for version in reversed(self._numbers()):
            with suppress(LexloomError):
                if manifest := read_manifest(self.folder(version)):
                    yield manifest

    def find(self, fingerprint: str) -> Manifest | None:
        """Find an undamaged version that has this fingerprint, and so was made from the same things."""
        alike = (manifest for manifest in self.manifests() if manifest["fingerprint"] == fingerprint)
        return next((found for found in alike if not damaged_files(self.folder(found["version"]), found, FAST)), None)

    def resolve(self, selector: str | int) -> tuple[Place, Manifest]:
        """Return a version's folder and manifest, given its number or an alias."""
        version = int(selector) if str(selector).isdecimal() else self.alias(str(selector)).last().version
        if version is not None and (manifest := read_manifest(self.folder(version))):
            return self.folder(version), manifest
        if versions := self.versions():
            known = ", ".join([*(alias for alias, at in self.aliased().items() if at), *map(str, versions[-10:])])
            raise InputError(f"{self.name} has no version {selector!r}. It has: {known}.")
        models = ", ".join(model_names(self.store))
        if self.store.is_on_web and not models:
            raise InputError(
                f"The server of {self.store} gives no model {self.name!r}. "
                "Check the name and --store, and that you may read it."
            )
        raise InputError(
            f"There is no model {self.name!r} in {self.store} (it has: {models or 'none'}). Check --store."
        )

    def publish(
        self,
        files: Mapping[str, Path],
        details: Mapping[str, Any],
        describe: Callable[[Manifest], Mapping[str, Path]] = lambda manifest: {},
    ) -> Manifest:
        """Add a version, which appears whole or not at all. Its claim stays, so that no number is used twice.

        `describe` gives the files that can be written only once the number is known.
        """
        version = self._claim()
        manifest = {"format": FORMAT, "name": self.name, "version": version, "created": now(), **details, "files": {}}
        files = {**files, **describe(manifest)}
        place = self.folder(version)
        if root := self._root.local:
            with draft_folder(root) as draft:
                _write_version(Place(draft.as_posix()), files, manifest)
                Path(place.path).parent.mkdir(exist_ok=True)
                draft.rename(place.path)
        else:
            _write_version(place, files, manifest)  # an object store cannot rename
        return manifest

    def _claim(self) -> int:
        """Take the next free version number."""
        version = max([0, *self.claimed(), *(self._root / "versions").numbers()]) + 1
        while not (self._root / "claims" / f"{version}.json").write_json({"time": now(), "writer": uuid.uuid4().hex}):
            version += 1
        return version

    def claimed(self) -> list[int]:
        """List every number that a publisher has taken, including those of deleted versions."""
        return (self._root / "claims").records()

    def _has_own_claim(self, version: int) -> bool:
        try:
            claim = (self._root / "claims" / f"{version}.json").read_json()
        except ValueError:
            return False
        return isinstance(claim, dict) and {"time", "writer"} <= claim.keys()

    def unfinished(self) -> list[Place]:
        """List the folders that publishers left when they died, or are still writing."""
        begun = set((self._root / "versions").numbers()) - set(self.versions())
        folders = [self.folder(version) for version in sorted(begun) if self._has_own_claim(version)]
        return [folder for folder in folders if SPARED not in folder.names()] + self._root.drafts()

    def removal(self, version: int) -> Removal | None:
        """Plan to delete a version. Return None if it has no manifest that says which files are its own."""
        try:
            manifest = (self.folder(version) / MANIFEST).read_json()
            is_own = {"format", "fingerprint"} <= set(manifest)
            return Removal.of(self.folder(version), manifest["files"]) if is_own else None
        except (ValueError, KeyError, TypeError):
            return None

    def delete(self, version: int) -> None:
        if removal := self.removal(version):
            removal.carry_out()

    @contextmanager
    def deleting(self, version: int) -> Iterator[None]:
        """Mark a version before the last look at its aliases. `pin` does the reverse, so one sees the other."""
        mark = self._root / "deleting" / f"{version}-{uuid.uuid4().hex}"
        mark.touch()
        try:
            yield
        finally:
            mark.remove()

    def _deletion(self, version: int) -> str | None:
        """Say why a version cannot be pinned. The marks are read first, since they outlast the manifest."""
        marks = self._root / "deleting"
        if found := [name for name in marks.names() if name.startswith(f"{version}-")]:
            return f"gc is deleting {self.name}@{version}. If no gc is running, delete {marks / found[0]} first."
        return None if version in self.versions() else f"gc has just deleted {self.name}@{version}. Pin another."

    def _own_alias(self, name: str) -> Alias:
        """Open a consumer's alias, unless its name could be taken for another's on some disk."""
        alias, folded = self.alias(name), _folded(name)
        if folded in (LATEST, PRODUCTION):
            raise InputError(f"{name!r} is lexloom's own alias, which runs, promote and rollback move. Choose another.")
        if folded.isdecimal():
            raise InputError(f"{name!r} would be read as a version's number. Give the alias a name with a letter.")
        if name not in (known := self._consumers_aliases()):
            for other in (other for other in known if _folded(other) == folded):
                raise InputError(f"Some disks cannot tell {name!r} from the alias {other!r}. Use that spelling.")
        return alias

    def _move(self, name: str, after: Move, version: int | None, action: str) -> Move:
        if not (move := self.alias(name).move(after, version, action)):
            raise LexloomError(f"{self.name}'s {name} moved meanwhile. Look at its versions, then try again.")
        return move

    def pin(self, name: str, selector: str | int) -> Move:
        """Point a consumer's alias at a version, which `gc` then keeps."""
        alias = self._own_alias(name)
        last, (folder, manifest) = alias.last(), self.resolve(selector)
        check_whole(folder, manifest)
        move = self._move(name, last, manifest["version"], PIN)
        if reason := self._deletion(manifest["version"]):
            alias.move(move, last.version, PIN if last.version else UNPIN)
            raise LexloomError(reason)
        return move

    def unpin(self, name: str) -> Move:
        """Delete a consumer's alias. That is one more move, so that it cannot undo another writer's."""
        if not (last := self._own_alias(name).last()).version:
            self.resolve(LATEST)  # says which models there are
            raise InputError(
                f"{self.name} has no alias {name!r}. Its consumers have: {', '.join(self.pinned()) or 'none'}."
            )
        return self._move(name, last, None, UNPIN)

    def _set_production(self, after: Move, selector: str | int, action: str) -> Move:
        folder, manifest = self.resolve(selector)
        check_whole(folder, manifest)
        return self._move(PRODUCTION, after, manifest["version"], action)

    def promote(self, selector: str | int) -> Move:
        """Put a version in production, whatever its gates said. This also ends the hold after a rollback."""
        return self._set_production(self.production.last(), selector, "promote")

    def rollback(self, to: int | None = None) -> Move:
        """Go back, by default to the version before, and hold production there until a promotion."""
        last, present = self.production.last(), self.versions()
        if not present:
            self.resolve(PRODUCTION)  # says which models there are
        if to is None:
            to = next((version for version in self.production.earlier_versions() if version in present), None)
        if to is None:
            advice = " Name one with --to." if len(present) > 1 else ""
            raise InputError(f"{self.name} has no earlier production version to go back to.{advice}")
        return self._set_production(last, to, ROLLBACK)


def split_model(model: Address, store: Address | None) -> tuple[Registry, str] | None:
    """Split `NAME`, `NAME@ALIAS` or `NAME@3` into a registry and a selector. Return None for a version's folder."""
    name, _, selector = os.fspath(model).partition("@")
    if not isinstance(model, str) or not _NAME.fullmatch(name) or "/" in selector:
        return None
    registry = Registry(store, name)
    # A bare name that is also a folder here means the model, if there is one.
    if not selector and Path(model, MANIFEST).exists() and not registry.versions():
        return None
    return registry, selector or PRODUCTION


def locate(model: Address, store: Address | None) -> tuple[Place, Manifest]:
    if named := split_model(model, store):
        return named[0].resolve(named[1])
    if manifest := read_manifest(folder := Place.at(model)):
        return folder, manifest
    raise InputError(f"{folder} is not a version's folder: it has no {MANIFEST}. Give one, or NAME@VERSION.")
