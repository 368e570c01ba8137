"""Decide, over all shards, which documents and template lines to drop.

Copies go first, so that an article's many copies do not make its paragraphs look like templates. Then the
documents are compared again without their templates, so that pages which share little else survive.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils import progress
from lexloom._utils.arrays import Flags, Floats, Hashes, Integers, among, offsets_of, repeats
from lexloom._utils.parallel import in_threads
from lexloom._utils.spooling import spooled
from lexloom.corpus import minhash
from lexloom.corpus.columns import read_table
from lexloom.corpus.hashing import hash_runs, hash_texts
from lexloom.corpus.shards import DOCUMENTS, SEGMENTS
from lexloom.settings.sections import DedupSettings

# Short lines such as "Pay April 15" recur by chance in a large corpus, so they must be common as well.
SHORT_LINE_BYTES, SHORT_LINE_SHARE = 40, 0.01
# One word can be all that tells two product titles apart, so a title is a copy only if no word differs.
# A title is one paragraph that is very short, or rather short with no sentence in it.
SHORT_BYTES, TITLE_BYTES = 200, 500
_SENTENCE = r"\w{3}[.!?](?: |$)|。"


@dataclass(frozen=True)
class Verdict:
    """This says what to remove. Documents and segments are numbered through all the shards."""

    removed: pl.DataFrame  # document, reason, kept (a document), similarity
    templates: pl.DataFrame  # segment (its first), documents
    dropped: list[Integers]  # each shard's segments, by its own numbers


class _Segments(NamedTuple):
    hashes: Hashes
    bytes: Integers
    units: Integers
    has_sentence: Flags


def _describe(shard: Path) -> tuple[Integers, _Segments]:
    texts = read_table(shard / SEGMENTS)["text"]
    units, counts = minhash.find_units(texts)
    sizes, has_sentence = texts.str.len_bytes().to_numpy(writable=True), texts.str.contains(_SENTENCE).to_numpy()
    return units, _Segments(hash_texts(texts.to_list()), sizes, counts.astype(np.uint32), has_sentence)


def _removed(
    documents: Integers, kept: Integers | None, reason: str, similarity: Floats | float | None
) -> pl.DataFrame:
    columns = {"document": documents, "reason": reason, "kept": kept, "similarity": similarity}
    schema = {"document": pl.Int64, "reason": pl.String, "kept": pl.Int64, "similarity": pl.Float64}
    return pl.DataFrame(columns, pl.Schema(schema)) if len(documents) else pl.Schema(schema).to_frame()


class _Corpus:
    """This holds a few numbers for each segment and document, in narrow arrays, since there may be many millions."""

    def __init__(self, shards: Sequence[Path], settings: DedupSettings, scratch: Path, threads: int) -> None:
        self._settings, self._threads = settings, threads
        parts: list[_Segments] = []

        def note(described: tuple[Integers, _Segments]) -> Integers:
            parts.append(described[1])
            progress.report(0.5 * len(parts) / len(shards))
            return described[0]

        self._units = spooled(map(note, in_threads(_describe, shards, threads)), np.uint32, scratch / "units")
        self.shard_offsets = offsets_of([len(part.hashes) for part in parts])
        self._segments = _Segments(*map(np.concatenate, zip(*parts, strict=True)))
        parts.clear()
        counts, self._pieces = (
            np.concatenate(
                [read_table(shard / DOCUMENTS, [name])[name].to_numpy().astype(np.uint32) for shard in shards]
            )
            for name in ("segments", "piece")
        )
        self._offsets, self._unit_offsets = offsets_of(counts), offsets_of(self._segments.units)

    def segments_of(self, documents: pl.Series) -> Flags:
        is_listed = np.zeros(len(self._pieces), bool)
        is_listed[documents.to_numpy()] = True
        return np.repeat(is_listed, np.diff(self._offsets))

    def _sum(self, values: Integers | Flags) -> Integers:
        return np.add.reduceat(values, self._offsets[:-1], dtype=np.uint32)

    def copies(self, is_live: Flags) -> pl.DataFrame:
        """Find the documents to remove, judged by their live segments."""
        counts = self._sum(is_live)
        is_kept, hashes = counts > 0, np.zeros(len(counts), np.uint64)
        hashes[is_kept] = hash_runs(self._segments.hashes[is_live], offsets_of(counts[is_kept]))
        hashes += self._pieces  # a long line that repeats itself is not a duplicate
        removed = _removed(np.flatnonzero(~is_kept), None, "template", None)
        steps = self._exact_copies(hashes, is_kept), self._near_copies(hashes, is_kept, is_live, counts == 1)
        for found in chain(*steps):
            is_kept[found["document"].to_numpy()] = False
            removed = pl.concat([removed.with_columns(pl.col("kept").replace(found["document"], found["kept"])), found])
        return removed.sort("document")

    def _exact_copies(self, hashes: Hashes, is_kept: Flags) -> Iterator[pl.DataFrame]:
        if self._settings.exact:
            copies, originals = repeats(hashes)
            yield _removed(copies[is_kept[copies]], originals[is_kept[copies]], "duplicate", 1.0)

    def _near_copies(self, hashes: Hashes, is_kept: Flags, is_live: Flags, is_one: Flags) -> Iterator[pl.DataFrame]:
        if not self._settings.near:
            return
        sizes = self._sum(np.where(is_live, self._segments.units, 0))
        lengths = self._sum(np.where(is_live, self._segments.bytes, 0))
        has_sentence = self._sum(self._segments.has_sentence & is_live) > 0
        is_title = is_one & ((lengths < SHORT_BYTES) | (~has_sentence & (lengths < TITLE_BYTES)))
        is_open = is_kept & (sizes > 0) & (self._pieces == 0)
        documents = minhash.Documents(self._units, self._unit_offsets, self._offsets, is_live)

        def ranking(some: Integers) -> Integers:
            """The longest copy is kept, and a tie goes by content, so that neither names nor order matter."""
            return np.lexsort((hashes[some], ~lengths[some]))

        titles = np.flatnonzero(is_open & is_title)
        wordings = minhash.wording_hashes(documents, titles, sizes, self._threads)
        alike = np.unique(np.concatenate(repeats(wordings)))
        alike = alike[ranking(titles[alike])]
        copies, originals = (titles[alike[rows]] for rows in repeats(wordings[alike]))
        del titles, wordings
        yield _removed(copies, originals, "near_duplicate", 1.0)
        later, kept, similarities = minhash.near_copies(
            documents, np.flatnonzero(is_open & ~is_title), sizes, ranking, self._settings.threshold, self._threads
        )
        yield _removed(later, kept, "near_duplicate", similarities)

    def templates(self, removed: pl.Series) -> tuple[pl.DataFrame, Flags]:
        """Find the lines that recur in enough of the documents not yet removed, and flag their segments."""
        repeated = np.unique(np.concatenate(repeats(self._segments.hashes)))
        repeated = repeated[~self.segments_of(removed)[repeated]]
        owners = np.searchsorted(self._offsets, repeated, "right") - 1
        columns = {"hash": self._segments.hashes[repeated], "bytes": self._segments.bytes[repeated]}
        common = SHORT_LINE_SHARE * (len(self._pieces) - len(removed))
        found = (
            pl.DataFrame({"segment": repeated, "document": owners, **columns})
            .filter(self._pieces[owners] == 0)
            .group_by("hash")
            .agg(pl.col("segment", "bytes").min(), documents=pl.col("document").n_unique())
            .filter(pl.col("documents") >= self._settings.template_documents, self._settings.templates)
            .filter((pl.col("bytes") >= SHORT_LINE_BYTES) | (pl.col("documents") >= common))
        )
        return found.drop("hash", "bytes").sort("segment"), among(
            self._segments.hashes, found["hash"].sort().to_numpy()
        )


def find_duplicates(shards: Sequence[Path], settings: DedupSettings, scratch: Path, threads: int) -> Verdict:
    corpus = _Corpus(shards, settings, scratch, threads)
    removed = corpus.copies(np.ones(corpus.shard_offsets[-1], bool))
    progress.report(0.8)
    templates, is_template = corpus.templates(removed["document"])
    if len(templates):
        reason = pl.when(pl.col("document").is_in(removed["document"].implode())).then("reason")
        removed = corpus.copies(~is_template).with_columns(reason.otherwise(pl.lit("template")))
    is_dropped = is_template | corpus.segments_of(removed["document"])
    return Verdict(removed, templates, list(map(np.flatnonzero, np.split(is_dropped, corpus.shard_offsets[1:-1]))))
