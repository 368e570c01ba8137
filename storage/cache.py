"""Folders of the work folder that appear whole. One counts once its manifest exists, and the first writer wins."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import xxhash

from lexloom.storage.place import Place, draft_folder, files_in, move_folder, to_json

MANIFEST = "manifest.json"


def digest_of(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())


def digest_file(file: IO[bytes]) -> str:
    digest = xxhash.xxh3_128()
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


@dataclass(frozen=True)
class Ref:
    """What stages pass on: an entry's folder, or a file or folder inside it."""

    folder: str  # below the work folder
    files: dict[str, str]  # the digest of each file meant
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
        """Of the content alone, so that what follows is reused whenever a stage gives the same bytes."""
        return digest_of({name.removeprefix(self.part): digest for name, digest in self.files.items()})


class Cache:
    """An entry is a path below the work folder, such as `cache/svd/<key>`."""

    def __init__(
        self, work: Place, scratch: Path, owner: str = "", on_use: Callable[[str], None] = lambda entry: None
    ) -> None:
        """A work folder that is not on a local disk is mirrored in `scratch`, as far as it is used."""
        self.work, self.owner, self.on_use = work, owner, on_use
        self._mirror = work.local or scratch
        self.drafts = self._mirror / "drafts" / owner

    def find(self, entry: str) -> Ref | None:
        try:
            manifest = (self.work / entry / MANIFEST).read_json()
        except ValueError:
            return None
        if manifest is None:
            return None
        folder = f"{entry}/{manifest['upload']}".rstrip("/")
        sizes = (self.work / folder).sizes()
        if any(sizes.get(name) != file["size"] for name, file in manifest["files"].items()):
            return None
        return Ref(folder, {name: file["digest"] for name, file in manifest["files"].items()}, manifest["facts"])

    def build(self, entry: str, work: Callable[[Path], dict[str, Any]]) -> Ref:
        """Have `work` fill a folder and give facts about it, then make that the entry."""
        place = self.work / entry
        with draft_folder(self.drafts) as draft:
            facts = work(draft)
            files = {}
            for name, path in files_in(draft).items():
                with path.open("rb") as file:
                    files[name] = {"size": path.stat().st_size, "digest": digest_file(file)}
            if (place.names() if place.local else MANIFEST in place.names()) and not self.find(entry):
                place.remove()  # damaged
            # An object store cannot rename, so each writer uploads apart and the manifest names the winner.
            upload = "" if place.local else uuid.uuid4().hex
            manifest = {"facts": facts, "files": files, "upload": upload}
            if place.local:
                (draft / MANIFEST).write_bytes(to_json(manifest))
            else:
                (place / upload).upload(draft)
                (place / MANIFEST).write_json(manifest)
            move_folder(draft, self._mirror / entry / upload)
        if not (ref := self.find(entry)):
            raise FileNotFoundError(f"{place} was removed as it was written")
        return ref

    def fetch(self, ref: Ref) -> Path:
        """A local path for the file or folder."""
        folder = self._mirror / ref.folder
        if not self.work.local:
            for name in ref.files:
                if not (folder / name).exists():
                    with draft_folder(self.drafts) as draft:
                        (self.work / ref.folder).download([name], draft)
                        (folder / name).parent.mkdir(parents=True, exist_ok=True)
                        (draft / name).replace(folder / name)
        return folder / ref.part
