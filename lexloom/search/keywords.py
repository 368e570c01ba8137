"""An index's keywords: the terms that its words and a query's stand for, and their BM25 weights."""

import json
from pathlib import Path

import numpy as np

from lexloom._utils.arrays import Floats, Integers, offsets_of
from lexloom._utils.bm25 import Bm25
from lexloom.corpus.chinese import HAN_RUN
from lexloom.corpus.columns import take_runs
from lexloom.corpus.stemming import stems_of
from lexloom.corpus.stopwords import OF_QUERIES
from lexloom.search import files


def _characters(word: str) -> list[str]:
    """A Chinese word's characters are terms too, since related words share them and a query may be cut differently."""
    return list(word) if len(word) > 1 and HAN_RUN.fullmatch(word) else []


def write_keywords(folder: Path, words: list[str], tokens: Integers, offsets: Integers) -> None:
    numbers: dict[str, int] = {}
    terms = [[stem, *_characters(word)] for word, stem in zip(words, stems_of(words), strict=True)]
    flat = np.array([numbers.setdefault(term, len(numbers)) for each in terms for term in each], np.int32)
    starts = offsets_of(list(map(len, terms)))
    in_text, ends = take_runs(flat, starts, tokens)
    weights = Bm25.of_passages(in_text, ends[offsets], len(numbers))
    for name, array in zip(files.KEYWORDS, weights.arrays, strict=True):
        np.save(folder / name, array)
    np.save(folder / files.STEMS, flat[starts[:-1]])
    (folder / files.TERMS).write_text(json.dumps(list(numbers)), encoding="utf-8")


def _numbered(file: Path) -> dict[str, int]:
    return {name: at for at, name in enumerate(json.loads(file.read_bytes()))}


class WordKeywords:
    """Each word is a term, as in the indexes of earlier formats."""

    def __init__(self, folder: Path, passages: int) -> None:
        weights, rows, starts = (files.mapped(folder / name) for name in files.KEYWORDS)
        self.bm25 = Bm25(weights, rows, starts, passages)
        self._words = _numbered(folder / files.WORDS)

    def own_terms(self, words: list[str]) -> Integers:
        """Give the number of each word's term, or -1 if no passage has it."""
        return np.array([self._words.get(word, -1) for word in words], np.int64)

    def asked_by(self, words: list[str]) -> Integers:
        """Give the terms to look for."""
        return self.own_terms(words)

    def rarity_of_words(self, numbers: Integers) -> Floats:
        """Give the inverse document frequency of the index's own words."""
        return self.bm25.rarity(numbers)


class StemmedKeywords(WordKeywords):
    """The terms are stems and Chinese characters."""

    def __init__(self, folder: Path, passages: int) -> None:
        super().__init__(folder, passages)
        self._terms, self._stems = _numbered(folder / files.TERMS), files.mapped(folder / files.STEMS)

    def own_terms(self, words: list[str]) -> Integers:
        # The index's own words keep their stored stems, so that they are found whatever a later stemmer does.
        numbers = super().own_terms(words)
        stemmed = np.array([self._terms.get(stem, -1) for stem in stems_of(words)], np.int64)
        return np.where(numbers < 0, stemmed, self._stems[numbers])

    def asked_by(self, words: list[str]) -> Integers:
        """Function words are left out, unless there is nothing else. "How" is rare in answers, but finds none."""
        words = [word for word in words if word.lower() not in OF_QUERIES] or words
        characters = [self._terms.get(character, -1) for word in words for character in _characters(word)]
        return np.append(self.own_terms(words), np.array(characters, np.int64))

    def rarity_of_words(self, numbers: Integers) -> Floats:
        return self.bm25.rarity(self._stems[numbers])
