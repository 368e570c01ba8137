"""What tables of any format share: which columns hold the text and the id, and a row as a record."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from lexloom.corpus.columns import whole_characters
from lexloom.corpus.readers.column_names import Role
from lexloom.corpus.readers.paths import Path, TooDeep, alternatives, as_text, find_path, leaves, spelled, values_at
from lexloom.corpus.readers.paths import plain_name as plain_name
from lexloom.corpus.readers.stream import BadRecord, ColumnsRead, Record, Records, Unreadable
from lexloom.corpus.readers.text_column import LONG, Column, clear_choice, is_lost_beside, without_containers
from lexloom.corpus.readers.text_column import word_count as word_count
from lexloom.corpus.selection import Selection
from lexloom.settings.sections import CorpusSettings

SAMPLE_ROWS, SAMPLE_CHARACTERS = 1000, 1_000_000
MAX_COLUMNS = 100_000
LISTED_COLUMNS = 50

Row = tuple[int, Mapping[str, Any] | str]  # JSON may have a bare string for a record


class Sample:
    """A sample holds the first records of a file, by column."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self.columns = {path: Column(path) for path in paths}
        self.characters = 0

    def add(self, number: int, row: Mapping[str, Any]) -> None:
        for path, value in leaves(row):
            if (column := self.columns.get(path)) is None:
                if len(self.columns) == MAX_COLUMNS:
                    raise Unreadable(None, f"it has over {MAX_COLUMNS:,} columns. Save its records as JSON Lines")
                column = self.columns[path] = Column(path)
            column.add(number, value)
            self.characters += len(str(value)) + 8


def _listed(columns: Iterable[Column]) -> str:
    """List the columns for a message. Where there are too many, those that are named as text go first."""
    shown = without_containers(columns)
    if len(shown) > LISTED_COLUMNS:
        shown.sort(key=lambda column: column.role not in (Role.USUAL, Role.TEXT))
    names = ", ".join(repr(spelled(column.path)) for column in shown[:LISTED_COLUMNS]) or "none"
    return names + (f" and {len(shown) - LISTED_COLUMNS:,} more" if len(shown) > LISTED_COLUMNS else "")


class Table:
    """A table turns one file's rows into records. With `may_grow`, later rows can have keys that the sample lacks."""

    def __init__(self, sample: Sample, settings: CorpusSettings, may_grow: bool = False) -> None:
        self._columns = sample.columns
        self._is_guessed = not settings.text_columns
        found = {entry: find_path(entry, self._columns) for entry in settings.text_columns}
        self._awaited = [entry for entry, path in found.items() if path is None]
        self.texts = [self._guess()] if self._is_guessed else list(dict.fromkeys(filter(None, found.values())))
        if not (may_grow and (self.texts or self._awaits_inside_null())):
            self.check_all_found()
        self.id = find_path(settings.id_column or "id", self._columns)
        if settings.id_column and not self.id:
            raise self._no_column(settings.id_column, "corpus.id_column")

        self._beside = self._paths_beside_text()
        # Keys that are new, nested or empty so far may turn out to hold text, so each record's are looked into.
        self._settled_keys = {path[0] for path in self._beside if len(path) == 1}
        self._known_keys = {path[0] for path in self._columns}
        self._open_keys: set[Any] = self._known_keys - self._settled_keys
        # Most files have one flat column of text, and those are read without following paths.
        is_flat = [len(path) for path in self.texts] == [1] and len(self.id or ()) <= 1 and not self._awaited
        self._text_key: Any = self.texts[0][0] if is_flat else None
        self._id_key: Any = self.id[0] if self.id else None

    def _guess(self) -> Path:
        if chosen := clear_choice(without_containers(self._columns.values())):
            return chosen.path
        textual = _listed(column for column in self._columns.values() if column.is_textual)
        raise Unreadable(None, f"it is not clear which column is the text. Set corpus.text_columns from: {textual}")

    def _awaits_inside_null(self) -> bool:
        """`review.text` cannot be seen while every `review` so far is null."""
        empty = [plain_name(spelled(path)) for path, column in self._columns.items() if column.is_empty]
        starts = tuple(name + mark for name in empty for mark in ".[")
        return any(plain_name(name).startswith(starts) for entry in self._awaited for name in alternatives(entry))

    def _no_column(self, entry: str, setting: str) -> Unreadable:
        return Unreadable(None, f"it has no column {entry!r}. Set {setting} from: {self.listed()}")

    def listed(self) -> str:
        return _listed(self._columns.values())

    def _paths_beside_text(self) -> set[Path]:
        """What stands in the same records as the text is not that text under another name."""
        if not self.texts:
            return set(self._columns)
        rows = {row for path in self.texts for row in self._rows_with(self._columns[path])}
        return {path for path, column in self._columns.items() if not rows.isdisjoint(self._rows_with(column))}

    def _rows_with(self, column: Column) -> Iterable[int]:
        if not self._is_guessed:
            return column.rows
        return (row for row, value in zip(column.rows, column.values, strict=True) if value not in (None, "", []))

    def check_all_found(self) -> None:
        if self._awaited:
            raise self._no_column(self._awaited[0], "corpus.text_columns")

    def columns_read(self) -> ColumnsRead:
        return ColumnsRead((*map(spelled, self.texts), *self._awaited))

    def record(self, line: int, row: Mapping[str, Any] | str) -> Record | BadRecord:
        if isinstance(row, str):
            return Record(whole_characters(row), line)
        text = row.get(self._text_key)
        try:
            if isinstance(text, str) and text and not text.isspace():
                identity = row.get(self._id_key)
            else:
                text = self._text(line, row)
                if isinstance(text, BadRecord):
                    return text
                identity = next(iter(values_at(row, self.id)), None) if self.id else None
            if self._is_guessed and (more := self._more_text(row)):
                name = spelled(self.texts[0])
                return BadRecord(line, f"this record has more text. Set corpus.text_columns from: {name!r}, {more!r}")
        except TooDeep as error:
            return BadRecord(line, str(error))
        return Record(whole_characters(text), line, None if identity is None else whole_characters(str(identity)))

    def _text(self, line: int, row: Mapping[str, Any]) -> str | BadRecord:
        for entry in self._awaited[:]:
            if found := find_path(entry, {path for path, _ in leaves(row)}):
                self._awaited.remove(entry)
                self.texts = list(dict.fromkeys([*self.texts, found]))
        parts = []
        for path in self.texts:
            for value in values_at(row, path):
                if (part := as_text(value)) is not None:
                    parts.append(part)
                # A chat message's content is either a string or a list of parts, and both may be named.
                elif not any(other != path and other[: len(path)] == path for other in self.texts):
                    return BadRecord(line, f"{spelled(path)!r} is not text here. Mend it, or set corpus.text_columns")
        text = "\n\n".join(filter(None, parts))
        if not text.strip() and (other := self._text_elsewhere(row, is_blank=bool(parts) or not self.texts)):
            problem = f"this record has no {self.columns_read().names[0]!r}, but has text in {other!r}"
            return BadRecord(line, f"{problem}. Mend it, or set corpus.text_columns")
        return text

    def _text_elsewhere(self, row: Mapping[str, Any], is_blank: bool) -> str | None:
        """Writers leave out nulls, so a record may lack its text. But text under another key must not be lost."""
        for other in _columns_of(row, without={*self.texts, self.id}):
            if other.role is Role.METADATA:
                continue
            if other.path not in self._beside:
                is_text = other.is_named_text or other.words >= LONG or other.is_phrases
            elif other.role is Role.TITLE or (is_blank and not self._is_guessed):
                is_text = False
            else:
                is_text = not self._columns[other.path].is_repeated and (other.is_named_text or other.is_prose)
            if is_text:
                return spelled(other.path)
        return None

    def _more_text(self, row: Mapping[str, Any]) -> str | None:
        """Name a column whose text would have made the choice unclear, had the first records shown it."""
        if self._known_keys.issuperset(row) and not (self._open_keys and any(map(row.get, self._open_keys))):
            return None
        unsettled = {key: value for key, value in row.items() if value and key not in self._settled_keys}
        for other in _columns_of(unsettled, without=self._beside):
            if is_lost_beside(other, self.texts[0]):
                return spelled(other.path)
        return None


