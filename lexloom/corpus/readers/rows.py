"""What tables of any format share: which columns hold the text and the id, and a row as a record."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from lexloom.corpus.columns import whole_characters
from lexloom.corpus.readers.stream import BadRecord, Record, Records, Unreadable
from lexloom.settings.sections import CorpusSettings

USUAL_NAMES = ("text", "content", "body")
SAMPLE_ROWS, SAMPLE_CHARACTERS = 1000, 1_000_000
LONG, SHORT = 8, 2  # words in a column's average cell
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|(?<!\S)[^\s\w]*[^\W\d][^\s\u3400-\u9fff]*")

Row = tuple[int, Mapping[str, Any]]


class Columns(NamedTuple):
    texts: list[str]
    id: str | None


def plain_name(name: str) -> str:
    return name.strip().casefold()


def _as_text(value: Any) -> str | None:
    """None for a value that is not text at all."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes a missing text as NaN
        return ""
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return ("\n\n" if any(" " in part or len(part) > 20 for part in value) else " ").join(value)
    return None if isinstance(value, dict | list | bytes) else str(value)


def word_count(value: Any) -> int:
    return len(_WORD.findall((_as_text(value) or "")[:1000]))


def _guess_text(names: Sequence[str], sample: Sequence[Mapping[str, Any]]) -> str:
    words = {name: [word_count(row[name]) for row in sample if row.get(name)] for name in names}
    means = {name: sum(counts) / len(counts) for name, counts in words.items() if counts}
    choices = (
        [name for name in names if plain_name(name) in USUAL_NAMES],
        [name for name in means if means[name] >= LONG],
        [name for name in means if means[name] >= SHORT],
        names,
    )
    found = next(filter(None, choices), [])
    if len({plain_name(name) for name in found}) != 1:
        listed = ", ".join(map(repr, names)) or "none"
        raise Unreadable(None, f"it is not clear which column is the text. Set corpus.text_columns from: {listed}")
    return found[0]


def choose_columns(names: Sequence[str], sample: Sequence[Mapping[str, Any]], settings: CorpusSettings) -> Columns:
    by_plain_name = {plain_name(name): name for name in reversed(names)}

    def named(wanted: str, setting: str) -> str:
        if wanted not in names and plain_name(wanted) not in by_plain_name:
            raise Unreadable(None, f"it has no column {wanted!r}. Set {setting} from: {', '.join(map(repr, names))}")
        return wanted if wanted in names else by_plain_name[plain_name(wanted)]

    return Columns(
        [named(name, "corpus.text_columns") for name in settings.text_columns] or [_guess_text(names, sample)],
        named(settings.id_column, "corpus.id_column") if settings.id_column else by_plain_name.get("id"),
    )


def as_record(line: int, row: Mapping[str, Any], columns: Columns) -> Record | BadRecord:
    texts = []
    for name in columns.texts:
        if name not in row:
            row = {**row, name: next((row[key] for key in row if plain_name(key) == plain_name(name)), None)}
            # Writers leave out nulls. But text under another key would be lost without a word.
            if not any(map(row.get, columns.texts)) and any(word_count(value) >= LONG for value in row.values()):
                return BadRecord(line, f"this record has no {name!r}. Mend it")
        if (text := _as_text(row[name])) is None:
            return BadRecord(line, f"{name!r} is not text here. Mend it, or set corpus.text_columns")
        texts.append(text)
    identity = row.get(columns.id) if columns.id else None
    return Record(
        whole_characters("\n\n".join(texts)), line, None if identity is None else whole_characters(str(identity))
    )


def _sample(rows: Iterator[Row | BadRecord], stop_at_bad: bool) -> list[Row | BadRecord]:
    taken, size = [], 0
    for row in rows:
        taken.append(row)
        size += len(str(row[1]))
        if len(taken) == SAMPLE_ROWS or size > SAMPLE_CHARACTERS or (stop_at_bad and isinstance(row, BadRecord)):
            break
    return taken


def table_records(rows: Iterable[Row | BadRecord], settings: CorpusSettings) -> Records:
    """The first rows decide the columns."""
    rows = iter(rows)
    first = _sample(rows, not settings.skip_bad_records)
    yield from (row for row in first if isinstance(row, BadRecord))
    good = [row for row in first if not isinstance(row, BadRecord)]
    if not good:
        if first:
            raise Unreadable(first[0][0], f"none of its first records can be read: {first[0][1]}")
        return
    sample = [row for _, row in good]
    columns = choose_columns(list(dict.fromkeys(chain.from_iterable(sample))), sample, settings)
    for row in chain(good, rows):
        yield row if isinstance(row, BadRecord) else as_record(*row, columns)
