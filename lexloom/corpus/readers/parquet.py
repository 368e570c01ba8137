"""Parquet, a few rows and only the needed columns at a time."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from lexloom.corpus.readers.rows import as_record, choose_columns
from lexloom.corpus.readers.stream import (
    MAX_RECORD,
    UNDECODED,
    Record,
    Records,
    Unreadable,
    check_expansion,
    too_long,
    undecoded,
)
from lexloom.settings.sections import CorpusSettings

BATCH_ROWS = 256


def _rows(file: pq.ParquetFile, names: list[str], encoding: str) -> Iterator[dict[str, Any]]:
    for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
        for row in batch.to_pylist():
            # Some writers leave text columns marked as plain bytes.
            yield {k: v.decode(encoding, "lexloom.mark") if isinstance(v, bytes) else v for k, v in row.items()}


def read_parquet(raw: IO[bytes], size: int, settings: CorpusSettings) -> Records:
    try:
        file = pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False)
        if not file.metadata.num_rows:
            return
        check_expansion(sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)), size)
        names = file.schema_arrow.names
        textual = [field.name for field in file.schema_arrow if "string" in str(field.type)]
        sample = [row for row, _ in zip(_rows(file, textual, settings.encoding), range(BATCH_ROWS), strict=False)]
        columns, expanded = choose_columns(names, sample, settings), 0
        wanted = list(dict.fromkeys([*columns.texts, *filter(None, [columns.id])]))
        for number, row in enumerate(_rows(file, wanted, settings.encoding), 1):
            if any(isinstance(row[name], str) and UNDECODED in row[name] for name in columns.texts):
                yield undecoded(number, settings.encoding)
                continue
            record = as_record(number, row, columns)
            if isinstance(record, Record):
                if len(record.text) > MAX_RECORD:
                    raise too_long(number)
                expanded += len(record.text)
                check_expansion(expanded, size)
            yield record
    except (pa.ArrowException, UnicodeDecodeError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise Unreadable(None, f"it is cut short, damaged or not Parquet ({error}). Write it again") from None
