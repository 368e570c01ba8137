"""Turn the sources that are not files into files, which the ordinary readers then filter and read."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import xxhash

from lexloom.corpus.chunks import Chunks
from lexloom.corpus.files import CorpusFile, Listing, Source, TableSource, chunk_file
from lexloom.corpus.shards import Reading
from lexloom.errors import InputError
from lexloom.settings.sections import CorpusSettings

Fetch = Callable[[], list[CorpusFile]]


def _write(rows: pl.DataFrame, folder: Path, source: Source) -> CorpusFile:
    """A chunk is named by its digest. So its name tells nothing, and one that shrinks is no file that was cut short."""
    rows.write_parquet(data := io.BytesIO(), compression="lz4", statistics=False)
    name = xxhash.xxh3_64_hexdigest(data.getbuffer())
    while (file := folder / f"{name}.parquet").exists():  # Copies of one row can fill several chunks.
        name = xxhash.xxh3_64_hexdigest(name.encode())
    file.write_bytes(data.getbuffer())
    return chunk_file(file, source)


def _text_columns(sample: pl.DataFrame, folder: Path, source: Source) -> tuple[str, ...]:
    """The reader chooses once, from a sample, since chunks that chose for themselves could disagree."""
    given = source.settings.model_dump(include={"format", "encoding", "text_columns", "id_column"})
    if not given["text_columns"] and sample.dtypes == [pl.String]:
        given["text_columns"] = tuple(sample.columns)
    file = _write(sample, folder, Source(source.name, CorpusSettings(**given, skip_bad_records=True)))
    try:
        next((reading := Reading([file])).tables(), None)
    except InputError as error:
        raise InputError(str(error).replace(file.path, source.name)) from None
    finally:
        Path(file.path).unlink()
    return source.settings.text_columns or reading.columns[0]


def _fetch(table: TableSource, folder: Path) -> list[CorpusFile]:
    def having(**changes: object) -> Source:
        # Without the query, another one that gives the same rows finds them in the cache.
        return replace(table.source, settings=own.model_copy(update={"format": "parquet", "query": None} | changes))

    own = table.source.settings
    for left in folder.iterdir():  # by a try that failed
        left.unlink()
    chunks = Chunks(table.batches(folder), own.id_column or "id", own.shard_size, folder)
    if not chunks:  # An empty file keeps the source in the accounts.
        return [_write(pl.DataFrame(schema={"text": pl.String}), folder, having())]
    source = having(text_columns=_text_columns(chunks.sample(), folder, having()))
    return [_write(rows, folder, source) for rows in chunks]


def fetch_tables(
    listing: Listing, folder: Path, run: Callable[[Sequence[Fetch]], Sequence[list[CorpusFile]]] | None = None
) -> Listing:
    """Write each table as Parquet files in `folder`, and list those after the other files. `run` does the fetches."""
    if not listing.tables:
        return listing
    fetches: list[Fetch] = []
    for number, table in enumerate(listing.tables):
        # The readers' messages give a file's path, so that names the source.
        (own := folder / f"{number}-{re.sub(r'[^\w.-]', '_', table.source.name)[:50]}").mkdir(parents=True)
        table.batches(own)  # It reads nothing yet, except for an iterator, which may not suit another thread.
        fetches.append(partial(_fetch, table, own))
    fetched = run(fetches) if run else [fetch() for fetch in fetches]
    return Listing([*listing.files, *(file for files in fetched for file in files)], listing.skipped, listing.ignored)
