"""The words and phrases that are nearest to a string or a vector."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from lexloom._utils.arrays import Floats, Integers, filled_rows, unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.errors import InputError
from lexloom.model.lookup import Lookup

Neighbors = list[tuple[str, float]]


def _best(queries: Floats, names: list[str], table: Floats, k: int, lengths: Floats | None = None) -> list[Neighbors]:
    rows, cosines = largest_products(queries, table, k, lengths)
    return [
        [(names[row], cosine) for row, cosine in zip(*best, strict=True)]
        for best in zip(rows.tolist(), cosines.tolist(), strict=True)
    ]


class NeighborLookup(Lookup):
    @cached_property
    def _only_phrases(self) -> tuple[list[str], Floats]:
        """The phrases that are no words, and their directions."""
        is_own = self._token_places(self.phrases) < 0
        return list(compress(self.phrases, is_own)), unit_rows(self.phrase_vectors[is_own])

    def _nearest(
        self, vectors: Floats, k: int, without: Sequence[Collection[str]], with_phrases: Sequence[bool]
    ) -> list[Neighbors]:
        if k < 0:
            raise InputError(f"k is how many neighbours to give, so it cannot be {k}.")
        lengths = self._lengths if self.manifest.imported or self._length != 1 else None
        queries, most = unit_rows(vectors.astype(np.float32)), k + max(map(len, without), default=0)
        found = _best(queries, self.words, self._table, most, lengths)
        if wider := [at for at, is_wanted in enumerate(with_phrases) if is_wanted]:
            for at, phrases in zip(wider, _best(queries[wider], *self._only_phrases, most), strict=True):
                found[at] = sorted(found[at] + phrases, key=lambda neighbour: -neighbour[1])
        return [
            [neighbour for neighbour in nearest if neighbour[0] not in excluded][:k] if is_filled else []
            for nearest, excluded, is_filled in zip(found, without, filled_rows(vectors), strict=True)
        ]

    def _names(self, places: Integers) -> list[str]:
        """The word or phrase at each of `_find`'s places, or an empty string."""
        words, size = self.words, len(self)
        return ["" if at < 0 else words[at] if at < size else self.phrases[at - size] for at in places.tolist()]

    def _wants_phrases(self, places: Integers, asked: bool | None) -> list[bool]:
        """Unless the caller has said, a query gets phrases among its neighbours if it is one. A word never does."""
        return [place >= len(self) if asked is None else asked for place in places.tolist()]

    def nearest(self, vector: Floats, k: int = 10, without: Iterable[str] = (), phrases: bool = False) -> Neighbors:
        """The words nearest to any vector, with the `phrases` if asked, and their cosines. Empty for zeros."""
        listed = list(without)
        excluded = self._names(self._find(listed).places if phrases and listed else self.places(listed))
        return self._nearest(np.asarray(vector)[None], k, [excluded], [phrases])[0]

    def neighbors_of(self, words: Iterable[str], k: int = 10, phrases: bool | None = None) -> list[Neighbors]:
        """`neighbors` for each of many words, which is many times faster than one at a time."""
        vectors, places = self._find(list(words))
        return self._nearest(vectors, k, [[name] for name in self._names(places)], self._wants_phrases(places, phrases))

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two words, or 0 if there is nothing to go on for either."""
        first, second = unit_rows(self.embed([a, b]))
        return float(first @ second)

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Neighbors:
        """`a` is to `b` as `c` is to what? The best answers and their cosines to b - a + c."""
        vectors = unit_rows(self.embed([a, b, c]))
        return self.nearest(vectors[1] - vectors[0] + vectors[2], k, [a, b, c]) if filled_rows(vectors).all() else []
