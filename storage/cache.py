"""The work folder's entries: the stages' outputs, and the states that refreshes continue from.

An entry exists once its manifest does, and the first writer wins. Its files are checked against the manifest's
digests before they are used.
"""

import json
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import xxhash

from lexloom.errors import LexloomError
from lexloom.storage.place import Place, draft_folder, files_in, move_folder, to_json
from lexloom.storage.removal import MANIFEST, SPARED, Removal

HEX_NAME = re.compile(r"[0-9a-f]{32}")  # a digest or a random id


def digest_of(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def digest_file(file: IO[bytes]) -> str:
    digest = xxhash.xxh3_128()
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def read_entry(place: Place) -> dict[str, Any] | None:
    """Return an entry's manifest, or None if it is missing, damaged or some other program's."""
    try:
        manifest: dict[str, Any] = (place / MANIFEST).read_json()
        content = {key: manifest[key] for key in ("facts", "files", "upload")}
        is_complete = all({"size", "digest"} <= file.keys() for file in content["files"].values())
    except (ValueError, KeyError, TypeError, AttributeError, IsADirectoryError):
        return None
    # Earlier releases wrote no digest of the manifest itself.
    is_intact = "digest" not in manifest or manifest["digest"] == digest_of(content)
    return content if is_complete and is_intact else None


def entry_removal(place: Place, is_recorded: bool) -> Removal | None:
    """Plan to delete an entry. Return None if nothing there is known to be lexloom's.

    `is_recorded` says that a run is known to have written here. That decides if the manifest cannot be read.
    """
    if place.local and (place.local.is_symlink() or not place.local.is_dir()):
        return None
    present, manifest = place.sizes(), read_entry(place)
    uploads = [name for name in present if "/" in name and HEX_NAME.fullmatch(name.partition("/")[0])]
    if manifest:
        listed = [f"{manifest['upload']}/{name}".lstrip("/") for name in manifest["files"]]
        return Removal.of(place, [*listed, *uploads])
    if is_recorded and present and SPARED not in present:
        return Removal.of(place, present)
    return None


def _identity(file: Path) -> tuple[object, ...]:
    """Identify a file in a way that its hard links share, and that changes when it is written."""
    stat = file.stat()
    return stat.st_dev, stat.st_ino or file, stat.st_size, stat.st_mtime_ns


def digest_path(path: Path) -> str:
    with path.open("rb") as file:
        return digest_file(file)


@dataclass(frozen=True)
class Ref:
    """A reference to an entry's folder, or to a file or folder inside it. Stages pass these to each other."""

    folder: str  # below the work folder
    files: dict[str, str]  # the digest of each file that it refers to
    facts: dict[str, Any]  # a few numbers about the output
    part: str = ""

    def __truediv__(self, part: object) -> "Ref":
        part = f"{self.part}/{part}".lstrip("/")
        files = {name: digest for name, digest in self.files.items() if f"{name}/".startswith(f"{part}/")}
        return replace(self, files=files, part=part)

    @property
    def entry(self) -> str:
        return "/".join(self.folder.split("/")[:3])

    @property
    def digest(self) -> str:
        """Digest the content alone, so that later stages are reused whenever a stage gives the same bytes."""
        return digest_of({name.removeprefix(self.part): digest for name, digest in self.files.items()})


class Cache:
    """One run's access to the entries. An entry is named by its path in the work folder, as in `cache/svd/<key>`."""

    def __init__(
        self, work: Place, scratch: Path, owner: str = "", on_use: Callable[[str], None] = lambda entry: None
    ) -> None:
        """A work folder that is not on a local disk is mirrored in `scratch`, as far as it is used."""
        self.work, self.owner, self.on_use = work, owner, on_use
        self._mirror = work.local or scratch
        self.drafts = self._mirror / "drafts" / owner
        self._digests: dict[tuple[object, ...], str] = {}  # of local files, so that none is hashed twice
        self._damaged: set[str] = set()  # remote folders, so that none is downloaded twice

    def find(self, entry: str) -> Ref | None:
        """Return the entry, or None if it is missing or damaged. A remote one is downloaded to be checked."""
        if not (manifest := read_entry(self.work / entry)):
            return None
        folder, files = f"{entry}/{manifest['upload']}".rstrip("/"), manifest["files"]
        sizes = (self.work / folder).sizes()
        if folder in self._damaged or any(sizes.get(name) != file["size"] for name, file in files.items()):
            return None
        ref = Ref(folder, {name: file["digest"] for name, file in files.items()}, manifest["facts"])
        try:
            return ref if all(self._is_whole(ref, name) for name in files) else None
        except FileNotFoundError:
            return None

    def _digest(self, file: Path) -> str:
        identity = _identity(file)
        if identity not in self._digests:
            self._digests[identity] = digest_path(file)
        return self._digests[identity]

    def _new_digest(self, file: Path) -> str:
        """Hash a file that was just written. A state's hard links are to files that have been hashed already."""
        if file.stat().st_nlink == 1:
            self._digests.pop(_identity(file), None)  # it may have the inode of a deleted file
        return self._digest(file)

    def _is_whole(self, ref: Ref, name: str) -> bool:
        file = self._mirror / ref.folder / name
        if self.work.local:
            return self._digest(file) == ref.files[name]
        if file.exists():  # only checked files reach the mirror
            return True
        with draft_folder(self.drafts) as draft:
            (self.work / ref.folder).download([name], draft)
            if self._new_digest(draft / name) != ref.files[name]:
                self._damaged.add(ref.folder)
                return False
            file.parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(file)
        return True

    def build(self, entry: str, work: Callable[[Path], dict[str, Any]]) -> Ref:
        """Have `work` fill a folder and give facts about it, then make that the entry."""
        place = self.work / entry
        with draft_folder(self.drafts) as draft:
            facts = json.loads(to_json(work(draft)))  # as a reader will see them
            files = {
                name: {"size": path.stat().st_size, "digest": self._new_digest(path)}
                for name, path in files_in(draft).items()
            }
            # An object store cannot rename, so each writer uploads apart and the manifest names the winner.
            manifest = {"facts": facts, "files": files, "upload": "" if place.local else uuid.uuid4().hex}
            manifest["digest"] = digest_of(manifest)
            if place.local:
                self._move_in(entry, draft, manifest)
            else:
                self._upload(entry, draft, manifest)
        if not (ref := self.find(entry)):
            raise FileNotFoundError(f"{place} was removed as it was written")
        return ref

    def _move_in(self, entry: str, draft: Path, manifest: dict[str, Any]) -> None:
        folder = self._mirror / entry
        (draft / MANIFEST).write_bytes(to_json(manifest))
        if folder.exists() and not self.find(entry):
            self.discard(entry)
        move_folder(draft, folder)
        if draft.exists() and not self.find(entry):
            # The folder holds files that no manifest lists, which may be someone else's.
            for name in [*manifest["files"], MANIFEST]:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).replace(folder / name)

    def _upload(self, entry: str, draft: Path, manifest: dict[str, Any]) -> None:
        place = self.work / entry
        if MANIFEST in place.names() and not self.find(entry):
            self.discard(entry)
            (place / MANIFEST).remove()  # even one that cannot be read
        (place / manifest["upload"]).upload(draft)
        (place / MANIFEST).write_json(manifest)
        move_folder(draft, self._mirror / entry / manifest["upload"])

    def discard(self, entry: str) -> None:
        """Delete an entry, so that it can be built again."""
        if removal := entry_removal(self.work / entry, is_recorded=False):
            removal.carry_out()

    def clear_drafts(self) -> None:
        """Delete the drafts that the owner's killed runs left. The caller holds the owner's lease."""
        for draft in Place(self.drafts.as_posix()).drafts():
            draft.remove()

    def fetch(self, ref: Ref) -> Path:
        """Return a local path for the file or folder."""
        if not self.work.local:
            for name in ref.files:
                # This downloads only what another machine built or found, such as a cluster's worker.
                if not self._is_whole(ref, name):
                    raise LexloomError(f"{self.work / ref.folder / name} is damaged. Run again to recompute it.")
        return self._mirror / ref.folder / ref.part
