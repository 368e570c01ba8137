"""A corpus as bags of words, one for each passage."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from lexloom._utils.arrays import Floats, Integers, equal_pieces, offsets_of
from lexloom._utils.bm25 import inverse_document_frequency
from lexloom.corpus.columns import HAN, numbers_in
from lexloom.corpus.hashing import hash_runs, hash_texts
from lexloom.corpus.stemming import stems_of
from lexloom.corpus.tokens import Segments, TokenShard

PASSAGE = 300  # tokens at most. A longer document is cut into equal passages.
SAMPLE_TOKENS = 4_000_000
STEM_LETTERS = 6


class Features(NamedTuple):
    """Each word, and what it shares with others: its stem, or its Han characters. That gives rare words evidence."""

    names: list[str]
    of_words: sparse.csr_array  # a row of weights for each word


class Bags(NamedTuple):
    counts: sparse.csr_array  # of each word, with a row for each passage of a sample. Any first rows are a sample too.
    features: Features
    rarity: Floats  # each feature's inverse document frequency, over the whole corpus
    tokens: int  # of the whole corpus


def features_of(words: pl.Series) -> Features:
    stems = stems_of(words.str.to_lowercase().to_list())
    is_han = pl.col("word").str.contains(HAN)
    parts = pl.when(is_han).then(pl.col("word").str.split("")).otherwise(pl.concat_list("stem"))
    table = pl.DataFrame({"word": words, "stem": pl.Series(stems).str.head(STEM_LETTERS)}).select(part=parts)
    table = table.with_row_index("row").with_columns(weight=pl.col("part").list.len() ** -0.5).explode("part")
    shared = table["part"].unique(maintain_order=True)
    cells = table["row"].to_numpy(), numbers_in(shared, table["part"])
    weights = sparse.csr_array((table["weight"].to_numpy(), cells), (len(words), len(shared)))
    both = sparse.hstack([sparse.eye_array(len(words)), weights], "csr", np.float32)
    return Features([*words, *(" " + shared)], both)


def bags_of(text: Segments, words: int) -> sparse.csr_array:
    counts = sparse.csr_array((np.ones(len(text.tokens), np.float32), *text), (len(text.offsets) - 1, words), copy=True)
    counts.sum_duplicates()
    return counts


def gather_bags(shards: Iterable[tuple[TokenShard, Integers]], words: pl.Series, tokens: int) -> Bags:
    """Each shard comes with the lengths of its documents. The corpus has so many `tokens` in all."""
    features, samples, keys, passages = features_of(words), [], [], 0
    having = np.zeros(len(features.names), np.int64)
    for shard, lengths in shards:
        text = Segments(shard.segments.tokens, equal_pieces(offsets_of(lengths), PASSAGE)[0])
        counts = bags_of(text.renumbered(numbers_in(words, shard.words)), len(words))
        having += np.bincount((counts @ features.of_words).indices, minlength=len(having))
        passages += counts.shape[0]
        # Content chooses the sample and its order, so that both outlast a refresh.
        hashes = hash_runs(hash_texts(shard.words.to_list())[text.tokens], text.offsets)
        chosen = np.flatnonzero((hashes / 2**64 <= SAMPLE_TOKENS / tokens) & (np.diff(counts.indptr) > 0))
        samples.append(counts[chosen])
        keys.append(hashes[chosen])
    sample = sparse.vstack(samples, "csr")[np.argsort(np.concatenate(keys), kind="stable")]
    return Bags(sample, features, inverse_document_frequency(having, passages), tokens)
