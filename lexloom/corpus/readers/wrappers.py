"""Exports that wrap their records, as in {"message": "Request completed", "data": [...]}."""

from collections.abc import Iterator, Mapping
from typing import Any

from lexloom.corpus.readers.column_names import Role
from lexloom.corpus.readers.paths import EACH, Path, TooDeep, alternatives, find_path, plain_name, spelled
from lexloom.corpus.readers.rows import Sample
from lexloom.corpus.readers.text_column import Column
from lexloom.settings.sections import CorpusSettings

RECORD_LISTS = {"data", "items", "results", "result", "records", "rows", "hits", "docs", "documents", "list", "value"}
MESSAGE_LISTS = {"messages", "comments", "replies", "turns", "conversation", "conversations", "dialog", "dialogue"}
STATUS_KEYS = {"message", "msg"}
MAX_LEVELS = 3
LOOKED_AT = 20  # elements


def _lists(value: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    for key, part in value.items():
        if isinstance(part, list):
            yield (*above, key), part
        elif isinstance(part, dict) and len(above) + 1 < MAX_LEVELS:
            yield from _lists(part, (*above, key))


def _replaced(value: Mapping[str, Any], keys: tuple[str, ...], new: Any) -> dict[str, Any]:
    return {**value, keys[0]: _replaced(value[keys[0]], keys[1:], new) if keys[1:] else new}


def _columns(rows: list[Any]) -> list[Column]:
    sample = Sample()
    for number, row in enumerate(rows):
        sample.add(number, row if isinstance(row, dict) else {"": row})
    return list(sample.columns.values())


def _is_text(column: Column) -> bool:
    return column.is_named_text or (column.role is Role.UNKNOWN and column.is_sentences)


def _record_list(value: Mapping[str, Any], is_whole_file: bool) -> tuple[tuple[str, ...], list[Any]] | None:
    """A ticket or a chat has a list too, but is one document."""
    lists = list(_lists(value))
    has_id = any(plain_name(key) == "id" for key in value)
    found = [(keys, parts) for keys, parts in lists if plain_name(keys[-1]) in RECORD_LISTS]
    if not found and is_whole_file and not has_id:
        of_objects = [(keys, parts) for keys, parts in lists if parts and isinstance(parts[0], dict)]
        found = [(keys, parts) for keys, parts in of_objects if plain_name(keys[-1]) not in MESSAGE_LISTS]
    if len(found) != 1 or (has_id and not is_whole_file):
        return None
    first = next(iter(found[0][1]), None)
    is_chat = isinstance(first, dict) and "role" in first and "content" in first
    return found[0] if isinstance(first, dict | str | None) and not is_chat else None


def _own_text(envelope: Mapping[str, Any], records: list[Any]) -> list[Path]:
    """A message is a status where the records have the text, and otherwise may be the text."""
    has_text = any(map(_is_text, _columns(records[:LOOKED_AT])))
    own = []
    for column in _columns([envelope]):
        is_message = plain_name(column.path[-1] or "") in STATUS_KEYS
        if is_message and records:
            if column.is_phrases and not has_text:
                own.append(column.path)
        elif _is_text(column):
            own.append(column.path)
    return own


def unwrapped(value: Any, settings: CorpusSettings, is_whole_file: bool) -> list[Any] | None:
    """The records inside, or None if the value is itself a record."""
    found = _record_list(value, is_whole_file) if isinstance(value, dict) else None
    if not found:
        return None
    keys, records = found
    prefix = plain_name(spelled((*keys, EACH)))
    by_full_path = [
        any(plain_name(name).startswith(prefix) for name in alternatives(entry)) for entry in settings.text_columns
    ]
    if any(by_full_path):
        if not all(by_full_path):
            return None
        return [_alone(keys, record) for record in records]
    try:
        own = _own_text(_replaced(value, keys, None), records)
    except TooDeep:
        return None  # It is reported as a record, with its line.
    if settings.text_columns:
        return None if any(find_path(entry, own) for entry in settings.text_columns) else records
    return None if own else records


def _alone(keys: tuple[str, ...], record: Any) -> Any:
    """The record at its full path, which is how the setting names it."""
    wrapped: Any = [record]
    for key in reversed(keys):
        wrapped = {key: wrapped}
    return wrapped
