"""Read word2vec's and fastText's binary files."""

import shutil
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from lexloom._utils.arrays import offsets_of, reduce_runs, row_slices
from lexloom.corpus.readers.stream import Unreadable
from lexloom.formats.rows import BLOCK_ROWS, Block, Wanted, check_dim, cut_short

FASTTEXT = struct.pack("<i", 793712314)
MAX_WORD = 10_000  # bytes


class _Fields:
    def __init__(self, stream: Any) -> None:
        self.stream, self.line = stream, 1

    def take(self, size: int) -> bytes:
        if len(data := self.stream.read(size)) < size:
            raise cut_short(self.line)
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
    fields, size = _Fields(stream), 4 * check_dim(dim)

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


def read_fasttext(stream: IO[bytes], wanted: Wanted, scratch: Path) -> Iterator[Block]:
    """A word's vector is the mean of its own row and its n-grams'. Those are mapped from a file in `scratch`."""
    from gensim.models.fasttext import ft_ngram_hashes

    fields = _Fields(stream)
    _, version, dim, *_, model, buckets, shortest, longest, _, _ = fields.unpack("14id")
    entries, count, _, _, pruned = fields.unpack("3i2q")
    if version == 11 and model == 3:  # fastText gives its old classifiers no n-grams
        longest = 0
    kept = []
    for row in range(entries):
        spelled, _ = fields.word(b"\0"), fields.unpack("qb")
        if row < count and (word := wanted(fields.line, spelled)) is not None:
            kept.append((word, row, spelled.decode(errors="replace")))
    if pruned > 0 or fields.unpack("?")[0]:
        raise Unreadable(None, "it is a quantised fastText model. Import the .bin or .vec that it was made from")
    shape = fields.unpack("2q")
    if shape != (count + buckets, check_dim(dim)):
        raise Unreadable(None, "its fastText header does not fit its matrix. Fetch or write it again")
    with TemporaryFile(dir=scratch) as copy:
        shutil.copyfileobj(stream, copy, 1 << 22)
        size = copy.tell()
        copy.seek(4 * shape[0] * dim)  # to the output matrix, which is not used
        is_quantised, *outputs = struct.unpack("<?2q", copy.read(17).ljust(17, b"\0"))
        output_bytes = 0 if is_quantised else 4 * outputs[0] * outputs[1]
        if size < 4 * shape[0] * dim + 17 + output_bytes:
            raise cut_short(None)
        table = np.asarray(np.memmap(copy, "<f4", "r", shape=shape))
        for some in row_slices(len(kept), BLOCK_ROWS):
            block = kept[some]
            hashes: Iterator[list[int]] = (
                ft_ngram_hashes(w, shortest, longest, buckets) if buckets and w != "</s>" else [] for *_, w in block
            )
            rows = [[row, *(count + at for at in found)] for (_, row, _), found in zip(block, hashes, strict=True)]
            sizes = np.array(list(map(len, rows)))
            sums = reduce_runs(table, np.concatenate(rows), offsets_of(sizes), np.add)
            yield Block([word for word, *_ in block], sums / sizes[:, None], [row + 2 for _, row, _ in block])
