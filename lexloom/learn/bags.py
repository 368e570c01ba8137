"""A corpus as bags of words, one for each passage."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import repeat
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from lexloom._utils.arrays import Floats, Hashes, Integers, equal_pieces, offsets_of
from lexloom._utils.bm25 import inverse_document_frequency
from lexloom._utils.parallel import in_threads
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


class Sample(NamedTuple):
    counts: sparse.csr_array  # of each word, with a row for each passage
    emphasis: Floats  # how much each passage counts. The mean is 1, since a weight adds no evidence.


class Bags(NamedTuple):
    counts: sparse.csr_array  # of each word, with a row for each passage of a sample. Any first rows are a sample too.
    features: Features
    rarity: Floats  # each feature's inverse document frequency, over the whole corpus
    tokens: int  # of the whole corpus, where no text counts more than once
    weights: Floats  # of each passage's source
    draws: Floats  # which ordered the passages, and last the limit of those that were taken

    def sample(self, most: int | None = None) -> Sample:
        """Give the first passages. A weight has made its passages likelier, and the rest of it becomes emphasis."""
        weights = self.weights[:most]
        emphasis = np.maximum(weights * self.draws[len(weights)], 1).astype(np.float32)
        return Sample(self.counts[: len(weights)], emphasis / np.float32(emphasis.mean(dtype=np.float64)))


class _Gathered(NamedTuple):
    """What some shards add, with their weights. Each list has an item for each shard."""

    samples: list[sparse.csr_array]
    hashes: list[Hashes]  # of the sample's passages
    weights: list[Floats]  # likewise
    having: Floats  # for each feature, the passages that have it
    passages: float
    evidence: float

    def plus(self, other: "_Gathered") -> "_Gathered":
        return _Gathered(*map(add, self, other))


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
    counts = sparse.csr_array((np.ones(len(text.tokens), np.float32), *text), (len(text.offsets) - 1, words))
    counts = counts.tocsc().tocsr()  # This sorts each row, in a fraction of the time that SciPy's sorting takes.
    counts.sum_duplicates()
    return counts


def gather_bags(
    shards: Iterable[tuple[TokenShard, Integers]],
    words: pl.Series,
    tokens: int,
    weights: Sequence[float] = (),
    threads: int = 1,
) -> Bags:
    """Each shard comes with the lengths of its documents. With their `weights`, they have so many `tokens`."""
    features, limit = features_of(words), SAMPLE_TOKENS / tokens

    def gather(job: tuple[tuple[TokenShard, Integers], float]) -> _Gathered:
        (shard, lengths), weight = job
        text = Segments(shard.segments.tokens, equal_pieces(offsets_of(lengths), PASSAGE)[0])
        counts = bags_of(text.renumbered(numbers_in(words, shard.words)), len(words))
        having = np.bincount((counts @ features.of_words).indices, minlength=len(features.names))
        # Content chooses the sample and its order, so that both outlast a refresh.
        hashes = hash_runs(hash_texts(shard.words.to_list())[text.tokens], text.offsets)
        chosen = np.flatnonzero((hashes / 2**64 <= limit * weight) & (np.diff(counts.indptr) > 0))
        evidence = min(weight, 1) * len(text.tokens)
        sample = [counts[chosen]], [hashes[chosen]], [np.full(len(chosen), float(weight))]
        return _Gathered(*sample, weight * having, weight * counts.shape[0], evidence)

    total = reduce(_Gathered.plus, in_threads(gather, zip(shards, weights or repeat(1.0), strict=False), threads))
    hashes, of_rows = np.concatenate(total.hashes), np.concatenate(total.weights)
    draws = hashes / 2**64 / of_rows
    order = np.lexsort((hashes, draws))
    rarity = inverse_document_frequency(total.having, total.passages)
    sample, evidence = sparse.vstack(total.samples, "csr")[order], max(round(total.evidence), 1)
    return Bags(sample, features, rarity, evidence, of_rows[order], np.append(draws[order], limit))
