"""Sum the shards' counts over the vocabulary. All that depends on the whole corpus is applied here."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from lexloom import progress
from lexloom.arrays import Floats, Integers
from lexloom.corpus.columns import numbers_in, read_table
from lexloom.errors import NO_CONTEXTS, InputError
from lexloom.jit import kernel
from lexloom.learn.cells import WORDS, Rows, read_cells, square_matrix
from lexloom.learn.counting import UNIT
from lexloom.learn.simd import item


@kernel
def _add(total: Rows, shard: Rows, shard_rows: Integers, numbers: Integers, out: Rows) -> None:
    """out = total + shard. `numbers` maps the shard's words to the total's, and `shard_rows` maps back."""
    places = np.full(len(shard_rows), -1)
    size = 0
    for row, shard_row in enumerate(shard_rows):
        start = size
        for cell in range(total.offsets[row], total.offsets[row + 1]):
            context = item(total.contexts, cell)
            places[np.uint32(context)] = size
            out.contexts[np.uint64(size)], out.weights[np.uint64(size)] = context, item(total.weights, cell)
            size += 1
        if shard_row >= 0:
            for cell in range(shard.offsets[shard_row], shard.offsets[shard_row + 1]):
                context = item(numbers, item(shard.contexts, cell))
                if context >= 0:
                    out.contexts[np.uint64(size)], out.weights[np.uint64(size)] = context, 0
                    is_new = item(places, context) < start
                    place = size if is_new else item(places, context)
                    out.weights[np.uint64(place)] += item(shard.weights, cell)
                    size += is_new
        out.offsets[row + 1] = size


@kernel
def _scale(counts: Rows, row_factors: Floats, context_factors: Floats, out: Floats) -> None:
    for row, factor in enumerate(row_factors):
        for cell in range(counts.offsets[row], counts.offsets[row + 1]):
            out[cell] = item(counts.weights, cell) * factor * item(context_factors, item(counts.contexts, cell))


def sum_shards(shards: Sequence[Path], vocabulary: pl.Series) -> Rows:
    """The exact sums, with each row's contexts in no particular order."""
    size = len(vocabulary)

    def empty(cells: int) -> Rows:
        return Rows(np.zeros(size + 1, np.int64), np.empty(cells, np.int32), np.empty(cells, np.int64))

    total, spare = empty(0), empty(0)
    for done, folder in enumerate(shards):
        progress.report(done / (len(shards) + 1))
        words = read_table(folder / WORDS)["word"]
        shard = read_cells(folder)
        most = int(total.offsets[-1]) + shard.nnz + 1
        if len(spare.contexts) < most:
            spare = empty(2 * most)  # room that is never touched costs nothing, and fresh pages are slow
        rows = Rows(shard.indptr, shard.indices, shard.data)
        _add(total, rows, numbers_in(words, vocabulary), numbers_in(vocabulary, words), spare)
        total, spare = spare, total
    return Rows(total.offsets, total.contexts[: total.offsets[-1]], total.weights[: total.offsets[-1]])


def merge_counts(shards: Sequence[Path], vocabulary: pl.Series, keep: Floats, tfidf: bool) -> sparse.csr_array:
    """Summed weights, in adjacent pairs. Subsampling is by expectation: a cell shrinks by both words' `keep`."""
    counts = sum_shards(shards, vocabulary)
    if not len(counts.weights):
        raise InputError(NO_CONTEXTS)
    # For TF-IDF, a word's row is its document.
    rarity = np.log1p(len(keep) / np.bincount(counts.contexts, minlength=len(keep)).clip(min=1)) if tfidf else 1
    weights = np.empty(len(counts.weights), np.float32)
    _scale(counts, keep / UNIT, keep * rarity, weights)
    counts = counts._replace(weights=weights)
    # Transposing twice sorts each row in linear time, so that no trace of the sharding is left.
    return square_matrix(counts).tocsc().tocsr()
