"""Near-duplicates: MinHash bands over 5-grams propose pairs, and their exact Jaccard similarity decides.

A unit is a word or a Han character, found straight from the bytes, so that this needs no tokeniser.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Hashes, Integers, blocks, offsets_of, repeats
from lexloom._utils.jit import kernel, step
from lexloom._utils.parallel import for_each
from lexloom._utils.spooling import page_out
from lexloom.corpus.columns import as_arrow

SHINGLE = 5
HASHES = 128
RECALL = 0.995  # the chance that the bands propose a pair which is just at the threshold
# Templated text crowds some buckets. A true copy also shares a quiet one, and the work stays linear.
MAX_RIVALS = 24
BLOCK_UNITS = 1_000_000
# NumPy has frozen this stream, though its type hints leave out this dtype.
_MULTIPLIERS = np.random.RandomState(0).randint(0, 2**32, HASHES, np.uint32) | 1  # type: ignore[arg-type]


class Documents(NamedTuple):
    units: Integers  # hashed
    unit_offsets: Integers  # of each segment
    segment_offsets: Integers  # of each document
    is_live: Flags  # for each segment; the others are passed over


@kernel
def _find_units(data: Integers, byte_offsets: Integers, units: Integers, unit_offsets: Integers) -> None:
    size = 0
    for segment in range(len(byte_offsets) - 1):
        text = data[byte_offsets[segment] : byte_offsets[segment + 1]]
        at, word = np.uint64(0), np.uint32(0)
        while at < len(text):
            byte, width, alone = text[at], 1, False
            if byte < 0x80:
                # + and # tell C++ from C#, and a point before a digit 3.5 from 3/5.
                in_word = 97 <= byte | 32 <= 122 or 48 <= byte <= 57 or byte == 43 or byte == 35
                in_word |= byte == 46 and word != 0 and at + 1 < len(text) and 48 <= text[at + np.uint64(1)] <= 57
            else:
                width, second = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4, text[at + np.uint64(1)]
                # Latin-1's signs, general punctuation and CJK punctuation
                in_word = not (byte == 0xC2 or (byte in (0xE2, 0xE3) and second == 0x80))
                alone = in_word and (0xE2 <= byte <= 0xE9 or byte >= 0xF0)  # Han, kana, symbols and emoji
            if word != 0 and (alone or not in_word):
                units[size], size, word = word, size + 1, np.uint32(0)
            if in_word:
                for part in range(width):
                    word = np.uint32((word ^ text[at + np.uint64(part)]) * np.uint32(16777619) + np.uint32(1))
            if alone:
                units[size], size, word = word, size + 1, np.uint32(0)
            at += np.uint64(width)
        if word != 0:
            units[size], size = word, size + 1
        unit_offsets[segment + 1] = size


def find_units(segments: pl.Series) -> tuple[Integers, Integers]:
    """Give the hashed units of all the segments, and how many each segment has."""
    _, offsets, data = as_arrow(segments).buffers()
    units, unit_offsets = np.empty(data.size // 2 + len(segments), np.uint32), np.zeros(len(segments) + 1, np.int64)
    _find_units(np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64, len(segments) + 1), units, unit_offsets)
    return units[: unit_offsets[-1]], np.diff(unit_offsets)


@step
def _shingle(documents: Documents, document: int, out: Integers) -> int:
    """Hash each run of SHINGLE units into `out`, or all the units if there are fewer. Gives how many."""
    size = 0
    for segment in range(documents.segment_offsets[document], documents.segment_offsets[document + 1]):
        if documents.is_live[segment]:
            for unit in documents.units[documents.unit_offsets[segment] : documents.unit_offsets[segment + 1]]:
                out[size] = unit
                size += 1
    length = min(size, SHINGLE)
    for start in range(size - length + 1):
        mixed = np.uint64(0)
        for at in range(start, start + length):
            mixed = (mixed + out[np.uint64(at)]) * np.uint64(0x9E3779B97F4A7C15)
        out[start] = mixed >> np.uint64(32)
    return size - length + 1


@kernel
def _band(documents: Documents, chosen: Integers, multipliers: Integers, buffer: Integers, bands: Integers) -> None:
    least = np.empty(HASHES, np.uint32)
    rows = HASHES // bands.shape[1]
    for row, document in enumerate(chosen):
        least[:] = 0xFFFFFFFF
        for shingle in buffer[: _shingle(documents, document, buffer)]:
            for at in range(HASHES):
                least[at] = min(least[at], np.uint32(shingle * multipliers[at]))
        for band in range(bands.shape[1]):
            mixed = np.uint64(0)
            for value in least[band * rows : (band + 1) * rows]:
                mixed = (mixed + value) * np.uint64(0x9E3779B97F4A7C15)
            bands[row, band] = mixed >> np.uint64(32)


@kernel
def _shingle_each(documents: Documents, chosen: Integers, offsets: Integers, out: Integers, ends: Integers) -> None:
    for row, document in enumerate(chosen):
        ends[row] = offsets[row] + _shingle(documents, document, out[offsets[row] :])


@step
def _jaccard(a: Integers, b: Integers) -> float:
    i = j = shared = 0
    while i < len(a) and j < len(b):
        x, y = a[np.uint64(i)], b[np.uint64(j)]
        shared += x == y
        i += x <= y
        j += y <= x
    return shared / (len(a) + len(b) - shared)


@kernel
def _match(
    sets: Integers, spans: Integers, buckets: Integers, threshold: float, originals: Integers, similarities: Floats
) -> None:
    """Compare each document with the earlier, kept ones of its buckets, which are linked lists."""
    newest, older = np.full((buckets.max() + 1, buckets.shape[1]), -1, np.int32), np.full(buckets.shape, -1, np.int32)
    compared_with = np.full(len(buckets), -1)
    for document in range(len(buckets)):
        own = sets[spans[document, 0] : spans[document, 1]]
        for band in range(buckets.shape[1]):
            rival = newest[buckets[document, band], band]
            for _ in range(MAX_RIVALS):
                if rival < 0:
                    break
                if compared_with[rival] != document:
                    compared_with[rival] = document
                    similarity = _jaccard(own, sets[spans[rival, 0] : spans[rival, 1]])
                    if similarity >= threshold and similarity > similarities[document]:
                        originals[document], similarities[document] = rival, similarity
                rival = older[rival, band]
        if originals[document] < 0:
            for band in range(buckets.shape[1]):
                older[document, band] = newest[buckets[document, band], band]
                newest[buckets[document, band], band] = document


def band_count(threshold: float) -> int:
    """Give the fewest bands that still propose nearly every pair at the threshold."""
    return next((n for n in range(1, HASHES) if (1 - threshold ** (HASHES // n)) ** n <= 1 - RECALL), HASHES)


@kernel
def _hash_shingles(documents: Documents, chosen: Integers, buffer: Integers, out: Hashes) -> None:
    for row, document in enumerate(chosen):
        mixed = np.uint64(0)
        for shingle in buffer[: _shingle(documents, document, buffer)]:
            mixed = (mixed + shingle) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(32)
        out[row] = mixed


def _in_blocks(
    work: Callable[[Integers, Integers, slice], None],
    documents: Documents,
    chosen: Integers,
    sizes: Integers,
    threads: int,
) -> None:
    def run(block: tuple[int, int]) -> None:
        some = chosen[slice(*block)]
        work(some, np.empty(sizes[some].max() + 1, np.uint32), slice(*block))
        page_out(documents.units)

    for_each(run, blocks(offsets_of(sizes[chosen]), BLOCK_UNITS), threads)


def wording_hashes(documents: Documents, chosen: Integers, sizes: Integers, threads: int) -> Hashes:
    """Give hashes that are equal for documents with the same units. `sizes` counts each document's live units."""
    out = np.empty(len(chosen), np.uint64)
    _in_blocks(
        lambda some, buffer, rows: _hash_shingles(documents, some, buffer, out[rows]), documents, chosen, sizes, threads
    )
    return out


