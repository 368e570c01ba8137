"""What the readers of vector files share."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Flags, Floats
from lexloom._utils.spooling import ArrayFile
from lexloom.corpus.readers.stream import Unreadable
from lexloom.model.folder import BUCKETS
from lexloom.versions.manifest import Subwords

MAX_DIM = 4096
BLOCK_ROWS = 10_000


class Block(NamedTuple):
    words: list[str]
    vectors: Floats
    lines: list[int]  # in a binary file, the header counts as line 1 and each word as another


class Contents(NamedTuple):
    format: str
    blocks: Iterator[Block]
    subwords: Subwords | None = None  # of a file whose buckets are saved by the time that its blocks are read


def finite_rows(vectors: Floats) -> Flags:
    """A length that overflows counts as infinite too, since it would make every cosine NaN."""
    is_finite: Flags = np.isfinite(np.einsum("ij,ij->i", vectors, vectors))
    return is_finite


def save_buckets(parts: Iterable[Floats], folder: Path) -> Floats:
    """Write fastText's rows for n-grams as they arrive, and map them."""
    with ArrayFile(folder / BUCKETS, np.float32) as out:
        for part in parts:
            if not finite_rows(part).all():
                raise Unreadable(None, "the vectors of its n-grams have NaN or infinity. Fetch or train it again")
            out.append(part)
    saved: Floats = np.load(folder / BUCKETS, "r")
    return saved


def check_dim(dim: int) -> int:
    if not 0 < dim <= MAX_DIM:
        raise Unreadable(1, f"it has {dim:,} dimensions, and the limit is {MAX_DIM:,}")
    return dim


def cut_short(line: int | None) -> Unreadable:
    return Unreadable(line, "the file is cut short here. Fetch or write it again")


class Wanted:
    """Decides on each word as it streams by, and counts those left out."""

    def __init__(self, listed: Collection[str] | None, top: int | None, encoding: str, skip_undecodable: bool) -> None:
        self.encoding, self.left_out = encoding, Counter[str]()
        self._listed, self._top, self._skip_undecodable = listed, top, skip_undecodable
        self._seen: set[str] = set()

    def __call__(self, line: int, spelled: bytes, encoding: str | None = None) -> str | None:
        try:
            word = spelled.decode(encoding or self.encoding)
        except UnicodeError:
            if not self._skip_undecodable:
                advice = "Give --encoding, such as gb18030, or --skip-undecodable"
                raise Unreadable(line, f"this word does not decode. {advice}") from None
            self.left_out["undecodable"] += 1
            return None
        if (self._listed is not None and word not in self._listed) or len(self._seen) == self._top:
            self.left_out["unlisted"] += 1
        elif word in self._seen or not word or "\n" in word:
            self.left_out["repeated" if word in self._seen else "blank"] += 1
        else:
            self._seen.add(word)
            return word
        return None
