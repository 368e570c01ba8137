"""Delete what is not needed: for `gc`, and for a request to forget. Only what lexloom made is ever deleted."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lexloom._utils.redaction import redact
from lexloom.errors import InputError, LexloomError, is_io_error
from lexloom.storage import remains
from lexloom.storage.aliases import LATEST, PRODUCTION
from lexloom.storage.cache import entry_removal
from lexloom.storage.inventory import Inventory, state_entry, take_inventory
from lexloom.storage.lease import lease
from lexloom.storage.place import Address, Place, store_address, work_address
from lexloom.storage.private_lists import last_notice
from lexloom.storage.registry import Registry, model_names
from lexloom.storage.removal import Removal
from lexloom.storage.runlog import NO_MODEL, SWEEPS
from lexloom.storage.versions import download_files

__all__ = ["Garbage", "bytes_freed", "collect_garbage", "forget", "work_of"]

# Runs that share no work folder share no lease, so only age shows that their upload was abandoned.
ABANDONED_AFTER = timedelta(days=1)


class Garbage(NamedTuple):
    folders: list[str]
    versions: list[str]
    bytes: int
    remains: list[str]  # a sentence for each thing that was left


def _retired_fingerprints(registry: Registry) -> set[str]:
    """A consumer's alias keeps a version but not its work, which holds text and which loading does not need."""
    current = registry.latest.last().version, registry.production.last().version
    return {manifest["fingerprint"] for manifest in registry.manifests() if manifest["version"] not in current}


def _kept_by(name: str, alias: str, at: int, successor: int) -> str:
    """Say which alias keeps a version from being deleted, and how to move it on."""
    if alias in (LATEST, PRODUCTION):
        return f"{name}@{at} is still {alias}, so gc will not delete it. Promote {name}@{successor} first."
    return (
        f"{name}@{at} is pinned by the alias {alias}, so gc will not delete it. "
        f"Once its consumer is ready, run: lexloom alias {name}@{successor} {alias}"
    )


def _is_deletable(registry: Registry, version: int) -> bool:
    """A version beyond `latest` is spared too, since its run has yet to move the aliases."""
    aliased = registry.aliased()
    return version not in aliased.values() and version < (aliased[LATEST] or 0)


def _unneeded_work(inventory: Inventory, registries: Collection[Registry], only: str | None) -> list[Removal]:
    """Find the work that no current version and no running flow needs. With `only`, find that model's alone."""
    needed = inventory.used_by(inventory.running)
    by_name = {registry.name: registry for registry in registries}
    for name in (inventory.work / "state").names():
        retired = _retired_fingerprints(by_name[name]) if name in by_name else set()
        for facts in inventory.states(name).values():
            # A state that this store does not know belongs to another store, which shares the work folder.
            if facts["fingerprint"] not in retired:
                needed.update(facts["entries"])
    entries, idle = inventory.entries() - needed, inventory.owners - inventory.running
    if only:
        entries &= inventory.used_by([only])
        idle &= {only}
    return inventory.entry_removals(entries) + [each for owner in sorted(idle) for each in inventory.leftovers(owner)]


def _abandoned_uploads(registry: Registry) -> list[Removal]:
    def is_old(place: Place) -> bool:
        times = [place.fs.modified((place / name).path) for name in place.sizes()]
        return bool(times) and max(times) < datetime.now(UTC) - ABANDONED_AFTER

    return [Removal(place) for place in registry.unfinished() if is_old(place)]


def _downloads(registry: Registry, versions: Collection[int]) -> list[Removal]:
    return [Removal(place) for version in sorted(versions) for place in download_files(registry.folder(version))]


class _OldVersion(NamedTuple):
    registry: Registry
    number: int
    files: Removal
    belongings: list[Removal]  # its state, and this machine's download of it


