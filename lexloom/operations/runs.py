"""How a run of `train` or `refresh` begins: with its lease, its settings and a plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from lexloom.corpus.accounts import check_same_columns
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Listing, Sources
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.tokens import SEGMENT_HASHES, tokens_changed
from lexloom.errors import InputError, LexloomError
from lexloom.loading import load
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import SOURCES
from lexloom.model.history import first_version
from lexloom.operations.checks import check_run, refusal_to_refresh
from lexloom.operations.supplied_lists import check_supplied_list
from lexloom.runtime.runner import Runner, running
from lexloom.runtime.stage import STAGES, Output
from lexloom.settings import GivenSettings, Settings, check_resources, check_settings
from lexloom.settings.given import given_values
from lexloom.storage.place import Address
from lexloom.storage.registry import Registry
from lexloom.tasks.bases import Base, open_base
from lexloom.tasks.encoding import choose_base_words
from lexloom.tasks.learning import TRAINER, WarmStart
from lexloom.tasks.preparing import Corpus
from lexloom.tasks.release import EvaluationSets
from lexloom.tasks.spaces import Production, open_production
from lexloom.tasks.states import find_state
from lexloom.tasks.weighing import weighted_tokens
from lexloom.versions.blocking import Blocking, settle_block_list
from lexloom.versions.catalog import find_version, manifest_of
from lexloom.versions.exclusions import add_exclusion, read_exclusions
from lexloom.versions.fingerprint import fingerprint_of, inputs_of, origin_of
from lexloom.versions.inheriting import inherit_settings, record_private_settings
from lexloom.versions.manifest import Manifest
from lexloom.versions.plan import Carrying, Mode, Plan, Situation, plan_carrying, plan_refresh


@dataclass(frozen=True)
class Request:
    """What the caller of a flow asked for."""

    mode: Mode
    corpus: Sources | None
    name: str
    store: Address | None
    work: Address | None
    settings: GivenSettings
    promote: bool
    new_space: bool
    align_to: Address | None = None
    exclusion: str | None = None  # the condition of rows to forget from now on


@dataclass(frozen=True)
class Run:
    request: Request
    runner: Runner
    registry: Registry
    files: Listing
    blocking: Blocking
    sets: EvaluationSets
    target: Embeddings | None  # whose space to take
    production: Production | None
    damage: str | None  # why production, which exists, cannot be read
    base: Base | None
    exclusions: str | None  # the id of the list of forgotten rows

    @property
    def mode(self) -> Mode:
        """While production is older than a request to forget, no run may carry its words over."""
        is_behind = self.production is not None and self.production.model.manifest.exclusions != self.exclusions
        return "forget" if is_behind and self.exclusions else self.request.mode

    @property
    def settings(self) -> Settings:
        return self.blocking.settings

    @property
    def in_production(self) -> Embeddings | None:
        return self.production.model if self.production else None


@dataclass(frozen=True)
class RunPlan:
    """What a run is to make, as it is known before any training."""

    refresh: Plan
    carrying: Carrying
    changed: float | None  # the share of the text that differs from production's, if that is known
    inputs: str
    origin: str
    fingerprint: str
    start: WarmStart | None
    existing: Manifest | None  # the version that has this fingerprint


def _settle_base(request: Request, registry: Registry, settings: Settings, threads: int) -> Base | None:
    """Open the base, and give it the states of production and of the latest version to reuse vectors from."""
    production, latest = (
        manifest_of(registry, alias.last().version) for alias in (registry.production, registry.latest)
    )
    if (base := open_base(settings, request.store, threads)) is None:
        if production and production.imported and request.mode != "train" and not request.new_space:
            raise refusal_to_refresh(production, request.corpus, request.store, request.work)
        return None
    if base.model is not None and base.model.name == request.name and not base.model.manifest.imported:
        raise InputError(
            f"{base.model.label} cannot be a base of its own model, since forgotten words would come back from it. "
            "Give another --name."
        )
    versions = {manifest.version: manifest for manifest in (production, latest) if manifest}
    return replace(base, states=tuple(filter(None, map(find_state, versions.values()))))


@contextmanager
def start_run(request: Request) -> Iterator[Run]:
    registry, given = Registry(request.store, request.name), given_values(request.settings)
    if request.new_space and request.align_to:
        raise InputError("--new-space starts a space, and --align-to joins one. Give only one of them.")
    with running(request.work, check_resources(given), request.name, request.mode, in_flow=True) as runner:
        # Only now, since the corpus and production may have changed during the wait for another run.
        target = load(request.align_to, request.store) if request.align_to else None
        defaults = {"dim": target.dim} if target else None
        is_inheriting = request.mode != "train"
        settings = inherit_settings(given, registry, request.work) if is_inheriting else check_settings(given, defaults)
        if request.exclusion:  # It is recorded first, so that it holds whatever becomes of the run.
            add_exclusion(registry, request.work, request.exclusion)
        if target and target.dim != settings.dim:
            raise InputError(f"{target.label} has {target.dim} dimensions, so dim cannot be {settings.dim}.")
        files, settings, sets = check_run(request.corpus, request.name, request.store, request.work, settings)
        base = _settle_base(request, registry, settings, runner.threads)
        settings = record_private_settings(base.pinned_in(settings) if base else settings, request.work, request.name)
        blocking = settle_block_list(
            registry, request.work, settings, None, partial(check_supplied_list, registry, request.store, files)
        )
        runner.record_settings(blocking.settings)
        try:
            production, damage = open_production(registry), None
        except LexloomError as error:
            production, damage = None, str(error)  # a new version must still be possible
        exclusions = read_exclusions(registry, request.work).id
        yield Run(request, runner, registry, files, blocking, sets, target, production, damage, base, exclusions)


def _check_columns(corpus: Corpus, production: Embeddings) -> None:
    if production.manifest.columns is not None:
        before = list(production.manifest.columns)
    else:  # Format 1 has no record of them, so the files that it was trained on tell.
        digests = set(read_table(production.folder / SOURCES)["digest"])
        before = [name for source in corpus.sources.values() if source.digest in digests for name in source.columns]
    columns = {file: source.columns for file, source in corpus.sources.items()}
    check_same_columns(columns, list(dict.fromkeys(before)), production.label)


def holds_blocked_words(model: Embeddings, settings: Settings) -> bool:
    """Among its own words and phrases, or among the words that it keeps of its space's first version."""
    if not (blocked := BlockList(settings.vocabulary.block, settings.text)):
        return False
    words = {*model.words, *first_version(model).words} - set(settings.vocabulary.keep)
    return bool(blocked.covers(words).any() or blocked.inside(model.phrases).any())


