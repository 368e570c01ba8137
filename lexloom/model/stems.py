"""The known words that share a stem with an unseen one: `unicycle` for `unicycles`, `readable` for `unreadable`.

The n-gram table misses much of this, since it has no n-gram that only one word has.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np

from lexloom._utils.arrays import Floats, listed_sums
from lexloom.corpus.columns import has_han

LETTERS = 20  # Only so many letters of a word are compared.
MIN_STEM, MAX_PREFIX, MAX_ENDING = 4, 5, 4
BESIDE = 2  # words on each side. In alphabetical order, those with the longest common start are adjacent.


class Stems:
    def __init__(self, words: Sequence[str], vectors: Floats) -> None:
        self._rows, self._vectors = sorted(range(len(words)), key=words.__getitem__), np.asarray(vectors)
        self._sorted = [words[row] for row in self._rows]
        self._starts = {word[:MIN_STEM] for word in words}

    def _without_endings(self, word: str, end: int) -> list[int]:
        """Find, among the first `end` sorted words, those that are this one without its last letters."""
        found = []
        for size in range(max(len(word) - MAX_ENDING, MIN_STEM), min(len(word), LETTERS)):
            if (at := bisect_left(self._sorted, word[:size], 0, end)) < end and self._sorted[at] == word[:size]:
                found.append(at)
        return found

    def _relatives(self, word: str) -> tuple[list[int], list[float]]:
        """Give their rows, and weights that say how much of both words the stem is."""
        rows, weights, known, length = [], [], self._sorted, len(word)
        for skipped in range(0 if has_han(word) else min(MAX_PREFIX, length - MIN_STEM) + 1):
            if (start := word[skipped : skipped + MIN_STEM]) not in self._starts:
                continue
            rest = word[skipped : skipped + LETTERS]
            middle = bisect_left(known, rest)
            first = max(middle - BESIDE, 0)
            near = [*range(first, min(middle + BESIDE, len(known)))]
            if not skipped and first and known[first - 1].startswith(start):
                near += self._without_endings(word, first)
            for at in near:
                if (other := known[at]).startswith(start):
                    stem, most = MIN_STEM, min(len(rest), len(other), LETTERS - 1)
                    while stem < most and rest[stem] == other[stem]:
                        stem += 1
                    rows.append(self._rows[at])
                    weights.append((stem / length) ** 3 * (stem / len(other)) ** 2)
        return rows, weights

    def embed(self, words: Iterable[str]) -> Floats:
        """Give the weighted sum of each word's relatives."""
        found = list(map(self._relatives, words))
        return listed_sums(self._vectors, [rows for rows, _ in found], [weights for _, weights in found])
