"""How a run of `train` or `refresh` ends: it is judged, published and summed up."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from lexloom.evaluate.baselines import Baselines, with_baselines
from lexloom.evaluate.spot_checks import warnings_of
from lexloom.model.folder import VOCABULARY
from lexloom.operations.placing import Placed
from lexloom.operations.runs import Run, RunPlan, holds_blocked_words
from lexloom.operations.summary import Forgotten, RunSummary
from lexloom.runtime.events import announce
from lexloom.runtime.stage import Output
from lexloom.runtime.watching import watcher
from lexloom.settings.effects import changed_keys
from lexloom.storage import cleanup
from lexloom.storage.registry import Registry
from lexloom.tasks import release
from lexloom.tasks.candidates import copy_model
from lexloom.tasks.encoding import PASSAGES_FOLDER, WORDS_FOLDER
from lexloom.tasks.learning import TRAINER
from lexloom.tasks.preparing import Corpus
from lexloom.tasks.publishing import Draft, publish_draft
from lexloom.tasks.recipes import Learned
from lexloom.tasks.release import Rival, Scores, Verdict
from lexloom.tasks.states import save_state
from lexloom.tasks.weighing import weighted_tokens
from lexloom.versions.catalog import based_on, extensions_of, inherited_settings
from lexloom.versions.manifest import Gate, Manifest
from lexloom.versions.plan import State
from lexloom.versions.promotion import move_aliases

MUCH_CHANGE = 0.3  # of the text


@dataclass(frozen=True)
class Judged:
    placed: Placed
    scores: Output[Scores]
    learned_scores: Output[Scores]
    baselines: Baselines
    verdict: Output[Verdict]
    stability: dict[str, Any] | None
    findings: Output[None]
    delivery: Gate
    own_gates: list[Gate]


def reuse_production(run: Run) -> Learned:
    """Production's vectors as they are, for a version that only changes settings."""
    assert run.production
    files, state = copy_model(run.production.model), run.production.state
    if state is None:
        return Learned(files)
    for entry in state.facts.entries:
        run.runner.log.note(entry)
    weights: dict[str, Output[Any]] = {
        name: state / name
        for name in ("model", "svd", "train", WORDS_FOLDER, PASSAGES_FOLDER)
        if (state / name).ref.files
    }
    return Learned(files, weights, state.facts.counts, state.facts.curves)


def rival_of(run: Run, plan: RunPlan, corpus: Corpus) -> Rival | None:
    """Production, as the quality gates compare the new training with it."""
    if run.production is None:
        return None
    model = run.production.model if plan.refresh.action == "republish" else run.production.as_learned
    scores = release.evaluate(model, run.sets, corpus.index) if run.sets.of_texts else None
    changed = (
        plan.changed if plan.changed is not None else abs(1 - (model.manifest.tokens or 0) / corpus.summary.tokens)
    )
    why_different = None
    if run.request.new_space or plan.refresh.why_unheld:
        why_different = "different vectors were asked for"
    elif changed > MUCH_CHANGE:
        why_different = "too much of the text is new for words to keep their neighbours"
    return Rival(model, scores, why_different, run.production.state / "index" if run.production.state else None)


def publish(run: Run, plan: RunPlan, corpus: Corpus, learned: Learned, judged: Judged) -> Manifest:
    model, production = judged.placed.model, run.in_production
    compared_with = production.version if production else None
    manifest = replace(
        model.manifest,
        block_list=run.blocking.id,
        exclusions=run.exclusions,
        inputs=plan.inputs,
        origin=plan.origin,
        fingerprint=plan.fingerprint,
        parent=None if plan.refresh.action == "cold" else compared_with,
        compared_with=compared_with,
        metrics=with_baselines(judged.scores.facts.scores, judged.baselines),
        learned_metrics=judged.learned_scores.facts.scores,
        gates=[*judged.placed.gates, *judged.verdict.facts.gates, judged.delivery, *judged.own_gates],
        stability=judged.stability,
    )
    if production and plan.refresh.action == "republish":
        manifest = replace(manifest, learned_metrics=production.manifest.learned_metrics)
    files = {name: model.folder / name for name in manifest.files}
    if not files[VOCABULARY].exists():  # only a version that keeps absent words has one of its own
        files[VOCABULARY] = corpus.vocabulary.path / VOCABULARY
    # A file whose rows are all left out is not named, since a partition's name may be that of a forgotten customer.
    read = {name: source for name, source in corpus.sources.items() if source.characters or not source.left_out}
    sources = [(name, source.digest) for name, source in read.items()]
    findings = release.read_findings(judged.findings)
    findings["scores_before"] = release.evaluate(production, run.sets, corpus.index).facts.scores if production else {}
    draft = Draft(
        model, manifest, files, sources, findings, [each.characters + each.left_out for each in read.values()]
    )

    def publish_with_state() -> Manifest:
        published = publish_draft(run.runner, run.registry, draft, run.settings)
        keep_state(run, plan, corpus, learned, published)
        return published

    return run.runner.run_uncached("publish", corpus.vocabulary.facts.size, publish_with_state)[0]


