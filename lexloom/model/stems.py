"""The known words that share a stem with an unseen one: `unicycle` for `unicycles`, `readable` for `unreadable`.

The n-gram table misses much of this, since it has no n-gram that only one word has.
"""

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats, Integers, offsets_of, weighted_sums
from lexloom.corpus.columns import HAN

LETTERS = 20  # Only so many letters of a word are compared.
MIN_STEM, MAX_PREFIX, MAX_ENDING = 4, 5, 4
BESIDE = np.arange(-2, 2)  # in alphabetical order, the words with the longest common start are adjacent


def _spelled(words: pl.Series) -> np.ndarray:
    return np.array(words.to_list(), f"U{LETTERS}")


def letters_of(spelled: np.ndarray) -> Integers:
    return spelled.view(np.uint32).reshape(*spelled.shape, LETTERS)


class Stems:
    def __init__(self, words: pl.Series, vectors: Floats) -> None:
        self._order, self._vectors = words.arg_sort().to_numpy(), np.asarray(vectors)
        self._sorted, self._lengths = _spelled(words.gather(self._order)), words.str.len_chars().to_numpy()

    def _without_endings(self, spelled: np.ndarray, lengths: Integers) -> Integers:
        """Give each word's index among the sorted words once its last letters are cut, or -1 if that is unknown."""
        kept = np.arange(LETTERS) < (lengths[:, None] - np.arange(1, MAX_ENDING + 1))[:, :, None]
        cut = np.where(kept, letters_of(spelled)[:, None], 0).view(spelled.dtype)[:, :, 0]
        indices = np.searchsorted(self._sorted, cut).clip(max=len(self._order) - 1)
        return np.where(self._sorted[indices] == cut, indices, -1)

    def embed(self, words: pl.Series) -> Floats:
        """Sum each word's relatives, weighted by how much of both words the stem is."""
        lengths = words.str.len_chars().to_numpy().astype(np.int64)
        is_spelled = ~words.str.contains(HAN).to_numpy()[:, None]
        owners, skipped = np.nonzero(is_spelled & (lengths[:, None] - np.arange(MAX_PREFIX + 1) >= MIN_STEM))
        rests = _spelled(words.gather(owners).str.slice(pl.Series(skipped)) if len(owners) else words[:0])
        beside = np.searchsorted(self._sorted, rests)[:, None] + BESIDE
        bare = np.full((len(rests), MAX_ENDING), -1)
        bare[skipped == 0] = self._without_endings(rests[skipped == 0], lengths[owners[skipped == 0]])
        candidates = np.hstack([beside, np.where(bare < beside[:, :1], bare, -1)])
        rest, column = np.nonzero((candidates >= 0) & (candidates < len(self._order)))
        owners, indices = owners[rest], candidates[rest, column]
        differs = letters_of(self._sorted[indices]) != letters_of(rests[rest])
        differs[:, -1] = True
        stems = np.minimum(differs.argmax(axis=1), lengths[owners] - skipped[rest])
        owners, relatives, stems = (column[stems >= MIN_STEM] for column in (owners, self._order[indices], stems))
        weights = ((stems / lengths[owners]) ** 3 * (stems / self._lengths[relatives]) ** 2).astype(np.float32)
        return weighted_sums(self._vectors, relatives, weights, offsets_of(np.bincount(owners, minlength=len(words))))
