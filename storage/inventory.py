"""Find what lexloom made in a work folder, which may also hold other programs' files, and what is in use."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from lexloom.storage.cache import HEX_NAME, entry_removal, read_entry
from lexloom.storage.checkpoint import CHECKPOINT_NAME, CHECKPOINTS
from lexloom.storage.lease import Lease, lease
from lexloom.storage.place import Place
from lexloom.storage.removal import Removal
from lexloom.storage.runlog import CLEANUP, all_runs


def state_entry(name: str, version: int) -> str:
    return f"state/{name}/{version}"


@dataclass(frozen=True)
class Inventory:
    """A work folder, as it is while no run can start to use another entry."""

    work: Place
    runs: list[dict[str, Any]]
    running: set[str]  # the owners whose leases other processes hold
    leases: list[Lease]

    @property
    def owners(self) -> set[str]:
        return {run["name"] for run in self.runs}

    def used_by(self, owners: Collection[str]) -> set[str]:
        """Collect the cache entries that any run of these owners has used."""
        return {entry for run in self.runs if run["name"] in owners for entry in run["entries"]}

    def in_use_by(self, owner: str) -> set[str]:
        """Collect the cache entries that the owner's unfinished runs have used."""
        unfinished = [run for run in self.runs if run["name"] == owner and run["status"] == "running"]
        return {entry for run in unfinished for entry in run["entries"]}

    def entries(self) -> set[str]:
        """Collect the paths that are named as cache entries are."""
        cache = self.work / "cache"
        keys = ((stage, key) for stage in cache.names() for key in (cache / stage).names())
        return {f"cache/{stage}/{key}" for stage, key in keys if HEX_NAME.fullmatch(key)}

    def states(self, name: str) -> dict[int, dict[str, Any]]:
        """Map each of a model's versions to its state's facts, if those can be read."""
        states = {}
        for version in (self.work / "state" / name).numbers():
            manifest = read_entry(self.work / state_entry(name, version))
            if manifest and {"fingerprint", "entries"} <= set(manifest["facts"]):
                states[version] = manifest["facts"]
        return states

    def entry_removals(self, entries: Collection[str]) -> list[Removal]:
        recorded = self.used_by(self.owners)
        removals = (entry_removal(self.work / entry, entry in recorded) for entry in sorted(entries))
        return [removal for removal in removals if removal]

    def leftovers(self, owner: str) -> list[Removal]:
        """Plan to delete the drafts and checkpoints of an owner that is not running."""
        # Earlier releases named a checkpoint by its stage's key alone.
        keys = {entry.rpartition("/")[2] for entry in self.used_by([owner])}
        folder = self.work / CHECKPOINTS / owner
        checkpoints = [folder / name for name in folder.names() if name in keys or CHECKPOINT_NAME.fullmatch(name)]
        return [Removal(place) for place in [*(self.work / "drafts" / owner).drafts(), *checkpoints]]

    def check_leases(self) -> None:
        for held in self.leases:
            held.check()


@contextmanager
def take_inventory(
    work: Place, on_wait: Callable[[], None], held: Collection[str] = (), models: Collection[str] = ()
) -> Iterator[Inventory]:
    """Until this ends, idle owners cannot start, and running ones wait before they use another entry.

    The caller has the leases of the owners in `held`. `models` are owners that may have no run on record.
    """
    if not work.names():  # a mistyped work folder must not be created
        yield Inventory(work, [], set(), [])
        return
    with ExitStack() as stack:
        leases = [stack.enter_context(lease(work, CLEANUP, on_wait))]
        runs, running = all_runs(work), set()
        for owner in sorted({*models, *(run["name"] for run in runs)} - set(held)):
            # This must not wait, since the holder may itself be waiting for the cleanup to end.
            if attempt := stack.enter_context(lease(work, owner, None)):
                leases.append(attempt)
            else:
                running.add(owner)
        yield Inventory(work, runs, running, leases)