def _sharing_a_band(
    documents: Documents, chosen: Integers, sizes: Integers, threshold: float, threads: int
) -> tuple[Integers, Integers]:
    """Give the chosen documents that have a band in common with another, and their bands."""
    bands = np.empty((len(chosen), band_count(threshold)), np.uint32)
    _in_blocks(
        lambda some, buffer, rows: _band(documents, some, _MULTIPLIERS, buffer, bands[rows]),
        documents,
        chosen,
        sizes,
        threads,
    )
    shares = np.zeros(len(chosen), bool)
    for band in bands.T:
        shares[np.concatenate(repeats(np.ascontiguousarray(band)))] = True
    return chosen[shares], bands[shares]


def near_copies(
    documents: Documents,
    chosen: Integers,
    sizes: Integers,
    ranking: Callable[[Integers], Integers],
    threshold: float,
    threads: int,
) -> tuple[Integers, Integers, Floats]:
    """Give the chosen documents that resemble a kept one of better rank, their originals and their similarities.

    A copy is always compared with the kept document itself, so that a chain of small edits loses nothing.
    """
    chosen, bands = _sharing_a_band(documents, chosen, sizes, threshold, threads)
    order = ranking(chosen)
    chosen, bands = chosen[order], bands[order]
    originals, similarities = np.full(len(chosen), -1), np.zeros(len(chosen))
    if len(chosen):
        offsets, ends = offsets_of(sizes[chosen]), np.empty(len(chosen), np.int64)
        sets = np.empty(offsets[-1], np.uint32)
        _in_blocks(
            lambda some, _, rows: _shingle_each(documents, some, offsets[rows], sets, ends[rows]),
            documents,
            chosen,
            sizes,
            1,
        )
        spans = np.column_stack([offsets[:-1], ends])
        for span in spans:
            distinct = np.unique(sets[span[0] : span[1]], sorted=True)
            span[1] = span[0] + len(distinct)
            sets[span[0] : span[1]] = distinct
        buckets = np.column_stack([np.unique(band, return_inverse=True)[1].astype(np.int32) for band in bands.T])
        _match(sets, spans, buckets, threshold, originals, similarities)
    is_copy = originals >= 0
    return chosen[is_copy], chosen[originals[is_copy]], similarities[is_copy]
