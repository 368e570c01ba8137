"""Character n-grams, and the table that turns them into a vector for a word that was never seen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lexloom.arrays import Floats, offsets_of, reduce_runs, unit_rows
from lexloom.corpus.columns import HAN

HAN_SIZES = range(1, 4)
ALPHABET_SIZES = range(3, 9)


def ngrams_of(words: pl.Series, alphabet_sizes: range = ALPHABET_SIZES) -> pl.DataFrame:
    """The distinct `ngram`s of each `word` (by its place), with < and > marking its two ends."""
    is_han = pl.col("text").str.contains(HAN)
    return (
        pl.LazyFrame({"text": "<" + words + ">"})
        .with_row_index("word")
        .with_columns(
            size=pl.int_ranges(
                pl.when(is_han).then(HAN_SIZES.start).otherwise(alphabet_sizes.start),
                pl.when(is_han).then(HAN_SIZES.stop).otherwise(alphabet_sizes.stop),
            )
        )
        .explode("size")
        .with_columns(start=pl.int_ranges(pl.col("text").str.len_chars().cast(pl.Int64) - pl.col("size") + 1))
        .explode("start", empty_as_null=False)
        .select("word", ngram=pl.col("text").str.slice(pl.col("start"), pl.col("size")))
        .filter(~pl.col("ngram").is_in(["<", ">"]))
        .unique(maintain_order=True)
        .collect()
    )


@dataclass(frozen=True)
class NgramTable:
    ngrams: pl.Series  # sorted
    vectors: Floats

    def embed(self, words: pl.Series) -> Floats:
        """The sum of each word's n-grams at unit length, or zeros if the table has none of them."""
        wanted = ngrams_of(words)
        if not len(self.ngrams):
            return np.zeros((len(words), self.vectors.shape[1]), np.float32)
        places = self.ngrams.search_sorted(wanted["ngram"]).clip(0, len(self.ngrams) - 1)
        is_found = self.ngrams.gather(places) == wanted["ngram"]
        used, rows = np.unique(places.filter(is_found).to_numpy(), return_inverse=True)
        lengths = np.bincount(wanted["word"].filter(is_found).to_numpy(), minlength=len(words))
        return unit_rows(
            reduce_runs(np.asarray(self.vectors)[used].astype(np.float32), rows, offsets_of(lengths), np.add)
        )
