"""BM25. bm25s weighs each word in each passage. It is slow to import, so a query only sums those weights."""

from itertools import pairwise
from typing import Self

import numpy as np

from lexloom._utils.arrays import Floats, Integers


def inverse_document_frequency(having: Integers | Floats, passages: float) -> Floats:
    """Give BM25's weight for words that stand in so many of the passages."""
    weights: Floats = np.log((passages + 1) / (having + 0.5), dtype=np.float32)
    return weights


class Bm25:
    def __init__(self, weights: Floats, rows: Integers, starts: Integers, passages: int) -> None:
        """The arrays are a sparse matrix by columns, with a row for each passage and a column for each word."""
        self._weights, self._rows, self._starts = self.arrays = weights, rows, starts
        self._passages = passages

    @classmethod
    def of_passages(cls, tokens: Integers, offsets: Integers, words: int) -> Self:
        """Each token is the id of one of so many `words`, and `offsets` says where the passages start."""
        import bm25s

        passages = [tokens[start:end].tolist() for start, end in pairwise(offsets.tolist())]
        found = bm25s.BM25(csc_backend="scipy").build_index_from_ids(list(range(words)), passages, show_progress=False)
        return cls(found["data"], found["indices"], found["indptr"], len(passages))

    def rarity(self, words: Integers) -> Floats:
        """Return BM25's inverse document frequency for each word id. The id -1 is a word that no passage has."""
        having = np.where(words < 0, 0, self._starts[words + 1] - self._starts[words])
        return inverse_document_frequency(having, self._passages)

    def _spans(self, words: Integers) -> list[slice]:
        return [slice(self._starts[word], self._starts[word + 1]) for word in words[words >= 0].tolist()]

    def matches(self, words: Integers, budget: int | None = None) -> tuple[Integers, Floats]:
        """The passages that have any of the words, and their scores. A `budget` of matches leaves out common words."""
        spans = sorted(self._spans(words), key=lambda span: span.stop - span.start)
        sizes = np.cumsum([span.stop - span.start for span in spans])
        spans = [slice(0, 0), *spans[: np.searchsorted(sizes, budget, "right") if budget else None]]
        rows = np.concatenate([self._rows[span] for span in spans])
        weights = np.concatenate([self._weights[span] for span in spans])
        if len(rows) > self._passages / 10:  # a slot for every passage is then faster than sorting
            sums = np.bincount(rows, weights)
            return (rows := np.flatnonzero(sums > 0)), sums[rows].astype(np.float32)
        rows, ids = np.unique(rows, return_inverse=True)
        return rows, np.bincount(ids, weights).astype(np.float32)

    def scores(self, words: Integers, rows: Integers) -> Floats:
        found, rows = np.zeros(len(rows), np.float32), rows.astype(self._rows.dtype)
        for span in self._spans(words):
            having = self._rows[span]
            at = np.minimum(having.searchsorted(rows), len(having) - 1)
            found += np.where(having[at] == rows, self._weights[span][at], 0)
        return found
