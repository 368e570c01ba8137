"""Read and clean a group of files into shards of bounded size.

A shard is a folder with `segments.parquet` (`text`, a row for each segment) and `documents.parquet`, whose
rows own the segments in order.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from lexloom import progress
from lexloom.arrays import offsets_of
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.hashing import hash_runs, hash_texts
from lexloom.corpus.readers import read_records
from lexloom.corpus.readers.stream import Record
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import LexloomError
from lexloom.settings import CorpusSettings

SEGMENTS, DOCUMENTS = "segments.parquet", "documents.parquet"
BATCH_CHARACTERS = 1_000_000
_RECORD = {
    "file": pl.UInt32,
    "text": pl.String,
    "line": pl.Int64,
    "id": pl.String,
    "is_plain": pl.Boolean,
    "piece": pl.UInt64,
}


@dataclass
class Tally:
    documents: int = 0
    removed: Counter[str] = field(default_factory=Counter)
    shards: list[int] = field(default_factory=list)  # the bytes of text in each


def _batches(files: Sequence[CorpusFile], settings: CorpusSettings) -> Iterator[pl.DataFrame]:
    def table(rows: list[tuple[int, Record]]) -> pl.DataFrame:
        numbers, records = zip(*rows, strict=True)
        return pl.DataFrame([numbers, *zip(*records, strict=True)], _RECORD, orient="col")

    total, done, size, rows = sum(file.size for file in files) or 1, 0, 0, []
    for number, file in enumerate(files):
        with file.open() as raw:
            for record in read_records(file, raw, settings):
                rows.append((number, record))
                size += len(record.text) + 20  # so that empty records fill a batch too
                if size >= BATCH_CHARACTERS:
                    progress.report((done + (file.size if raw.closed else raw.tell())) / total)
                    yield table(rows)
                    rows, size = [], 0
        if file.has_changed():
            raise LexloomError(f"{file.path} changed while it was being read. Run again once it is written.")
        done += file.size
    if rows:
        yield table(rows)


def _clean(records: pl.DataFrame, tokenizer: Tokenizer, tally: Tally) -> tuple[pl.DataFrame, pl.Series]:
    """The documents that have text, and their segments."""
    found = tokenizer.segments(records["text"])
    owners = records.drop("text")[found["row"]]
    is_first = owners["is_plain"] | (found["row"] != found["row"].shift(1)).fill_null(True)
    starts = is_first.arg_true().to_numpy().astype(np.int64)
    offsets = np.append(starts, len(found))
    documents = owners.with_columns(pl.col("line") + found["line"] * pl.col("is_plain"))[starts]
    empty = int((~records["is_plain"]).sum()) - int((~documents["is_plain"]).sum())
    tally.documents += len(documents) + empty
    tally.removed["empty"] += empty
    return documents.drop("is_plain").with_columns(
        segments=np.diff(offsets),
        bytes=np.diff(offsets_of(found["text"].str.len_bytes().to_numpy())[offsets]),
        # A long line that repeats itself is not a duplicate, so its pieces differ by their number.
        hash=hash_runs(hash_texts(found["text"]), offsets) + documents["piece"].to_numpy(),
    ), found["text"]


def write_shards(files: Sequence[CorpusFile], settings: CorpusSettings, tokenizer: Tokenizer, folder: Path) -> Tally:
    """Shards go in the subfolders 0, 1, … and are cut from the start, so that appending moves no edge."""
    tally = Tally()
    waiting: list[tuple[pl.DataFrame, pl.Series]] = []

    def write() -> None:
        documents, segments = (pl.concat(parts, rechunk=True) for parts in zip(*waiting, strict=True))
        shard = folder / str(len(tally.shards))
        shard.mkdir()
        documents.write_parquet(shard / DOCUMENTS)
        segments.to_frame().write_parquet(shard / SEGMENTS, compression="lz4", statistics=False)
        tally.shards.append(int(documents["bytes"].sum()))
        waiting.clear()

    room = settings.shard_size
    for records in _batches(files, settings):
        documents, segments = _clean(records, tokenizer, tally)
        while len(documents):
            taken = documents.head(int(documents["bytes"].cum_sum().search_sorted(room, "left")) + 1)
            count = int(taken["segments"].sum())
            waiting.append((taken, segments.head(count)))
            documents, segments = documents.slice(len(taken)), segments.slice(count)
            room -= int(taken["bytes"].sum())
            if room <= 0:
                write()
                room = settings.shard_size
    if waiting:
        write()
    return tally


def read_table(file: Path, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(file, columns=columns, glob=False)
