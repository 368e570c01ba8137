"""Whether a run trains from scratch, continues from production, or has nothing to train."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lexloom.corpus.accounts import UNITS, Unit
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.vocabulary import least_documents
from lexloom.settings import Settings, check_settings
from lexloom.settings.effects import Effect, changed_keys
from lexloom.versions.catalog import inherited_settings
from lexloom.versions.manifest import Manifest

Mode = Literal["train", "refresh", "retrain", "forget"]
_COLD_BY_REQUEST = {"train": None, "retrain": "that was asked for", "forget": "text is to be forgotten"}


@dataclass(frozen=True)
class State:
    """What the work folder notes of a version, beside the weights that a refresh continues from."""

    fingerprint: str  # the version's
    trainer: list[int]  # the versions of the stages that made the weights
    change: float  # of the text since the last full training, as a share of the tokens that it had
    full_tokens: int  # weighted, as are all the tokens that the plan counts
    counts: str | None  # the cache entry of the merged counts
    entries: list[str]  # all the cache entries that the version needs
    curves: dict[str, Any] = field(default_factory=dict)  # for the report


@dataclass(frozen=True)
class Situation:
    """All that the plan depends on."""

    mode: Mode
    settings: Settings
    inputs: str  # a digest of the kept text and the settings that learn from it
    trainer: list[int]
    production: Manifest | None = None
    is_damaged: bool = False  # whether there is a production version that cannot be read
    state: State | None = None  # production's
    added: int = 0  # tokens since that state
    removed: int = 0
    tokens: int = 0  # of the corpus now
    document_unit: Unit = "record"
    has_blocked_words: bool = False  # whether production holds any
    weights: dict[str, float] = field(default_factory=dict)  # of the sources, by name
    new_space: bool = False  # whether that was asked for
    is_moving: bool = False  # whether the version is to take another model's space


@dataclass(frozen=True)
class Plan:
    # `republish` is for new gates, evaluation sets and the like, which need a version to last in but no training.
    action: Literal["cold", "warm", "republish", "nothing"]
    why_cold: str | None = None
    change: float = 0  # as in `State`, once this run is done
    why_unheld: str | None = None  # why the words are not to be kept in place


@dataclass(frozen=True)
class Carrying:
    """What the new version is to take from the one whose space it joins."""

    holds_words: bool
    is_forgetting: bool
    is_retraining: bool
    renewed: float  # the share of the text that is learned anew
    trusts_absent_words: bool  # whether words that the corpus now lacks were published under rules as strict as today's
    recounts_documents: bool  # whether what counted as several documents may now count as one
    kept_by_list: list[str]  # the words that were published only because `vocabulary.keep` named them


def _why_unheld(production: Manifest, settings: Settings) -> str | None:
    """A setting that differs only because a new release has another default is no wish for different vectors."""
    if production.imported:
        return "production was imported, and not trained"
    chosen = {*changed_keys({}, settings), *(production.chosen or ())}
    changed = changed_keys(inherited_settings(production), settings)
    if production.chosen is None:  # format 1, whose defaults were today's
        chosen |= set(changed)
    keys = [key for key, effect in changed.items() if effect is Effect.LEARNING and key in chosen]
    return f"a learning setting changed ({', '.join(keys)}), so its words were not kept in place" if keys else None


def plan_refresh(now: Situation) -> Plan:
    plan = _plan_training(now)
    return replace(plan, why_unheld=_why_unheld(now.production, now.settings)) if now.production else plan


def _plan_training(now: Situation) -> Plan:
    if now.new_space and now.mode != "train":
        return Plan("cold", "a new space was asked for")
    if now.mode != "refresh":
        return Plan("cold", _COLD_BY_REQUEST[now.mode])
    if now.is_damaged:
        return Plan("cold", "production cannot be read")
    if now.production is None:
        return Plan("cold", "nothing is in production yet")
    changed = changed_keys(inherited_settings(now.production), now.settings)
    if now.production.inputs == now.inputs and not now.has_blocked_words:
        return Plan("republish" if changed else "nothing", change=now.state.change if now.state else 0)
    if now.state is None or now.state.trainer != now.trainer:
        return Plan(
            "cold", f"the work folder has no state of {now.production.label} that this release can continue from"
        )
    if keys := [key for key, effect in changed.items() if effect in (Effect.RETRAINING, Effect.LEARNING)]:
        return Plan("cold", f"a training setting changed: {', '.join(keys)}")
    if any(now.weights.get(source.name, source.weight) != source.weight for source in now.production.sources):
        return Plan("cold", "a source's weight changed")
    change, limit = (
        now.state.change + (now.added + now.removed) / now.state.full_tokens,
        now.settings.refresh.max_change,
    )
    if change > limit:
        share = f"{change:.0%} of the text" if change < 1 else "as much text as the whole corpus"
        why = f"{share} has changed since the last full training, and refresh.max_change is {limit}"
        return Plan("cold", why)
    return Plan("warm", change=change)


def plan_carrying(now: Situation, plan: Plan, peer: Manifest | None) -> Carrying:
    """`peer` is the version whose space is to be joined."""
    then = check_settings({}, inherited_settings(peer)) if peer else now.settings
    old, new = then.vocabulary, now.settings.vocabulary
    is_as_strict = (
        peer is not None
        and peer.tokenizer.revision == REVISION
        and then.text.mask_private >= now.settings.text.mask_private
        and set(then.text.mask_patterns) >= set(now.settings.text.mask_patterns)
        and old.min_count >= new.min_count
        and least_documents(old) >= least_documents(new)
    )
    return Carrying(
        holds_words=not (plan.why_unheld or now.is_moving),
        is_forgetting=now.mode == "forget",
        is_retraining=plan.action == "cold",
        renewed=min(now.added / now.tokens, 1) if plan.action == "warm" else 1,
        trusts_absent_words=is_as_strict,
        recounts_documents=peer is not None and UNITS.index(peer.document_unit) < UNITS.index(now.document_unit),
        kept_by_list=list(old.keep),
    )
