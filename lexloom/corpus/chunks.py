"""Sort a table's rows on disk, and cut them into chunks that stay the same while other rows change."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom._utils import progress
from lexloom._utils.arrays import Integers, offsets_of
from lexloom.corpus.readers.paths import find_path
from lexloom.corpus.spool import Spool

PART_BYTES = 8_000_000  # of rows that are dealt to their chunks at once
SAMPLE_ROWS = 256
_SAMPLE = -1  # the pile that has the sample


def _bytes(column: pl.Expr, kind: Any) -> pl.Expr:
    if kind in (pl.String, pl.Binary):
        size = column.cast(pl.Binary).bin.size()
    elif isinstance(kind, pl.List):
        size = column.list.eval(_bytes(pl.element(), kind.inner)).list.sum()
    elif isinstance(kind, pl.Struct) and kind.fields:
        size = pl.sum_horizontal(_bytes(column.struct[at], each.dtype) for at, each in enumerate(kind.fields))
    else:
        size = column.is_not_null() * (8 * kind.size if isinstance(kind, pl.Array) else 8)
    return size.cast(pl.Int64).fill_null(0) + 2  # Texts are joined by a blank line.


def _keys(rows: pl.DataFrame, id_column: str) -> pl.DataFrame:
    """A row's `rank` says how good a place it is for a cut. It follows the id, so that an edit moves no cut."""
    content = rows.hash_rows()
    path = find_path(id_column, [(name,) for name, kind in rows.schema.items() if not kind.is_nested()])
    identity = rows[str(path[0])] if path else content
    sizes = rows.select(pl.sum_horizontal(_bytes(pl.nth(at), kind) for at, kind in enumerate(rows.dtypes)))
    return pl.DataFrame({"id": identity, "content": content, "rank": identity.hash(1), "bytes": sizes.to_series()})


def _starts(ranks: Integers, sizes: Integers, limit: int) -> list[int]:
    """Cut each stretch that is over the limit at its row of the lowest rank. So a cut depends only on nearby rows."""
    offsets, starts, stretches = offsets_of(sizes), [], [(0, len(ranks))]
    while stretches:
        start, end = stretches.pop()
        if end - start == 1 or offsets[end] - offsets[start] <= limit:
            starts.append(start)
            continue
        inner = ranks[start + 1 : end]
        lowest = np.flatnonzero(inner == inner.min())
        cut = start + 1 + int(lowest[len(lowest) // 2])
        stretches += [(cut, end), (start, cut)]
    return starts


def _parts(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held, size = [], 0.0
    for batch in filter(len, batches):
        # A category's number depends on the order in which the rows came.
        held.append(batch.cast({pl.Categorical: pl.String, pl.Enum: pl.String}))
        if (size := size + held[-1].estimated_size()) >= PART_BYTES:
            yield pl.concat(held)
            held, size = [], 0
    if held:
        yield pl.concat(held)


class Chunks:
    """Rows are ordered by id, or else by a hash of their content. Only their keys are all in memory at once."""

    def __init__(self, batches: Iterable[pl.DataFrame], id_column: str, limit: int, folder: Path) -> None:
        self._id_column, self._piles, self._count = id_column, Spool[pl.DataFrame](folder), 0
        parts, found = Spool[pl.DataFrame](folder), []
        for part in _parts(batches):
            progress.report(0)
            parts.add(part)
            found.append(_keys(part, id_column))
        if not found:
            return
        keys = pl.concat(found).with_row_index("row").sort("id", "content")
        starts = _starts(keys["rank"].to_numpy(), keys["bytes"].to_numpy(), limit)
        self._count, piles = len(starts), np.empty(len(keys), np.int32)
        piles[keys["row"].to_numpy()] = np.repeat(np.arange(len(starts)), np.diff([*starts, len(keys)]))
        is_sampled = np.zeros(len(keys), bool)
        is_sampled[keys.bottom_k(SAMPLE_ROWS, by=["rank", "content"])["row"].to_numpy()] = True
        done = 0
        for part in parts.read():
            own = slice(done, done := done + len(part))
            self._piles.add(part.filter(is_sampled[own]), _SAMPLE)
            for pile, rows in pl.DataFrame({"pile": piles[own]}).with_row_index().group_by("pile").agg("index").rows():
                self._piles.add(part[rows], pile)
            progress.report(done / len(keys) / 2)

    def __len__(self) -> int:
        return self._count

    def _sorted(self, pile: int) -> pl.DataFrame:
        rows = pl.concat(self._piles.read(pile))
        return rows[_keys(rows, self._id_column).select(pl.arg_sort_by("id", "content")).to_series()].rechunk()

    def sample(self) -> pl.DataFrame:
        """Give rows from all over the table, and the same ones in whatever order it came."""
        return self._sorted(_SAMPLE)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for pile in range(self._count):
            yield self._sorted(pile)
            progress.report((1 + (pile + 1) / self._count) / 2)
