"""Delete what is not needed: for `gc`, and for a request to forget."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from lexloom.errors import InputError
from lexloom.storage.aliases import LATEST
from lexloom.storage.cache import MANIFEST
from lexloom.storage.checkpoint import CHECKPOINTS
from lexloom.storage.lease import lease
from lexloom.storage.place import Address, Place, store_address, work_address
from lexloom.storage.registry import Registry, model_names
from lexloom.storage.runlog import NO_MODEL, SWEEPS, all_runs

# Runs that share no work folder share no lease, so only age shows that their upload was abandoned.
ABANDONED_AFTER = timedelta(days=1)


def state_entry(name: str, version: int) -> str:
    return f"state/{name}/{version}"


@contextmanager
def _in_use(work: Place, own: str | None = None) -> Iterator[tuple[set[str], list[str]]]:
    """The entries that running flows use, and the idle owners, which cannot start meanwhile."""
    runs, used, idle = all_runs(work), set(), []
    with ExitStack() as leases:
        for name in sorted({run["name"] for run in runs}):
            if name == own or leases.enter_context(lease(work, name, None)):
                idle.append(name)
            else:
                used |= {entry for run in runs if run["name"] == name for entry in run["entries"]}
        yield used, idle


def _state_facts(work: Place, name: str, version: int) -> dict[str, Any] | None:
    with suppress(ValueError):
        manifest = (work / state_entry(name, version) / MANIFEST).read_json()
        return manifest["facts"] if manifest else None
    return None


def _unaliased_fingerprints(registry: Registry) -> set[str]:
    aliased = registry.aliased().values()
    return {manifest["fingerprint"] for manifest in registry.manifests() if manifest["version"] not in aliased}


def _is_deletable(registry: Registry, version: int) -> bool:
    """One beyond `latest` belongs to a run that has yet to move the aliases."""
    aliased = registry.aliased()
    return version not in aliased.values() and version < (aliased[LATEST] or 0)


@contextmanager
def _unneeded_cache(work: Place, registries: Collection[Registry], only: str | None) -> Iterator[list[Place]]:
    """What no aliased version and no running flow needs. With `only`, of that model alone. Delete it inside."""
    stages = [stage for stage in (work / "cache").names() if stage != "digests"]
    # Listed first: whatever a run builds later is not on the list, and whatever is has been noted.
    entries = {f"cache/{stage}/{key}" for stage in stages for key in (work / "cache" / stage).names()}
    with _in_use(work) as (used, idle):
        by_name = {registry.name: registry for registry in registries}
        for name in (work / "state").names():
            registry = by_name.get(name)
            unaliased = _unaliased_fingerprints(registry) if registry else set()
            # That leaves the states of other stores that share this work folder, too.
            for facts in (_state_facts(work, name, version) for version in (work / "state" / name).numbers()):
                used.update(facts["entries"] if facts and facts["fingerprint"] not in unaliased else [])
        if only:
            entries &= {entry for run in all_runs(work) if run["name"] == only for entry in run["entries"]}
        owned = [work / kind / name for kind in ("drafts", CHECKPOINTS) for name in idle if only in (None, name)]
        yield [work / entry for entry in sorted(entries - used)] + [place for place in owned if place.names()]


def _abandoned_uploads(registry: Registry) -> list[Place]:
    def is_old(place: Place) -> bool:
        times = [place.fs.modified((place / name).path) for name in place.sizes()]
        return bool(times) and max(times) < datetime.now(UTC) - ABANDONED_AFTER

    return list(filter(is_old, registry.unfinished()))


def bytes_freed(places: list[Place]) -> int:
    """A state's files are links to the cache's, and a file is gone only with its last link."""
    found = (info for place in places for info in place.fs.find(place.path, detail=True).values())
    links = Counter((info.get("ino", info["name"]), info.get("nlink", 1), info["size"]) for info in found)
    return sum(size for (_, existing, size), deleted in links.items() if deleted >= existing)


class Garbage(NamedTuple):
    folders: list[str]
    versions: list[str]
    bytes: int


def collect_garbage(
    store: Address | None, work: Address | None, only: str | None, keep: int | None, dry_run: bool
) -> Garbage:
    """With `keep`, versions go too, except aliased ones and that many of the newest."""
    store_place, work_place = Place.at(store_address(store)), Place.at(work_address(work))
    registries = [Registry(store, name) for name in model_names(store_place)]
    chosen = [registry for registry in registries if only in (None, registry.name)]
    if not chosen and (only or (work_place / "state").names()):
        # Or else a wrong --store would make every version's cache look unneeded.
        raise InputError(f"There is no model {f'{only!r} ' if only else ''}in {store_place}. Check --store.")
    with _unneeded_cache(work_place, registries, only) as folders:
        versions = [
            (registry, version)
            for registry in chosen
            for version in (registry.versions()[::-1][keep:] if keep is not None else [])
            if _is_deletable(registry, version)
        ]
        folders += [place for registry in chosen for place in _abandoned_uploads(registry)]
        own = (
            {fingerprint for registry in chosen for fingerprint in _unaliased_fingerprints(registry)}
            if versions
            else set()
        )
        for registry, version in versions:
            if (facts := _state_facts(work_place, registry.name, version)) and facts["fingerprint"] in own:
                folders.append(work_place / state_entry(registry.name, version))
        size = bytes_freed([*folders, *(registry.folder(version) for registry, version in versions)])
        if not dry_run:
            for registry, version in versions:
                if _is_deletable(registry, version):  # still, since a promotion takes no lease
                    registry.delete(version)
            for place in folders:
                place.remove()
    return Garbage(list(map(str, folders)), [f"{registry.name}@{version}" for registry, version in versions], size)


def forget(work: Place, name: str, version: int, needed: Collection[str]) -> None:
    """Delete the model's work files, except this version's. The caller holds the model's lease."""
    with _in_use(work, own=name) as (used, idle):
        owners = {name, NO_MODEL, SWEEPS} & set(idle)
        entries = {entry for run in all_runs(work) if run["name"] in owners for entry in run["entries"]}
        states = [state_entry(name, other) for other in (work / "state" / name).numbers() if other != version]
        owned = [f"{kind}/{owner}" for kind in ("drafts", CHECKPOINTS) for owner in owners]
        for entry in [*(entries - used - set(needed)), *states, *owned]:
            (work / entry).remove()
