"""What each setting changes and which stages read it, as its field declares with `Reaches`."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from lexloom.settings.fields import Effect, Reaches, Section
from lexloom.settings.given import flatten
from lexloom.settings.sections import Settings

__all__ = ["Effect", "changed_keys", "declarations", "key_for_stage", "settings_for_stage", "values_with"]


def _declared(section: type[Section], prefix: str, default: Reaches | None) -> dict[str, Reaches]:
    found: dict[str, Reaches] = {}
    for name, field in section.model_fields.items():
        own = next((mark for mark in field.metadata if isinstance(mark, Reaches)), default)
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            found |= _declared(field.annotation, f"{prefix}{name}.", own)
        elif own is None:
            raise TypeError(f"The setting {prefix}{name} does not declare what it reaches.")
        else:
            found[prefix + name] = own
    return found


@cache
def declarations() -> dict[str, Reaches]:
    """By dotted key. A field that declares nothing takes its section's declaration."""
    return _declared(Settings, "", None)


def values_with(settings: Settings, *effects: Effect) -> dict[str, Any]:
    """The published values that have one of these effects, by dotted key."""
    return {key: value for key, value in flatten(settings.published()) if declarations()[key].effect in effects}


def changed_keys(stored: Mapping[str, Any], settings: Settings) -> dict[str, Effect]:
    """Which settings differ from a version's. One that is newer than the version had its default there."""
    before = dict(flatten(Settings().published())) | dict(stored)
    return {key: declarations()[key].effect for key, value in flatten(settings.published()) if value != before[key]}


def key_for_stage(settings: Settings, stage: str) -> dict[str, Any]:
    """The values that can change a stage's output, for its cache key."""
    values = flatten(settings.model_dump(mode="json"))
    marks = declarations()
    return {key: value for key, value in values if stage in marks[key].stages and marks[key].effect is not Effect.NONE}


def _restricted(section: Any, prefix: str, stage: str) -> Any:
    copy = section.model_copy()
    for name, value in section:
        if isinstance(value, Section):
            vars(copy)[name] = _restricted(value, f"{prefix}{name}.", stage)
        elif stage not in declarations()[prefix + name].stages:
            del vars(copy)[name]
    return copy


def settings_for_stage(settings: Settings, stage: str) -> Settings:
    """A copy with only the settings that reach the stage.

    Reading any other is an `AttributeError`, where it would otherwise be a stale result from the cache.
    """
    restricted: Settings = _restricted(settings, "", stage)
    return restricted
