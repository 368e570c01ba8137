"""Decide, over all shards, which documents and template lines to drop.

Copies go first, so that an article's many copies do not make its paragraphs look like templates. Then the
documents are compared again without their templates, so that pages which share little else survive.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from lexloom import progress
from lexloom.arrays import Flags, Integers, offsets_of, spooled
from lexloom.corpus import minhash
from lexloom.corpus.columns import read_table
from lexloom.corpus.hashing import hash_runs, hash_texts
from lexloom.corpus.shards import DOCUMENTS, SEGMENTS
from lexloom.parallel import in_threads
from lexloom.settings import DedupSettings

# Short lines such as "Pay April 15" recur by chance in a large corpus, so they must be common as well.
SHORT_LINE_BYTES, SHORT_LINE_SHARE = 40, 0.01
# One word can be all that tells two product titles apart, so a title is a copy only if no word differs.
# A title is one paragraph that is very short, or rather short with no sentence in it.
SHORT_BYTES, TITLE_BYTES = 200, 500
_SENTENCE = r"\w{3}[.!?](?: |$)|。"


@dataclass(frozen=True)
class Verdict:
    """Documents and segments are numbered through all the shards."""

    removed: pl.DataFrame  # document, reason, kept (a document), similarity
    templates: pl.DataFrame  # segment (its first), documents
    dropped: list[Integers]  # each shard's segments, by its own numbers


def _describe(shard: Path) -> tuple[Integers, pl.DataFrame]:
    texts = read_table(shard / SEGMENTS)["text"]
    units, counts = minhash.find_units(texts)
    columns = {"bytes": texts.str.len_bytes(), "has_sentence": texts.str.contains(_SENTENCE)}
    return units, pl.DataFrame({"hash": hash_texts(texts), "units": counts, **columns})


class _Corpus:
    def __init__(self, shards: Sequence[Path], settings: DedupSettings, scratch: Path, threads: int) -> None:
        self._settings, self._threads = settings, threads
        tables: list[pl.DataFrame] = []

        def note(described: tuple[Integers, pl.DataFrame]) -> Integers:
            tables.append(described[1])
            progress.report(0.5 * len(tables) / len(shards))
            return described[0]

        self._units = spooled(map(note, in_threads(_describe, shards, threads)), np.uint32, scratch / "units")
        self.shard_offsets = offsets_of([len(table) for table in tables])
        self._segments = pl.concat(tables)
        documents = pl.concat([read_table(shard / DOCUMENTS, ["segments", "piece"]) for shard in shards])
        self._offsets, self._pieces = offsets_of(documents["segments"].to_numpy()), documents["piece"].to_numpy()
        self.owners = np.repeat(np.arange(len(documents)), np.diff(self._offsets))
        self._bands = np.zeros((len(documents), minhash.band_count(settings.threshold)), np.uint32)
        self._banded_size = np.zeros(len(documents), np.int64)

    def _sum(self, column: str, is_live: Flags) -> Integers:
        return np.add.reduceat(self._segments[column].to_numpy() * is_live, self._offsets[:-1], dtype=np.int64)

    def copies(self, is_live: Flags) -> pl.DataFrame:
        """The documents to remove, judged by their live segments."""
        counts = np.bincount(self.owners[is_live], minlength=len(self._pieces))
        present = np.flatnonzero(counts)
        hashes = hash_runs(self._segments["hash"].to_numpy()[is_live], offsets_of(counts[present]))
        document = pl.col("document")
        # A long line that repeats itself is not a duplicate, so its pieces differ by their number.
        table = pl.DataFrame({"document": present, "hash": hashes + self._pieces[present]}).with_columns(
            kept=document.first().over("hash") if self._settings.exact else document
        )
        exact = table.filter(document != pl.col("kept"))
        found = [
            _removed(pl.Series(np.flatnonzero(counts == 0)), None, "template", None),
            _removed(exact["document"], exact["kept"], "duplicate", 1.0),
        ]
        if self._settings.near:
            near = self._near_copies(table.filter(document == pl.col("kept")), is_live, counts)
            found = [
                *(part.with_columns(pl.col("kept").replace(near["document"], near["kept"])) for part in found),
                near,
            ]
        return pl.concat(found).sort("document")

    def _near_copies(self, table: pl.DataFrame, is_live: Flags, counts: Integers) -> pl.DataFrame:
        sizes, lengths = self._sum("units", is_live), self._sum("bytes", is_live)
        # The longest copy is kept, and a tie goes by content, so that neither names nor order matter.
        order = np.lexsort((table["hash"].to_numpy(), -lengths[table["document"]]))
        ranked = table["document"].to_numpy()[order]
        ranked = ranked[(sizes[ranked] > 0) & (self._pieces[ranked] == 0)]
        unit_offsets = offsets_of(self._segments["units"].to_numpy())
        documents = minhash.Documents(self._units, unit_offsets, self._offsets, is_live)
        stale = np.sort(ranked[self._banded_size[ranked] != sizes[ranked]])
        minhash.fill_bands(documents, stale, sizes, self._bands, self._threads)
        self._banded_size[stale] = sizes[stale]
        is_title = (counts == 1) & (lengths < np.where(self._sum("has_sentence", is_live), SHORT_BYTES, TITLE_BYTES))
        thresholds = np.where(is_title, 1, self._settings.threshold)
        copies, originals, similarities = minhash.near_copies(documents, ranked, sizes, self._bands, thresholds)
        return _removed(pl.Series(copies), pl.Series(originals), "near_duplicate", pl.Series(similarities))

    def templates(self, is_counted: Flags) -> tuple[pl.DataFrame, Flags]:
        """The lines that recur in enough documents, and which segments they are."""
        counted = int(is_counted[self._offsets[:-1]].sum())
        found = (
            self._segments.with_columns(document=self.owners)
            .with_row_index("segment")
            .filter(is_counted & (self._pieces[self.owners] == 0))
            .filter(pl.col("hash").is_duplicated())
            .group_by("hash")
            .agg(pl.col("segment", "bytes").min(), documents=pl.col("document").n_unique())
            .filter(pl.col("documents") >= self._settings.template_documents, self._settings.templates)
            .filter((pl.col("bytes") >= SHORT_LINE_BYTES) | (pl.col("documents") >= SHORT_LINE_SHARE * counted))
        )
        is_template = self._segments["hash"].is_in(found["hash"].implode()).to_numpy()
        return found.drop("hash", "bytes").sort("segment"), is_template


def _removed(
    documents: pl.Series, kept: pl.Series | None, reason: str, similarity: pl.Series | float | None
) -> pl.DataFrame:
    return pl.DataFrame({"document": documents}).with_columns(
        reason=pl.lit(reason), kept=pl.lit(kept, pl.Int64), similarity=pl.lit(similarity, pl.Float64)
    )


def find_duplicates(shards: Sequence[Path], settings: DedupSettings, scratch: Path, threads: int) -> Verdict:
    corpus = _Corpus(shards, settings, scratch, threads)
    removed = corpus.copies(np.ones(len(corpus.owners), bool))
    progress.report(0.8)
    templates, is_template = corpus.templates(~np.isin(corpus.owners, removed["document"].to_numpy()))
    if len(templates):
        reason = pl.when(pl.col("document").is_in(removed["document"].implode())).then("reason")
        removed = corpus.copies(~is_template).with_columns(reason.otherwise(pl.lit("template")))
    is_dropped = is_template | np.isin(corpus.owners, removed["document"].to_numpy())
    return Verdict(removed, templates, list(map(np.flatnonzero, np.split(is_dropped, corpus.shard_offsets[1:-1]))))
