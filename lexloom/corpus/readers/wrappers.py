"""Exports that wrap their records, as in {"message": "Request completed", "data": [...]}."""

from collections.abc import Iterator, Mapping
from typing import Any

from lexloom.corpus.readers.column_names import MESSAGE_LISTS, Role, looks_like_id
from lexloom.corpus.readers.paths import EACH, Path, TooDeep, alternatives, find_path, plain_name, spelled
from lexloom.corpus.readers.rows import Sample
from lexloom.corpus.readers.text_column import Column
from lexloom.settings.sections import CorpusSettings

RECORD_LISTS = {"data", "items", "results", "result", "records", "rows", "hits", "docs", "documents", "list", "value"}
SPEAKER_KEYS = {"from", "sender", "speaker", "role"}
STATUS_KEYS = {"message", "msg"}
MANY_RECORDS = 1000  # No ticket has this many messages.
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


def _has_id(value: Mapping[str, Any], levels: int = MAX_LEVELS) -> bool:
    if any(map(looks_like_id, value)):
        return True
    return levels > 1 and any(_has_id(part, levels - 1) for part in value.values() if isinstance(part, dict))


def _holds_records(name: str, parts: list[Any], has_id: bool, is_whole_file: bool) -> bool:
    """A ticket or a chat has a list too. In doubt the object stays whole, since splitting it can publish a secret."""
    first = next(iter(parts), None)
    keys = set(map(plain_name, first)) if isinstance(first, dict) else set()
    if not isinstance(first, dict | str | None) or name in MESSAGE_LISTS or {"role", "content"} <= keys:
        return False
    if is_whole_file and len(parts) >= MANY_RECORDS:
        return name in RECORD_LISTS or isinstance(first, dict)
    return name in RECORD_LISTS and not has_id and keys.isdisjoint(SPEAKER_KEYS)


def _record_list(value: Mapping[str, Any], is_whole_file: bool) -> tuple[tuple[str, ...], list[Any]] | None:
    """Give the keys and the elements of the object's list of records, if it has exactly one."""
    has_id = _has_id(value)
    found = [
        (keys, parts)
        for keys, parts in _lists(value)
        if _holds_records(plain_name(keys[-1]), parts, has_id, is_whole_file)
    ]
    named = [(keys, parts) for keys, parts in found if plain_name(keys[-1]) in RECORD_LISTS]
    found = named or found
    return found[0] if len(found) == 1 else None


def _own_text(envelope: Mapping[str, Any], records: list[Any]) -> list[Path]:
    """Find the text outside the records. A `message` counts only if they have none, or else it is a status."""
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
    """Give the records inside a wrapper, or None if the value is itself a record."""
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
    """Wrap one record at its full path, which is how the setting names it."""
    wrapped: Any = [record]
    for key in reversed(keys):
        wrapped = {key: wrapped}
    return wrapped
