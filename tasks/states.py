"""What the work folder keeps of each version, for the next refresh to continue from."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lexloom._utils.records import from_json
from lexloom.runtime.runner import current_cache
from lexloom.runtime.stage import Output
from lexloom.storage.inventory import state_entry
from lexloom.storage.place import link_or_copy
from lexloom.versions.manifest import Manifest
from lexloom.versions.plan import State


def find_state(manifest: Manifest) -> Output[State] | None:
    ref = current_cache().find(state_entry(manifest.name, manifest.version))
    # One work folder may serve several stores, which number their versions alike.
    if ref is None or ref.facts["fingerprint"] != manifest.fingerprint:
        return None
    return Output(ref, from_json(State, ref.facts))


def save_state(manifest: Manifest, parts: Mapping[str, Output[Any]], state: State) -> None:
    """Each part gets a folder. Its files are links to the cache's, and so outlast the cache at no cost."""

    def fill(out: Path) -> dict[str, Any]:
        for folder, part in parts.items():
            (out / folder).mkdir()
            entry_folder = current_cache().fetch(replace(part.ref, part=""))
            for name in part.ref.files:
                link_or_copy(entry_folder / name, out / folder / Path(name).name)
        return asdict(state)

    saved, entry = find_state(manifest), state_entry(manifest.name, manifest.version)
    if not saved or saved.facts.entries != state.entries:
        current_cache().discard(entry)
        current_cache().build(entry, fill)
