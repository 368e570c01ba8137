"""Word analogies and word similarity. Both score only the items whose words are all known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import fsspec
import numpy as np
import polars as pl

from lexloom.arrays import Flags, Floats, Integers, unit_rows

BATCH_WORDS = 256
MIN_KNOWN = 10


@dataclass(frozen=True)
class Score:
    value: float | None  # out of 100; None if too few items are known
    known: int
    items: int
    applicable: bool = True  # False for a set in another language than the model's


class Outcomes(NamedTuple):
    """A set's known items, one by one, so that two models can be compared on each."""

    points: Floats  # their mean is the score
    groups: Integers  # items of one group are not independent
    items: int

    @staticmethod
    def joined(parts: Sequence["Outcomes"]) -> "Outcomes":
        points, groups, items = zip(*parts, strict=True)
        return Outcomes(np.concatenate(points), np.concatenate(groups), sum(items))

    @property
    def score(self) -> Score:
        return Score(float(self.points.mean()) if len(self.points) >= MIN_KNOWN else None, len(self.points), self.items)


def _rows(path: Path) -> Iterator[list[str]]:
    with fsspec.open(str(path), "rt", encoding="utf-8-sig", compression="infer") as file:
        lines = file.read().splitlines()
    return (line.split() for line in lines if line.strip() and not line.startswith("#"))


def read_analogies(path: Path) -> dict[str, list[list[str]]]:
    """Questions `a b c d` by section, from a file in word2vec's layout."""
    sections: dict[str, list[list[str]]] = {}
    section = ""
    for row in _rows(path):
        if row[0] == ":":
            section = " ".join(row[1:])
        else:
            sections.setdefault(section, []).append(row)
    return sections


def read_pairs(path: Path) -> list[tuple[str, str, float]]:
    return [(a, b, float(score)) for a, b, score in _rows(path)]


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

    def __init__(self, words: Sequence[str], vectors: Floats) -> None:
        self._unit = unit_rows(np.asarray(vectors, np.float32))
        self._places = {word.lower(): place for place, word in reversed(list(enumerate(words)))}

    def _numbered(self, items: Sequence[Sequence[str]], size: int) -> tuple[Integers, Flags]:
        places = np.array([[self._places.get(word.lower(), -1) for word in item] for item in items], np.int64)
        known = places.reshape(-1, size).min(axis=1) >= 0
        return places.reshape(-1, size)[known], known

    def analogies(self, questions: Sequence[Sequence[str]]) -> Outcomes:
        """Accuracy over the whole vocabulary. Questions with the same answer are a group."""
        places, _ = self._numbered(questions, 4)
        return Outcomes(100.0 * _solved(self._unit, places), places[:, 3], len(questions))

    def similarity(self, pairs: Sequence[tuple[str, str, float]]) -> Outcomes:
        """Spearman's correlation between the cosines and the people's scores: the mean product of their ranks."""
        places, known = self._numbered([pair[:2] for pair in pairs], 2)
        cosines = np.einsum("ij,ij->i", self._unit[places[:, 0]], self._unit[places[:, 1]])
        ranks = pl.DataFrame({"ours": cosines, "theirs": np.array([pair[2] for pair in pairs])[known]}).select(
            pl.all().rank()
        )
        ours, theirs = ranks.select(((pl.all() - pl.all().mean()) / pl.all().std(0)).fill_nan(0))
        return Outcomes(100 * (ours * theirs).to_numpy(), np.arange(len(places)), len(pairs))
