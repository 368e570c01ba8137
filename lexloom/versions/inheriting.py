"""A run's settings: what it was given, on top of what it inherits from production and from the private records."""

import uuid
from operator import attrgetter
from typing import Any

from lexloom._utils.redaction import redact
from lexloom.errors import InputError, LexloomError
from lexloom.settings import Settings, check_settings
from lexloom.settings.sections import HIDDEN, LOGIN_LEFT_OUT, PRIVATE_KEYS, SourceSettings
from lexloom.settings.steps import STEP_KEYS, name_of_step
from lexloom.storage.place import Address, Place, lasting_address, work_address
from lexloom.storage.private_lists import PRIVATE
from lexloom.storage.registry import Registry
from lexloom.versions.catalog import current_settings

_PREFIX = "settings-"


def _records(work: Address | None, name: str) -> Place:
    return Place.at(work_address(work)) / PRIVATE / name


def _recorded(key: str, hidden: object, work: Address | None, name: str) -> Any:
    """The store is not trusted to name a file, so only an id is taken from it."""
    try:
        file = _records(work, name) / f"{_PREFIX}{uuid.UUID(str(hidden).removeprefix(HIDDEN)).hex}.json"
        if (values := file.read_json()) is not None:
            return values[key]
    except (ValueError, KeyError, TypeError):
        raise LexloomError(f"{name} does not name a sound private record of {key}. Give {key} again.") from None
    raise InputError(
        f"{name} was trained with {key}, which is private, and this work folder has no record of it. "
        f"Use the --work folder that has it, or copy {file} from there, or give {key} again."
    )


def check_steps(stored: dict[str, Any], settings: Settings, name: str) -> None:
    for key, steps in zip(STEP_KEYS, (settings.steps.filters, settings.steps.gates), strict=True):
        present = {*(step.name for step in steps), *settings.steps.drop}
        if lacking := [each for each in map(name_of_step, stored.get(key, ())) if each not in present]:
            raise InputError(
                f"{name} was made with your own {lacking[0]} among its {key}, and this run lacks it. A function is "
                f"never stored, so give it again from Python or with --config. To go without it, "
                f'set steps.drop=["{lacking[0]}"].'
            )


def inherit_settings(given: dict[str, Any], registry: Registry, work: Address | None) -> Settings:
    """Give the settings of a refresh. It stops rather than go without something that the store does not hold."""
    stored = current_settings(registry) or {}
    wanted = {key: value for key, value in stored.items() if key in PRIVATE_KEYS and value and key not in given}
    private = {key: _recorded(key, value, work, registry.name) for key, value in wanted.items()}
    settings = check_settings(private | given, stored)
    check_steps(stored, settings, registry.name)
    return settings


def _lasting(source: SourceSettings) -> dict[str, Any]:
    try:
        path = lasting_address(source.path)
    except InputError:  # It has credentials.
        path = redact(source.path) + LOGIN_LEFT_OUT
    return source.model_dump(mode="json", exclude_unset=True) | {"path": path}


def record_private_settings(settings: Settings, work: Address | None, name: str) -> Settings:
    """Save what no version may hold, and give settings that name the record. Its id is random, so it tells nothing."""
    records, values = _records(work, name), {key: attrgetter(key)(settings) for key in PRIVATE_KEYS}
    values["sources"] = list(map(_lasting, settings.sources))
    if not any(values.values()):
        return settings
    earlier = (file for file in sorted(records.names()) if file.startswith(_PREFIX))
    if (file := next((each for each in earlier if _holds(records / each, values)), None)) is None:
        (records / (file := f"{_PREFIX}{uuid.uuid4().hex}.json")).write_json(values)
    return settings.with_record(file.removeprefix(_PREFIX).removesuffix(".json"))


def _holds(file: Place, values: dict[str, Any]) -> bool:
    try:
        return bool(file.read_json() == values)
    except ValueError:
        return False
