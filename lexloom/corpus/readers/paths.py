"""Paths into nested records, such as `review.text` and `messages[].content`."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import Any

MAX_PATH = 500  # characters, which keeps the cost of a record in proportion to its size
EACH = None  # the step into every element of a list

Path = tuple[str | None, ...]


class TooDeep(Exception):
    def __init__(self) -> None:
        super().__init__(f"this record is nested past the limit of {MAX_PATH} characters in a path. Flatten it")


def plain_name(name: str) -> str:
    return name.strip().casefold()


def spelled(path: Path) -> str:
    return "".join("[]" if step is EACH else f".{step}" for step in path).removeprefix(".")


def keys_of(path: Path) -> list[str]:
    return [step for step in path if step is not None]


def _length(step: str | None) -> int:
    return len(f".{step}" if step else "[]")


def leaves(row: Mapping[str, Any]) -> list[tuple[Path, Any]]:
    """Give every value with its path. A list of plain values is one leaf, since it may be one text in parts."""
    found: list[tuple[Path, Any]] = []
    _gather(row.items(), (), 0, found)
    return found


def _gather(parts: Iterable[tuple[str | None, Any]], above: Path, length: int, found: list[tuple[Path, Any]]) -> None:
    if length > MAX_PATH:
        raise TooDeep
    for step, value in parts:
        path = (*above, step)
        if isinstance(value, dict):
            _gather(value.items(), path, length + _length(step), found)
        elif isinstance(value, list) and any(isinstance(part, dict | list) for part in value):
            _gather(((EACH, part) for part in value), path, length + _length(step), found)
        else:
            found.append((path, value))


def values_at(row: Mapping[str, Any], path: Path) -> list[Any]:
    """Give the values at a path, in order. Keys match in any letter case, as writers differ from record to record."""
    values: list[Any] = [row]
    for step in path:
        found = []
        for value in values:
            if step is None:
                found += value if isinstance(value, list) else []
            elif isinstance(value, dict):
                if step in value:
                    found.append(value[step])
                else:
                    found += [part for key, part in value.items() if plain_name(key) == plain_name(step)][:1]
        values = found
    return values


class Absent(Enum):
    """Why a record has no value of some name."""

    WHOLLY = auto()
    INSIDE_NULL = auto()  # What would hold it is null or empty.
    INSIDE_OBJECT = auto()  # What would hold it has other keys.


def look_up(row: Mapping[str, Any], name: str) -> Any:
    """Give the value of a name or a spelled path in any letter case, or else an `Absent`. Several come as a list."""
    if name in row:
        return row[name]
    wanted, absent = plain_name(name), Absent.WHOLLY
    for key, value in row.items():
        if not wanted.startswith(plain := plain_name(key)):
            continue
        if not (rest := wanted[len(plain) :]):
            return value
        if rest.startswith((".", "[].")):
            parts = value if isinstance(value, list) and rest[0] == "[" else [value]
            inside = (look_up(part, rest.partition(".")[2]) for part in parts if isinstance(part, dict))
            if found := [each for each in inside if each not in (Absent.WHOLLY, Absent.INSIDE_OBJECT)]:
                return found[0] if len(found) == 1 else found
            if value and isinstance(value, list) and rest[0] == ".":
                return [value]  # It may be in there, so it must not pass for NULL.
            absent = Absent.INSIDE_OBJECT if value else Absent.INSIDE_NULL
    return absent


def is_part_of(leaf: str, name: str) -> bool:
    """Tell whether a leaf is needed to look a name up: it is that name, or is inside it, or would hold it."""
    shorter, longer = sorted([plain_name(leaf), plain_name(name)], key=len)
    return f"{longer}.".replace("[]", "").startswith(f"{shorter}.".replace("[]", ""))


def alternatives(entry: str) -> list[str]:
    """The whole entry comes first, since a column's own name may have a bar in it."""
    return list(dict.fromkeys([entry, *entry.split("|")]))


def find_path(entry: str, paths: Iterable[Path]) -> Path | None:
    """Paths are matched by their spelling and never parsed, so a key with a dot or bracket needs no escape."""
    exact: dict[str, Path] = {}
    loose: dict[str, Path] = {}
    for path in sorted(paths, key=len):
        exact.setdefault(spelled(path), path)
        loose.setdefault(plain_name(spelled(path)), path)
    for name in alternatives(entry):
        plain = plain_name(name)
        if found := exact.get(name) or loose.get(plain) or loose.get(plain.removesuffix("[]")):
            return found
    return None


def as_text(value: Any) -> str | None:
    """Give a value as text, or None if it is not text at all."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes a missing text as NaN
        return ""
    if isinstance(value, list) and all(isinstance(part, str | None) for part in value):
        parts = [part for part in value if part]
        return ("\n\n" if any(" " in part or len(part) > 20 for part in parts) else " ").join(parts)
    return None if isinstance(value, dict | list | bytes) else str(value)
