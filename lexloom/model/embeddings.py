"""A published version: words, words in context, new words and texts."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np

from lexloom._utils.arrays import (
    Flags,
    Floats,
    Integers,
    blocks,
    filled_rows,
    offsets_of,
    reduce_runs,
    row_lengths,
    unit,
    unit_rows,
)
from lexloom._utils.lazy import pl
from lexloom.corpus.columns import text_column
from lexloom.errors import InputError
from lexloom.model.context import context_views, mixed, neighbour_weights, predicted, sums_by_word
from lexloom.model.folder import CONTEXT_MAP
from lexloom.model.lookup import Found
from lexloom.model.neighbors import NeighborLookup, Neighbors
from lexloom.model.sentences import BY_FREQUENCY, PASSAGE, Pooling, pool, word_weights

if TYPE_CHECKING:
    from lexloom.corpus.tokenizer import Tokenized
    from lexloom.model.matrix import Matrix, Missing

BATCH_CHARACTERS = 4_000_000
STRETCH_TOKENS = 20_000
FORM_SHARE = 0.4  # of a new word's vector; its contexts give the rest
_NO_CORPUS = "It was imported with no corpus: import it again with --corpus."
_BLANK = re.compile(r"_{3,}")


def _check_share(m: float) -> float:
    if not 0 <= m <= 1:
        raise InputError(f"m is the share of a word's global vector, from 0 to 1, so it cannot be {m}.")
    return m


def text_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in [texts] if isinstance(texts, str) else texts:
        if not isinstance(text, str) and text is not None and text == text:  # None and NaN are missing texts
            raise InputError(f"A text must be a string, not {type(text).__name__}. Join tokens with spaces.")
        batch.append(text if isinstance(text, str) else "")
        if (size := size + len(batch[-1]) + 20) >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


class Embeddings(NeighborLookup):
    """Get one from `lexloom.load`."""

    default_share = 0.4

    @cached_property
    def _context_map(self) -> Floats:
        if not self.manifest.tokens:
            raise InputError(f"{self.label} knows nothing of contexts. {_NO_CORPUS}")
        return np.asarray(self._array(CONTEXT_MAP))

    def _contexts(self, found: Found, tokens: Integers, offsets: Integers, wanted: Flags | None = None) -> Floats:
        """What its context predicts of each `wanted` token, given by its row in `found`. Several may be summed."""
        views = context_views(found.vectors, self._shares[found.places], tokens, offsets, wanted)
        return predicted(views, self._context_map)

    def in_context(self, tokens: Sequence[str] | str, m: float | None = None, pooled: bool = False) -> Floats:
        """A row for each token of one text: share `m` of its global vector, and the rest from the words around it.

        With `pooled`, the occurrences of a word share all their contexts. A string is tokenised first.
        """
        return next(self.in_contexts([self.tokenize(tokens) if isinstance(tokens, str) else tokens], m, pooled))

    def in_contexts(
        self, texts: Iterable[Sequence[str]], m: float | None = None, pooled: bool = False
    ) -> Iterator[Floats]:
        """`in_context` for each of many tokenised texts, which is faster than one at a time."""
        m, places = _check_share(self.default_share if m is None else m), dict[str, int]()
        numbers = [np.array([places.setdefault(token, len(places)) for token in text], np.int64) for text in texts]
        found = self._compose(self._parts(list(places)))
        for used, tokens in (np.unique(text, return_inverse=True) for text in numbers):
            yield self._in_context(Found(found.vectors[used], found.places[used]), tokens, m, pooled)

    def _in_context(self, found: Found, tokens: Integers, m: float, pooled: bool) -> Floats:
        contexts = self._contexts(found, tokens, offsets_of([len(tokens)]))
        if pooled:
            return mixed(m, found.vectors, sums_by_word(contexts, tokens, len(found.places)))[tokens]
        return mixed(m, found.vectors[tokens], contexts)

    def _around(self, text: str, word: str | None) -> tuple[list[str], Flags]:
        """The text's tokens, with an empty one for each blank or occurrence of the word, and where those are."""
        parts = _BLANK.split(text)
        if word and len(parts) == 1:
            # Found before tokenising, since the segmenter may never have met the word, and cut through it.
            spelled, folded = (
                "\n\n".join(self.tokenizer.segments(text_column([part]))["text"]) for part in (word, text)
            )
            edge = "[A-Za-z]" if spelled.isascii() else "(?!)"  # only a Latin word can lie inside another
            parts = re.split(f"(?<!{edge}){re.escape(spelled)}(?!{edge})", folded) if spelled else parts
        tokens = [token for part in self.tokenizer.tokenize_all(parts) for token in [*part, ""]][:-1]
        return tokens, np.array([not token for token in tokens], bool)

    def _summed_context(self, texts: Iterable[str] | str, word: str | None) -> Floats:
        """Of the blanks, or of a text as a whole where it has none."""
        total = np.zeros((1, self.dim), np.float32)
        for text in [texts] if isinstance(texts, str) else texts:
            tokens, blanks = self._around(text, word)
            found = self._find_tokens(tokens)
            if blanks.any():
                total += self._contexts(found, np.arange(len(tokens)), offsets_of([len(tokens)]), blanks).sum(axis=0)
            elif found.vectors.any():
                sentence = unit_rows(neighbour_weights(self._shares[found.places])[None] @ unit_rows(found.vectors))
                nobody = np.zeros_like(sentence)
                total += predicted([sentence, nobody, nobody, np.ones((1, 1), np.float32)], self._context_map)
        return total

    def induce(self, contexts: Iterable[str] | str, word: str | None = None) -> Floats:
        """A vector for a new word, from sentences that have it or ___ in its place. `word` adds its form."""
        induced: Floats = mixed(FORM_SHARE, self.embed([word or ""]), self._summed_context(contexts, word))[0]
        return induced

    def neighbors(self, word: str, k: int = 10, context: str | None = None, phrases: bool | None = None) -> Neighbors:
        """The nearest other words and their cosines: to the word itself, or as it is used in a `context`.

        They include `phrases` if that is true, or if it is unset and the query is one.
        """
        if context is None and not phrases and (place := self._places.get(word)) is not None:
            return self._nearest(self._table[place : place + 1], k, [[word]], [False])[0]
        if context is None:
            return self.neighbors_of([word], k, phrases)[0]
        own, places = self._find([word])
        vectors = mixed(self.default_share, own, self._summed_context(context, word))
        return self.nearest(vectors[0], k, [word], self._wants_phrases(places, phrases)[0])

    def encode(self, texts: Iterable[str] | str, pooling: Pooling | None = None) -> Floats:
        """A row for each text, or one vector for one string. A text with no usable word gives zeros.

        By default it is the sum of the tokens' `text_rows`, at unit length, or `weighted` in a space that has none.
        The named poolings use the word vectors. `weighted` lets common words count for little, and `common` rare ones;
        both have unit length. `mean` and `max` treat all words alike.
        """
        pooling = pooling or self.default_pooling
        if pooling is not None and pooling not in get_args(Pooling):
            raise InputError(f"pooling is one of {', '.join(get_args(Pooling))}, not {pooling!r}.")
        if pooling in BY_FREQUENCY and not self.manifest.tokens:
            warnings.warn(f"{self.label} has no frequencies, so all words weigh the same. {_NO_CORPUS}", stacklevel=2)
        # One passage needs none of a batch's bookkeeping, which would take longer than the sum itself.
        if isinstance(texts, str) and pooling == self.default_pooling and len(texts) < 10 * PASSAGE:
            tokens = self.tokenize(texts)
            if len(tokens) <= PASSAGE:
                return unit(np.add.reduce(self.default_rows(tokens)))
        parts = [self.pool(self.tokenizer.encode_texts(batch), pooling) for batch in text_batches(texts)]
        vectors = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return vectors[0] if isinstance(texts, str) else vectors

    @property
    def default_pooling(self) -> Pooling | None:
        """None stands for the text table. A space's default never changes."""
        return "weighted" if self.text_table is None else None

    def default_rows(self, tokens: list[str]) -> Floats:
        """Give what each token adds to a text's vector under the default pooling."""
        if self.default_pooling is None:
            return self.text_rows(tokens)
        return self._weighted(tokens, *self._find_tokens(tokens), self.default_pooling)

    def _weighted(self, tokens: list[str], table: Floats, places: Integers, pooling: Pooling) -> Floats:
        if pooling in BY_FREQUENCY and self.manifest.tokens:
            table *= word_weights(tokens, self._shares[places], pooling)[:, None]
        return table

    def pool(self, texts: Tokenized, pooling: Pooling | None = None, table: Floats | None = None) -> Floats:
        """`encode` for tokenised texts. `table` is `embed_tokens` of their words, if that is at hand."""
        words, tokens, offsets = texts
        listed, pooling = words.to_list(), pooling or self.default_pooling
        if pooling is None:
            sums = reduce_runs(self.text_rows(listed, table), tokens, offsets, np.add)
            sums /= row_lengths(sums)[:, None]
            return sums
        table, places = self._find_tokens(listed) if table is None else (table.copy(), self._token_places(listed))
        table = self._weighted(listed, table, places, pooling)
        is_usable = filled_rows(table)[tokens]
        return pool(table, tokens[is_usable], offsets_of(is_usable)[offsets], pooling)

    def matrix(
        self, vocabulary: Any, missing: Missing = "form", counts: Mapping[str, int] | None = None, seed: int = 0
    ) -> Matrix:
        """`.weights`, whose row i belongs to a tokeniser's index i, and a `.report` on the words that are missing.

        `vocabulary` is a Keras `TextVectorization`, a legacy Keras `Tokenizer` or its JSON, a mapping from word to
        index, or a list. `counts` gives the report the share of tokens, if the tokeniser has none.
        """
        from lexloom.model.matrix import build_matrix

        return build_matrix(self, vocabulary, missing, counts, seed)

    def extend(self, texts: Iterable[str] | str, m: float = 1, min_count: int = 1) -> Self:
        """A model of the same space with the texts' unseen words added, by their forms and contexts there.

        With `m` below 1, known words keep that share of their vectors and take the rest from their use there.
        """
        segments = (self.tokenizer.segments(text_column(batch))["text"] for batch in text_batches(texts))
        parts = ((self.tokenizer.encode(each), 1) for each in segments)
        return self.extend_by_tokens(parts, m, lambda table: table.filter(pl.col("count") >= min_count))

    def extend_by_tokens(
        self, parts: Iterable[tuple[Tokenized, float]], m: float, choose: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> Self:
        """Each part has a weight. `choose` picks the words to add from a table of unseen `word`s and their `count`s."""
        _check_share(m)
        places: dict[str, int] = {}
        sums, counts = np.zeros((0, self.dim), np.float32), np.zeros(0, np.int64)
        for (words, tokens, offsets), weight in parts:
            found = self._find_tokens(words.to_list())
            numbers = np.array([places.setdefault(word, len(places)) for word in words], np.int64)
            if len(places) > len(counts):
                room = 2 * len(places) - len(counts)
                sums, counts = np.pad(sums, ((0, room), (0, 0))), np.pad(counts, (0, room))
            counts[numbers] += np.bincount(tokens, minlength=len(words))
            for first, end in blocks(offsets, STRETCH_TOKENS):
                used, local = np.unique(tokens[offsets[first] : offsets[end]], return_inverse=True)
                some = Found(found.vectors[used], found.places[used])
                wanted = (some.places[local] < 0) | (m < 1)
                contexts = self._contexts(some, local, offsets[first : end + 1] - offsets[first], wanted)
                moved, owners = np.unique(local[wanted], return_inverse=True)
                sums[numbers[used[moved]]] += weight * sums_by_word(contexts, owners, len(moved))
        seen = pl.DataFrame({"word": list(places), "count": counts[: len(places)]}, self.vocabulary.schema)
        known = self._token_places(list(places))
        new = choose(seen.filter(known < 0)).sort(-pl.col("count"), "word")
        added = mixed(FORM_SHARE, self._from_form(new["word"].to_list()), sums[[places[word] for word in new["word"]]])
        is_filled = filled_rows(added)
        vectors = np.concatenate([self.vectors, self._length * added[is_filled]])
        if m < 1:
            rows = known[known >= 0]
            vectors[rows] = self._lengths[rows, None] * mixed(m, vectors[rows], sums[: len(places)][known >= 0])
        return type(self)(self.folder, self.manifest, (pl.concat([self.vocabulary, new.filter(is_filled)]), vectors))
