"""fastText's way with unseen words: the mean of the rows that their n-grams hash to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers, offsets_of, reduce_runs, row_slices
from lexloom.versions.manifest import Subwords

END_OF_LINE = "</s>"  # fastText gives this word no n-grams.
WORDS_AT_ONCE = 10_000
_FNV_BASIS, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)


@dataclass(frozen=True)
class Buckets:
    subwords: Subwords
    vectors: Floats

    def rows_of(self, words: Sequence[bytes]) -> tuple[Integers, Integers]:
        """Give the row of each n-gram of the words, word by word, and how many each word has."""
        marked = [word and b"<%b>" % word for word in words]
        signed, lengths = np.frombuffer(b"".join(marked), np.int8), list(map(len, marked))
        # fastText sign-extends each byte, and takes any but UTF-8's continuation bytes to start a character.
        codes, is_edge = signed.astype(np.uint32), np.append(signed.view(np.uint8) >> 6 != 2, True)
        offsets, at = offsets_of(lengths), np.flatnonzero(is_edge[:-1])
        owners = np.repeat(np.arange(len(words)), lengths)[at]
        is_first, sizes, hashes = at == offsets[owners], np.zeros_like(at), np.full(len(at), _FNV_BASIS)
        found = [(owners[:0], hashes[:0])]
        while len(at):  # Each turn adds a byte to every n-gram that can still grow.
            hashes, at = (hashes ^ codes[at]) * _FNV_PRIME, at + 1
            sizes, is_last = sizes + is_edge[at], at == offsets[owners + 1]
            is_mark = (sizes == 1) & (is_first | is_last)
            is_ngram = is_edge[at] & (self.subwords.shortest <= sizes) & (sizes <= self.subwords.longest) & ~is_mark
            found.append((owners[is_ngram], hashes[is_ngram]))
            goes_on = ~is_last & (sizes < self.subwords.longest)
            at, owners, is_first, sizes, hashes = (each[goes_on] for each in (at, owners, is_first, sizes, hashes))
        owners, hashes = map(np.concatenate, zip(*found, strict=True))
        return hashes[np.argsort(owners, kind="stable")] % len(self.vectors), np.bincount(owners, minlength=len(words))

    def sums(self, words: Sequence[bytes]) -> tuple[Floats, Integers]:
        """Give the sum of each word's rows, and their number."""
        rows, counts = self.rows_of(words)
        return reduce_runs(np.asarray(self.vectors), rows, offsets_of(counts), np.add), counts

    def _spelled(self, word: str) -> bytes:
        try:
            return b"" if word == END_OF_LINE else word.encode(self.subwords.encoding)
        except UnicodeError:  # The model cannot have met such a word, so it has no n-grams.
            return b""

    def embed(self, words: Sequence[str]) -> Floats:
        """Give each word the mean of its n-grams' rows, or zeros if it has none."""
        vectors = np.empty((len(words), self.vectors.shape[1]), np.float32)
        for some in row_slices(len(words), WORDS_AT_ONCE):
            sums, counts = self.sums(list(map(self._spelled, words[some])))
            vectors[some] = sums / counts.clip(min=1)[:, None]
        return vectors

    def used_by(self, words: Sequence[str]) -> Flags:
        """Tell which rows any of the words has."""
        is_used = np.zeros(len(self.vectors), bool)
        for some in row_slices(len(words), WORDS_AT_ONCE):
            is_used[self.rows_of(list(map(self._spelled, words[some])))[0]] = True
        return is_used
