"""Read fastText's .bin, and the older one that has no signature."""

import struct
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

import numpy as np

from lexloom._utils.arrays import Floats, row_slices
from lexloom._utils.spooling import ArrayFile
from lexloom.corpus.readers.stream import Unreadable
from lexloom.formats.binary import Fields
from lexloom.formats.rows import BLOCK_ROWS, Block, Contents, Wanted, check_dim, save_buckets
from lexloom.model.buckets import END_OF_LINE, Buckets
from lexloom.versions.manifest import Subwords

SIGNATURE = struct.pack("<i", 793712314)
NEWEST = 12
CLASSIFIER = 3
_HEADER = "12id3iq"


class _Header(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    shortest: int
    longest: int
    update_rate: int
    sample: float
    entries: int
    words: int
    labels: int
    tokens: int


def is_fasttext(head: bytes) -> bool:
    """The older format is known by a header whose numbers fit together."""
    if head.startswith(SIGNATURE):
        return True
    if len(head) < struct.calcsize(f"<{_HEADER}"):
        return False
    header = _Header(*struct.unpack_from(f"<{_HEADER}", head))
    return {header.loss, header.model} <= {1, 2, 3} and 0 < header.words == header.entries - header.labels


def _matrix(fields: Fields, rows: int, dim: int) -> Iterator[Floats]:
    for first in range(0, rows, BLOCK_ROWS):
        yield np.frombuffer(fields.take(4 * dim * min(BLOCK_ROWS, rows - first)), "<f4").reshape(-1, dim)


def _check_end(fields: Fields, is_signed: bool, dim: int) -> None:
    """The output matrix is not used, but a file that lacks some of it was cut."""
    if not (is_signed and fields.unpack("?")[0]):
        for _ in _matrix(fields, fields.unpack("2q")[0], dim):
            pass


def read_fasttext(stream: IO[bytes], head: bytes, wanted: Wanted, folder: Path) -> Contents:
    """A word's vector is the mean of its own row and its n-grams'. The latter are saved in `folder`."""
    fields, is_signed = Fields(stream), head.startswith(SIGNATURE)
    version = fields.unpack("2i")[1] if is_signed else 0
    if version > NEWEST:
        raise Unreadable(None, f"it has fastText's format {version}, and lexloom reads {NEWEST}. Import its .vec")
    header = _Header(*fields.unpack(_HEADER))
    dim, pruned = check_dim(header.dim), fields.unpack("q")[0] if is_signed else -1
    kept = []
    for row in range(header.entries):
        spelled, _ = fields.word(b"\0"), fields.unpack("qb")
        if row < header.words and (word := wanted(row + 2, spelled)) is not None:
            # In the days of the older format, the end of a line had n-grams too.
            kept.append((word, row, b"" if is_signed and word == END_OF_LINE else spelled))
    fields.has_lines = False  # The matrices follow the last word.
    if pruned > 0 or (is_signed and fields.unpack("?")[0]):
        raise Unreadable(None, "it is a quantised fastText model. Import the .bin or .vec that it was made from")
    if min(header.words - 1, header.buckets) < 0 or fields.unpack("2q") != (header.words + header.buckets, dim):
        raise Unreadable(None, "its fastText header does not fit its matrix. Fetch or write it again")
    is_old_classifier = version < NEWEST and header.model == CLASSIFIER  # fastText gives those no n-grams.
    has_ngrams = header.buckets > 0 and header.longest >= max(header.shortest, 1) and not is_old_classifier
    subwords = Subwords(header.shortest, header.longest, wanted.encoding) if has_ngrams else None

    def blocks() -> Iterator[Block]:
        with TemporaryDirectory(dir=folder) as scratch:
            with ArrayFile(own := Path(scratch) / "own.npy", np.float32) as out:
                for part in _matrix(fields, header.words, dim):
                    out.append(part)
            parts = _matrix(fields, header.buckets, dim)
            buckets = Buckets(subwords, save_buckets(parts, folder)) if subwords else None
            for _ in parts:  # A classifier's buckets may hold only pairs of words.
                pass
            _check_end(fields, is_signed, dim)
            for some in row_slices(len(kept), BLOCK_ROWS):
                words, rows, spellings = map(list, zip(*kept[some], strict=True))
                vectors = np.load(own, "r")[rows]
                if buckets:
                    sums, counts = buckets.sums(spellings)
                    vectors = (vectors + sums) / (counts[:, None] + 1)
                yield Block(words, vectors, [row + 2 for row in rows])

    return Contents("fasttext", blocks(), subwords)