def _situation(run: Run, corpus: Corpus) -> Situation:
    # Unblocking a word that only the base has changes the published words, but not the corpus's.
    words = choose_base_words(corpus.vocabulary, run.base, run.settings) if run.base else corpus.vocabulary
    inputs = inputs_of(corpus.content, words.ref.digest, REVISION, run.settings)
    request, production = run.request, run.in_production
    is_moving = run.target is not None and (production is None or production.space != run.target.space)
    now = Situation(
        run.mode,
        run.settings,
        inputs,
        TRAINER,
        is_damaged=bool(run.damage),
        tokens=weighted_tokens(corpus.shards),
        document_unit=corpus.document_unit,
        weights={source.name: source.weight for source in corpus.summary.sources},
        new_space=request.new_space,
        is_moving=is_moving,
    )
    if run.production is None or production is None:
        return now
    now = replace(now, production=production.manifest, has_blocked_words=holds_blocked_words(production, run.settings))
    if (state := run.production.state) is None:
        return now
    old, new = (read_table((index / SEGMENT_HASHES).path) for index in (state / "index", corpus.index))
    added, removed = tokens_changed(old, new)
    return replace(now, state=state.facts, added=added, removed=removed)


def plan_run(run: Run, corpus: Corpus) -> RunPlan:
    """Gather what the plan and the fingerprint depend on, and ask the pure functions that decide them."""
    settings, production = run.settings, run.production
    if production and run.request.mode != "train" and not settings.corpus.text_columns:
        _check_columns(corpus, production.model)
    now = _situation(run, corpus)
    plan = plan_refresh(now)
    is_repeatable = run.runner.threads == 1 and settings.recipe != "svd"
    method = [{name: stage.version for name, stage in STAGES.items()}, is_repeatable, run.blocking.id, run.exclusions]
    origin = origin_of(now.inputs, settings, run.sets.digests, method, run.target.space if run.target else None)
    fingerprint = fingerprint_of(origin, plan, now, manifest_of(run.registry, run.registry.latest.last().version))
    start = None
    if plan.action == "warm" and production and production.state:
        start = WarmStart(Output(production.state.ref, None), now.added, settings.refresh)
    existing = now.production if plan.action == "nothing" else find_version(run.registry, fingerprint)
    carrying = plan_carrying(now, plan, run.target.manifest if run.target and now.is_moving else now.production)
    changed = (now.added + now.removed) / now.tokens if now.state else None
    return RunPlan(plan, carrying, changed, now.inputs, origin, fingerprint, start, existing)
