"""Read word2vec's binary files, and the fields of any other."""

import struct
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import numpy as np

from lexloom.corpus.readers.stream import Unreadable
from lexloom.formats.rows import BLOCK_ROWS, Block, Wanted, check_dim, cut_short

MAX_WORD = 10_000  # bytes


class Fields:
    def __init__(self, stream: Any) -> None:
        self.stream, self.line, self.has_lines = stream, 1, True

    def take(self, size: int) -> bytes:
        if len(data := self.stream.read(size)) < size:
            raise cut_short(self.line if self.has_lines else None)
        return bytes(data)

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def word(self, end: bytes) -> bytes:
        self.line += 1
        found = b""
        while not found.endswith(end):
            if len(found) > MAX_WORD:
                raise Unreadable(self.line, "this is not a word. The header's dimensions may be wrong")
            found += self.take(1)
        return found[:-1]


def read_word2vec(stream: IO[bytes], wanted: Wanted) -> Iterator[Block]:
    count, dim = map(int, stream.readline().split())
    fields, size = Fields(stream), 4 * check_dim(dim)

    def rows() -> Iterator[tuple[str, bytes, int]]:
        for _ in range(count):
            spelled, values = fields.word(b" ").lstrip(b"\n"), fields.take(size)
            if (word := wanted(fields.line, spelled)) is not None:
                yield word, values, fields.line

    found = rows()
    while block := list(islice(found, BLOCK_ROWS)):
        words, values, lines = zip(*block, strict=True)
        yield Block(list(words), np.frombuffer(b"".join(values), "<f4").reshape(-1, dim), list(lines))
    if stream.read(100).strip():
        raise Unreadable(count + 2, f"the header on line 1 says {count:,} words, but here is more")