def _columns_of(row: Mapping[str, Any], without: Container[Path | None]) -> Iterator[Column]:
    """Yield each value as a column of its own, so that it is judged as columns are."""
    for path, value in leaves(row):
        if path not in without and isinstance(value, str | list):
            column = Column(path)
            column.add(0, value)
            yield column


def _first_rows(rows: Iterator[Row | BadRecord], sample: Sample, stop_at_bad: bool) -> Sequence[Row | BadRecord]:
    taken: list[Row | BadRecord] = []
    for row in rows:
        if isinstance(row[1], str):
            sample.characters += len(row[1])
        else:
            try:
                sample.add(len(taken), row[1])
            except TooDeep as error:
                row = BadRecord(row[0], str(error))
        taken.append(row)
        is_enough = len(taken) == SAMPLE_ROWS or sample.characters > SAMPLE_CHARACTERS
        if is_enough or (stop_at_bad and isinstance(row, BadRecord)):
            break
    return taken


def _bare_record(line: int, value: Mapping[str, Any] | str) -> Record | BadRecord:
    if value and not isinstance(value, str):
        return BadRecord(line, "this record is an object, while the first ones have no columns. Mend it")
    return Record(whole_characters(value) if isinstance(value, str) else "", line)


def table_records(
    rows: Iterable[Row | BadRecord], settings: CorpusSettings, selection: Selection | None, may_grow: bool = False
) -> Records:
    """Turn rows into records, by the columns that the first rows decide."""
    rows, sample = iter(rows), Sample()
    first = _first_rows(rows, sample, not settings.skip_bad_records)
    bad = [row for row in first if isinstance(row, BadRecord)]
    try:
        if bad and len(bad) == len(first):
            raise Unreadable(bad[0].line, f"none of its first records can be read: {bad[0].problem}")
        table = Table(sample, settings, may_grow) if sample.columns else None
    except Unreadable:
        yield from bad  # A broken record is the likelier cause, and has a line.
        raise
    if table:
        yield table.columns_read()
    as_record = table.record if table else _bare_record
    listed = table.listed if table else lambda: "none"
    for row in chain(first, rows):
        if isinstance(row, BadRecord):
            yield row
        elif selection is None:
            yield as_record(*row)
        else:
            yield selection.judge(row[0], {} if isinstance(row[1], str) else row[1], as_record(*row))
            if not may_grow:
                selection.check_columns(listed)
    if selection:
        selection.check_columns(listed)
    if table:
        table.check_all_found()
