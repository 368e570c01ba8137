"""Publish a version that no run trained: an extension, or an import."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lexloom.evaluate.gates import space_gate
from lexloom.evaluate.report import gather_findings
from lexloom.evaluate.scores import Score
from lexloom.model.embeddings import Embeddings
from lexloom.runtime.runner import Runner
from lexloom.storage.registry import Registry
from lexloom.storage.versions import Manifest
from lexloom.tasks.publishing import publish_files
from lexloom.versions.blocking import Blocking
from lexloom.versions.promotion import format_gates, settle

OWN_KEYS = "format", "name", "version", "created", "files", "digest"


def publish_untrained(
    runner: Runner,
    registry: Registry,
    model: Embeddings,
    files: Mapping[str, Path],
    details: Mapping[str, Any],
    scores: Mapping[str, Score],
    blocking: Blocking,
) -> Manifest:
    """It is not rotated, so its gates only ask whether it has production's space and format."""
    settings = blocking.settings
    current = registry.production.last().version
    is_alike = not current or registry.resolve(current)[1]["space"] == model.space
    details = {key: value for key, value in model.manifest.items() if key not in OWN_KEYS} | {
        **details,
        "inputs": details["fingerprint"],
        "parent": None,
        "compared_with": current,
        "words": len(model),
        "gates": [
            asdict(space_gate(None if is_alike else "it was not rotated into production's")),
            *format_gates(registry),
        ],
        "block_list": blocking.id,
        "metrics": {name: asdict(score) for name, score in scores.items()},
        "stability": None,
        "stages": {name: stage.model_dump() for name, stage in runner.stages.items()},
    }
    findings = gather_findings(model, None, settings.evaluate.probes, settings.evaluate.opposites, {})
    return publish_files(runner.cache, registry, model, files, details, findings, settings.export.formats)


def outcome_of(registry: Registry, manifest: Manifest, published: bool, blocking: Blocking) -> dict[str, Any]:
    return {
        "warnings": blocking.warnings,
        **{key: manifest[key] for key in ("name", "version", "space", "words", "dim")},
        **settle(registry, manifest, promote=True)._asdict(),
        "published": published,
        "path": str(registry.folder(manifest["version"])),
    }
