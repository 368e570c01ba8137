"""Draw each word toward the words that differ from it by an affix, as far as their contexts agree.

The affixes are found in the vocabulary itself, after Soricut and Och (2015), so they need no list for any language.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from lexloom._utils.arrays import Floats, Integers, row_slices, unit_rows
from lexloom.corpus.columns import HAN
from lexloom.learn.sparse_products import sparse_product

MOST_WORDS = 200_000  # The commonest take part, which bounds the number of pairs.
LEAST_STEM, LONGEST_SUFFIX, LONGEST_DROPPED, LONGEST_PREFIX = 3, 7, 2, 6  # letters
LEAST_PAIRS = 3
PRIOR_PAIRS = 5  # An affix with few pairs is doubted as if it had so many more that were unrelated.
PRODUCTIVE_SHARE = 0.4  # of related pairs, from which an affix counts in full
ROUNDS = 8

PULL, PULL_COUNT = 1.7, 100  # The pull weakens for a word that was seen much more often than this.
TRUSTED_COUNT = 20
STEPS = 3
# An affix's vector is this share of its pairs' mean difference, and a step of fixed length in that direction.
# A prefix changes a meaning more than a suffix does, so its step is longer.
DIFFERENCE_SHARE, SUFFIX_STEP, PREFIX_STEP = 0.5, 0.55, 1.6


class Pairs(NamedTuple):
    """Each pair has a derived word and its source, such as `making` and `make`, whose affix is then `e>ing`."""

    derived: Integers
    source: Integers
    affix: Integers
    stem: Integers  # the letters that they share
    is_prefix: Integers  # for each affix


def find_pairs(words: pl.Series) -> Pairs:
    """Find every pair that is spelled like one. Many, such as `car` and `card`, are coincidences."""
    word, letters = pl.col("word"), pl.col("word").str.len_chars().cast(pl.Int32)
    table = words.head(MOST_WORDS).to_frame("word").with_row_index("row").filter(~word.str.contains(rf"\d|{HAN}"))

    def cut(sizes: range, at_end: bool) -> pl.DataFrame:
        parts = []
        for size in sizes:
            stem = word.str.head(letters - size) if at_end else word.str.slice(size)
            rest = word.str.slice(letters - size) if at_end else word.str.head(size)
            parts.append(table.filter(letters - size >= LEAST_STEM).select("row", stem=stem, rest=rest))
        return pl.concat(parts)

    added, dropped = pl.col("rest"), pl.col("rest_right")
    longer = added.str.len_chars().cast(pl.Int32) - dropped.str.len_chars()
    suffixed = (
        cut(range(1, LONGEST_SUFFIX + 1), True)
        .join(cut(range(LONGEST_DROPPED + 1), True), "stem")
        .filter(added.str.head(1) != dropped.str.head(1))
        # The derived word is the longer one, or else the rarer.
        .filter((longer > 0) | ((longer == 0) & (pl.col("row") > pl.col("row_right"))))
        .with_columns(affix=dropped + ">" + added)
    )
    prefixed = (
        cut(range(1, LONGEST_PREFIX + 1), False).join(cut(range(1), False), "stem").with_columns(affix="<" + added)
    )
    pairs = pl.concat([suffixed, prefixed]).filter(pl.len().over("affix") >= LEAST_PAIRS).sort("affix", "row")
    columns = pairs.select("row", "row_right", pl.col("affix").rle_id(), pl.col("stem").str.len_chars())
    is_prefix = pairs["affix"].unique(maintain_order=True).str.starts_with("<")
    return Pairs(*(column.to_numpy().astype(np.int64) for column in (*columns, is_prefix)))


def _cosines(vectors: Floats, first: Integers, second: Integers) -> Floats:
    parts = row_slices(len(first), 5000)
    return np.concatenate([np.einsum("ij,ij->i", vectors[first[some]], vectors[second[some]]) for some in parts])


def relatedness(pairs: Pairs, meaning: Floats, counts: Floats) -> Floats:
    """Give the chance that each pair is related, from its cosine and from how often its affix's pairs are.

    The cosines are a mixture of those of random words and those of related ones, which is fitted by EM.
    """
    cosines = _cosines(meaning, pairs.derived, pairs.source)
    by_chance = _cosines(meaning, pairs.derived, np.random.default_rng(0).permutation(pairs.source))
    usual, deviation = by_chance.mean(), max(float(by_chance.std()), meaning.shape[1] ** -0.5)
    unrelated = -0.5 * ((cosines - usual).clip(min=0) / deviation) ** 2 - np.log(deviation)
    # Rare words have noisier vectors, and short stems match by chance more often.
    rarity = np.log2(np.minimum(counts[pairs.derived], counts[pairs.source]).clip(4, 512)).astype(np.int64)
    kind = 3 * pairs.affix + pairs.stem.clip(max=LEAST_STEM + 2) - LEAST_STEM
    chances: Floats = (cosines > usual + 2 * deviation).astype(np.float64)
    for _ in range(ROUNDS):
        errors = cosines - ((np.bincount(rarity, chances * cosines) + 0.4) / (np.bincount(rarity, chances) + 1))[rarity]
        spread = np.sqrt((chances @ errors**2 + 0.02) / (chances.sum() + 1))
        of_affix = (np.bincount(pairs.affix, chances) / (np.bincount(pairs.affix) + PRIOR_PAIRS))[pairs.affix]
        prior = (np.bincount(kind, chances)[kind] + PRIOR_PAIRS * of_affix) / (np.bincount(kind)[kind] + PRIOR_PAIRS)
        related = -0.5 * (errors / spread) ** 2 - np.log(spread)
        prior = prior.clip(0.005, 0.995)
        log_odds = related - unrelated + np.log(prior / (1 - prior))
        chances = np.exp(-np.logaddexp(0, -log_odds))
    return chances * np.minimum(of_affix / PRODUCTIVE_SHARE, 1)


def with_affixes(words: pl.Series, counts: Floats, meaning: Floats, vectors: Floats, threads: int) -> Floats:
    """Move the unit `vectors` in place, so that a derived word lies near its source plus its affix's vector.

    Only `meaning`, which has nothing of the words' forms, decides which pairs are related.
    """
    if not len((pairs := find_pairs(words)).affix):
        return vectors
    chances = relatedness(pairs, meaning, counts)
    support = np.bincount(pairs.affix, chances)
    weights = chances * (support / (support + PRIOR_PAIRS))[pairs.affix]
    derived, source, affix = (column[weights > 0.1] for column in pairs[:3])
    weights = weights[weights > 0.1]

    def matrix(
        values: Sequence[Floats], rows: list[Integers], columns: list[Integers], *shape: int
    ) -> sparse.csr_array:
        cells = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.concatenate(values).astype(np.float32), cells), shape)

    shares = weights / (np.bincount(affix, weights)[affix] + 2)
    means = matrix([shares, -shares], [affix, affix], [derived, source], len(support), len(words))
    differences = sparse_product(means, vectors, threads)
    steps = np.where(pairs.is_prefix, PREFIX_STEP, SUFFIX_STEP)[:, None] * unit_rows(differences)
    affixes = (DIFFERENCE_SHARE * differences + steps).astype(np.float32)

    # Each word of a pair pulls the other as far as its own vector is trusted, and a common affix pulls harder.
    trust, strength = np.sqrt(counts / (counts + TRUSTED_COUNT)), weights * np.log1p(support[affix]) / 5
    moved, pulls = [derived, source], [strength * trust[source], strength * trust[derived]]
    totals = np.bincount(np.concatenate(moved), np.concatenate(pulls), len(words))
    scales = PULL * np.sqrt(PULL_COUNT / (PULL_COUNT + counts)) / totals.clip(min=1)
    pulls = [pull * scales[rows] for pull, rows in zip(pulls, moved, strict=True)]
    relatives = matrix(pulls, moved, [source, derived], len(words), len(words))
    offsets = matrix([pulls[0], -pulls[1]], moved, [affix, affix], len(words), len(support))
    # Most words of a large vocabulary are in no pair, so only the others are worked on.
    rows = np.unique(moved)
    relatives, some = relatives[rows][:, rows], vectors[rows]
    start = sparse_product(offsets[rows], affixes, threads, onto=some.copy())
    for _ in range(STEPS):
        some = unit_rows(sparse_product(relatives, some, threads, onto=start.copy()))
    vectors[rows] = some
    return vectors
