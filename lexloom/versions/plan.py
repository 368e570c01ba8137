"""Whether a run trains from scratch, continues from production, or has nothing to train."""

from dataclasses import dataclass, field
from typing import Any, Literal

from lexloom.settings import Settings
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
    full_tokens: int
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


@dataclass(frozen=True)
class Plan:
    # `republish` is for new gates, evaluation sets and the like, which need a version to last in but no training.
    action: Literal["cold", "warm", "republish", "nothing"]
    why_cold: str | None = None
    change: float = 0  # as in `State`, once this run is done


def plan_refresh(now: Situation) -> Plan:
    if now.mode != "refresh":
        return Plan("cold", _COLD_BY_REQUEST[now.mode])
    if now.is_damaged:
        return Plan("cold", "production cannot be read")
    if now.production is None:
        return Plan("cold", "nothing is in production yet")
    changed = changed_keys(inherited_settings(now.production), now.settings)
    if now.production.inputs == now.inputs:
        return Plan("republish" if changed else "nothing", change=now.state.change if now.state else 0)
    if now.state is None or now.state.trainer != now.trainer:
        return Plan(
            "cold", f"the work folder has no state of {now.production.label} that this release can continue from"
        )
    if keys := [key for key, effect in changed.items() if effect is Effect.TRAINING]:
        return Plan("cold", f"a training setting changed: {', '.join(keys)}")
    change, limit = (
        now.state.change + (now.added + now.removed) / now.state.full_tokens,
        now.settings.refresh.max_change,
    )
    if change > limit:
        why = f"{change:.0%} of the text has changed since the last full training, and refresh.max_change is {limit}"
        return Plan("cold", why)
    return Plan("warm", change=change)
