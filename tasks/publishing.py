"""Put a version in the store, and what a refresh needs of it in the work folder."""

import shutil
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from lexloom.evaluate.report import write_documents
from lexloom.model.folder import SOURCES
from lexloom.storage.cache import Cache, Ref
from lexloom.storage.cleanup import state_entry
from lexloom.storage.place import draft_folder
from lexloom.storage.registry import Registry
from lexloom.storage.versions import Manifest


def publish_files(
    registry: Registry, files: Mapping[str, Path], details: Mapping[str, Any], findings: Mapping[str, Any], draft: Path
) -> Manifest:
    """With their report and model card."""
    details = {**details, "lexloom": version("lexloom"), "checks": findings["checks"]}
    return registry.publish(files, details, lambda manifest: write_documents(manifest, findings, draft))


def publish(
    cache: Cache,
    registry: Registry,
    outputs: list[Ref],
    sources: Mapping[str, str],
    details: Mapping[str, Any],
    findings: Mapping[str, Any],
) -> Manifest:
    """`sources` has each corpus file's digest."""
    # A retry must not publish again what the first try did publish.
    if earlier := registry.find(details["fingerprint"]):
        return earlier
    files = {name: cache.fetch(output if output.part else output / name) for output in outputs for name in output.files}
    with draft_folder(cache.drafts) as draft:
        pl.DataFrame({"file": list(sources), "digest": list(sources.values())}).write_parquet(draft / SOURCES)
        return publish_files(registry, files | {SOURCES: draft / SOURCES}, details, findings, draft)


def find_state(cache: Cache, manifest: Mapping[str, Any]) -> Ref | None:
    state = cache.find(state_entry(manifest["name"], manifest["version"]))
    # One work folder may serve several stores, which number their versions alike.
    return state if state and state.facts["fingerprint"] == manifest["fingerprint"] else None


def save_state(cache: Cache, manifest: Manifest, parts: Mapping[str, Ref], facts: Mapping[str, Any]) -> None:
    """Copies, so that deleting the cache does not end warm refreshes. Each part gets a folder."""

    def fill(out: Path) -> dict[str, Any]:
        for folder, ref in parts.items():
            (out / folder).mkdir()
            source = cache.fetch(ref)
            for name in ref.files:
                shutil.copyfile(source if ref.part else source / name, out / folder / name)
        return {"fingerprint": manifest["fingerprint"], **facts}

    state, entry = find_state(cache, manifest), state_entry(manifest["name"], manifest["version"])
    if not state or state.facts["entries"] != facts["entries"]:
        (cache.work / entry).remove()
        cache.build(entry, fill)
