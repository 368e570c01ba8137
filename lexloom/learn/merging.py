"""Sum the shards' counts over the vocabulary. All that depends on the whole corpus is applied here.

Each shard is first put in the vocabulary's order. A block of rows is then one slice of every shard, so that time
grows with the cells and not with the shards, and only a few blocks are in memory at once.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, Integers, blocks, offsets_of
from lexloom._utils.jit import kernel
from lexloom._utils.parallel import in_threads
from lexloom.corpus.columns import numbers_in, read_table
from lexloom.corpus.weighing import whole_factors
from lexloom.learn.cells import WORDS, Rows, read_groups
from lexloom.learn.row_sums import RowSums, drain, mark, new_row_sums
from lexloom.learn.shelf import Shelf, Shelved
from lexloom.learn.simd import item

BLOCK_TOKENS = 200_000


class _Ordered(NamedTuple):
    """A shard's rows in the vocabulary's order. A context that is not in the vocabulary is -1."""

    words: Integers
    offsets: Integers
    contexts: Shelved
    weights: Shelved
    factor: np.int64  # for its source's weight


@kernel
def _copy_rows(group: Rows, starts: Integers, numbers: Integers, contexts: Integers, weights: Integers) -> None:
    for row, start in enumerate(starts):
        if start >= 0:
            for cell in range(group.offsets[row], group.offsets[row + 1]):
                contexts[np.uint64(start)] = item(numbers, item(group.contexts, cell))
                weights[np.uint64(start)] = item(group.weights, cell)
                start += 1


def _in_order(folder: Path, factor: np.int64, vocabulary: pl.Series, shelf: Shelf) -> _Ordered:
    numbers, groups = numbers_in(vocabulary, read_table(folder / WORDS)["word"]), list(read_groups(folder))
    lengths, starts = np.zeros(len(numbers), np.int64), np.full(len(numbers), -1)
    for first, group in groups:
        lengths[first : first + len(group.offsets) - 1] = np.diff(group.offsets)
    rows = np.argsort(numbers)[np.count_nonzero(numbers < 0) :]
    offsets = offsets_of(lengths[rows])
    starts[rows] = offsets[:-1]
    kind = groups[0][1].weights.dtype if groups else np.int32
    contexts, weights = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], kind)
    for first, group in groups:
        _copy_rows(group, starts[first : first + len(group.offsets) - 1], numbers, contexts, weights)
    return _Ordered(numbers[rows], offsets, shelf.put(contexts), shelf.put(weights), factor)


@kernel
def _sum_rows(cells: Rows, runs: Integers, row_runs: Integers, summed: RowSums, out: Rows) -> None:
    """Sum each row's `runs` of `cells`."""
    for row in range(len(row_runs) - 1):
        for run in runs[row_runs[row] : row_runs[row + 1]]:
            for cell in range(cells.offsets[run], cells.offsets[run + 1]):
                if item(cells.contexts, cell) >= 0:
                    context = np.uint32(item(cells.contexts, cell))
                    summed.sums[context] += item(cells.weights, cell)
                    mark(summed, context)
        drain(summed, out, row)


@kernel
def _scale(counts: Rows, row_factors: Floats, context_factors: Floats, out: Floats) -> None:
    for row, factor in enumerate(row_factors):
        for cell in range(counts.offsets[row], counts.offsets[row + 1]):
            out[cell] = item(counts.weights, cell) * factor * item(context_factors, item(counts.contexts, cell))


def _sum_block(shards: Sequence[_Ordered], first: int, end: int, size: int) -> Rows:
    parts = []
    for shard in shards:
        low, high = np.searchsorted(shard.words, np.array([first, end], np.int32))
        span, lengths = slice(*shard.offsets[[low, high]].tolist()), np.diff(shard.offsets[low : high + 1])
        weighted = shard.weights[span] if shard.factor == 1 else shard.weights[span] * shard.factor
        parts.append((shard.words[low:high], lengths, shard.contexts[span], weighted))
    words, lengths, contexts, weights = map(np.concatenate, zip(*parts, strict=True))
    runs, row_runs = np.argsort(words), offsets_of(np.bincount(words - first, minlength=end - first))
    out = Rows(np.zeros(end - first + 1, np.int64), np.empty_like(contexts), np.empty(len(weights), np.int64))
    _sum_rows(Rows(offsets_of(lengths), contexts, weights), runs, row_runs, new_row_sums(size, np.int64), out)
    return Rows(out.offsets, out.contexts[: out.offsets[-1]], out.weights[: out.offsets[-1]])


def merge_counts(
    shards: Sequence[Path],
    vocabulary: pl.DataFrame,
    unit: int,
    keep: Floats,
    tfidf: bool,
    shelf: Shelf,
    threads: int,
    shard_weights: Sequence[float] = (),
) -> Iterator[Rows]:
    """Yield the shards' summed weights, divided by `unit`. Each shard counts by its weight, if those are given.

    In place of random subsampling, each cell is multiplied by both of its words' chances in `keep`.
    """
    (words, counts), ordered = vocabulary, []
    factors, denominator = whole_factors(shard_weights or [1] * len(shards))
    for shard in in_threads(lambda at: _in_order(shards[at], factors[at], words, shelf), range(len(shards)), threads):
        ordered.append(shard)
        progress.report(0.4 * len(ordered) / len(shards))
    # By the counts alone, so that no trace of the sharding is left.
    spans, context_factors = blocks(offsets_of(counts.to_numpy()), BLOCK_TOKENS), keep
    if tfidf:  # a word's row is its document
        summed = in_threads(lambda span: _sum_block(ordered, *span, len(words)), spans, threads)
        having = sum((np.bincount(rows.contexts, minlength=len(words)) for rows in summed), np.zeros(len(words)))
        context_factors = keep * np.log1p(len(words) / having.clip(min=1))

    def scaled(span: tuple[int, int]) -> Rows:
        rows = _sum_block(ordered, *span, len(words))
        weights = np.empty(len(rows.weights), np.float32)
        _scale(rows, keep[slice(*span)] / (unit * denominator), context_factors, weights)
        return rows._replace(weights=weights)

    for done, rows in enumerate(in_threads(scaled, spans, threads)):
        progress.report(0.4 + 0.6 * done / len(spans))
        yield rows
