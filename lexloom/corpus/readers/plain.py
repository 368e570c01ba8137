"""Plain text, which may be one line of any length."""

import re

from lexloom.corpus.readers.stream import UNDECODED, Encoding, Record, Records, Text, undecoded
from lexloom.settings.sections import CorpusSettings

CHUNK = 1_000_000  # characters
_LAST_SIGN = re.compile(r"(?s).*\W")


def _end_of(chunk: str) -> int:
    """Find where to cut a chunk: after its last blank line, or else line, or else space, or else punctuation."""
    for gap in ("\n\n", "\n", " "):
        if (at := chunk.rfind(gap)) >= 0:
            return at + len(gap)
    return match.end() if (match := _LAST_SIGN.match(chunk)) else len(chunk)


def _without_undecoded(record: Record, encoding: Encoding) -> Records:
    lines = record.text.split("\n")
    yield from (undecoded(number, encoding) for number, line in enumerate(lines, record.line) if UNDECODED in line)
    yield record._replace(text="\n".join("" if UNDECODED in line else line for line in lines), piece=0)


def read_plain(text: Text, settings: CorpusSettings) -> Records:
    line, piece, rest = 1, 0, ""
    while buffer := rest + text.read(CHUNK - len(rest)):
        if piece and "\n" in buffer:
            end = buffer.index("\n") + 1
        elif len(buffer) < CHUNK:
            end = len(buffer)
        else:
            end = _end_of(buffer)
        chunk, rest = buffer[:end], buffer[end:]
        is_cut = len(buffer) == CHUNK and not chunk.endswith("\n")
        if piece or is_cut:
            piece += 1
        is_whole_file = line == 1 and not piece and len(buffer) < CHUNK
        record = Record(chunk, line, is_plain=True, piece=piece, is_whole_file=is_whole_file)
        if UNDECODED in chunk:
            yield from _without_undecoded(record, text.encoding)
        else:
            yield record
        line += chunk.count("\n")
        if not is_cut:
            piece = 0
