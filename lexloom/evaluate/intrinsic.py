"""Word analogies and word similarity. Both score only the items whose words are all known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import fsspec
import numpy as np
import polars as pl

from lexloom.arrays import Flags, Floats, Integers, unit_rows

BATCH_WORDS = 256


@dataclass(frozen=True)
class Score:
    value: float | None  # out of 100; None if too few items are known
    known: int
    items: int
    applicable: bool = True  # False for a set in another language than the model's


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

    def analogies(self, sections: Mapping[str, Sequence[Sequence[str]]]) -> dict[str, Score]:
        """Accuracy over the whole vocabulary, for each section."""
        scores = {}
        for name, items in sections.items():
            solved = _solved(self._unit, self._numbered(items, 4)[0])
            scores[name] = Score(100 * float(solved.mean()) if len(solved) else None, len(solved), len(items))
        return scores

    def similarity(self, pairs: Sequence[tuple[str, str, float]]) -> Score:
        """Spearman's correlation between the cosines and the people's scores."""
        places, known = self._numbered([pair[:2] for pair in pairs], 2)
        cosines = np.einsum("ij,ij->i", self._unit[places[:, 0]], self._unit[places[:, 1]])
        table = pl.DataFrame({"ours": cosines, "theirs": np.array([pair[2] for pair in pairs])[known]})
        value = table.select(pl.corr("ours", "theirs", method="spearman").fill_nan(None) * 100).item()
        return Score(value, len(places), len(pairs))


def pooled(scores: Sequence[Score]) -> Score:
    """The accuracy over several sections together."""
    known = sum(score.known for score in scores)
    right = sum((score.value or 0) * score.known for score in scores)
    return Score(right / known if known else None, known, sum(score.items for score in scores))
