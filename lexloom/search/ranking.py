"""Rank an index's passages: recall by text vector and keywords, then feedback, then a rerank token by token."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from lexloom._utils.arrays import Floats, Integers, offsets_of, ranges
from lexloom._utils.nearest import highest
from lexloom.search import files
from lexloom.search.keywords import StemmedKeywords, WordKeywords

Method = Literal["hybrid", "reranked", "vectors", "keywords"]
CANDIDATES, RERANKED, GRAPH_BREADTH = 50, 30, 128
KEYWORD_MATCHES = 10_000
FEEDBACK_PASSAGES, FEEDBACK_TEMPERATURE = 10, 0.15
PASSAGE_SIDE = 0.3
MAX_QUERY_TOKENS = 300  # that are compared one by one


class Weights(NamedTuple):
    """These say what each part of a hybrid score counts for, beside the cosine."""

    keywords: float
    feedback: float
    tokens: float


WEIGHTS = Weights(keywords=1.4, feedback=1.4, tokens=2)
BASE_WEIGHTS = Weights(keywords=0.6, feedback=1.4, tokens=1.5)  # A base makes the cosine better.
TRANSFORMER_WEIGHTS = Weights(keywords=0.5, feedback=0.5, tokens=0)  # With no rerank, keywords would drown its cosine.
EARLIER_WEIGHTS = Weights(keywords=1, feedback=0, tokens=1)


class Query(NamedTuple):
    words: list[str]
    vector: Floats | None
    tokens: Floats | None  # the unit vectors of its first MAX_QUERY_TOKENS


def _feedback(vectors: Floats, scores: Floats) -> Floats:
    """Give each passage's mean cosine with the best ones. One that is far ahead has most of the say, and so stays."""
    best = highest(scores, FEEDBACK_PASSAGES)
    shares = np.exp((scores[best] - scores[best[0]]) / FEEDBACK_TEMPERATURE)
    cosines: Floats = vectors @ (shares @ vectors[best] / shares.sum())
    return cosines


def _weights(about: dict[str, Any]) -> Weights:
    if not about["version"]:
        return TRANSFORMER_WEIGHTS
    return BASE_WEIGHTS if about["has_base"] else WEIGHTS


class Ranker:
    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        # An index answers by the rules that it was built under.
        self._is_earlier = about["format"] < files.FIRST_STEMMED
        self._weights = EARLIER_WEIGHTS if self._is_earlier else _weights(about)
        self._keywords = (WordKeywords if self._is_earlier else StemmedKeywords)(folder, about["passages"])
        self._vectors, self._tokens, self._offsets = (
            files.mapped(folder / name) for name in (files.VECTORS, files.TOKENS, files.OFFSETS)
        )
        self._word_vectors = files.mapped(folder / files.WORD_VECTORS) if about["version"] else None
        self._graph = None
        if not about["exact"]:
            from usearch.index import Index as Graph

            self._graph = Graph.restore(str(folder / files.GRAPH), view=True, enable_key_lookups=False)
            self._graph.expansion_search, self._copies = GRAPH_BREADTH, files.mapped(folder / files.COPIES)

    def ranked(self, query: Query, k: int, method: Method) -> tuple[Integers, Floats]:
        """Give the rows of the `k` best passages, and their scores."""
        if query.vector is None or method == "keywords":
            rows, scores = self._keywords.bm25.matches(self._keywords.asked_by(query.words))
        else:
            rows = np.unique(self._nearest(query.vector, max(k, CANDIDATES)))
            if method == "hybrid":
                rows, scores = self._hybrid(query.vector, self._keywords.asked_by(query.words), rows, k)
            else:
                scores = self._vectors[rows] @ query.vector
            if method != "vectors" and query.tokens is not None:
                best, weight = highest(scores, max(k, RERANKED)), self._weights.tokens if method == "hybrid" else 1
                rows, scores = rows[best], scores[best] + weight * self._interaction(query, rows[best])
        best = highest(scores, k)
        return rows[best], scores[best]

    def _nearest(self, vector: Floats, k: int) -> Integers:
        if self._graph is None:
            return highest(self._vectors @ vector, k)
        rows: Integers = self._graph.search(vector, 2 * k, threads=1).keys.astype(np.int64)
        starts, ends = (self._copies[0].searchsorted(rows, side) for side in ("left", "right"))
        rows = np.sort(np.append(rows, self._copies[1][ranges(starts, np.minimum(ends - starts, k))]))
        return rows[highest(self._vectors[rows] @ vector, k)]  # the graph's own vectors are rounded

    def _hybrid(self, vector: Floats, terms: Integers, nearest: Integers, k: int) -> tuple[Integers, Floats]:
        """Score the `nearest` passages together with the best by keywords."""
        bm25 = self._keywords.bm25
        matching, rough = bm25.matches(terms, KEYWORD_MATCHES)
        rows = np.union1d(nearest, matching[highest(rough, max(k, CANDIDATES))])
        vectors, by_keywords = self._vectors[rows], bm25.scores(terms, rows)
        # A z-score measures no better, needs every passage's score, and grows with the size of the index.
        scale = bm25.rarity(terms).sum() if self._is_earlier else by_keywords.max(initial=0)
        scores = vectors @ vector + self._weights.keywords * by_keywords / max(float(scale), 1e-9)
        if self._weights.feedback and len(rows):
            scores += self._weights.feedback * _feedback(vectors, scores)
        return rows, scores

    def _interaction(self, query: Query, rows: Integers) -> Floats:
        """How well each token finds a match on the other side, rare ones counting most (late interaction)."""
        assert self._word_vectors is not None and query.tokens is not None
        lengths = self._offsets[rows + 1] - self._offsets[rows]
        scores, starts = np.zeros(len(rows), np.float32), offsets_of(lengths[lengths > 0])[:-1]
        if len(starts):
            words, ids = np.unique(self._tokens[ranges(self._offsets[rows], lengths)], return_inverse=True)
            cosines = query.tokens @ self._word_vectors[words].T
            asked = self._keywords.bm25.rarity(self._keywords.own_terms(query.words[:MAX_QUERY_TOKENS]))
            offered = self._keywords.rarity_of_words(words)[ids]
            of_query = asked @ np.maximum.reduceat(cosines[:, ids], starts, axis=1) / asked.sum()
            of_passage = np.add.reduceat(offered * cosines.max(axis=0)[ids], starts) / np.add.reduceat(offered, starts)
            scores[lengths > 0] = (1 - PASSAGE_SIDE) * of_query + PASSAGE_SIDE * of_passage
        return scores
