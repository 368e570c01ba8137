"""Decide, over all shards, which documents to drop."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from lexloom.arrays import Integers
from lexloom.corpus.shards import DOCUMENTS, read_table


def find_duplicates(shards: Sequence[Path]) -> tuple[list[Integers], int]:
    """The segments that each shard drops, and how many documents that is."""
    tables = [read_table(shard / DOCUMENTS, ["hash", "segments"]) for shard in shards]
    is_copy = ~pl.concat(tables)["hash"].is_first_distinct().to_numpy()
    parts = np.split(is_copy, np.cumsum([len(table) for table in tables])[:-1])
    dropped: list[Integers] = [
        np.flatnonzero(np.repeat(part, t["segments"])) for part, t in zip(parts, tables, strict=True)
    ]
    return dropped, int(is_copy.sum())