def _old_versions(inventory: Inventory, registry: Registry, keep: int, notes: list[str]) -> Iterator[_OldVersion]:
    """Find the versions that `--keep` deletes, and add a sentence to `notes` for each that must stay."""
    name = registry.name
    states, retired = inventory.states(name), _retired_fingerprints(registry)
    copied = last_notice(registry.store, name).latest
    only_records = {
        each["version"]
        for each in registry.manifests()
        if each["format"] == 1 and each["version"] > copied and each["settings"]["vocabulary"]["block"]
    }
    older, production = registry.versions()[::-1][keep:], registry.production.last().version or 0
    pinned = registry.pinned().items()
    notes += [_kept_by(name, alias, at, production) for alias, at in pinned if at in older and at < production]
    for version in older:
        if not _is_deletable(registry, version):
            continue
        if name in inventory.running:
            notes.append(f"{name}@{version} stays, since a run of {name} may be using it. Repeat this once that ends.")
        elif version in only_records:
            notes.append(f"{name}@{version} stays until the next run of {name} has copied its block list.")
        elif files := registry.removal(version):
            belongings = _downloads(registry, [version])
            is_another_stores = version in states and states[version]["fingerprint"] not in retired
            state = entry_removal(inventory.work / state_entry(name, version), name in inventory.owners)
            if state and not is_another_stores:
                belongings.append(state)
            yield _OldVersion(registry, version, files, belongings)
        else:
            notes.append(f"{registry.folder(version)} stays, since its manifest is damaged. Delete it yourself.")


def bytes_freed(places: list[Place]) -> int:
    """Count a file only if all its hard links are deleted, since a state's files are links to the cache's."""
    found = (info for place in places for info in place.fs.find(place.path, detail=True).values())
    links = Counter((info.get("ino", info["name"]), info.get("nlink", 1), info["size"]) for info in found)
    return sum(size for (_, existing, size), deleted in links.items() if deleted >= existing)


def _remove_all(removals: Collection[Removal]) -> None:
    """Delete as much as possible, and then raise if anything could not be deleted."""
    failures = []
    for removal in removals:
        try:
            removal.carry_out()
        except Exception as error:
            if not is_io_error(error):
                raise
            failures.append(redact(f"{removal.place} ({error})"))
    if failures:
        more = f", nor {len(failures) - 1} more" if len(failures) > 1 else ""
        raise LexloomError(f"Cannot delete {failures[0]}{more}. Check the permissions, then run this again.")


def _has_states(inventory: Inventory) -> bool:
    return any(inventory.states(name) for name in (inventory.work / "state").names())


def collect_garbage(
    store: Address | None, work: Address | None, only: str | None, keep: int | None, dry_run: bool
) -> Garbage:
    """Delete unneeded work. With `keep`, versions go too, except aliased ones and that many of the newest."""
    store_place, work_place = Place.at(store_address(store)), Place.at(work_address(work))
    registries = [Registry(store, name) for name in model_names(store_place)]
    chosen = [registry for registry in registries if only in (None, registry.name)]
    with take_inventory(work_place, lambda: None, models=[registry.name for registry in chosen]) as inventory:
        if not chosen and (only or _has_states(inventory)):
            # Or else a wrong --store would make every version's cache look unneeded.
            raise InputError(f"There is no model {f'{only!r} ' if only else ''}in {store_place}. Check --store.")
        folders, versions, notes = _unneeded_work(inventory, registries, only), list[_OldVersion](), list[str]()
        for registry in chosen:
            folders += _abandoned_uploads(registry)
            if keep is not None:
                versions += _old_versions(inventory, registry, keep, notes)
                # Another machine may have deleted versions that this one has downloaded.
                folders += _downloads(registry, set(registry.claimed()) - set(registry.versions()))
        planned = folders + [each for old in versions for each in (old.files, *old.belongings)]
        size = bytes_freed([place for removal in planned for place in removal.targets()])
        if not dry_run:
            inventory.check_leases()
            for old in list(versions):
                with old.registry.deleting(old.number):
                    if _is_deletable(old.registry, old.number):  # still, since moving an alias takes no lease
                        _remove_all(old.belongings)  # first, since only the version shows whose they are
                        _remove_all([old.files])
                    else:
                        versions.remove(old)
            _remove_all(folders)
    notes += remains.others_files(planned)
    if versions:
        notes += remains.old_objects([store_place, work_place])
        notes += map(remains.copies_elsewhere, sorted({old.registry.name for old in versions}))
    folders += [each for old in versions for each in old.belongings]
    labels = [f"{old.registry.name}@{old.number}" for old in versions]
    return Garbage([str(removal.place) for removal in folders], labels, size, notes)


