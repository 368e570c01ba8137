"""JSON Lines, and a JSON array that is read an element at a time."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from lexloom.corpus.readers.rows import Row, table_records
from lexloom.corpus.readers.stream import (
    MAX_RECORD,
    UNDECODED,
    BadRecord,
    Encoding,
    Records,
    Text,
    Unreadable,
    too_long,
    undecoded,
)
from lexloom.corpus.readers.wrappers import unwrapped
from lexloom.corpus.selection import Selection
from lexloom.settings.sections import CorpusSettings

CHUNK = 1_000_000
_DECODER = json.JSONDecoder(strict=False)  # crawls have raw tabs in their strings
_BETWEEN = re.compile(r"[\s,\ufeff]*")


def _row(line: int, value: Any, source: str, encoding: Encoding) -> Row | BadRecord:
    if UNDECODED in source:
        return undecoded(line + source.count("\n", 0, source.index(UNDECODED)), encoding)
    if isinstance(value, dict):
        return line, value
    if isinstance(value, str | None):
        return line, value or ""
    return BadRecord(line, "a record must be an object or a string. Mend it")


def _decoded(source: str) -> Any:
    """Decode a stripped line as `_DECODER.decode` does, in about a third less time."""
    value, end = _DECODER.raw_decode(source)
    return value if end == len(source) else _DECODER.decode(source)


def _lines(text: Text) -> Iterator[Row | BadRecord]:
    for number, line in text.lines():
        if source := line.lstrip("\ufeff").strip():
            try:
                yield _row(number, None if UNDECODED in source else _decoded(source), source, text.encoding)
            except (ValueError, RecursionError) as error:
                yield BadRecord(number, f"this is not JSON ({getattr(error, 'msg', error)}). Mend it")


def _values(text: Text) -> Iterator[Row | BadRecord]:
    """Yield the elements of an array, or values that follow one another."""
    buffer, at, line, in_array = "", 0, 1, False
    while True:
        start = _BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]
        line, at = line + buffer.count("\n", at, start), start
        if buffer.startswith("]" if in_array else "[", at):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, end = _DECODER.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            # It may only be that the value goes on past the buffer.
            position, problem = getattr(error, "pos", at), getattr(error, "msg", str(error))
            if position >= len(buffer) - 16 or problem.startswith("Unterminated string"):
                if len(buffer) - at > MAX_RECORD:
                    raise too_long(line) from None
                if more := text.read(max(CHUNK, min(len(buffer) - at, MAX_RECORD // 4))):
                    buffer, at = buffer[at:] + more, 0
                    continue
                if at == len(buffer) and not in_array:
                    return
            line += buffer.count("\n", at, position)
            if UNDECODED in buffer[at : position + 1]:
                raise Unreadable(*undecoded(line, text.encoding)) from None
            raise Unreadable(line, f"the JSON is broken or cut short ({problem}). Mend it") from None
        yield _row(line, value, buffer[at:end], text.encoding)
        line, at = line + buffer.count("\n", at, end), end


def _unwrapped(
    rows: Iterator[Row | BadRecord], text: Text, settings: CorpusSettings, may_be_one: bool
) -> Iterator[Row | BadRecord]:
    """A file may be one wrapper, or one page of results after another. Its first value tells if it has any."""
    first = list(islice(rows, 2 if may_be_one else 1))
    is_whole_file = may_be_one and len(first) == 1
    if not first or unwrapped(first[0][1], settings, is_whole_file) is None:
        return chain(first, rows)

    def records() -> Iterator[Row | BadRecord]:
        for row in chain(first, rows):
            inside = unwrapped(row[1], settings, is_whole_file)
            yield from [row] if inside is None else (_row(row[0], value, "", text.encoding) for value in inside)

    return records()


def read_json_lines(text: Text, settings: CorpusSettings, selection: Selection | None = None) -> Records:
    return table_records(_unwrapped(_lines(text), text, settings, may_be_one=False), settings, selection, may_grow=True)


def read_json(text: Text, settings: CorpusSettings, selection: Selection | None = None) -> Records:
    may_be_one = not text.head.lstrip().startswith("[")
    return table_records(_unwrapped(_values(text), text, settings, may_be_one), settings, selection, may_grow=True)
