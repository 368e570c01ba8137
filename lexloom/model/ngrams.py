"""Character n-grams, and the table that turns them into a vector for a word that was never seen.

A vocabulary's n-grams go by their hashes, which are found and sorted many times as fast as strings. Those of a few
words go by their spelling, since hashing has a fixed cost of a millisecond.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any, Final, Self

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Hashes, Integers, among, offsets_of, ranges, reduce_runs, unit_rows
from lexloom.corpus.columns import HAN, has_han, read_table
from lexloom.corpus.hashing import extended
from lexloom.model.folder import NGRAM_VECTORS, NGRAMS
from lexloom.model.quantized import Table, quantized

HAN_SIZES = range(1, 4)
ALPHABET_SIZES = range(3, 9)
FEW_WORDS = 100
BITS: Final = 4  # So few are enough, since a word sums dozens of rows and their rounding errors mostly cancel.
NEGATED = "¬"
HAN_NEGATION = "[不没沒无無非未]"
_UP_TO_NEGATION = f"^<{HAN_NEGATION}|^.*?不"  # elsewhere in a word, the others seldom negate


def _slices(length: int, sizes: range) -> list[slice]:
    return [slice(start, start + size) for size in sizes for start in range(length - size + 1)]


# Each of these cuts all the n-grams out of a marked word of one length, in one call.
_CUTTERS: dict[int, Callable[[str], tuple[str, ...]]] = {
    length: itemgetter(*_slices(length, ALPHABET_SIZES)) for length in range(4, 33)
}


def ngrams_of(word: str) -> Iterable[str]:
    """Give the n-grams that `Ngrams` finds in one word. Some may come twice."""
    marked, is_han = f"<{word}>", has_han(word)
    if not is_han and (cut := _CUTTERS.get(len(marked))):
        return cut(marked)
    negation = re.match(_UP_TO_NEGATION, marked)
    return (
        NEGATED + ngram if negation and part.start >= negation.end() else ngram
        for part in _slices(len(marked), HAN_SIZES if is_han else ALPHABET_SIZES)
        if (ngram := marked[part]) not in ("<", ">")
    )


def _code_points(texts: pl.Series) -> tuple[Integers, Integers]:
    """Give the code points of all the texts end to end, and how many each text has."""
    codes = np.frombuffer(texts.str.join().item().encode("utf-32-le"), "<u4")
    return codes, texts.str.len_chars().to_numpy().astype(np.int64)


def _prefixes(codes: Integers, starts: Integers, most: Integers, hashes: Hashes) -> Iterator[tuple[Integers, Hashes]]:
    """For each size from 1, yield which `starts` reach that far, and their `hashes` with those characters added."""
    indices = np.arange(len(starts), dtype=np.int32)
    for size in range(most.max(initial=0)):
        goes_on = most[indices] > size
        indices = indices[goes_on]
        hashes = extended(hashes[goes_on], codes[starts[indices] + size])
        yield indices, hashes


class Ngrams:
    """The distinct n-grams of some words, with < and > marking a word's two ends.

    Those after a Chinese negation start with ¬, so that 不满意 shares none with 满意. N-grams are numbered as in
    `hashes`, which is sorted. Word `owners[i]` has n-gram `numbers[i]`, and those pairs are sorted too.
    """

    def __init__(self, words: pl.Series, alphabet_sizes: range = ALPHABET_SIZES) -> None:
        self._marked = marked = "<" + words + ">"
        (codes, lengths), is_han = _code_points(marked), marked.str.contains(HAN).to_numpy()
        negations = marked.str.extract(_UP_TO_NEGATION, 0).str.len_chars().fill_null(2**31).to_numpy()
        owners, within = np.repeat(np.arange(len(words)), lengths), ranges(np.zeros_like(lengths), lengths)
        least = np.where(is_han, HAN_SIZES.start, alphabet_sizes.start)[owners]
        is_mark = (codes == ord("<")) | (codes == ord(">"))
        least = np.maximum(least, np.where(is_mark, 2, 1))  # a mark alone says nothing
        most = np.minimum(np.where(is_han, HAN_SIZES[-1], alphabet_sizes[-1])[owners], lengths[owners] - within)
        self._owners, self._within, self._is_negated = owners, within, within >= negations[owners]
        seeds = np.where(self._is_negated, extended(np.zeros(1, np.uint64), np.array([ord(NEGATED)], "u4")), 0)
        found: list[tuple[Integers, Hashes, Integers]] = [
            (np.zeros(0, np.int32), np.zeros(0, np.uint64), np.zeros(0, np.int8))
        ]
        for size, (indices, hashes) in enumerate(_prefixes(codes, np.arange(len(codes)), most, seeds), 1):
            is_wanted = least[indices] <= size
            found.append((indices[is_wanted], hashes[is_wanted], np.full(is_wanted.sum(), size, np.int8)))
        indices, hashes, sizes = map(np.concatenate, zip(*found, strict=True))
        del found
        self.hashes, numbers = np.unique(hashes, return_inverse=True)
        self._starts, self._sizes = np.empty(len(self.hashes), np.int32), np.empty(len(self.hashes), np.int8)
        self._starts[numbers], self._sizes[numbers] = indices, sizes
        pairs = np.sort(owners[indices] << 32 | numbers)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        self.owners, self.numbers = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)

    def spelled(self, numbers: Integers | slice) -> pl.Series:
        indices = self._starts[numbers]
        parts = {"start": self._within[indices], "size": self._sizes[numbers], "negated": self._is_negated[indices]}
        ngram = pl.col("word").str.slice(pl.col("start"), pl.col("size"))
        table = pl.DataFrame({"word": self._marked.gather(self._owners[indices]), **parts})
        return table.select(ngram=pl.when("negated").then(NEGATED + ngram).otherwise(ngram)).to_series()


@dataclass(frozen=True)
class NgramTable:
    ngrams: pl.Series  # sorted
    vectors: Table
    rows: Integers | None = None  # Each n-gram's row in `vectors`, unless they are in the same order.

    @classmethod
    def load(cls, folder: Path, vectors: Table) -> Self:
        table = read_table(folder / NGRAMS)
        return cls(table["ngram"], vectors, table["row"].to_numpy() if "row" in table else None)

    def save(self, folder: Path, **columns: Flags) -> None:
        """N-grams that stand in the same words have the same vector, so storing each once halves the table."""
        records = quantized(self.vectors, BITS).records
        seen: dict[bytes, int] = {}
        in_order = records if self.rows is None else records[self.rows]
        rows = [seen.setdefault(record, len(seen)) for record in in_order.view(f"V{records.itemsize}").tolist()]
        pl.DataFrame({"ngram": self.ngrams, "row": pl.Series(rows, dtype=pl.Int32), **columns}).write_parquet(
            folder / NGRAMS
        )
        np.save(folder / NGRAM_VECTORS, np.frombuffer(b"".join(seen), records.dtype))

    def vectors_of(self, chosen: Integers | Flags | slice) -> Floats:
        return self.vectors[chosen if self.rows is None else self.rows[chosen]]

    def filter(self, wanted: Flags) -> Self:
        rows = np.flatnonzero(wanted) if self.rows is None else self.rows[wanted]
        return type(self)(self.ngrams.filter(wanted), self.vectors, rows)

    @cached_property
    def _index(self) -> tuple[Hashes, Integers]:
        (codes, lengths), hashes = _code_points(self.ngrams), np.zeros(len(self.ngrams), np.uint64)
        for indices, so_far in _prefixes(codes, offsets_of(lengths)[:-1], lengths, hashes):
            hashes[indices] = so_far
        order = np.argsort(hashes)
        return hashes[order], order

    def words_having(self, found: Ngrams) -> Integers:
        """For each of the table's n-grams, how many of some words have it."""
        (hashes, order), having = self._index, np.zeros(len(self.ngrams), np.int64)
        is_found = among(hashes, found.hashes)
        counts = np.bincount(found.numbers, minlength=len(found.hashes))
        having[order[is_found]] = counts[found.hashes.searchsorted(hashes[is_found])]
        return having

    def shared_by(self, found: Ngrams) -> Flags:
        """Which n-grams two or more of some words have. Any other would hint at a word that is no longer published."""
        return self.words_having(found) > 1

    @cached_property
    def places(self) -> dict[str, int]:
        """Each n-gram's place in `ngrams`."""
        return dict(zip(self.ngrams.to_list(), range(len(self.ngrams)), strict=True))

    def _rows_of(self, word: str) -> list[int]:
        """Give the row in `vectors` of each distinct n-gram that the word and the table have."""
        numbers: set[Any] = set(map(self.places.get, ngrams_of(word)))
        numbers.discard(None)
        return list(numbers if self.rows is None else map(self.rows.item, numbers))

    def coverage(self, words: Iterable[str]) -> Floats:
        """Give the share of each word's n-grams that the table has."""
        return np.array([len(self._rows_of(word)) / max(len(set(ngrams_of(word))), 1) for word in words])

    def _sums_of_many(self, words: pl.Series) -> Floats:
        wanted, (hashes, order) = Ngrams(words), self._index
        indices = hashes.searchsorted(wanted.hashes).clip(max=len(hashes) - 1)
        is_known = hashes[indices] == wanted.hashes
        is_found = is_known[wanted.numbers]
        used, rows = order[indices[is_known]], (np.cumsum(is_known) - 1)[wanted.numbers[is_found]]
        offsets = offsets_of(np.bincount(wanted.owners[is_found], minlength=len(words)))
        return reduce_runs(self.vectors_of(used).astype(np.float32, copy=False), rows, offsets, np.add)

    def embed(self, words: pl.Series | list[str]) -> Floats:
        """Give the sum of each word's n-grams at unit length, or zeros if the table has none of them."""
        if len(words) > FEW_WORDS and len(self.ngrams):
            return unit_rows(self._sums_of_many(pl.Series(words)))
        sums = np.zeros((len(words), self.vectors.shape[1]), np.float32)
        for word, total in zip(words, sums, strict=True):
            np.add.reduce(self.vectors.take(self._rows_of(word), axis=0), dtype=np.float32, out=total)
        return unit_rows(sums)
