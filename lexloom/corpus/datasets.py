"""What the writers of data lakes leave beside their data."""

import posixpath
import re
from contextlib import suppress
from pathlib import PurePosixPath

import fsspec

from lexloom._utils.redaction import redact
from lexloom.errors import InputError

# Spark, Hadoop, Databricks, Impala and Dask write these, and none of them holds text.
_BOOKKEEPING = re.compile(
    r"_SUCCESS|_(?:common_)?metadata|_(?:committed|started)_\w+|_impala_insert_staging|_\$folder\$"
)
_OF_A_TABLE = re.compile(r"\.(?:parquet|orc|avro|metadata\.json)$|/_delta_log(?:/|$)")


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(name))


def is_leftover(name: str) -> bool:
    """Tell whether it is bookkeeping, or the folder of rows that a job has not committed."""
    return is_bookkeeping(name) or name == "_temporary"


def is_delta(fs: fsspec.AbstractFileSystem, folder: str) -> bool:
    with suppress(PermissionError):
        return bool(fs.exists(posixpath.join(folder, "_delta_log")))
    return False


def _table_format(fs: fsspec.AbstractFileSystem, folder: str) -> str | None:
    if is_delta(fs, folder):
        return "a Delta"
    with suppress(PermissionError):  # a folder above the corpus may be closed to us
        if fs.exists(posixpath.join(folder, ".hoodie")):
            return "a Hudi"
        metadata = posixpath.join(folder, "metadata")
        if fs.isdir(metadata) and any(".metadata.json" in name for name in fs.ls(metadata, detail=False)):
            return "an Iceberg"
    return None


def refuse_table(fs: fsspec.AbstractFileSystem, path: str, checked: set[str]) -> None:
    """Refuse a file of a Delta, Hudi or Iceberg table, since only its log says which files still count."""
    if not _OF_A_TABLE.search(path):
        return
    for parent in PurePosixPath(path).parents:
        folder = str(parent)
        if folder in checked:
            return
        checked.add(folder)
        # A partition, such as year=2024, is not a table's root, and there may be thousands.
        if parent.name and "=" not in parent.name and (kind := _table_format(fs, folder)):
            fix = "Name the table's own folder" if kind == "a Delta" else "Export it as plain Parquet, and name that"
            raise InputError(
                f"{redact(folder)} is {kind} table, which cannot be read as files, since those also hold rows that "
                f"were deleted or replaced. {fix}."
            )
