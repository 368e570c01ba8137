"""Describe the models that a request may name, as OpenAI describes its own."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from lexloom.model.embeddings import Embeddings
from lexloom.server.following import Loaded
from lexloom.storage.registry import Registry
from lexloom.versions.manifest import Manifest


def origin_of(version: Embeddings | Manifest) -> dict[str, Any]:
    return {"model": version.label, "version": version.version, "space": version.space}


def describe(name: str, manifest: Manifest) -> dict[str, Any]:
    created = int(datetime.fromisoformat(manifest.created).timestamp())
    about = {"id": name, "object": "model", "created": created, "owned_by": "lexloom", "dim": manifest.dim}
    return about | origin_of(manifest)


def _stored(registry: Registry) -> dict[str, Manifest]:
    versions = {stored["version"]: Manifest.from_json(stored) for stored in registry.manifests()}
    aliased = {alias: versions[version] for alias, version in registry.aliased().items() if version in versions}
    return {f"{registry.name}@{selector}": manifest for selector, manifest in [*aliased.items(), *versions.items()]}


def list_models(loaded: Loaded) -> list[dict[str, Any]]:
    """The bare name comes first, since some clients take the first. Then come the aliases and the versions."""
    model, stored = loaded.model, {}
    if loaded.registry:
        with suppress(Exception):  # The model in memory answers through any fault of the store.
            stored = _stored(loaded.registry)
    if model is loaded.deleted:
        named = {name: manifest for name, manifest in stored.items() if manifest.version != model.version}
    else:
        named = {model.name: model.manifest} | stored | {model.label: model.manifest}
    return [describe(name, manifest) for name, manifest in named.items()]
