"""Dataclasses from JSON. Pydantic does this too, but takes longer to import than a model does to load."""

from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, cast, get_args, get_origin, get_type_hints

_fields = cache(get_type_hints)


def _converted(kind: Any, value: Any) -> Any:
    container, parts = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if is_dataclass(kind) and isinstance(kind, type):
        fields = _fields(kind)
        return kind(**{name: _converted(fields[name], part) for name, part in value.items() if name in fields})
    if container is UnionType:
        return _converted(next(part for part in parts if part is not NoneType), value)
    if container is dict:
        return {key: _converted(parts[1], part) for key, part in value.items()}
    if container in (list, tuple):
        return container(_converted(parts[0], part) for part in value)
    return value


def from_json[Record](kind: type[Record], value: Any) -> Record:
    """Keys that a dataclass lacks are ignored at every depth, so that a newer release may add some."""
    return cast(Record, _converted(kind, value))
