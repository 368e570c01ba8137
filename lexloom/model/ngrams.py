"""Character n-grams, and the table that turns them into a vector for a word that was never seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from lexloom.arrays import Floats, Hashes, Integers, offsets_of, reduce_runs, unit_rows
from lexloom.corpus.columns import HAN

HAN_SIZES = range(1, 4)
ALPHABET_SIZES = range(3, 9)
_UP_TO_NEGATION = "^<[没沒无無非未]|^.*?不"  # elsewhere in a word, the others seldom negate


def ngrams_of(words: pl.Series, alphabet_sizes: range = ALPHABET_SIZES) -> pl.DataFrame:
    """The distinct `ngram`s of each `word` (by its place), with < and > marking its two ends.

    Those after a Chinese negation start with ¬, so that 不满意 shares none with 满意.
    """
    is_han, ngram = pl.col("text").str.contains(HAN), pl.col("ngram")
    return (
        pl.LazyFrame({"text": "<" + words + ">"})
        .with_row_index("word")
        .with_columns(
            negation=pl.col("text").str.extract(_UP_TO_NEGATION, 0).str.len_chars(),
            size=pl.int_ranges(
                pl.when(is_han).then(HAN_SIZES.start).otherwise(alphabet_sizes.start),
                pl.when(is_han).then(HAN_SIZES.stop).otherwise(alphabet_sizes.stop),
            ),
        )
        .explode("size")
        .with_columns(start=pl.int_ranges(pl.col("text").str.len_chars().cast(pl.Int64) - pl.col("size") + 1))
        .explode("start", empty_as_null=False)
        .with_columns(ngram=pl.col("text").str.slice(pl.col("start"), pl.col("size")))
        .filter(~ngram.is_in(["<", ">"]))
        .select("word", ngram=pl.when(pl.col("start") >= pl.col("negation")).then("¬" + ngram).otherwise(ngram))
        .unique(maintain_order=True)
        .collect()
    )


@dataclass(frozen=True)
class NgramTable:
    ngrams: pl.Series  # sorted
    vectors: Floats

    @cached_property
    def _index(self) -> tuple[Hashes, Integers]:
        """Numbers are found several times as fast as strings."""
        hashes = self.ngrams.hash().to_numpy()
        order = np.argsort(hashes)
        return hashes[order], order

    def embed(self, words: pl.Series) -> Floats:
        """The sum of each word's n-grams at unit length, or zeros if the table has none of them."""
        if not len(self.ngrams):
            return np.zeros((len(words), self.vectors.shape[1]), np.float32)
        wanted, (hashes, order) = ngrams_of(words), self._index
        sought, rows = np.unique(wanted["ngram"].hash().to_numpy(), return_inverse=True)
        places = hashes.searchsorted(sought).clip(max=len(hashes) - 1)
        is_known = hashes[places] == sought
        used, is_found, rows = order[places[is_known]], is_known[rows], (np.cumsum(is_known) - 1)[rows[is_known[rows]]]
        lengths = np.bincount(wanted["word"].to_numpy()[is_found], minlength=len(words))
        return unit_rows(
            reduce_runs(np.asarray(self.vectors)[used].astype(np.float32), rows, offsets_of(lengths), np.add)
        )
