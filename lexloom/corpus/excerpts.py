"""The passages of a corpus that a base encodes."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import polars as pl

from lexloom._utils.arrays import equal_pieces
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import HAN, take_runs
from lexloom.corpus.hashing import hash_runs, hash_texts
from lexloom.corpus.tokens import TokenShard

# Each passage is one equation for the words' rows, so short ones teach more for the same work.
EXCERPT_TOKENS = 64


def _within(table: pl.DataFrame, budget: int) -> pl.DataFrame:
    drawn = table.sort("draw", "hash").unique("hash", keep="first", maintain_order=True)
    return drawn.filter(pl.col("tokens").cum_sum() <= budget)


def _sample_shard(shard: TokenShard, weight: float, blocked: BlockList, budget: int) -> pl.DataFrame:
    allowed = np.where(blocked.covers(shard.words), -1, np.arange(len(shard.words)))
    tokens, offsets = shard.segments.where(~shard.held_out).renumbered(allowed)
    edges = np.unique(equal_pieces(offsets, EXCERPT_TOKENS)[0])  # Blocking may have left a segment empty.
    hashes = hash_runs(hash_texts(shard.words.to_list())[tokens], edges)
    passages = pl.DataFrame({"draw": hashes / weight, "hash": hashes, "tokens": np.diff(edges)})
    chosen = _within(passages.with_row_index(), budget)
    tokens, edges = take_runs(tokens, edges, chosen["index"].to_numpy())
    words = shard.words.gather(tokens).to_list()
    lists = [words[start:end] for start, end in pairwise(edges)]
    return chosen.drop("index").with_columns(words=pl.Series(lists, dtype=pl.List(pl.String)))


def sample_excerpts(
    shards: Iterable[TokenShard], weights: Iterable[float], blocked: BlockList, budget: int
) -> pl.Series:
    """Give each passage's tokens, at most `budget` in all. Content decides, so a refresh chooses much the same.

    A passage's chance is in proportion to its shard's weight, but none is taken twice.
    """
    sample = pl.DataFrame(
        schema={"draw": pl.Float64, "hash": pl.UInt64, "tokens": pl.Int64, "words": pl.List(pl.String)}
    )
    for shard, weight in zip(shards, weights, strict=True):
        sample = _within(pl.concat([sample, _sample_shard(shard, weight, blocked, budget)]), budget)
    return sample["words"]


def as_written(tokens: pl.Series) -> pl.Series:
    """Join each list of tokens as people would write them, which in Chinese is without spaces."""
    spaced = tokens.list.join(" ").str.replace_all("_", " ", literal=True)
    return spaced.str.replace_all(f"({HAN}) ", "$1").str.replace_all(f" ({HAN})", "$1")
