"""The stage cache: a folder for each key, which counts once its manifest exists. The first writer wins."""

import json
import shutil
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
    """What stages pass on: a stage's output folder, or a file or folder inside it."""

    folder: str  # below the cache's root
    files: dict[str, str]  # the digest of each file meant
    facts: dict[str, Any]  # a few numbers about the output
    part: str = ""

    def __truediv__(self, part: object) -> "Ref":
        part = f"{self.part}/{part}".lstrip("/")
        files = {name: digest for name, digest in self.files.items() if f"{name}/".startswith(f"{part}/")}
        return replace(self, files=files, part=part)

    @property
    def digest(self) -> str:
        """Of the content alone, so that what follows is reused whenever a stage gives the same bytes."""
        return digest_of({name.removeprefix(self.part): digest for name, digest in self.files.items()})


class Cache:
    def __init__(self, root: Place, scratch: Path) -> None:
        """A cache that is not on a local disk is mirrored in `scratch`, as far as it is used."""
        self.root = root
        self._mirror = root.local or scratch

    def find(self, stage: str, key: str) -> Ref | None:
        entry = self.root / stage / key
        try:
            manifest = (entry / MANIFEST).read_json()
        except ValueError:
            return None
        if manifest is None:
            return None
        folder = f"{stage}/{key}/{manifest['upload']}".rstrip("/")
        place = self.root / folder
        sizes = {path: info["size"] for path, info in place.fs.find(place.path, detail=True).items()}
        if any(sizes.get((place / name).path) != file["size"] for name, file in manifest["files"].items()):
            return None
        return Ref(folder, {name: file["digest"] for name, file in manifest["files"].items()}, manifest["facts"])

    def build(self, stage: str, key: str, work: Callable[[Path], dict[str, Any]]) -> Ref:
        """Have `work` fill a folder and give facts about it, then make that the entry for the key."""
        entry = self.root / stage / key
        with draft_folder(self._mirror / stage) as draft:
            facts = work(draft)
            files = {}
            for name, path in files_in(draft).items():
                with path.open("rb") as file:
                    files[name] = {"size": path.stat().st_size, "digest": digest_file(file)}
            if entry.fs.exists((entry / MANIFEST).path if not entry.local else entry.path) and not self.find(
                stage, key
            ):
                self._discard(entry)
            # An object store cannot rename, so each writer uploads apart and the manifest names the winner.
            manifest = {"facts": facts, "files": files, "upload": "" if entry.local else uuid.uuid4().hex}
            if entry.local:
                (draft / MANIFEST).write_bytes(to_json(manifest))
            else:
                (entry / manifest["upload"]).upload(draft)
                (entry / MANIFEST).write_json(manifest)
                (self._mirror / stage / key).mkdir(exist_ok=True)
            move_folder(draft, self._mirror / stage / key / str(manifest["upload"]))
        if not (ref := self.find(stage, key)):
            raise FileNotFoundError(f"{entry} was removed as it was written")
        return ref

    @staticmethod
    def _discard(damaged: Place) -> None:
        if damaged.local:
            shutil.rmtree(damaged.local, ignore_errors=True)
        else:
            damaged.fs.rm(damaged.path, recursive=True)

    def fetch(self, ref: Ref) -> Path:
        """A local path for the file or folder."""
        folder = self._mirror / ref.folder
        if not self.root.local:
            for name in ref.files:
                if not (folder / name).exists():
                    with draft_folder((folder / name).parent) as draft:
                        (self.root / ref.folder).download([name], draft)
                        (draft / name).replace(folder / name)
        return folder / ref.part
