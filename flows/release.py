"""model → align → evaluate → gate → report"""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from lexloom.errors import InputError, LexloomError
from lexloom.evaluate.sets import AnySet
from lexloom.flows.corpus import Corpus
from lexloom.flows.learning import Learning
from lexloom.flows.scoring import across_seeds, candidate, keyed_model, keyed_sets, score
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.runtime.stage import unkeyed
from lexloom.storage.cache import Cache, Ref
from lexloom.storage.registry import Registry
from lexloom.storage.versions import local_copy
from lexloom.tasks import publishing, release


@dataclass(frozen=True)
class Production:
    """As it was when the run began."""

    model: Embeddings
    state: Ref | None
    anchor: Embeddings | None  # the oldest version of its space: errors would add up along a chain of rotations


def open_production(registry: Registry, cache: Cache) -> Production | None:
    def opened(number: int) -> Embeddings:
        folder, manifest = registry.resolve(number)
        return open_version(local_copy(folder, manifest), manifest)

    if not (number := registry.production.last().version):
        return None
    model, anchor = opened(number), None
    for oldest in registry.served_in(model.space):
        with suppress(LexloomError):
            anchor = opened(oldest) if oldest != number else None
            break
    return Production(model, publishing.find_state(cache, model.manifest), anchor)


class Release(NamedTuple):
    model: Embeddings
    files: Ref
    details: dict[str, Any]  # for the manifest
    findings: dict[str, Any]  # for the report


class _Aligned(NamedTuple):
    files: Ref
    peer: Embeddings | None = None  # a model of their space
    new_space: str | None = None  # why that is not production's


def _align(learning: Learning, files: Ref, production: Production | None, target: Embeddings | None) -> _Aligned:
    """A `target` has the space to take."""
    runner = learning.runner
    is_moving = target is not None and (not production or production.model.space != target.space)
    served = [production.model, production.anchor] if production and not is_moving else []
    if not (targets := [model for model in [*served, target] if model is not None]):
        return _Aligned(files)
    options = {"vocabulary": learning.vocabulary, "model": files, "threads": unkeyed(runner.threads)}
    aligned = runner.one(release.align, learning.words, **options, targets=list(map(keyed_model, targets)))
    if not (obstacle := aligned.facts["obstacle"]):
        return _Aligned(aligned, targets[0], f"that of {targets[0].label}" if production and is_moving else None)
    if target is not None:
        raise InputError(f"The new version cannot be put in the space of {target.label}: {obstacle}.")
    return _Aligned(files, new_space=obstacle)


def prepare_release(
    learning: Learning,
    files: Ref,
    corpus: Corpus,
    sets: list[AnySet],
    production: Production | None,
    damage: str | None,
    target: Embeddings | None,
) -> Release:
    runner, settings, words = learning.runner, learning.settings, learning.words
    files, peer, unaligned = _align(learning, files, production, target)
    against = keyed_model(production.model) if production else None
    samples = [corpus.index, *([production.state / "index"] if production and production.state else [])]
    model = candidate(learning, files, corpus, peer)
    both = {"model": keyed_model(model), "production": against}
    evaluated = score(runner, [model, *([production.model] if production else [])], corpus, sets)
    scores, tasks = (evaluated[0].facts[key] for key in ("scores", "tasks"))
    evidence = {"samples": samples, "sets": keyed_sets(sets), "tasks": tasks, "evaluated": evaluated}
    verdict = runner.one(
        release.gate, words, **both, unaligned=damage or unaligned, **evidence, settings=settings.gates
    )
    stability = across_seeds(runner, corpus, settings, sets) if settings.evaluate.seeds > 1 else None
    spot = settings.evaluate.model_dump(include={"probes", "opposites"})
    report = runner.one(release.report, words, **both, **spot, curves=learning.curves)
    details = {key: value for key, value in model.manifest.items() if key not in ("name", "version", "files")} | {
        "compared_with": production.model.version if production else None,
        "metrics": scores,
        "gates": verdict.facts["gates"],
        "stability": stability,
        "stages": {name: summary.model_dump() for name, summary in runner.stages.items()},
    }
    findings = json.loads(runner.cache.fetch(report / release.FINDINGS).read_bytes())
    return Release(
        model, files, details, findings | {"scores_before": evaluated[-1].facts["scores"] if production else {}}
    )
