"""CSV and TSV, as spreadsheets save them: any common delimiter, and perhaps a title above the header."""

import csv
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lexloom.corpus.readers.rows import LONG, USUAL_NAMES, Row, plain_name, table_records, word_count
from lexloom.corpus.readers.stream import MAX_RECORD, UNDECODED, BadRecord, Records, Text, too_long, undecoded
from lexloom.settings.sections import CorpusSettings

DELIMITERS = "\t,;|"
HEAD_LINES = 200

Line = tuple[int, str]
Cells = tuple[int, list[str]]

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))


class Splitter:
    """Lines to rows of cells. After a broken row it goes on at the next line, so that no other is lost."""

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
    first_line: int  # of the data


def _is_label(cell: str) -> bool:
    return word_count(cell) < LONG and not cell.strip().lstrip("-").replace(".", "").isdigit()


def _layout(head: Sequence[Line], delimiter: str, wanted: Sequence[str]) -> _Layout:
    rows = [row for row in Splitter(iter(head), delimiter) if not isinstance(row, BadRecord)]
    if not rows:
        return _Layout((False, 0, 0), delimiter, ["text"], 1)
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    named = (row for row in rows[:20] if set(map(plain_name, row[1])) & set(wanted) and all(map(_is_label, row[1])))
    # A spreadsheet pads its title with empty cells, and likewise a row of headings over groups of columns.
    filled = (
        (line, cells)
        for (line, cells), (_, below) in zip(rows, [*rows[1:], (0, [""])], strict=True)
        if len(cells) == width
        and any(map(str.strip, cells[width > 1 :]))
        and (all(cells[1:]) or not all(cell and _is_label(cell) for cell in below))
    )
    header = next(named, None)
    line, cells = header or next(filled, rows[0])
    widths = [len(other) for number, other in rows if number >= line]
    share = widths.count(len(cells)) / len(widths)
    fit = bool(header), share if len(cells) > 1 else 0.7, len(cells)
    if all(map(_is_label, cells)):
        names = [name if name.strip() and name not in cells[:at] else str(at + 1) for at, name in enumerate(cells)]
        return _Layout(fit, delimiter, names, line + 1)
    return _Layout(fit, delimiter, [str(number + 1) for number in range(len(cells))], line)


def _rows(text: Text, settings: CorpusSettings) -> Iterator[Row | BadRecord]:
    lines = text.lines()
    head = list(islice(lines, HEAD_LINES))
    wanted = [plain_name(name) for name in settings.text_columns] or USUAL_NAMES
    _, delimiter, names, first_line = max((_layout(head, mark, wanted) for mark in DELIMITERS), key=lambda l: l.fit)  # noqa: E741
    for row in Splitter(chain(head, lines), delimiter):
        line, cells = row
        if UNDECODED in (joined := "".join(cells)):
            yield undecoded(line + joined.count("\n", 0, joined.index(UNDECODED)), text.encoding)
        elif line < first_line or cells == names:  # files that were joined repeat their header
            continue
        elif isinstance(row, BadRecord):
            yield row
        elif len(names) == 1:
            yield line, {names[0]: delimiter.join(cells)}
        elif len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
            yield BadRecord(line, f"this row has {len(cells)} cells, not {len(names)}. Quote its text, or mend it")
        else:
            yield line, dict(zip(names, cells, strict=False))


def read_delimited(text: Text, settings: CorpusSettings) -> Records:
    return table_records(_rows(text, settings), settings)
