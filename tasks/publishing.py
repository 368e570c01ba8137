"""Put a version in the store, and what a refresh needs of it in the work folder."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom.evaluate.report import write_documents
from lexloom.formats.writing import write_for_version
from lexloom.model.alignment import strongest_directions
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import PROJECTION, SOURCES, WORDS
from lexloom.storage.cache import Cache, Ref
from lexloom.storage.cleanup import state_entry
from lexloom.storage.place import draft_folder, link_or_copy
from lexloom.storage.registry import Registry
from lexloom.storage.versions import Manifest


def publish_files(
    cache: Cache,
    registry: Registry,
    model: Embeddings,
    files: Mapping[str, Path],
    details: Mapping[str, Any],
    findings: Mapping[str, Any],
    formats: Sequence[str],
) -> Manifest:
    """With what every version gets besides. One that is given no projection is the first of its space."""
    with draft_folder(cache.drafts) as draft:
        exports = [file.name for file in write_for_version(model, formats, draft)]
        (draft / WORDS).write_bytes("".join(f"{word}\n" for word in model.words).encode())
        if PROJECTION not in files:
            np.save(draft / PROJECTION, strongest_directions(model.vectors))
        files = {**files, **{file.name: file for file in draft.iterdir()}}
        details = {**details, "lexloom": version("lexloom"), "checks": findings["checks"], "exports": exports}
        return registry.publish(files, details, lambda manifest: write_documents(manifest, findings, draft))


def publish(
    cache: Cache,
    registry: Registry,
    model: Embeddings,
    outputs: list[Ref],
    sources: Sequence[dict[str, str]],
    details: Mapping[str, Any],
    findings: Mapping[str, Any],
) -> Manifest:
    """`sources` has each corpus `file` and its `digest`."""
    # A retry must not publish again what the first try did publish.
    if earlier := registry.find(details["fingerprint"]):
        return earlier
    files = {name: cache.fetch(output if output.part else output / name) for output in outputs for name in output.files}
    with draft_folder(cache.drafts) as draft:
        pl.DataFrame(sources).write_parquet(draft / SOURCES)
        formats = details["settings"]["export"]["formats"]
        return publish_files(cache, registry, model, files | {SOURCES: draft / SOURCES}, details, findings, formats)


def find_state(cache: Cache, manifest: Mapping[str, Any]) -> Ref | None:
    state = cache.find(state_entry(manifest["name"], manifest["version"]))
    # One work folder may serve several stores, which number their versions alike.
    return state if state and state.facts["fingerprint"] == manifest["fingerprint"] else None


def save_state(cache: Cache, manifest: Manifest, parts: Mapping[str, Ref], facts: Mapping[str, Any]) -> None:
    """Hard links, so that deleting the cache does not end warm refreshes. Each part gets a folder."""

    def fill(out: Path) -> dict[str, Any]:
        for folder, ref in parts.items():
            (out / folder).mkdir()
            source = cache.fetch(ref)
            for name in ref.files:
                link_or_copy(source if ref.part else source / name, out / folder / name)
        return {"fingerprint": manifest["fingerprint"], **facts}

    state, entry = find_state(cache, manifest), state_entry(manifest["name"], manifest["version"])
    if not state or state.facts["entries"] != facts["entries"]:
        cache.discard(entry)
        cache.build(entry, fill)
