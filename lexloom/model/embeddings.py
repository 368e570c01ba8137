"""A published version, ready for look-ups."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom.arrays import Floats, row_lengths, unit_rows
from lexloom.corpus.columns import read_table
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.model.folder import NGRAM_VECTORS, NGRAMS, VECTORS, VOCABULARY
from lexloom.model.ngrams import NgramTable
from lexloom.model.probes import CheckedTokenizer


class Embeddings:
    """Get one from `lexloom.load`. Queries are cleaned and tokenised as the corpus was."""

    def __init__(self, folder: Path, manifest: Mapping[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        self.name: str = manifest["name"]
        self.version: int = manifest["version"]
        self.space: str = manifest["space"]
        self.label = f"{self.name}@{self.version}"
        self.vocabulary = read_table(folder / VOCABULARY)
        self.words: list[str] = self.vocabulary["word"].to_list()
        self.vectors: Floats = np.load(folder / VECTORS, mmap_mode="r")
        self._places = {word: place for place, word in enumerate(self.words)}

    def __repr__(self) -> str:
        return f"<Embeddings {self.label}: {len(self):,} words, {self.dim} dimensions>"

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        """Whether the word has a trained vector of its own."""
        return isinstance(word, str) and self.index(word) is not None

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return CheckedTokenizer(self.manifest["tokenizer"])

    @cached_property
    def _ngrams(self) -> NgramTable:
        ngrams = read_table(self.folder / NGRAMS)["ngram"]
        return NgramTable(ngrams, np.load(self.folder / NGRAM_VECTORS, mmap_mode="r"))

    @cached_property
    def _lengths(self) -> Floats:
        return row_lengths(self.vectors)

    def index(self, word: str) -> int | None:
        """The word's row in `vectors`, if it has one."""
        return self._places.get(word if word in self._places else self._tokenizer.as_word(word) or "")

    def tokenize(self, text: str) -> list[str]:
        return self._tokenizer.tokenize(text)

    def _token_vectors(self, tokens: list[str]) -> Floats:
        places = np.array([self._places.get(token, -1) for token in tokens], np.int64)
        vectors = np.asarray(self.vectors)[places]
        if unseen := [token for token in tokens if token not in self._places]:
            vectors[places < 0] = self._ngrams.embed(pl.Series(unseen))
        return vectors

    def embed(self, words: Iterable[str] | str) -> Floats:
        """A row for each word, or one vector for one string.

        An unseen word gets a vector from its form, a phrase from its words, and a string with nothing to go
        on gets zeros.
        """
        if isinstance(words, str):
            return self.embed([words]).ravel()
        words = list(words)
        others = list(dict.fromkeys(word for word in words if word not in self._places))
        tokens = dict(zip(others, self._tokenizer.tokenize_all(others), strict=True)) if others else {}
        parts = [tokens.get(word, [word]) for word in words]
        vectors = self._token_vectors([token for part in parts for token in part])
        sizes = np.array([len(part) for part in parts], np.int64)
        if (sizes == 1).all():
            return vectors
        result = np.zeros((len(words), self.dim), np.float32)
        result[sizes > 0] = np.add.reduceat(vectors, (np.cumsum(sizes) - sizes)[sizes > 0])
        result[sizes > 1] = unit_rows(result[sizes > 1])
        return result

    def _nearest(self, vector: Floats, k: int, without: Iterable[str]) -> list[tuple[str, float]]:
        if k < 0:
            raise InputError(f"k is how many neighbours to give, so it cannot be {k}.")
        if not vector.any():
            return []
        cosines = np.asarray(self.vectors) @ (vector / np.linalg.norm(vector)) / self._lengths
        excluded = {place for word in without if (place := self.index(word)) is not None}
        cosines[list(excluded)] = -np.inf
        k = min(k, len(self) - len(excluded))
        best = np.sort(np.argpartition(-cosines, k - 1)[:k])
        best = best[np.argsort(-cosines[best], kind="stable")]
        return [(self.words[place], float(cosines[place])) for place in best]

    def neighbors(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        """The nearest other words and their cosines. Empty for a string with nothing to go on."""
        return self._nearest(self.embed(word), k, [word])

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two words, or 0 if there is nothing to go on for either."""
        first, second = unit_rows(self.embed([a, b]))
        return float(first @ second)

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to what? The best answers and their cosines to b - a + c."""
        vectors = unit_rows(self.embed([a, b, c]))
        if not vectors.any(axis=1).all():
            return []
        return self._nearest(vectors[1] - vectors[0] + vectors[2], k, [a, b, c])
