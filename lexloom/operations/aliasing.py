"""List a model's versions and move its aliases, for Python and the command line alike. None of it needs Prefect."""

import warnings
from dataclasses import dataclass
from typing import Any

from lexloom._utils.redaction import redacting_errors
from lexloom.errors import InputError
from lexloom.runtime import alerts, messages
from lexloom.runtime.events import announce
from lexloom.storage.aliases import LATEST, PRODUCTION, Move
from lexloom.storage.place import Address
from lexloom.storage.private_lists import BLOCK_LIST, EXCLUSIONS, last_notice
from lexloom.storage.registry import Registry, locate, split_model
from lexloom.versions.catalog import manifest_of, manifests
from lexloom.versions.manifest import Manifest

_LISTED_KEYS = "version", "created", "space", "parent", "words", "tokens", "metrics"


@dataclass(frozen=True)
class AliasMove:
    """Where an alias of the model `name` now points."""

    name: str
    alias: str
    number: int  # which of the alias's moves this is
    version: int | None  # None if the alias was deleted
    action: str
    time: str
    previous: int | None
    changes_space: bool  # whether its consumers must be fitted again

    @property
    def headline(self) -> str:
        if self.version is None:
            return f"Deleted the alias {self.alias}, which pinned {self.name}@{self.previous}."
        place = "in production" if self.alias == PRODUCTION else f"pinned as {self.name}@{self.alias}"
        note = " It is in another space: retrain what uses it." if self.changes_space else ""
        return f"{self.name}@{self.version} is {place}.{note}"


def _warn_if_outdated(registry: Registry, manifest: Manifest) -> None:
    for kind, applied, concern in [
        (BLOCK_LIST, manifest.block_list, "the model's block list, so it may hold blocked words"),
        (EXCLUSIONS, manifest.exclusions, "the last request to forget, so it may hold words of the forgotten text"),
    ]:
        if last_notice(registry.store, registry.name, kind).id not in (None, applied):
            warnings.warn(f"{manifest.label} is older than {concern}.", stacklevel=2)


def _moved(registry: Registry, alias: str, move: Move) -> AliasMove:
    now, before = manifest_of(registry, move.version), manifest_of(registry, move.previous)
    announce(registry, alias, move)
    if now:
        _warn_if_outdated(registry, now)
    changes_space = bool(now and before and now.space != before.space)
    return AliasMove(registry.name, alias, **move._asdict(), changes_space=changes_space)


def _moved_production(registry: Registry, move: Move, reason: str, alert_url: str | None) -> AliasMove:
    alerts.send(messages.of_move(registry.name, move, str(registry.store), reason), alert_url)
    return _moved(registry, PRODUCTION, move)


def _in_store(model: Address, store: Address | None) -> tuple[Registry, int]:
    """Find a version's registry. A version's folder may lie anywhere, but only one in the store can have an alias."""
    folder, stored = locate(model, store)
    if named := split_model(model, store):
        return named[0], stored["version"]
    registry = Registry(store, stored["name"])
    if str(registry.folder(stored["version"])) != str(folder):
        raise InputError(f"{folder} is not in the store {registry.store}. Check --store.")
    return registry, stored["version"]


def list_versions(name: str, store: Address | None = None) -> list[dict[str, Any]]:
    """Describe a model's versions, oldest first, as `lexloom versions --json` does."""
    with redacting_errors():
        registry = Registry(store, name)
        present, aliased = registry.versions(), registry.aliased()
        if not present:
            registry.resolve(LATEST)  # This says which models there are.
        rows = {
            manifest.version: {key: value for key, value in manifest.to_json().items() if key in _LISTED_KEYS}
            | {"failed_gates": [gate.name for gate in manifest.failed_gates]}
            for manifest in manifests(registry)
        }
    return [
        rows.get(version, {"version": version, "unreadable": True})
        | {"aliases": [alias for alias, at in aliased.items() if at == version]}
        for version in present
    ]


def promote(model: Address, store: Address | None = None, *, alert_url: str | None = None) -> AliasMove:
    """Put a version in production, whatever its gates said. This ends the hold after a rollback."""
    with redacting_errors():
        registry, version = _in_store(model, store)
        return _moved_production(registry, registry.promote(version), "it was promoted by hand", alert_url)


def rollback(
    name: str, store: Address | None = None, *, to: int | None = None, alert_url: str | None = None
) -> AliasMove:
    """Put the previous version, or version `to`, back in production, and hold it there until one is promoted."""
    with redacting_errors():
        registry = Registry(store, name)
        return _moved_production(registry, registry.rollback(to), "someone rolled back to it", alert_url)


def alias(model: Address, alias: str, store: Address | None = None) -> AliasMove:
    """Point a consumer's own alias at a version, which `gc` then keeps. An alias that exists is moved."""
    with redacting_errors():
        registry, version = _in_store(model, store)
        return _moved(registry, alias, registry.pin(alias, version))


def delete_alias(name: str, alias: str, store: Address | None = None) -> AliasMove:
    """Delete a consumer's alias. Its version stays until `gc` deletes it."""
    with redacting_errors():
        registry = Registry(store, name)
        return _moved(registry, alias, registry.unpin(alias))
