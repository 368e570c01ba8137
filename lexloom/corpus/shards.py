"""Read and clean a group of files into shards of bounded size.

A shard is a folder with `segments.parquet` (`text`, a row for each segment), `documents.parquet`, whose rows own the
segments in order, and `owners.npy`, which numbers each segment's document, or its file if that counts as one.
`files.npy` numbers each segment's file, and `paragraphs.npy` flags those of the other text files. Beside the shards,
`rejected.parquet` lists the records that gave no document, and the documents that are junk.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom._utils import progress
from lexloom._utils.arrays import Integers, offsets_of
from lexloom._utils.parallel import in_threads
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.readers import read_records
from lexloom.corpus.readers.stream import BadRecord, ColumnsRead, Record, Skipped, Unreadable
from lexloom.corpus.selection import FORGOTTEN as FORGOTTEN
from lexloom.corpus.selection import selection_of
from lexloom.corpus.tokenizer import MAX_TOKEN, Cleaned, Tokenizer
from lexloom.corpus.tokens import FILES
from lexloom.errors import InputError, LexloomError

SEGMENTS, DOCUMENTS, REJECTED = "segments.parquet", "documents.parquet", "rejected.parquet"
OWNERS, PARAGRAPHS = "owners.npy", "paragraphs.npy"
CLEANING_STEPS = "markup", "invisible", "private"
BATCH_CHARACTERS = 1_000_000
EXCERPT = 300  # characters
_RECORD = pl.Schema(
    {
        "file": pl.UInt32,
        "text": str,
        "line": int,
        "id": str,
        "is_plain": bool,
        "piece": pl.UInt64,
        "is_whole_file": bool,
        "markup": int,
    }
)
_REJECTED = pl.Schema({"file": pl.UInt32, "line": int, "id": str, "reason": str, "detail": str})


def _check_unchanged(file: CorpusFile) -> None:
    if file.has_changed():
        raise LexloomError(f"{file.path} changed while it was being read. Run again once it is written.")


class Reading:
    def __init__(
        self,
        files: Sequence[CorpusFile],
        whole_files: bool = False,
        find_junk: Callable[[pl.Series, Integers], pl.DataFrame] | None = None,
    ) -> None:
        """With `whole_files`, all the paragraphs of a text file have one owner. With no `find_junk`, junk stays."""
        self._find_junk = find_junk
        self._files, self._settings, self._whole_files = files, files[0].source.settings, whole_files
        self.columns: list[tuple[str, ...]] = [()] * len(files)  # that each file's text was taken from
        self.skipped = Counter[str]()
        self.left_out = [0] * len(files)  # the characters of each file's rows that a condition or the window left out
        self.days = Counter[str]()  # the characters of the rows that met the conditions, in the window or not, by day
        self.undated = 0  # and those of such rows that have no date
        # For each file, the characters that it had and those that each step took away.
        self.characters = {name: np.zeros(len(files), np.int64) for name in ("read", *CLEANING_STEPS)}
        self._bad: list[tuple[int, int, None, str, str]] = []
        self._empty: list[pl.DataFrame] = []
        self._junk: list[pl.DataFrame] = []

    def _refusal(self, file: int, line: int | None, problem: str) -> InputError:
        where = self._files[file]
        return InputError(f"{where.shown}{f', line {line}' if line and not where.is_chunk else ''}: {problem}.")

    def _reject(self, file: int, line: int, problem: str) -> None:
        if not self._files[file].source.settings.skip_bad_records:
            raise self._refusal(file, line, f"{problem}. To leave such records out, set corpus.skip_bad_records=true")
        self._bad.append((file, line, None, "bad_record", problem))

    def _note(self, file: int, entry: BadRecord | ColumnsRead | Skipped) -> None:
        match entry:
            case BadRecord():
                self._reject(file, *entry)
            case ColumnsRead():
                self.columns[file] = entry.names
            case Skipped():
                self.skipped[entry.reason] += 1

    def _records(self) -> Iterator[tuple[int, Record]]:
        total, done, unreported = sum(file.size for file in self._files) or 1, 0, 0
        for number, file in enumerate(self._files):
            selection = selection_of(file)
            try:
                with file.open() as raw:
                    for record in read_records(file, raw, file.source.settings, selection):
                        unreported += len(record.text) // 100 + 1 if isinstance(record, Record) else 1
                        if unreported > 1000:
                            progress.report(min((done + raw.tell()) / total, 1))
                            unreported = 0
                        if isinstance(record, Record):
                            yield number, record
                        else:
                            self._note(number, record)
            except (Unreadable, InputError) as error:
                _check_unchanged(file)  # or it only looked broken
                raise (
                    self._refusal(number, error.line, str(error)) if isinstance(error, Unreadable) else error
                ) from None
            _check_unchanged(file)
            done += file.size
            if selection:
                self.left_out[number] = selection.left_out
                self.days.update(selection.days)
                self.undated += selection.undated

    def cleaned(self, tokenizer: Tokenizer, threads: int) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """The documents that have text and their segments, a batch at a time."""

        def clean(records: pl.DataFrame) -> tuple[pl.DataFrame, Cleaned]:
            return records, tokenizer.clean(records["text"], self._settings.line_breaks)

        for records, (found, removed) in in_threads(clean, self.tables(), threads):
            self._count(records, removed)
            yield self._documents(records, found, tokenizer)

    def _count(self, records: pl.DataFrame, removed: pl.DataFrame) -> None:
        by_reader = records["markup"]
        counts = removed.with_columns(pl.col("markup") + by_reader, read=records["text"].str.len_chars() + by_reader)
        for name, totals in self.characters.items():
            np.add.at(totals, records["file"].to_numpy(), counts[name].to_numpy())

    def _documents(
        self, records: pl.DataFrame, found: pl.DataFrame, tokenizer: Tokenizer
    ) -> tuple[pl.DataFrame, pl.Series]:
        empty = records.filter(~pl.col("is_plain") & ~pl.col("row").is_in(found["row"].implode()))
        self._empty.append(empty.select("file", "line", "id", reason=pl.lit("empty"), detail=pl.lit(None, pl.String)))
        segments = records[found["row"]].with_columns(
            text=found["text"],
            line=pl.col("line") + found["line"] * pl.col("is_plain"),
            document=(pl.col("is_plain") | pl.col("row").is_first_distinct()).cum_sum(),
        )
        for file, line, document in segments[tokenizer.overlong(found["text"])]["file", "line", "document"].rows():
            self._reject(file, line, f"a token is longer than the limit of {MAX_TOKEN:,} characters. Remove it")
            segments = segments.filter(pl.col("document") != document)
        segments = self._without_junk(segments)
        starts = segments["document"].is_first_distinct().arg_true().to_numpy().astype(np.int64)
        offsets = np.append(starts, len(segments))
        sizes = np.diff(offsets_of(segments["text"].str.len_bytes().to_numpy())[offsets])
        is_whole = pl.col("is_whole_file") & self._whole_files
        goes_on = (is_whole & (pl.col("row").shift(-1) == pl.col("row"))).fill_null(False)
        is_paragraph = pl.col("is_plain") & ~is_whole
        documents = segments[starts].select("file", "line", "id", "piece", goes_on=goes_on, is_paragraph=is_paragraph)
        return documents.with_columns(segments=np.diff(offsets), bytes=sizes), segments["text"]

    def _without_junk(self, segments: pl.DataFrame) -> pl.DataFrame:
        if not self._find_junk or segments.is_empty():
            return segments
        starts = segments["document"].is_first_distinct().arg_true().to_numpy().astype(np.int64)
        junk = self._find_junk(segments["text"], np.append(starts, len(segments)))
        if junk.is_empty():
            return segments
        firsts = segments[starts[junk["document"].to_numpy()]]
        excerpts = pl.Series(firsts["text"].str.head(EXCERPT).to_list())  # copied, so that the batch can be freed
        self._junk.append(firsts.select("file", "line", "id", reason=junk["reason"], text=excerpts))
        return segments.filter(~pl.col("document").is_in(firsts["document"].implode()))

    def tables(self) -> Iterator[pl.DataFrame]:
        """The records as they are, a batch at a time."""

        def table() -> pl.DataFrame:
            numbers, fields = zip(*rows, strict=True)
            return pl.DataFrame([numbers, *zip(*fields, strict=True)], _RECORD, orient="col").with_row_index("row")

        rows, size = list[tuple[int, Record]](), 0
        for number, record in self._records():
            rows.append((number, record))
            size += len(record.text) + 20  # so that empty records fill a batch too
            if size >= BATCH_CHARACTERS:
                yield table()
                rows, size = [], 0
        if rows:
            yield table()

    def rejected(self) -> pl.DataFrame:
        bad = pl.DataFrame(sorted(self._bad), _REJECTED, orient="row")
        return pl.concat([bad, *self._empty, *self._junk], how="diagonal", rechunk=True)


def _shards(batches: Iterator[tuple[pl.DataFrame, pl.Series]], size: int) -> Iterator[list[tuple[Any, Any]]]:
    """Cut from the start, at the document that fills a shard, so that appending moves no edge. No owner is cut."""
    parts, room = [], size
    for documents, segments in batches:
        while len(documents):
            ends = ((documents["bytes"].cum_sum() >= room) & ~documents["goes_on"]).arg_true()
            taken = documents.head(ends[0] + 1) if len(ends) else documents
            count = int(taken["segments"].sum())
            parts.append((taken, segments.head(count)))
            documents, segments = documents.slice(len(taken)), segments.slice(count)
            room -= int(taken["bytes"].sum())
            if room <= 0:
                yield parts
                parts, room = [], size
    if parts:
        yield parts


@dataclass(frozen=True)
class Written:
    shards: list[int]  # each one's bytes
    documents: int  # that were read
    removed: dict[str, int]  # documents, by reason
    skipped: dict[str, int]  # entries that are no documents, by reason
    columns: list[tuple[str, ...]]  # for each file
    characters: dict[str, list[int]]  # for each file: those `read`, and those that each step of cleaning removed
    left_out: list[int]  # as in `Reading`
    days: dict[str, int]
    undated: int


def write_shards(reading: Reading, shard_size: int, tokenizer: Tokenizer, folder: Path, threads: int) -> Written:
    """Shards go in the subfolders 0, 1, and so on."""
    sizes, read = [], 0
    for number, parts in enumerate(_shards(reading.cleaned(tokenizer, threads), shard_size)):
        documents, segments = (pl.concat(column, rechunk=True) for column in zip(*parts, strict=True))
        shard = folder / str(number)
        shard.mkdir()
        documents.write_parquet(shard / DOCUMENTS)
        segments.to_frame().write_parquet(shard / SEGMENTS, compression_level=1, statistics=False)
        owners = (~documents["goes_on"]).shift(1, fill_value=False).cum_sum()
        for name, column in {OWNERS: owners, FILES: documents["file"], PARAGRAPHS: documents["is_paragraph"]}.items():
            np.save(shard / name, np.repeat(column.to_numpy(), documents["segments"].to_numpy()))
        sizes.append(int(documents["bytes"].sum()))
        read += len(documents)
    rejected = reading.rejected()
    rejected.write_parquet(folder / REJECTED)
    removed = dict(sorted(rejected["reason"].value_counts().rows()))
    characters = {name: totals.tolist() for name, totals in reading.characters.items()}
    return Written(
        sizes,
        read + len(rejected),
        removed,
        dict(reading.skipped),
        reading.columns,
        characters,
        reading.left_out,
        dict(reading.days),
        reading.undated,
    )
