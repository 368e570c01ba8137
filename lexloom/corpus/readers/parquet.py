"""Parquet, a few rows and only the needed columns at a time."""

from collections.abc import Collection, Iterator
from itertools import islice, repeat
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from lexloom._utils.charsets import superset
from lexloom.corpus.readers.column_names import Role
from lexloom.corpus.readers.paths import EACH, Path, TooDeep, as_text, is_part_of, spelled, values_at
from lexloom.corpus.readers.rows import Sample, Table
from lexloom.corpus.readers.stream import (
    MAX_RECORD,
    UNDECODED,
    BadRecord,
    Encoding,
    Record,
    Records,
    Unreadable,
    check_expansion,
    too_long,
    undecoded,
)
from lexloom.corpus.selection import Selection
from lexloom.settings.sections import CorpusSettings

BATCH_ROWS = 256


_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


class _Leaf(NamedTuple):
    path: Path
    type: pa.DataType
    stored_as: str = ""  # the name that selects it in the file


def _leaves(path: Path, kind: pa.DataType) -> Iterator[_Leaf]:
    """Yield the leaf columns in the order in which Parquet stores them. A map is a list of keys and values."""
    if isinstance(kind, pa.BaseExtensionType):
        yield from _leaves(path, kind.storage_type)
    elif pa.types.is_dictionary(kind):
        yield from _leaves(path, kind.value_type)
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves((*path, field.name), field.type)
    elif pa.types.is_map(kind):
        yield from _leaves((*path, EACH, "key"), kind.key_type)
        yield from _leaves((*path, EACH, "value"), kind.item_type)
    elif pa.types.is_nested(kind):
        yield from _leaves((*path, EACH) if pa.types.is_nested(kind.value_type) else path, kind.value_type)
    else:
        yield _Leaf(path, kind)


def _decoded(value: Any, encoding: str) -> Any:
    """Some writers leave text columns marked as plain bytes."""
    if isinstance(value, bytes):
        return value.decode(encoding, "lexloom.mark")
    if isinstance(value, dict):
        return {key: _decoded(part, encoding) for key, part in value.items()}
    if isinstance(value, list):
        return [_decoded(part, encoding) for part in value]
    if isinstance(value, tuple):
        return {"key": _decoded(value[0], encoding), "value": _decoded(value[1], encoding)}
    return value


def _retyped(kind: pa.DataType, narrow_floats: pa.DataType) -> pa.DataType:
    """Python's times have no nanoseconds, and its floats would turn a narrow 4.1 into 4.0999999."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_retyped(field.type, narrow_floats)) for field in kind])
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    return narrow_floats if kind == pa.float32() else kind


def _comparable(batch: pa.RecordBatch) -> pa.RecordBatch:
    stored = batch.schema
    for floats in (pa.string(), pa.float64()):  # As text, a float has the fewest digits that still name it.
        if (wanted := pa.schema(list(_retyped(pa.struct(stored), floats)))) != batch.schema:
            batch = batch.cast(wanted, safe=False)
    return batch


class _Reader:
    def __init__(self, file: pq.ParquetFile, encoding: str) -> None:
        self._file, self._encoding = file, encoding
        leaves = [leaf for field in file.schema_arrow for leaf in _leaves((field.name,), field.type)]
        self.has_maps = any(".key_value." in column.path for column in file.schema)
        self.leaves = []
        for leaf, column in zip(leaves, file.schema, strict=True):
            # Half a map cannot be read, so the name stops at the map.
            self.leaves.append(leaf._replace(stored_as=column.path.partition(".key_value.")[0]))

    def rows(self, paths: Collection[Path], to_compare: bool = False) -> Iterator[dict[str, Any]]:
        names = list(dict.fromkeys(leaf.stored_as for leaf in self.leaves if leaf.path in paths))
        needs_decoding = self.has_bytes(paths) or any(EACH in path for path in paths)
        batches = self._file.iter_batches(BATCH_ROWS, columns=names, use_threads=False)
        for batch in map(_comparable, batches) if to_compare else batches:
            rows = batch.to_pylist(maps_as_pydicts="lossy" if to_compare and needs_decoding else None)
            yield from _decoded(rows, self._encoding) if needs_decoding else rows

    def cells(self, names: Collection[str]) -> Iterator[dict[str, Any]]:
        """Read the columns that choose rows apart from the rest, so that they cannot be taken for text."""
        paths = {
            leaf.path
            for leaf in self.leaves
            if any(is_part_of(spelled(leaf.path), name) or is_part_of(leaf.stored_as, name) for name in names)
        }
        try:
            yield from self.rows(paths, to_compare=True) if paths else repeat({})
        except OverflowError:
            raise Unreadable(None, "it has a date outside the years 1 to 9999. Mend it, or make it null") from None

    def has_bytes(self, paths: Collection[Path]) -> bool:
        return any(leaf.type in _BINARY_TYPES for leaf in self.leaves if leaf.path in paths)


def _table(reader: _Reader, settings: CorpusSettings) -> tuple[Table, set[Path]]:
    """Give the table and the columns to read. With no setting, those include any that may have a later row's text."""
    textual = [leaf.path for leaf in reader.leaves if leaf.type in (*_TEXT_TYPES, *_BINARY_TYPES)]
    sample = Sample(leaf.path for leaf in reader.leaves)
    watched = set()
    if not settings.text_columns:
        for number, row in enumerate(islice(reader.rows(set(textual)), BATCH_ROWS)):
            sample.add(number, row)
        for leaf in reader.leaves:
            column = sample.columns[leaf.path]
            if leaf.type not in (*_TEXT_TYPES, *_BINARY_TYPES):
                column.add(-1, 0)  # It was not read, and must not pass for an empty column of text.
            elif column.may_be_text and not column.is_repeated and column.role is not Role.TITLE:
                watched.add(leaf.path)
    table = Table(sample, settings)
    return table, {*table.texts, *watched, *filter(None, [table.id])}


def read_parquet(raw: IO[bytes], size: int, settings: CorpusSettings, selection: Selection | None = None) -> Records:
    try:
        file = pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False)
        if not file.metadata.num_rows:
            return
        check_expansion(sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)), size)
        encoding = Encoding(superset(settings.encoding or "utf-8"))
        reader, expanded = _Reader(file, encoding.name), 0
        table, needed = _table(reader, settings)
        yield table.columns_read()
        binary = [path for path in table.texts if reader.has_bytes([path])]
        cells = reader.cells(selection.names if selection else ())
        for number, row in enumerate(reader.rows(needed), 1):
            record: Record | BadRecord
            if binary and any(UNDECODED in (as_text(value) or "") for path in binary for value in values_at(row, path)):
                record = undecoded(number, encoding)
            else:
                record = table.record(number, row)
            if isinstance(record, Record):
                if len(record.text) > MAX_RECORD:
                    raise too_long(number)
                expanded += len(record.text)
                check_expansion(expanded, size)
            if selection:
                yield selection.judge(number, next(cells), record)
                if not reader.has_maps:  # A map's keys differ from row to row.
                    selection.check_columns(table.listed)
            else:
                yield record
        if selection:
            selection.check_columns(table.listed)
    except TooDeep as error:
        raise Unreadable(None, str(error)) from None
    except (pa.ArrowException, UnicodeDecodeError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise Unreadable(None, f"it is cut short, damaged or not Parquet ({error}). Write it again") from None
