"""Word analogies and word similarity. Both score only the items whose words are all known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Integers, row_lengths
from lexloom.evaluate.scores import Outcomes

BATCH_WORDS, BATCH_QUESTIONS = 256, 5000
FIRST_RIVALS, MOST_RIVALS = 256, 8192  # words at a time. Wrong answers lose to many, so they leave early
TIE = 1e-6


def rank_correlation(ours: Floats, theirs: Floats) -> Outcomes:
    """Give Spearman's correlation as the mean product of ranks, less a zero-mean term that corrects its variance."""
    ranks = pl.DataFrame({"ours": ours, "theirs": theirs}).select(pl.all().rank())
    x, y = ranks.select(((pl.all() - pl.all().mean()) / pl.all().std(0)).fill_nan(0)).to_numpy().T
    correlation = (x * y).sum() / max(len(x), 1)
    return Outcomes.independent(100 * (x * y - correlation * (x * x + y * y - 2) / 2), "Spearman")


def _batches(questions: Integers) -> Iterator[Integers]:
    start, words = 0, set()
    for end, question in enumerate(questions.tolist(), 1):
        words.update(question[:3])
        if len(words) >= BATCH_WORDS or end - start == BATCH_QUESTIONS or end == len(questions):
            yield questions[start:end]
            start, words = end, set()


def _beaten(cosines: Floats, asked: Integers, needed: Floats, own: Integers) -> Flags:
    """Flag the questions for which a word other than their `own` four scores above what is `needed`.

    `asked` has each question's three rows of `cosines`.
    """
    a, b, c = asked.T
    pairs, pair_of = np.unique(a * len(cosines) + b, return_inverse=True)
    offsets = cosines[pairs % len(cosines)] - cosines[pairs // len(cosines)]
    least = np.full(len(cosines), np.inf, np.float32)
    np.minimum.at(least, c, needed)
    # Few columns could get there even with the best of all the offsets.
    rivals = np.flatnonzero(offsets.max(axis=0) + (cosines - least[:, None]).max(axis=0) >= -TIE)
    margins = offsets[:, rivals][pair_of] + cosines[:, rivals][c] - needed[:, None]
    question, rival = np.nonzero(margins >= -TIE)
    wins = (margins[question, rival] > TIE) | (rivals[rival] < own[question, 3])  # a tie goes to the commoner word
    return np.bincount(question[wins & (own[question] != rivals[rival, None]).all(axis=1)], minlength=len(asked)) > 0


class Scorer:
    """Words match without regard to case, the commonest spelling first, as in gensim."""

    def __init__(
        self, words: Sequence[str], vectors: Floats, tokenize: Callable[[list[str]], list[list[str]]] | None = None
    ) -> None:
        """`tokenize` finds the words that the corpus spelled otherwise, in simplified Chinese say."""
        self._vectors, self._tokenize = np.asarray(vectors, np.float32), tokenize
        self._lengths = row_lengths(self._vectors)
        self._rows = dict(zip(map(str.lower, reversed(words)), reversed(range(len(words))), strict=True))

    def _unit(self, rows: Integers) -> Floats:
        return self._vectors[rows] / self._lengths[rows, None]

    def _solved(self, questions: Integers) -> Flags:
        """Flag the questions that 3CosAdd solves. Each drops out as soon as a word beats its answer."""
        a, b, c, answers = map(self._unit, questions.T)
        needed = np.einsum("ij,ij->i", b - a + c, answers)
        standing = np.flatnonzero((questions[:, :3] != questions[:, 3:]).all(axis=1) & np.isfinite(needed))
        first, size = 0, FIRST_RIVALS
        while len(standing) and first < len(self._vectors):
            words, asked = np.unique(questions[standing, :3], return_inverse=True)
            cosines = self._unit(words) @ self._vectors[first : first + size].T
            cosines /= self._lengths[first : first + size]
            standing = standing[~_beaten(cosines, asked.reshape(-1, 3), needed[standing], questions[standing] - first)]
            first, size = first + size, min(2 * size, MOST_RIVALS)
        return np.bincount(standing, minlength=len(questions)) > 0

    def _numbered(self, items: Sequence[Sequence[str]], size: int) -> tuple[Integers, Flags]:
        found = {word: self._rows.get(word.lower(), -1) for word in {word for item in items for word in item}}
        others = [word for word, row in found.items() if row < 0 and not (word.isascii() and word.isalpha())]
        if self._tokenize and others:
            for word, tokens in zip(others, self._tokenize(others), strict=False):
                found[word] = self._rows.get(tokens[0].lower(), -1) if len(tokens) == 1 else -1
        rows = np.array([[found[word] for word in item] for item in items], np.int64).reshape(-1, size)
        known = rows.min(axis=1) >= 0
        return rows[known], known

    def analogies(self, questions: Sequence[Sequence[str]]) -> Outcomes:
        """Give the accuracy over the whole vocabulary. Questions with the same answer are a group."""
        rows, _ = self._numbered(questions, 4)
        solved = np.concatenate([np.zeros(0, bool), *map(self._solved, _batches(rows))])
        return Outcomes(100.0 * solved, rows[:, 3], len(rows), len(questions))

    def similarity(self, pairs: Sequence[tuple[str, str, float]]) -> Outcomes:
        rows, known = self._numbered([pair[:2] for pair in pairs], 2)
        cosines = np.einsum("ij,ij->i", *map(self._unit, rows.T))
        return replace(rank_correlation(cosines, np.array([pair[2] for pair in pairs])[known]), items=len(pairs))
