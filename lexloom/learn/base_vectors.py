"""A base's vectors of many texts, kept by the texts' content so that none is encoded twice."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, Hashes, Integers, among, blocks, offsets_of, unit_rows
from lexloom.corpus.hashing import hash_texts

ENCODED = "encoded.npz"
CHARACTERS_AT_ONCE = 30_000  # a few seconds of a small transformer on one thread


class Encoded(NamedTuple):
    hashes: Hashes  # of each text together with the base's revision
    vectors: Floats

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            return cls(stored["hashes"], stored["vectors"])

    def save(self, file: Path) -> None:
        with file.open("wb") as stream:
            np.savez(stream, hashes=self.hashes, vectors=self.vectors)


def encode_new(
    texts: Sequence[str],
    revision: str,
    encode: Callable[[list[str]], Floats],
    earlier: Iterable[Encoded],
    on_progress: Callable[[Callable[[], Encoded]], None],
) -> Encoded:
    """Give the texts' unit vectors, and encode only those that nothing `earlier` has. Other texts leave no trace.

    `on_progress` is given a way to get what is done so far.
    """
    hashes = hash_texts(f"{revision} {text}" for text in texts)
    is_done, vectors = np.zeros(len(texts), bool), np.zeros((len(texts), 0), np.float16)

    def put(rows: Integers, found: Floats) -> None:
        nonlocal vectors
        if not is_done.any():
            vectors = np.zeros((len(texts), found.shape[1]), np.float16)
        vectors[rows], is_done[rows] = found, True

    for old in earlier:
        order = np.argsort(old.hashes)
        if len(rows := np.flatnonzero(among(hashes, old.hashes[order]))):
            put(rows, old.vectors[order[np.searchsorted(old.hashes[order], hashes[rows])]])
    lengths = np.array(list(map(len, texts)), np.int64)
    new = np.flatnonzero(~is_done)
    new = new[np.argsort(lengths[new], kind="stable")]  # Texts of like lengths need little padding.
    offsets = offsets_of(lengths[new])
    for first, end in blocks(offsets, CHARACTERS_AT_ONCE):
        put(new[first:end], unit_rows(encode([texts[at] for at in new[first:end]])))
        on_progress(lambda: Encoded(hashes[is_done], vectors[is_done]))
        progress.report(offsets[end] / offsets[-1])
    return Encoded(hashes, vectors)
