"""A version's phrases: how they are spelled, and their files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers
from lexloom._utils.lazy import pl
from lexloom.corpus.columns import HAN_RANGES, read_table
from lexloom.model.folder import PHRASE_VECTORS, PHRASES
from lexloom.model.quantized import Table, load_table, save_table

_is_han = re.compile(f"[{HAN_RANGES}]").match


def spelled(tokens: Sequence[str]) -> str:
    """Join tokens as people write them: with spaces, except beside a Chinese character.

    A phrase is found by this spelling, so it does not matter where the segmenter cuts a query.
    """
    text = ""
    for token in tokens:
        text += f" {token}" if text and not _is_han(text[-1]) and not _is_han(token[:1]) else token
    return text


class Phrases(NamedTuple):
    table: pl.DataFrame  # with the columns that `docs/store.md` describes
    vectors: Table  # directions, whatever the length of the space's vectors

    @classmethod
    def load(cls, folder: Path, dim: int) -> Phrases:
        return cls(read_table(folder / PHRASES), load_table(folder / PHRASE_VECTORS, dim))

    @classmethod
    def new(cls, found: pl.DataFrame, vectors: Floats) -> Phrases:
        """Phrases that have no past, given each one's `phrase`, `count` and `documents`."""
        past = {"evidence": pl.col("count").cast(pl.Float64), "absent": pl.lit(0, pl.Int64), "arriving": pl.lit(False)}
        return cls(found.select("phrase", "count", "documents", **past), vectors)

    @classmethod
    def none(cls, dim: int) -> Phrases:
        found = pl.DataFrame(schema={"phrase": pl.String, "count": pl.Int64, "documents": pl.Int64})
        return cls.new(found, np.zeros((0, dim), np.float32))

    def take(self, wanted: Flags | Integers) -> Phrases:
        rows = np.arange(len(self.table))[wanted]
        return Phrases(self.table[rows], self.vectors[rows])

    def save(self, folder: Path) -> None:
        self.table.rechunk().write_parquet(folder / PHRASES)
        save_table(folder / PHRASE_VECTORS, self.vectors)
