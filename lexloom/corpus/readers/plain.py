"""Plain text, which may be one line of any length."""

import re

from lexloom.corpus.readers.stream import UNDECODED, Record, Records, Text, undecoded
from lexloom.settings import CorpusSettings

CHUNK = 1_000_000  # characters
# Where a chunk may end, best first: after a blank line, a line, a word, or anything that is not in a word.
_ENDS = [re.compile(rf"(?s).*{end}") for end in (r"\n[^\S\n]*\n", r"\n", r"\s", r"\W")]


def _without_undecoded(chunk: str, first_line: int, encoding: str) -> Records:
    lines = chunk.split("\n")
    yield from (undecoded(number, encoding) for number, line in enumerate(lines, first_line) if UNDECODED in line)
    yield Record("\n".join("" if UNDECODED in line else line for line in lines), first_line, is_plain=True)


def read_plain(text: Text, settings: CorpusSettings) -> Records:
    line, piece, rest = 1, 0, ""
    while buffer := rest + text.read(CHUNK - len(rest)):
        if piece and "\n" in buffer:
            end = buffer.index("\n") + 1
        elif len(buffer) < CHUNK:
            end = len(buffer)
        else:
            end = next((match.end() for pattern in _ENDS if (match := pattern.match(buffer))), CHUNK)
        chunk, rest = buffer[:end], buffer[end:]
        is_cut = len(buffer) == CHUNK and not chunk.endswith("\n")
        piece += bool(piece or is_cut)
        if UNDECODED in chunk:
            yield from _without_undecoded(chunk, line, text.encoding)
        else:
            yield Record(chunk, line, is_plain=True, piece=piece)
        line += chunk.count("\n")
        piece *= is_cut
