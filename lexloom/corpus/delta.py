"""Read the current snapshot of a Delta table."""

from collections.abc import Iterator
from importlib.util import find_spec

import polars as pl
import pyarrow as pa

from lexloom._utils.redaction import redact
from lexloom.corpus.objects import arrow_batches
from lexloom.errors import InputError


def check_delta(address: str) -> None:
    if not find_spec("deltalake"):
        raise InputError(f'{redact(address)} is a Delta table, so install lexloom with its extra "delta".')


def delta_batches(address: str) -> Iterator[pl.DataFrame]:
    """Unlike the library's Arrow datasets, `scan` applies deletion vectors and column mapping."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        # One partition reads one file at a time, which bounds the memory.
        yield from arrow_batches(DeltaTable(address).scan(session_config={"datafusion.execution.target_partitions": 1}))
    except (DeltaError, pa.ArrowException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(redact(f"Cannot read the Delta table {address}: {reason}")) from None
