"""An evaluation file as lines or as a table, however it was saved."""

import io
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from lexloom._utils.redaction import redact
from lexloom.corpus.files import FORMATS, CorpusFile
from lexloom.corpus.readers.delimited import DELIMITERS, HEAD_LINES, Cells, Line, Splitter
from lexloom.corpus.readers.rows import plain_name
from lexloom.corpus.readers.stream import UNDECODED, BadRecord, Text, Unreadable, decompressed
from lexloom.errors import InputError

MAX_BYTES = 200_000_000  # sets are held in memory
MAX_HEADINGS = 6
# The usual names of columns
LABEL = r"^(labels?|class|category|cat|sentiment|target|tag|topic|intent|y|stars?|rating|标签|类别|分类|情感)$"
TEXT = r"^(text|content|body|sentence|review|文本|内容|评论)$"
SIDE = r"^(word|term|w|sentence|text|question|词语?|句子)[ _]?[12ab]$"
ID = r"(^|[_ ])(q?id\d?|idx|index)$"
_DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})|-?0,\d+")  # 1,234 could be either
# What a spreadsheet may have besides its data: a second row of names, a row of units, and a total.
_USUAL_NAME = re.compile("|".join([LABEL, TEXT, SIDE, ID, "^score$"]))
_UNIT = re.compile(r"|[-–%]|\(.{1,20}\)|\[.{1,20}\]")
_TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|sum|合计|总计)[:：]?")


def number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell.replace("_", "x"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


class Table(NamedTuple):
    names: list[str]  # empty without a header
    rows: list[Cells]

    def column(self, at: int) -> list[str]:
        return [cells[at] for _, cells in self.rows]

    def named(self, pattern: str, among: Sequence[int]) -> list[int]:
        return [at for at in among if self.names and re.search(pattern, plain_name(self.names[at]))]


@dataclass(frozen=True)
class SetFile:
    file: CorpusFile
    encoding: str

    def refusal(self, line: int | None, problem: str) -> InputError:
        return InputError(f"{redact(self.file.path)}{f', line {line}' if line else ''}: {problem}.")

    @cached_property
    def _bytes(self) -> bytes:
        with self.file.open() as raw:
            data = decompressed(raw, self.file.compression).read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise Unreadable(None, f"it is over the limit of {MAX_BYTES // 10**6} MB for a set. Take a sample")
        return data

    def lines(self) -> list[Line]:
        """Give the numbered lines, without the comments that open the file."""
        lines = list(Text(io.BytesIO(self._bytes), self.encoding, "its encoding").lines())
        if bad := next((at for at, line in lines if UNDECODED in line), None):
            advice = "Name the set's encoding beside its path, or with --encoding"
            raise Unreadable(bad, f"these bytes are not {self.encoding}. {advice}, such as cp1252")
        first = next((at for at, line in lines if line.strip() and not line.startswith("#")), None)
        if first is None:
            raise Unreadable(None, "it is empty")
        return lines[first - 1 :]

    def _records(self) -> Table | None:
        """Read Parquet or JSON, which name their fields. Any other format gives None."""
        if FORMATS.get(self.file.extension) == "parquet":
            try:
                records = list(enumerate(pl.read_parquet(self._bytes).to_dicts(), 1))
            except pl.exceptions.PolarsError as error:
                raise Unreadable(None, f"it is not Parquet, or is damaged ({error})") from None
        elif FORMATS.get(self.file.extension) in ("json", "jsonl"):
            lines = [line for line in self.lines() if line[1].strip()]
            if lines[0][1].lstrip().startswith("["):
                records = list(enumerate(_parse_json("".join(text for _, text in lines), None), 1))
            else:
                records = [(at, _parse_json(text, at)) for at, text in lines]
        else:
            return None
        if not records or not all(isinstance(record, dict) for _, record in records):
            raise Unreadable(None, "it must hold records with named fields")
        names = list(dict.fromkeys(name for _, record in records for name in record))
        return Table(names, [(at, ["" if r.get(n) is None else str(r[n]) for n in names]) for at, r in records])

    def table(
        self, width: int, split: Callable[[str], list[str]], is_heading: Callable[[list[str], Table], bool]
    ) -> Table:
        """Read rows of at least `width` cells. `split` cuts the lines of a file with no delimiter."""
        if records := self._records():
            return records
        lines = self.lines()
        fits = {mark: _fit(_cells(lines[:HEAD_LINES], mark), width) for mark in DELIMITERS}
        mark = max(fits, key=fits.__getitem__)
        is_delimited = fits[mark] >= 0.9 or (FORMATS.get(self.file.extension) == "csv" and fits[mark] > 0)
        found = _cells(lines, mark) if is_delimited else [(at, split(line)) for at, line in lines if line.strip()]
        rows = [(row[0], [cell.strip() for cell in row[1]]) for row in found if not isinstance(row, BadRecord)]
        if broken := next((row for row in found if isinstance(row, BadRecord)), None):
            raise Unreadable(*broken)
        usual = max(Counter(len(cells) for _, cells in rows).most_common(1)[0][0], width)
        body, names = Table([], [row for row in rows if len(row[1]) == usual]), list[str]()
        for _ in range(min(MAX_HEADINGS, len(rows) - 1)):
            cells = rows[0][1]
            if not (is_heading(cells, body) if len(cells) == usual else not is_delimited or sum(map(bool, cells)) < 2):
                break
            names = rows.pop(0)[1]
            if len(names) == usual and all(names[1:]) and not all(map(_USUAL_NAME.search, map(plain_name, rows[0][1]))):
                break
        rows = [(at, cells) for at, cells in rows if cells != names and not _is_comment(cells, usual)]
        if names and len(rows) > 1 and all(map(_UNIT.fullmatch, rows[0][1])):
            rows = rows[1:]
        if len(rows) > 1 and _is_total(rows[-1][1]):
            rows = rows[:-1]
        for at, cells in rows:
            if len(cells) < usual or any(cells[usual:]):
                raise Unreadable(at, f"this row has {len(cells)} cells, not {usual}. Quote its text, or mend it")
        return Table(names if len(names) == usual else [], rows)


def read[Read](layout: Callable[[SetFile], Read], file: SetFile) -> Read:
    try:
        return layout(file)
    except Unreadable as error:
        raise file.refusal(error.line, str(error)) from None


def _parse_json(text: str, line: int | None) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise Unreadable(line, f"this is not JSON ({error})") from None


def _is_comment(cells: list[str], width: int) -> bool:
    """A text may start with # too, but has the rest of its row."""
    return cells[0] == "#" or (cells[0].startswith("#") and (len(cells) != width or not any(cells[1:])))


def _is_total(cells: list[str]) -> bool:
    return bool(_TOTAL.fullmatch(cells[0])) and all(not cell or number(cell) is not None for cell in cells[1:])


def _cells(lines: Sequence[Line], delimiter: str) -> list[Cells | BadRecord]:
    return list(Splitter(iter(lines), delimiter))


def _fit(rows: Sequence[Cells | BadRecord], width: int) -> float:
    """Give the share of the rows, past a title, that have the commonest number of cells of `width` or more."""
    widths = [0 if isinstance(row, BadRecord) else len(row[1]) for row in rows if not str(row[1][0]).startswith("#")]
    start = next((at for at, cells in enumerate(widths[:MAX_HEADINGS]) if cells >= width), 0)
    counts = Counter(cells for cells in widths if cells >= width)
    return max(counts.values(), default=0) / max(len(widths) - start, 1)
