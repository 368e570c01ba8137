"""Publish a version that no run trained: an extension, or an import."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lexloom.evaluate.gates import space_gate
from lexloom.evaluate.report import gather_findings
from lexloom.evaluate.scores import Score
from lexloom.flows.promotion import settle
from lexloom.flows.runner import Runner
from lexloom.model.embeddings import Embeddings
from lexloom.settings import Settings
from lexloom.storage.registry import Registry
from lexloom.storage.versions import Manifest
from lexloom.tasks.publishing import publish_files

OWN_KEYS = "format", "name", "version", "created", "files", "digest"


def publish_untrained(
    runner: Runner,
    registry: Registry,
    model: Embeddings,
    files: Mapping[str, Path],
    details: Mapping[str, Any],
    scores: Mapping[str, Score],
    settings: Settings,
) -> Manifest:
    """It is not rotated, so its one gate is whether it is in production's space."""
    current = registry.production.last().version
    is_alike = not current or registry.resolve(current)[1]["space"] == model.space
    details = {key: value for key, value in model.manifest.items() if key not in OWN_KEYS} | {
        **details,
        "inputs": details["fingerprint"],
        "parent": None,
        "compared_with": current,
        "words": len(model),
        "gates": [asdict(space_gate(None if is_alike else "it was not rotated into production's"))],
        "metrics": {name: asdict(score) for name, score in scores.items()},
        "stability": None,
        "stages": {name: stage.model_dump() for name, stage in runner.stages.items()},
    }
    findings = gather_findings(model, None, settings.evaluate.probes, settings.evaluate.opposites, {})
    return publish_files(runner.cache, registry, model, files, details, findings, settings.export.formats)


def outcome_of(registry: Registry, manifest: Manifest, published: bool) -> dict[str, Any]:
    return {
        **{key: manifest[key] for key in ("name", "version", "space", "words", "dim")},
        **settle(registry, manifest, promote=True)._asdict(),
        "published": published,
        "path": str(registry.folder(manifest["version"])),
    }
