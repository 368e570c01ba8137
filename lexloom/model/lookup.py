"""A vector for any string."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress, filterfalse, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers, filled_rows, row_lengths, row_slices, unit_rows
from lexloom._utils.lazy import pl
from lexloom.corpus.columns import read_table
from lexloom.errors import InputError
from lexloom.model.buckets import Buckets
from lexloom.model.context import sums_by_word
from lexloom.model.folder import (
    BUCKETS,
    HISTORY,
    NGRAM_VECTORS,
    PHRASES,
    PROJECTION,
    TEXT_VECTORS,
    VECTORS,
    VOCABULARY,
    WORDS,
)
from lexloom.model.keys import ImportedKeys
from lexloom.model.phrases import Phrases, spelled
from lexloom.model.quantized import Table, as_table
from lexloom.model.sentences import word_weights
from lexloom.versions.manifest import Manifest

if TYPE_CHECKING:  # these are imported at their first use, which a known word does not need
    from lexloom.corpus.tokenizer import Tokenizer
    from lexloom.model.ngrams import NgramTable
    from lexloom.model.slips import Slips
    from lexloom.model.stems import Stems

STEM_WEIGHT = 2.5
FORM_CONFIDENCE = 0.8  # of a word whose n-grams are all known
GUESSES_AT_ONCE = 10_000  # unseen words, since finding each one's n-grams and relatives takes kilobytes
LONGEST_QUERY = 20  # tokens of a string that may be a phrase, which the segmenter may cut more finely in a query
Origin = Literal["known", "inferred", "none"]
type Rows = tuple[pl.DataFrame, Floats]


class Found(NamedTuple):
    vectors: Floats
    places: Integers  # in the vocabulary, or -1. Where phrases were looked for, theirs follow the words'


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
        self._keys = ImportedKeys(imported, self._places) if (imported := self.manifest.imported) else None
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
    def _table(self) -> Floats:
        """`vectors` as a plain array, since a memory map takes microseconds to index."""
        return np.asarray(self.vectors)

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

        return NgramTable.load(self.folder, as_table(self._array(NGRAM_VECTORS), self.dim))

    @cached_property
    def _stems(self) -> Stems:
        from lexloom.model.stems import Stems

        return Stems(self.words, self.vectors)

    @cached_property
    def buckets(self) -> Buckets | None:
        """fastText's own rows for n-grams, if it was imported with them."""
        imported = self.manifest.imported
        return Buckets(imported.subwords, self._array(BUCKETS)) if imported and imported.subwords else None

    def _from_form(self, words: list[str]) -> Floats:
        if self.buckets:
            return self.buckets.embed(words)
        return self._length * unit_rows(
            self.ngram_table.embed(words) + STEM_WEIGHT / self._length * self._stems.embed(words)
        )

    @cached_property
    def _slips(self) -> Slips:
        from lexloom.model.slips import Slips

        return Slips(self.words, self.frequencies, self.manifest.tokens or 0)

    def _guesses(self, unseen: list[str]) -> dict[int, dict[int, float]]:
        return self._slips.guesses(unseen) if self.manifest.corrects_spelling else {}

    def _of_unseen(self, words: list[str]) -> Floats:
        """Give each its form's vector or, as far as it is likely a misspelling, that of the word that was meant."""
        if len(words) > GUESSES_AT_ONCE:
            return np.concatenate([self._of_unseen(words[some]) for some in row_slices(len(words), GUESSES_AT_ONCE)])
        vectors = self._from_form(words)
        if guesses := self._guesses(words):
            from lexloom.model.slips import corrected

            slips = list(guesses)
            vectors[slips] = corrected(vectors[slips], list(guesses.values()), self._table)
        return vectors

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
    def text_table(self) -> Table | None:
        """`text_vectors` as they are stored."""
        return as_table(self._array(TEXT_VECTORS), self.dim) if TEXT_VECTORS in self.manifest.files else None

    @cached_property
    def text_vectors(self) -> Floats | None:
        """The rows that `encode` sums, if the space has such a table. The words that an extension added have none."""
        return None if self.text_table is None else np.asarray(self.text_table, np.float32)

    def text_rows(self, tokens: list[str], embedded: Floats | None = None) -> Floats:
        """What each token adds to a text's vector. One that has no row in `text_vectors` adds its word vector.

        `embedded` is `embed_tokens` of the tokens, if that is at hand.
        """
        if (table := self.text_table) is None:
            raise InputError(f"{self.label} has no table for texts. A training with --new-space gives it one.")
        places, size = self._token_places(tokens), len(table)
        rows = table.take(places, axis=0, mode="clip").astype(np.float32, copy=False)
        if others := [at for at, place in enumerate(places.tolist()) if not 0 <= place < size]:
            embed = self._of_unseen if size == len(self.words) else self.embed_tokens
            rows[others] = embed([tokens[at] for at in others]) if embedded is None else embedded[others]
        return rows

    @cached_property
    def phrase_table(self) -> Phrases:
        """The phrases as they are stored. They are read at their first use, which a known word does not need."""
        return Phrases.load(self.folder, self.dim) if PHRASES in self.manifest.files else Phrases.none(self.dim)

    @cached_property
    def phrases(self) -> list[str]:
        """The learned phrases, commonest first, spelled as people write them."""
        return self.phrase_table.table["phrase"].to_list()

    @cached_property
    def _phrase_rows(self) -> dict[str, int]:
        return {phrase: row for row, phrase in enumerate(self.phrases)}

    @cached_property
    def phrase_vectors(self) -> Floats:
        """A row for each of `phrases`. One that is a word too, as the segmenter may leave it whole, has the word's."""
        vectors, places = self._stored_phrases(slice(None)), self._token_places(self.phrases)
        vectors[places >= 0] = self.vectors[places[places >= 0]]
        return vectors

    def _stored_phrases(self, rows: Integers | slice) -> Floats:
        return self._length * unit_rows(self.phrase_table.vectors[rows].astype(np.float32, copy=False))

    def _rows_of_phrases(self, parts: Sequence[list[str]]) -> Integers:
        """Each tokenised string's row in `phrases`, or -1. Only Chinese can be a phrase and yet be one token."""
        rows = np.full(len(parts), -1)
        for at, tokens in enumerate(parts):
            if 1 < len(tokens) <= LONGEST_QUERY or (len(tokens) == 1 and not tokens[0].isascii()):
                rows[at] = self._phrase_rows.get(spelled(tokens), -1)
        return rows

    def with_manifest(self, manifest: Manifest) -> Self:
        return type(self)(self.folder, manifest, self._rows)

    def with_tables(
        self, vocabulary: pl.DataFrame, vectors: Floats, frequencies: Floats, ngrams: NgramTable, texts: Table | None
    ) -> Self:
        """A model in memory, with this one's tokeniser and space."""
        other = type(self)(self.folder, self.manifest, (vocabulary, vectors))
        other.frequencies, other.ngram_table, other.text_table = frequencies, ngrams, texts
        return other

    def _token_places(self, tokens: Sequence[str]) -> Integers:
        places = np.fromiter(map(self._places.get, tokens, repeat(-1)), np.int64, len(tokens))
        if self._keys:
            for at in np.flatnonzero(places < 0).tolist():
                places[at] = self._keys.place(tokens[at])
        return places

    def _parts(self, strings: Sequence[str]) -> list[list[str]]:
        """A known word as it is, as also one that fastText's n-grams embed, and any other string's tokens."""
        others = list({string for string, place in zip(strings, self._token_places(strings), strict=True) if place < 0})
        if self._keys:
            others = list(filterfalse(self._keys.is_verbatim, others))
        tokens = dict(zip(others, self.tokenizer.tokenize_all(others), strict=True)) if others else {}
        return [tokens.get(string, [string]) for string in strings]

    def _word_places(self, parts: list[list[str]]) -> Integers:
        return self._token_places([tokens[0] if len(tokens) == 1 else "" for tokens in parts])

    def places(self, words: Sequence[str]) -> Integers:
        """Each word's row in `vectors`, or -1."""
        return self._word_places(self._parts(words))

    def is_phrase(self, strings: Iterable[str]) -> Flags:
        """Whether each string is no word, but has a vector of its own among `phrase_vectors`."""
        parts = self._parts([strings] if isinstance(strings, str) else list(strings))
        return (self._rows_of_phrases(parts) >= 0) & (self._word_places(parts) < 0)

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
        vectors = self._table.take(places, axis=0)
        if unseen := (places < 0).nonzero()[0].tolist():
            vectors[unseen] = self._of_unseen([tokens[at] for at in unseen])
        return Found(vectors, places)

    def _find(self, strings: list[str]) -> Found:
        """Each string's vector: a word's own, or else a phrase's, or else one from its form or parts."""
        if (places := self._token_places(strings)).min(initial=0) >= 0:  # Known words need no tokenising.
            return Found(self._table[places], places)
        parts = self._parts(strings)
        vectors, places = self._compose(parts)
        if others := np.flatnonzero(places < 0).tolist():
            rows = self._rows_of_phrases([parts[at] for at in others])
            if (is_phrase := rows >= 0).any():
                at, rows = np.array(others)[is_phrase], rows[is_phrase]
                vectors[at], places[at] = self._stored_phrases(rows), len(self) + rows
        return Found(vectors, places)

    def _compose(self, parts: list[list[str]]) -> Found:
        """Give tokenised strings their vectors from words alone."""
        flat = [token for part in parts for token in part]
        found, sizes = self._find_tokens(flat), np.array([len(part) for part in parts], np.int64)
        if (sizes == 1).all():
            return found
        owners = np.repeat(np.arange(len(parts)), sizes)
        is_alone = sizes[owners] == 1
        weighted = found.vectors * word_weights(flat, self._shares[found.places])[:, None]
        vectors, places = (
            self._length * unit_rows(sums_by_word(weighted, owners, len(parts))),
            np.full(len(parts), -1),
        )
        vectors[sizes == 1], places[sizes == 1] = found.vectors[is_alone], found.places[is_alone]
        return Found(vectors, places)

    def embed(self, words: Iterable[str] | str) -> Floats:
        """A row for each word, or one vector for one string.

        Each of `phrases` has its own. An unseen word gets a vector from its form, other strings from their words,
        and one with nothing to go on gets zeros.
        """
        if not isinstance(words, str):
            return self._find(list(words)).vectors
        place = self._places.get(words)
        vector: Floats = self._find([words]).vectors[0] if place is None else self._table[place].copy()
        return vector

    def embed_tokens(self, tokens: list[str]) -> Floats:
        """`embed` for what `tokenize` gave, which need not be cleaned again."""
        return self._find_tokens(tokens).vectors

    def origins(self, words: Iterable[str]) -> list[Origin]:
        """Where `embed` gets each vector: it is a `known` word's, or else `inferred`, or there is `none`.

        A phrase's counts as inferred, since callers take `known` to mean that the string has a row in `vectors`.
        """
        vectors, places = self._find([words] if isinstance(words, str) else list(words))
        return [
            "known" if 0 <= place < len(self) else "inferred" if is_filled else "none"
            for place, is_filled in zip(places, filled_rows(vectors), strict=True)
        ]

    def confidence(self, words: Iterable[str]) -> Floats:
        """How far each of `embed`'s vectors can be trusted, from 1 for a known word or phrase to 0 for no vector.

        An unseen word has the chance that it is a misspelling, or else a share that says how familiar its form is.
        Any other string has the mean of its tokens'.
        """
        parts = self._parts([words] if isinstance(words, str) else list(words))
        tokens = list({token for part in parts for token in part})
        sure = dict.fromkeys(tokens, 1.0)
        if unseen := list(compress(tokens, self._token_places(tokens) < 0)):
            shares = FORM_CONFIDENCE * self.ngram_table.coverage(unseen)
            for at, chances in self._guesses(unseen).items():
                shares[at] = max(shares[at], *chances.values())
            sure.update(zip(unseen, shares.tolist(), strict=True))
        means = [sum(map(sure.__getitem__, part)) / max(len(part), 1) for part in parts]
        return np.where(self._rows_of_phrases(parts) >= 0, 1, means).astype(np.float32)

    @cached_property
    def _projection(self) -> Floats:
        return self._array(PROJECTION)

    def projection(self, dim: int) -> Floats:
        """`vectors @ projection(dim)` keeps the strongest directions. It is the same for every version of the space."""
        if not 0 < dim <= self.dim:
            raise InputError(f"{self.label} has {self.dim} dimensions, so it cannot be projected to {dim}.")
        return np.array(self._projection[:, :dim])

    def to_gensim(self) -> Any:
        """A copy of the known words' vectors, as gensim's `KeyedVectors`."""
        keyed = keyed_vectors(self.words, self.vectors)
        keyed.expandos["count"] = self.vocabulary["count"].to_numpy(writable=True)
        return keyed
