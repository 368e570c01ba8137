"""What differs between two versions' inputs."""

from collections.abc import Mapping
from typing import Any

from lexloom.settings import Settings
from lexloom.settings.given import flatten


def changed_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[Any]]:
    """For each dotted key that differs, the old and the new value."""
    before, after = dict(flatten(old)), dict(flatten(new))
    return {key: [before.get(key), after.get(key)] for key in before | after if before.get(key) != after.get(key)}


def unusual_settings(settings: Mapping[str, Any]) -> str:
    """Those that are not the defaults, in brief."""
    defaults = dict(flatten(Settings().model_dump(mode="json")))
    changed = {key: value for key, value in flatten(settings) if value != defaults.get(key)}
    return ", ".join(f"{key}={f'({len(v)} listed)' if isinstance(v, list) else v}" for key, v in changed.items())


def changed_files(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, list[Any]]:
    """From each version's digests by file name."""
    gone = {name: digest for name, digest in old.items() if name not in new}
    by_digest = {digest: name for name, digest in gone.items()}
    added, renamed = [], []
    for name in (name for name in new if name not in old):
        if (was := by_digest.pop(new[name], None)) is None:
            added.append(name)
            continue
        del gone[was]
        # Names are relative to the folder that holds all the files, which moves when a source is added.
        if not (name.endswith(f"/{was}") or was.endswith(f"/{name}")):
            renamed.append([was, name])
    edited = [name for name in new if old.get(name, new[name]) != new[name]]
    return {"added": added, "changed": edited, "removed": list(gone), "renamed": renamed}
