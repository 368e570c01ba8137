"""Read the tables and the iterables of texts that a Python program gives as a corpus."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Set, ValuesView
from contextlib import suppress
from functools import lru_cache
from itertools import batched, chain, islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl
import pyarrow as pa

from lexloom.corpus.arguments import are_files
from lexloom.corpus.columns import text_column
from lexloom.corpus.spool import Spool
from lexloom.errors import InputError

TEXT = "text"  # the column that bare texts are given
BATCH_ROWS = 2000
PEEKED = 20


class _Taken:
    """What an iterator has given so far. It is kept because a run or a sweep may need the rows again."""

    def __init__(self) -> None:
        self.head: list[Any] = []
        self.spool: Spool[pl.DataFrame] | None = None
        self.is_whole = False


_taken = WeakKeyDictionary[Any, _Taken]()


@lru_cache(maxsize=4)
def _taken_lately(iterator: Any) -> _Taken:
    return _Taken()


def _taken_from(iterator: Any) -> _Taken:
    try:
        return _taken.setdefault(iterator, _Taken())
    except TypeError:  # Built-in iterators, such as `map`, allow no weak reference.
        return _taken_lately(iterator)


def _is_pandas(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def is_table(value: Any) -> bool:
    """Series and arrays have Arrow's interface too, but no schema."""
    if isinstance(value, pl.DataFrame | pl.LazyFrame | pa.RecordBatch) or _is_pandas(value):
        return True
    return hasattr(value, "__arrow_c_stream__") and hasattr(type(value), "schema")


def _is_read_once(value: Any) -> bool:
    return isinstance(value, Iterator) or hasattr(value, "read_next_batch")


def check_object(value: Any) -> None:
    if not is_table(value) and (isinstance(value, bytes | Mapping) or not isinstance(value, Iterable)):
        raise InputError(
            f"A corpus cannot be of the type {type(value).__name__}. Give paths, a Polars, pandas or Arrow table, "
            "or an iterable of strings."
        )


def _rest(iterator: Iterator[Any]) -> Iterator[Any]:
    """Go on without calling `iter`, which makes some iterators start again."""
    with suppress(StopIteration):
        while True:
            yield next(iterator)


def _peek(iterator: Iterator[Any]) -> _Taken:
    """An iterator that has more to give after its end was rewound, and may give other texts now."""
    taken = _taken_from(iterator)
    if not taken.head and (taken.is_whole or not taken.spool) and (head := list(islice(iterator, PEEKED))):
        taken.head, taken.spool, taken.is_whole = head, None, False
    return taken


def file_names(value: Any) -> list[str]:
    """Give the names if an iterable has files rather than texts, as `Path.glob` does."""
    if is_table(value):
        return []
    if isinstance(value, Iterator):
        if (taken := _peek(value)).head and are_files(taken.head):
            taken.head += _rest(value)
            return list(map(os.fspath, taken.head))
        return []
    # Any other iterable may wrap a generator, as a progress bar does, and would lose what was looked at.
    is_container = hasattr(value, "__getitem__") or isinstance(value, Set | ValuesView)
    return list(map(os.fspath, value)) if is_container and are_files(value) else []


def _from_pandas(frame: Any) -> pa.Table:
    def converted(column: Any) -> Any:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # It mixes types.
            return pa.array(column.astype("string"), from_pandas=True)

    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if not frame.columns.is_unique:
        raise InputError("Two columns of the pandas table have one name. Rename one.")
    return pa.table({str(name): converted(column) for name, column in frame.items()})


def arrow_batches(table: Any) -> Iterator[pl.DataFrame]:
    for batch in pa.RecordBatchReader.from_stream(table):
        for start in range(0, len(batch), BATCH_ROWS):
            yield pl.DataFrame(batch.slice(start, BATCH_ROWS))


def _text(item: Any) -> str:
    """A missing text is an empty one, so that it is counted."""
    item = item.as_py() if isinstance(item, pa.Scalar) else item
    if isinstance(item, str):
        return item
    if item is None or type(item).__name__ == "NAType" or (isinstance(item, float) and item != item):
        return ""
    raise InputError(f"The corpus has an item of the type {type(item).__name__}. Give strings, or a table.")


def _batches(value: Any) -> Iterator[pl.DataFrame]:
    if isinstance(value, pl.LazyFrame):
        yield from value.collect_batches(chunk_size=BATCH_ROWS)
    elif isinstance(value, pl.DataFrame):
        yield from value.iter_slices(BATCH_ROWS)
    elif is_table(value):
        yield from arrow_batches(_from_pandas(value) if _is_pandas(value) else value)
    else:
        for texts in batched(map(_text, value), BATCH_ROWS, strict=False):
            yield text_column(list(texts)).to_frame(TEXT)


def object_batches(value: Any, folder: Path) -> Iterator[pl.DataFrame]:
    """An iterator is drained into `folder` at once, on the caller's thread, to which a cursor behind it may be tied."""
    if not _is_read_once(value):
        return _batches(value)
    if (taken := _taken_from(value)).spool is None:
        taken.spool = Spool(folder)
        for batch in _batches(value if is_table(value) else chain(taken.head, _rest(value))):
            taken.spool.add(batch)
        taken.head, taken.is_whole = [], True
    if not taken.is_whole:
        raise InputError("The corpus is an iterator that failed part of the way through. Give a new one.")
    return taken.spool.read()