def _other_states(work: Place, registry: Registry, version: int) -> list[Removal]:
    claimed, others = registry.claimed(), set((work / "state" / registry.name).numbers()) - {version}
    removals = (entry_removal(work / state_entry(registry.name, other), other in claimed) for other in sorted(others))
    return [removal for removal in removals if removal]


def forget(
    work: Place, registry: Registry, version: int, needed: Collection[str], on_wait: Callable[[], None]
) -> Garbage:
    """Delete the model's work files and downloads, except `version`'s state and the `needed` cache entries.

    The caller holds the model's lease. This waits for `tokenize`, `sweep` and the like, whose work goes too.
    It says what it deleted and what remains, and raises LexloomError if it cannot finish.
    """
    name, owners = registry.name, [registry.name, NO_MODEL, SWEEPS]
    aliased = {alias: at for alias, at in registry.aliased().items() if at and at != version}
    with ExitStack() as stack:
        shared = [stack.enter_context(lease(work, owner, on_wait)) for owner in (NO_MODEL, SWEEPS)]
        inventory = stack.enter_context(take_inventory(work, on_wait, held=owners))
        of_states = {entry for facts in inventory.states(name).values() for entry in facts["entries"]}
        unwanted = (inventory.used_by(owners) | of_states) - set(needed)
        present = unwanted & inventory.entries()
        # Waiting for another model could last for ever, since its run may be waiting to forget too.
        busy = sorted(other for other in inventory.running if inventory.in_use_by(other) & present)
        removals = inventory.entry_removals(present.difference(*map(inventory.in_use_by, busy)))
        removals += _other_states(work, registry, version)
        removals += [each for owner in owners for each in inventory.leftovers(owner)]
        removals += _downloads(registry, {*registry.claimed(), *registry.versions()} - {version, *aliased.values()})
        removals += _abandoned_uploads(registry)
        for held in [*shared, *inventory.leases]:
            held.check()
        size = bytes_freed([place for removal in removals for place in removal.targets()])
        _remove_all(removals)
    if busy:
        raise LexloomError(
            f"The text is not yet forgotten: a run of {', '.join(busy)} is using cache that may hold it. "
            "Run this again once that has ended."
        )
    sharing = sorted(other for other in inventory.owners - set(owners) if inventory.used_by([other]) & unwanted)
    notes = [
        *(_kept_by(name, alias, at, version) for alias, at in aliased.items()),
        *(f"The model {other} was made from some of the same text. Forget it there too." for other in sharing),
        *(
            f"{place} is an unfinished upload, which gc deletes once it is a day old."
            for place in registry.unfinished()
        ),
        *remains.others_files(removals),
        *remains.old_objects([work]),
        remains.copies_elsewhere(name),
    ]
    return Garbage([str(removal.place) for removal in removals], [], size, notes)


def work_of(work: Address | None, registry: Registry) -> tuple[int, int]:
    """Count the folders and bytes of the work that `forget` would look at. It keeps what the new version reuses."""
    place = Place.at(work_address(work))
    with take_inventory(place, lambda: None) as inventory:
        entries = inventory.used_by([registry.name, NO_MODEL, SWEEPS]) & inventory.entries()
        removals = inventory.entry_removals(entries) + _other_states(place, registry, 0)
        return len(removals), bytes_freed([target for removal in removals for target in removal.targets()])
