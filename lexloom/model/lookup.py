"""A vector for any string, and its nearest words."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from lexloom.arrays import Floats, Integers, filled_rows, row_lengths, unit_rows
from lexloom.corpus.columns import read_table
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.model.context import sums_by_word
from lexloom.model.folder import NGRAM_VECTORS, NGRAMS, VECTORS, VOCABULARY
from lexloom.model.ngrams import NgramTable
from lexloom.model.probes import CheckedTokenizer
from lexloom.model.sentences import word_weights
from lexloom.model.stems import Stems

STEM_WEIGHT = 2.5
Origin = Literal["known", "inferred", "none"]
Rows = tuple[pl.DataFrame, Floats]
Neighbors = list[tuple[str, float]]


class Found(NamedTuple):
    vectors: Floats
    places: Integers  # in the vocabulary, or -1


class Lookup:
    """Queries are cleaned and tokenised as the corpus was."""

    def __init__(self, folder: Path, manifest: Mapping[str, Any], rows: Rows | None = None) -> None:
        """`rows` are a vocabulary and its vectors, to use in place of the folder's."""
        self.folder, self.manifest = folder, manifest
        self.name: str = manifest["name"]
        self.version: int = manifest["version"]
        self.space: str = manifest["space"]
        self.label = f"{self.name}@{self.version}"
        self.vocabulary = rows[0] if rows else read_table(folder / VOCABULARY)
        self.vectors: Floats = rows[1] if rows else self._array(VECTORS)
        self.words: list[str] = self.vocabulary["word"].to_list()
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

    def _array(self, name: str) -> Floats:
        array: Floats = np.load(self.folder / name, mmap_mode="r")
        return array

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return CheckedTokenizer(self.manifest["tokenizer"])

    @cached_property
    def _ngrams(self) -> NgramTable:
        return NgramTable(read_table(self.folder / NGRAMS)["ngram"], self._array(NGRAM_VECTORS))

    @cached_property
    def _stems(self) -> Stems:
        return Stems(self.vocabulary["word"], self.vectors)

    def _from_form(self, words: pl.Series) -> Floats:
        return unit_rows(self._ngrams.embed(words) + STEM_WEIGHT * self._stems.embed(words))

    @cached_property
    def _lengths(self) -> Floats:
        return row_lengths(self.vectors)

    @cached_property
    def _shares(self) -> Floats:
        """Each word's share of the corpus, and last, at -1, an unseen word's."""
        shares: Floats = np.append(self.vocabulary["count"].to_numpy(), 0) / self.manifest["tokens"]
        return shares

    def index(self, word: str) -> int | None:
        """The word's row in `vectors`, if it has one."""
        return self._places.get(word if word in self._places else self.tokenizer.as_word(word) or "")

    def tokenize(self, text: str) -> list[str]:
        return self.tokenizer.tokenize(text)

    def known_tokens(self, texts: list[str]) -> tuple[int, int]:
        """How many of the texts' tokens have vectors of their own, and how many there are."""
        words, tokens, _ = self.tokenizer.encode_texts(texts)
        return int(np.array([word in self._places for word in words], bool)[tokens].sum()), len(tokens)

    def _find_tokens(self, tokens: list[str]) -> Found:
        places = np.fromiter(map(self._places.get, tokens, repeat(-1)), np.int64, len(tokens))
        vectors = np.asarray(self.vectors)[places]
        if unseen := [tokens[at] for at in np.flatnonzero(places < 0).tolist()]:
            vectors[places < 0] = self._from_form(pl.Series(unseen))
        return Found(vectors, places)

    def _find(self, strings: list[str]) -> Found:
        others = list(dict.fromkeys(string for string in strings if string not in self._places))
        tokens = dict(zip(others, self.tokenizer.tokenize_all(others), strict=True)) if others else {}
        parts = [tokens.get(string, [string]) for string in strings]
        flat = [token for part in parts for token in part]
        found, sizes = self._find_tokens(flat), np.array([len(part) for part in parts], np.int64)
        if (sizes == 1).all():
            return found
        owners = np.repeat(np.arange(len(strings)), sizes)
        is_alone = sizes[owners] == 1
        weighted = found.vectors * word_weights(pl.Series(flat, dtype=pl.String), self._shares[found.places])[:, None]
        vectors, places = unit_rows(sums_by_word(weighted, owners, len(strings))), np.full(len(strings), -1)
        vectors[sizes == 1], places[sizes == 1] = found.vectors[is_alone], found.places[is_alone]
        return Found(vectors, places)

    def embed(self, words: Iterable[str] | str) -> Floats:
        """A row for each word, or one vector for one string.

        An unseen word gets a vector from its form, a phrase from its words, and a string with nothing to go
        on gets zeros.
        """
        return self._find([words]).vectors[0] if isinstance(words, str) else self._find(list(words)).vectors

    def origins(self, words: Iterable[str]) -> list[Origin]:
        """Where `embed` gets each vector: a `known` word's own, one `inferred` from its form or parts, or `none`."""
        vectors, places = self._find([words] if isinstance(words, str) else list(words))
        return [
            "known" if place >= 0 else "inferred" if is_filled else "none"
            for place, is_filled in zip(places, filled_rows(vectors), strict=True)
        ]

    def nearest(self, vector: Floats, k: int = 10, without: Iterable[str] = ()) -> Neighbors:
        """The words nearest to any vector, and their cosines. Empty for zeros."""
        if k < 0:
            raise InputError(f"k is how many neighbours to give, so it cannot be {k}.")
        if not vector.any():
            return []
        cosines = np.asarray(self.vectors) @ (vector / np.linalg.norm(vector)).astype(np.float32) / self._lengths
        excluded = {place for word in without if (place := self.index(word)) is not None}
        cosines[list(excluded)] = -np.inf
        k = min(k, len(self) - len(excluded))
        best = np.sort(np.argpartition(-cosines, k - 1)[:k])
        best = best[np.argsort(-cosines[best], kind="stable")]
        return [(self.words[place], float(cosines[place])) for place in best]

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two words, or 0 if there is nothing to go on for either."""
        first, second = unit_rows(self.embed([a, b]))
        return float(first @ second)

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Neighbors:
        """`a` is to `b` as `c` is to what? The best answers and their cosines to b - a + c."""
        vectors = unit_rows(self.embed([a, b, c]))
        return self.nearest(vectors[1] - vectors[0] + vectors[2], k, [a, b, c]) if filled_rows(vectors).all() else []
