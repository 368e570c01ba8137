"""A vector for any string, and its nearest words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers, filled_rows, row_lengths, unit_rows
from lexloom._utils.lazy import pl
from lexloom._utils.nearest import largest_products
from lexloom.corpus.columns import read_table
from lexloom.errors import InputError
from lexloom.model.context import sums_by_word
from lexloom.model.folder import HISTORY, NGRAM_VECTORS, NGRAMS, PROJECTION, TEXT_VECTORS, VECTORS, VOCABULARY, WORDS
from lexloom.model.sentences import word_weights
from lexloom.versions.manifest import Manifest

if TYPE_CHECKING:  # these are imported at their first use, which a known word does not need
    from lexloom.corpus.tokenizer import Tokenizer
    from lexloom.model.ngrams import NgramTable
    from lexloom.model.stems import Stems

STEM_WEIGHT = 2.5
Origin = Literal["known", "inferred", "none"]
type Rows = tuple[pl.DataFrame, Floats]
Neighbors = list[tuple[str, float]]


class Found(NamedTuple):
    vectors: Floats
    places: Integers  # in the vocabulary, or -1


def _loosely(word: str) -> str:
    return word.lower().replace("_", " ")


def keyed_vectors(words: list[str], vectors: Floats) -> Any:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.shape[1], dtype=vectors.dtype)
    keyed.add_vectors(words, np.asarray(vectors))
    return keyed


class Lookup:
    """Queries are cleaned and tokenised as the corpus was."""

    def __init__(self, folder: Path, manifest: Manifest | Mapping[str, Any], rows: Rows | None = None) -> None:
        """`rows` are a vocabulary and its vectors, to use in place of the folder's. Pickles hold JSON manifests."""
        self.manifest = manifest if isinstance(manifest, Manifest) else Manifest.from_json(manifest)
        self.folder, self._rows = folder, rows
        self.name, self.version, self.label = self.manifest.name, self.manifest.version, self.manifest.label
        self.space = self.manifest.space
        self.vectors: Floats = rows[1] if rows else self._array(VECTORS)
        self.words: list[str] = (
            rows[0]["word"].to_list() if rows else (folder / WORDS).read_bytes().decode().split("\n")[:-1]
        )
        self._places = dict(zip(self.words, range(len(self.words)), strict=True))
        self._length = self.manifest.length  # of the space's vectors: 1, or an import's median

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.manifest.to_json(), self._rows)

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
    def vocabulary(self) -> pl.DataFrame:
        """Each `word` and its `count`."""
        return self._rows[0] if self._rows else read_table(self.folder / VOCABULARY)

    @property
    def is_of_base(self) -> Flags:
        """Which rows may be a base's ordinary words: those with the count 0, in a version that has a base."""
        is_unused: Flags = self.vocabulary["count"].to_numpy() == 0
        return is_unused & bool(self.manifest.base)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        from lexloom.model.probes import CheckedTokenizer

        return CheckedTokenizer(self.manifest.tokenizer, self._places)

    @cached_property
    def ngram_table(self) -> NgramTable:
        from lexloom.model.ngrams import NgramTable

        return NgramTable(read_table(self.folder / NGRAMS)["ngram"], self._array(NGRAM_VECTORS))

    @cached_property
    def _stems(self) -> Stems:
        from lexloom.model.stems import Stems

        return Stems(self.vocabulary["word"], self.vectors)

    def _from_form(self, words: pl.Series) -> Floats:
        return self._length * unit_rows(
            self.ngram_table.embed(words) + STEM_WEIGHT / self._length * self._stems.embed(words)
        )

    @cached_property
    def _lengths(self) -> Floats:
        return row_lengths(self.vectors)

    @cached_property
    def frequencies(self) -> Floats:
        """Each word's share of the corpus, which weighs it in a text. Within a space it moves as slowly as the word."""
        frequencies: Floats = self.vocabulary["count"].to_numpy() / (self.manifest.tokens or 1)
        if HISTORY in self.manifest.files:
            held = read_table(self.folder / HISTORY, ["frequency"])["frequency"].to_numpy()
            frequencies[: len(held)] = held  # an extension has added words after these
        return frequencies

    @cached_property
    def _shares(self) -> Floats:
        """The frequencies and last, at -1, an unseen word's."""
        return np.append(self.frequencies, 0)

    @cached_property
    def text_vectors(self) -> Floats | None:
        """The rows that `encode` sums, if the space has such a table. The words that an extension added have none."""
        return self._array(TEXT_VECTORS) if TEXT_VECTORS in self.manifest.files else None

    def text_rows(self, tokens: list[str], embedded: Floats | None = None) -> Floats:
        """What each token adds to a text's vector. One that has no row in `text_vectors` adds its word vector.

        `embedded` is `embed_tokens` of the tokens, if that is at hand.
        """
        if (table := self.text_vectors) is None:
            raise InputError(f"{self.label} has no table for texts. A training with --new-space gives it one.")
        places = self._token_places(tokens)
        has_row = (places >= 0) & (places < len(table))
        rows = np.asarray(table)[places * has_row].astype(np.float32)
        if embedded is not None:
            rows[~has_row] = embedded[~has_row]
        elif not has_row.all():
            rows[~has_row] = self.embed_tokens(list(compress(tokens, ~has_row)))
        return rows

    def with_manifest(self, manifest: Manifest) -> Self:
        return type(self)(self.folder, manifest, self._rows)

    def with_tables(
        self, vocabulary: pl.DataFrame, vectors: Floats, frequencies: Floats, ngrams: NgramTable, texts: Floats | None
    ) -> Self:
        """A model in memory, with this one's tokeniser and space."""
        other = type(self)(self.folder, self.manifest, (vocabulary, vectors))
        other.frequencies, other.ngram_table, other.text_vectors = frequencies, ngrams, texts
        return other

    @cached_property
    def _loose_places(self) -> dict[str, int]:
        return {_loosely(word): place for word, place in reversed(self._places.items())}

    def _token_places(self, tokens: Sequence[str]) -> Integers:
        places = np.fromiter(map(self._places.get, tokens, repeat(-1)), np.int64, len(tokens))
        if self.manifest.imported:  # whose tokeniser is not known, so that "New York" must find new_york
            for at in np.flatnonzero(places < 0).tolist():
                places[at] = self._loose_places.get(_loosely(tokens[at]), -1)
        return places

    def _parts(self, strings: Sequence[str]) -> list[list[str]]:
        """A known word as it is, and any other string's tokens."""
        others = list({string for string, place in zip(strings, self._token_places(strings), strict=True) if place < 0})
        tokens = dict(zip(others, self.tokenizer.tokenize_all(others), strict=True)) if others else {}
        return [tokens.get(string, [string]) for string in strings]

    def places(self, words: Sequence[str]) -> Integers:
        """Each word's row in `vectors`, or -1."""
        return self._token_places([parts[0] if len(parts) == 1 else "" for parts in self._parts(words)])

    def index(self, word: str) -> int | None:
        """The word's row in `vectors`, if it has one."""
        place = self._places[word] if word in self._places else int(self.places([word])[0])
        return place if place >= 0 else None

    def tokenize(self, text: str) -> list[str]:
        return self.tokenizer.tokenize(text)

    def known_tokens(self, texts: list[str]) -> tuple[int, int]:
        """How many of the texts' tokens have vectors of their own, and how many there are."""
        words, tokens, _ = self.tokenizer.encode_texts(texts)
        return int((self._token_places(words.to_list()) >= 0)[tokens].sum()), len(tokens)

    def _find_tokens(self, tokens: list[str]) -> Found:
        places = self._token_places(tokens)
        vectors = np.asarray(self.vectors)[places]
        if unseen := [tokens[at] for at in np.flatnonzero(places < 0).tolist()]:
            vectors[places < 0] = self._from_form(pl.Series(unseen))
        return Found(vectors, places)

    def _find(self, strings: list[str]) -> Found:
        parts = self._parts(strings)
        flat = [token for part in parts for token in part]
        found, sizes = self._find_tokens(flat), np.array([len(part) for part in parts], np.int64)
        if (sizes == 1).all():
            return found
        owners = np.repeat(np.arange(len(strings)), sizes)
        is_alone = sizes[owners] == 1
        weighted = found.vectors * word_weights(flat, self._shares[found.places])[:, None]
        vectors, places = (
            self._length * unit_rows(sums_by_word(weighted, owners, len(strings))),
            np.full(len(strings), -1),
        )
        vectors[sizes == 1], places[sizes == 1] = found.vectors[is_alone], found.places[is_alone]
        return Found(vectors, places)

    def embed(self, words: Iterable[str] | str) -> Floats:
        """A row for each word, or one vector for one string.

        An unseen word gets a vector from its form, a phrase from its words, and a string with nothing to go
        on gets zeros.
        """
        return self._find([words]).vectors[0] if isinstance(words, str) else self._find(list(words)).vectors

    def embed_tokens(self, tokens: list[str]) -> Floats:
        """`embed` for what `tokenize` gave, which need not be cleaned again."""
        return self._find_tokens(tokens).vectors

    def origins(self, words: Iterable[str]) -> list[Origin]:
        """Where `embed` gets each vector: a `known` word's own, one `inferred` from its form or parts, or `none`."""
        vectors, places = self._find([words] if isinstance(words, str) else list(words))
        return [
            "known" if place >= 0 else "inferred" if is_filled else "none"
            for place, is_filled in zip(places, filled_rows(vectors), strict=True)
        ]

    def _nearest(self, vectors: Floats, k: int, without: Sequence[Sequence[int]]) -> list[Neighbors]:
        if k < 0:
            raise InputError(f"k is how many neighbours to give, so it cannot be {k}.")
        lengths = self._lengths if self.manifest.imported or self._length != 1 else None
        most = k + max(map(len, without), default=0)
        rows, cosines = largest_products(unit_rows(vectors.astype(np.float32)), np.asarray(self.vectors), most, lengths)
        found = []
        for *best, excluded, is_filled in zip(
            rows.tolist(), cosines.tolist(), without, filled_rows(vectors), strict=True
        ):
            nearest = [(self.words[row], cosine) for row, cosine in zip(*best, strict=True) if row not in excluded]
            found.append(nearest[:k] if is_filled else [])
        return found

    def nearest(self, vector: Floats, k: int = 10, without: Iterable[str] = ()) -> Neighbors:
        """The words nearest to any vector, and their cosines. Empty for zeros."""
        return self._nearest(np.asarray(vector)[None], k, [self.places(list(without)).tolist()])[0]

    def neighbors_of(self, words: Iterable[str], k: int = 10) -> list[Neighbors]:
        """`neighbors` for each of many words, which is many times faster than one at a time."""
        vectors, places = self._find(list(words))
        return self._nearest(vectors, k, places[:, None].tolist())

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two words, or 0 if there is nothing to go on for either."""
        first, second = unit_rows(self.embed([a, b]))
        return float(first @ second)

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> Neighbors:
        """`a` is to `b` as `c` is to what? The best answers and their cosines to b - a + c."""
        vectors = unit_rows(self.embed([a, b, c]))
        return self.nearest(vectors[1] - vectors[0] + vectors[2], k, [a, b, c]) if filled_rows(vectors).all() else []

    def projection(self, dim: int) -> Floats:
        """`vectors @ projection(dim)` keeps the strongest directions. It is the same for every version of the space."""
        if not 0 < dim <= self.dim:
            raise InputError(f"{self.label} has {self.dim} dimensions, so it cannot be projected to {dim}.")
        return np.array(self._array(PROJECTION)[:, :dim])

    def to_gensim(self) -> Any:
        """A copy of the known words' vectors, as gensim's `KeyedVectors`."""
        keyed = keyed_vectors(self.words, self.vectors)
        keyed.expandos["count"] = self.vocabulary["count"].to_numpy(writable=True)
        return keyed