def keep_state(run: Run, plan: RunPlan, corpus: Corpus, learned: Learned, version: Manifest) -> None:
    if not learned.weights:
        return
    before = run.production.state if run.production and plan.refresh.action != "cold" else None
    full_tokens = before.facts.full_tokens if before else weighted_tokens(corpus.shards)
    trainer = before.facts.trainer if before else TRAINER
    state = State(
        plan.fingerprint, trainer, plan.refresh.change, full_tokens, learned.counts, learned.entries, learned.curves
    )
    save_state(version, learned.weights | {"vocabulary": corpus.vocabulary, "index": corpus.index}, state)


def _warnings(run: Run, version: Manifest) -> Iterator[str]:
    yield from warnings_of(version.metrics, version.checks, version.learned_metrics)
    if keys := changed_keys(inherited_settings(version), run.settings):
        yield f"Nothing was published, so refreshes will not inherit {', '.join(keys)}. Give that to a refresh."
    yield from run.blocking.warnings
    if (model := run.in_production) and holds_blocked_words(model, run.settings):
        yield (
            f"{model.label} holds blocked words, and older versions may. Once a newer one is in production, "
            f"delete them with: lexloom gc {model.name} --keep 0"
        )


def _made_from(registry: Registry, version: Manifest) -> Iterator[str]:
    for other in based_on(registry):
        yield (
            f"The model {other} has {version.name} as its base, so it may hold words of the text. Once {version.label} "
            f'is in production, refresh it with --forget --new-space --set base={version.name} --set base_revision="".'
        )
    for other in extensions_of(registry):
        yield f"The model {other} extends {version.name}, so it may hold words of the text. Make it again, and gc it."


def finish_run(run: Run, plan: RunPlan, corpus: Corpus, version: Manifest) -> RunSummary:
    """Move the aliases, forget if that was asked for, and sum up."""
    runner, registry = run.runner, run.registry
    runner.lease.check()
    outcome = move_aliases(registry, version, run.request.promote, announce)
    facts = {"version": version.version, "tokens": version.tokens, "words": version.words}
    facts |= {"published": plan.existing is None, "warm": version.parent is not None, **outcome._asdict()}
    runner.log.record |= facts | {"metrics": {name: asdict(score) for name, score in version.metrics.items()}}
    older = forgotten = None
    if run.mode == "forget":
        runner.lease.check()
        gone = cleanup.forget(runner.cache.work, registry, version.version, runner.log.entries, watcher.get().waiting)
        remains = [*gone.remains, *_made_from(registry, version)]
        forgotten = Forgotten(folders=len(gone.folders), bytes=gone.bytes, remains=remains)
        older = [number for number in registry.versions() if number != version.version]
    # The receipt of `forget` has what remains, so it is not said twice.
    warnings = [*_warnings(run, version), *(forgotten.remains if forgotten and not run.request.exclusion else [])]
    return RunSummary(
        **dict(corpus.summary) | facts | {"stages": runner.stages},
        name=version.name,
        space=version.space,
        path=str(registry.folder(version.version)),
        why_cold=plan.refresh.why_cold,
        words_in_too_few_documents=corpus.vocabulary.facts.too_few_documents,
        phrases=version.phrases,
        dim=version.dim,
        bytes=sum(file.size for file in version.files.values()),
        metrics=version.metrics,
        gates=version.gates,
        stability=version.stability,
        warnings=warnings,
        older_versions=older,
        forgotten=forgotten,
        base=version.base,
    )
