"""From what a user gives, in a mapping, a TOML file or assignments, to checked settings."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lexloom.errors import InputError
from lexloom.settings.fields import Section
from lexloom.settings.resources import Resources
from lexloom.settings.sections import PRIVATE_KEYS, Settings
from lexloom.settings.steps import STEP_KEYS, load_step

GivenSettings = Settings | Mapping[str, Any] | str | Path | None


def all_keys(section: type[Section] = Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting's dotted key, with its pydantic field."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from all_keys(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, Mapping | Section):
            given = value.model_dump(exclude_unset=True) if isinstance(value, Section) else value
            yield from flatten(given, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _nearest_key(wrong: str, keys: Sequence[str]) -> str:
    def likeness(key: str) -> float:
        return sum(
            difflib.SequenceMatcher(None, a, b).ratio()
            for a, b in [(wrong, key), (wrong.rpartition(".")[2], key.rpartition(".")[2])]
        )

    return max(keys, key=likeness)


def _read_config(file: Path) -> dict[str, Any]:
    """This is the only place where a name becomes a function."""
    try:
        values = dict(flatten(tomllib.loads(file.read_text(encoding="utf-8-sig"))))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the settings in {file}, which must be UTF-8 TOML: {error}") from None
    for key in values.keys() & STEP_KEYS:
        references = values[key] if isinstance(values[key], list) else [values[key]]
        values[key] = [load_step(reference, file) for reference in references]
    return values


def given_values(given: GivenSettings) -> dict[str, Any]:
    """Only what was given, by dotted key: in settings, a mapping (nested or not) or a TOML file."""
    if isinstance(given, str | Path):
        return _read_config(Path(given))
    return dict(flatten(given.model_dump(exclude_unset=True) if isinstance(given, Settings) else given or {}))


def check_resources(given: GivenSettings) -> Resources:
    """The machine's resources among what was given."""
    return _validated(Resources, {key: v for key, v in given_values(given).items() if key in Resources.model_fields})


def check_settings(given: GivenSettings, inherited: GivenSettings = None) -> Settings:
    """The model's settings among what was given. A wrong key or value is an `InputError`."""
    keys, new = list(dict(all_keys())), given_values(given)
    check_resources(new)
    tree: dict[str, Any] = {}
    # A version holds neither its private values nor its functions, and is not trusted to.
    old = {key: v for key, v in given_values(inherited).items() if key not in (*PRIVATE_KEYS, *STEP_KEYS)}
    # A revision belongs to one base. A version records its folder by the absolute path.
    base = new.get("base", old.get("base"))
    if old.get("base") not in (base, str(Path(str(base)).expanduser().absolute())):
        old.pop("base_revision", None)
    for key, value in (old | new).items():
        if key in keys:
            section, _, name = key.rpartition(".")
            (tree.setdefault(section, {}) if section else tree)[name] = value
        elif key not in Resources.model_fields:
            nearest = _nearest_key(key, [*keys, *Resources.model_fields])
            raise InputError(f"There is no setting {key!r}. Did you mean {nearest!r}?")
    return _validated(Settings, tree)


def _validated[Checked: Section](kind: type[Checked], values: Mapping[str, Any]) -> Checked:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join([part for part in fault["loc"] if isinstance(part, str)][:2])
        is_private = key.startswith((*PRIVATE_KEYS, "alert"))
        shown = "" if is_private or isinstance(fault["input"], dict) else f" = {fault['input']!r}"
        raise InputError(
            f"Bad setting {key or 'of the trainer'}{shown}: {fault['msg'].removeprefix('Value error, ')}."
        ) from None


def read_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text  # a bare word, as in recipe=svd


def read_values(config: Path | None, assignments: Sequence[str]) -> dict[str, Any]:
    """From a TOML file, overridden by `section.key=value` assignments."""
    values = given_values(config)
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes section.key=value, such as train.epochs=5, not {assignment!r}.")
        values[key] = read_value(text)
    return values
