"""Word analogies and word similarity. Both score only the items whose words are all known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lexloom.arrays import Flags, Floats, Integers, unit_rows
from lexloom.evaluate.scores import Outcomes

BATCH_WORDS = 256


def rank_correlation(ours: Floats, theirs: Floats) -> Outcomes:
    """Spearman's: the mean product of the ranks, less a term of mean zero that gives it the right variance."""
    ranks = pl.DataFrame({"ours": ours, "theirs": theirs}).select(pl.all().rank())
    x, y = ranks.select(((pl.all() - pl.all().mean()) / pl.all().std(0)).fill_nan(0)).to_numpy().T
    correlation = (x * y).sum() / max(len(x), 1)
    return Outcomes.independent(100 * (x * y - correlation * (x * x + y * y - 2) / 2), "Spearman")


def _batches(questions: Integers) -> Iterator[Integers]:
    start, words = 0, set()
    for end, question in enumerate(questions.tolist(), 1):
        words.update(question[:3])
        if len(words) >= BATCH_WORDS or end == len(questions):
            yield questions[start:end]
            start, words = end, set()


def _solved(unit: Floats, questions: Integers) -> Flags:
    """3CosAdd. Questions share their words, so each word's cosines are found once for a batch."""
    solved, scores = [], np.empty(len(unit), np.float32)
    for batch in _batches(questions):
        words, places = np.unique(batch[:, :3], return_inverse=True)
        cosines = unit[words] @ unit.T
        for question, (a, b, c) in zip(batch, places.reshape(-1, 3).tolist(), strict=True):
            np.subtract(cosines[b], cosines[a], out=scores)
            scores += cosines[c]
            scores[question[:3]] = -np.inf
            solved.append(scores.argmax() == question[3])
    return np.array(solved, bool)


class Scorer:
    """Words match without regard to case, the commonest spelling first, as in gensim."""

    def __init__(
        self, words: Sequence[str], vectors: Floats, tokenize: Callable[[list[str]], list[list[str]]] | None = None
    ) -> None:
        """`tokenize` finds the words that the corpus spelled otherwise, in simplified Chinese say."""
        self._unit, self._tokenize = unit_rows(np.asarray(vectors, np.float32)), tokenize
        self._places = {word.lower(): place for place, word in reversed(list(enumerate(words)))}

    def _numbered(self, items: Sequence[Sequence[str]], size: int) -> tuple[Integers, Flags]:
        found = {word: self._places.get(word.lower(), -1) for word in {word for item in items for word in item}}
        others = [word for word, place in found.items() if place < 0 and not (word.isascii() and word.isalpha())]
        for word, tokens in zip(others, self._tokenize(others) if self._tokenize and others else [], strict=False):
            found[word] = self._places.get(tokens[0].lower(), -1) if len(tokens) == 1 else -1
        places = np.array([[found[word] for word in item] for item in items], np.int64).reshape(-1, size)
        known = places.min(axis=1) >= 0
        return places[known], known

    def analogies(self, questions: Sequence[Sequence[str]]) -> Outcomes:
        """Accuracy over the whole vocabulary. Questions with the same answer are a group."""
        places, _ = self._numbered(questions, 4)
        return Outcomes(100.0 * _solved(self._unit, places), places[:, 3], len(places), len(questions))

    def similarity(self, pairs: Sequence[tuple[str, str, float]]) -> Outcomes:
        places, known = self._numbered([pair[:2] for pair in pairs], 2)
        cosines = np.einsum("ij,ij->i", self._unit[places[:, 0]], self._unit[places[:, 1]])
        return replace(rank_correlation(cosines, np.array([pair[2] for pair in pairs])[known]), items=len(pairs))
