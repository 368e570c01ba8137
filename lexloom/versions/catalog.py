"""A registry's versions as manifests and settings, where the registry itself sees only JSON."""

from collections.abc import Callable, Iterator
from typing import Any

from lexloom.storage.registry import Registry, model_names
from lexloom.storage.versions import check_manifest
from lexloom.versions.manifest import Manifest


def manifests(registry: Registry) -> Iterator[Manifest]:
    """Of the versions that can be read, newest first."""
    return map(Manifest.from_json, registry.manifests())


def manifest_of(registry: Registry, version: int | None) -> Manifest | None:
    """None if there is no such version, or it cannot be read."""
    return next((Manifest.from_json(each) for each in registry.manifests() if each["version"] == version), None)


def find_version(registry: Registry, fingerprint: str) -> Manifest | None:
    stored = registry.find(fingerprint)
    return Manifest.from_json(stored) if stored else None


def _others_with(registry: Registry, is_wanted: Callable[[Manifest], bool]) -> Iterator[str]:
    others = (name for name in model_names(registry.store) if name != registry.name)
    return (name for name in others if any(map(is_wanted, manifests(registry.sibling(name)))))


def based_on(registry: Registry) -> Iterator[str]:
    """Name the store's other models that have a version whose base is one of this model's, by name or by folder."""
    folders = {str(registry.folder(version)) for version in registry.versions()}
    return _others_with(
        registry, lambda each: (each.base or "").partition("@")[0] == registry.name or each.base in folders
    )


def extensions_of(registry: Registry) -> Iterator[str]:
    """Name the store's other models that have a version which extends one of this model's."""
    return _others_with(registry, lambda each: (each.extends or "").partition("@")[0] == registry.name)


def inherited_settings(manifest: Manifest) -> dict[str, Any]:
    """By dotted key. That leaves out what this release does not know, and what format 1 should not have stored.

    Those are the resources of the machine that made the version, and the block list, which belongs to the model.
    """
    from lexloom.settings.given import all_keys, flatten  # listing versions needs no settings

    known = {key for key, _ in all_keys()} - {"vocabulary.block"}
    settings = {key: value for key, value in flatten(manifest.settings) if key in known}
    # Format 1 stored this as its default, but now it would overrule the encoding that a file declares.
    if manifest.format == 1 and settings.get("corpus.encoding") == "utf-8":
        settings["corpus.encoding"] = None
    return settings


def current_settings(registry: Registry) -> dict[str, Any] | None:
    """Those that a refresh inherits: production's, or else the latest version's."""
    version = registry.production.last().version or registry.latest.last().version
    if not version:
        return None
    folder, stored = registry.resolve(version)
    check_manifest(folder, stored)
    return inherited_settings(Manifest.from_json(stored))
