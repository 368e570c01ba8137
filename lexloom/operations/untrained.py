"""Publish a version that no run trained: an extension, or an import."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lexloom.evaluate.gates import space_gate
from lexloom.evaluate.report import gather_findings
from lexloom.model.embeddings import Embeddings
from lexloom.operations.summary import UntrainedSummary
from lexloom.runtime.events import announce
from lexloom.runtime.runner import current_runner
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus_summary import CorpusSummary
from lexloom.tasks.publishing import Draft, publish_draft
from lexloom.versions.blocking import Blocking
from lexloom.versions.manifest import Gate, Manifest
from lexloom.versions.promotion import move_aliases


def _gates(manifest: Manifest, production: Manifest | None) -> list[Gate]:
    """It is not rotated, so it must already have production's space. Nor may it undo a newer version."""
    is_alike = production is None or production.space == manifest.space
    gates = [space_gate(None if is_alike else "it was not rotated into production's")]
    if production and manifest.extends and manifest.name == production.name and manifest.extends != production.label:
        reason = f"it extends {manifest.extends}, so it lacks what production, {production.label}, has added since"
        gates.append(Gate("base", "fail", reason))
    return gates


def publish_untrained(
    registry: Registry,
    model: Embeddings,
    manifest: Manifest,
    files: Mapping[str, Path],
    sources: Sequence[tuple[str, str]],
    blocking: Blocking,
) -> Manifest:
    """The `manifest` has the model's fingerprint, its scores, and any gates that it has already faced."""
    current, settings = registry.production.last().version, blocking.settings
    production = Manifest.from_json(registry.resolve(current)[1]) if current else None
    manifest = replace(
        manifest,
        block_list=blocking.id,
        inputs=manifest.fingerprint,
        origin=manifest.fingerprint,
        parent=None,
        compared_with=current,
        gates=[*_gates(manifest, production), *manifest.gates],
        held=None,
        stability=None,
        learned_metrics={},
    )
    findings = gather_findings(model, None, settings.evaluate.probes, settings.evaluate.opposites, {})
    return publish_draft(current_runner(), registry, Draft(model, manifest, files, sources, findings), settings)


def finish_untrained(
    registry: Registry, version: Manifest, published: bool, blocking: Blocking, corpus: CorpusSummary | None
) -> UntrainedSummary:
    return UntrainedSummary(
        name=version.name,
        version=version.version,
        space=version.space,
        words=version.words,
        dim=version.dim,
        **move_aliases(registry, version, True, announce)._asdict(),
        published=published,
        path=str(registry.folder(version.version)),
        warnings=blocking.warnings,
        corpus=corpus,
    )
