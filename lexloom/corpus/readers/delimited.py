"""CSV and TSV, as spreadsheets save them: any common delimiter, and perhaps a title above the header."""

import csv
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lexloom.corpus.readers.column_names import USUAL_NAMES, is_known_name
from lexloom.corpus.readers.paths import alternatives, plain_name
from lexloom.corpus.readers.rows import Row, table_records
from lexloom.corpus.readers.stream import (
    MAX_RECORD,
    UNDECODED,
    BadRecord,
    Encoding,
    Records,
    Skipped,
    Text,
    too_long,
    undecoded,
)
from lexloom.corpus.readers.text_column import LONG, word_count
from lexloom.corpus.selection import Selection
from lexloom.settings.sections import CorpusSettings

DELIMITERS = "\t,;|"
HEAD_LINES = 200

Line = tuple[int, str]
Cells = tuple[int, list[str]]

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))


class Splitter:
    """This splits lines into rows of cells. After a broken row it goes on at the next line, so no other is lost."""

    def __init__(self, lines: Iterator[Line], delimiter: str) -> None:
        self._lines, self._delimiter = (line for line in lines), delimiter
        self._ahead: deque[Line] = deque()

    def _following(self, taken: list[Line]) -> Iterator[str]:
        size = 0
        while line := self._ahead.popleft() if self._ahead else next(self._lines, None):
            taken.append(line)
            size += len(line[1])
            if size > MAX_RECORD:
                raise too_long(taken[0][0])
            yield line[1]

    def _is_literal(self, line: str) -> bool:
        """Many TSV files quote nothing. An open quote is then text, and the next line a row like this one."""
        peeked: list[Line] = []
        after = next((text for text in self._following(peeked) if text.strip()), line)
        self._ahead.extendleft(reversed(peeked))
        return self._delimiter == "\t" and 0 < line.count("\t") == after.count("\t")

    def _parse(self, lines: Iterator[str]) -> list[str]:
        return next(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True))

    def _cells(self, line: str) -> list[str]:
        try:
            return self._parse(iter([line]))
        except csv.Error:
            if self._is_literal(line):
                return line.rstrip("\n").split("\t")
        taken: list[Line] = []
        try:
            return self._parse(chain([line], self._following(taken)))
        except csv.Error:
            self._ahead.extendleft(reversed(taken))
            raise

    def __iter__(self) -> Iterator[Cells | BadRecord]:
        while first := self._ahead.popleft() if self._ahead else next(self._lines, None):
            number, line = first
            try:
                cells = self._cells(line) if '"' in line else line.rstrip("\n").split(self._delimiter)
            except csv.Error as error:
                yield BadRecord(number, f"a quote in this row is stray or never closed ({error}). Mend it")
                continue
            if any(map(str.strip, cells)):
                yield number, cells


class _Layout(NamedTuple):
    fit: tuple[bool, float, int]  # larger is better
    delimiter: str
    names: list[str]
    header_line: int  # 0 if there is none
    title_rows: int = 0


def _is_label(cell: str) -> bool:
    return word_count(cell) < LONG and not cell.strip().lstrip("-").replace(".", "").isdigit()


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _is_header(cells: list[str], below: Sequence[Cells]) -> bool:
    """Ask for evidence of a header. One that is read as a row adds a word, while a row read as a header is lost."""
    if not all(map(_is_label, cells)):
        return False
    others = [other for _, other in below if len(other) == len(cells) and other != cells]
    columns = [[other[at] for other in others if other[at].strip()] for at in range(len(cells))]
    pairs = list(zip(cells, columns, strict=True))
    # A word above a column of numbers, or above an empty column, is that column's name.
    if others and any(_has_letters(cell) and not any(map(_has_letters, column)) for cell, column in pairs):
        return True
    return any(is_known_name(cell) and cell not in column for cell, column in pairs)


def _named_header(rows: Sequence[Cells], wanted: Sequence[str]) -> Cells | None:
    """Find the first row with a wanted name in it, unless it is only a row of data that has such a word."""
    for at, (line, cells) in enumerate(rows[:20]):
        found = [cell for cell in cells if plain_name(cell) in wanted]
        if found and all(_is_label(cell) or (cell in found and _has_letters(cell)) for cell in cells):
            alike = [above for _, above in rows[:at] if len(above) == len(cells) and all(above)]
            if not alike or all(cell in found or is_known_name(cell) for cell in cells):
                return line, cells
    return None


def _layout(head: Sequence[Line], delimiter: str, wanted: Sequence[str], named: Sequence[str] = ()) -> _Layout:
    """`wanted` has the names of the text, and `named` those of the columns that choose rows."""
    rows = [row for row in Splitter(iter(head), delimiter) if not isinstance(row, BadRecord)]
    if not rows:
        return _Layout((False, 0, 0), delimiter, ["1"], 0)
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    # A spreadsheet pads its title with empty cells, and likewise a row of headings over groups of columns.
    first_cell = 1 if width > 1 else 0
    filled = (
        (line, cells)
        for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [""])], strict=True)
        if len(cells) == width
        and any(map(str.strip, cells[first_cell:]))
        and (all(cells[1:]) or not all(cell and _is_label(cell) for cell in below))
    )
    header = _named_header(rows, wanted)
    line, cells = header or next(filled, rows[0])
    widths = [len(other) for number, other in rows if number >= line]
    share = widths.count(len(cells)) / len(widths)
    fit = bool(header), share if len(cells) > 1 else 0.7, len(cells)
    above = [other for number, other in rows if number < line]
    is_named = any(plain_name(cell) in named and _has_letters(cell) for cell in cells)
    if header or is_named or _is_header(cells, rows[len(above) + 1 :]):
        names = [name if name.strip() and name not in cells[:at] else str(at + 1) for at, name in enumerate(cells)]
        return _Layout(fit, delimiter, names, line, len(above))
    return _Layout(fit, delimiter, [str(number + 1) for number in range(len(cells))], 0)


def _rows(lines: Iterator[Line], layout: _Layout, encoding: Encoding) -> Iterator[Row | BadRecord]:
    _, delimiter, names, header_line, _ = layout
    for row in Splitter(lines, delimiter):
        line, cells = row
        if UNDECODED in (joined := "".join(cells)):
            yield undecoded(line + joined.count("\n", 0, joined.index(UNDECODED)), encoding)
        elif line <= header_line or (cells == names and header_line):  # files that were joined repeat their header
            continue
        elif isinstance(row, BadRecord):
            yield row
        elif len(names) == 1:
            yield line, {names[0]: delimiter.join(cells)}
        elif len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
            yield BadRecord(line, f"this row has {len(cells)} cells, not {len(names)}. Quote its text, or mend it")
        else:
            yield line, dict(zip(names, cells, strict=False))


def read_delimited(text: Text, settings: CorpusSettings, selection: Selection | None = None) -> Records:
    lines = text.lines()
    head = list(islice(lines, HEAD_LINES))
    if head and head[0][1].strip() in [f"sep={mark}".strip() for mark in DELIMITERS]:  # Excel's hint is no row.
        del head[0]
    wanted = [plain_name(name) for entry in settings.text_columns for name in alternatives(entry)] or USUAL_NAMES
    named = list(map(plain_name, selection.names)) if selection else []
    layout = max((_layout(head, mark, wanted, named) for mark in DELIMITERS), key=lambda layout: layout.fit)
    yield from table_records(_rows(chain(head, lines), layout, text.encoding), settings, selection)
    yield from [Skipped("above_header")] * layout.title_rows
