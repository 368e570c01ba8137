"""A Delta table as a corpus."""

import json
import struct
import zlib
from base64 import z85encode

import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake

from lexloom.errors import InputError

from support.corpora import save

ROWS = pl.DataFrame({"id": [1, 2, 3], "lang": ["en", "en", "fr"], "text": ["First day", "Second day", "Un jour"]})


def test_only_the_current_rows_are_read_with_their_partitions(tmp_path, tokenize):
    write_deltalake(table := tmp_path / "reviews", ROWS, partition_by=["lang"])
    DeltaTable(table).delete("id = 1")
    DeltaTable(table).update(new_values={"text": "Another day"}, predicate="id = 2")
    assert tokenize(table) == ["another day", "un jour"]
    assert tokenize(table, {"corpus.where": "lang = 'fr'"}) == ["un jour"]
    for part in (tmp_path, table / "lang=en"):
        with pytest.raises(InputError, match=r"reviews is a Delta table.*own folder"):
            tokenize(part)


def test_a_row_in_a_deletion_vector_is_not_read(tmp_path, tokenize):
    write_deltalake(table := tmp_path / "reviews", ROWS, configuration={"delta.enableDeletionVectors": "true"})
    actions = map(json.loads, (table / f"_delta_log/{0:020}.json").read_text().splitlines())
    added = next(action["add"] for action in actions if "add" in action)
    # As Delta's protocol has it, this is a magic number and then a Roaring bitmap, which here holds only row 1.
    bitmap = struct.pack("<IQI IIHHIH", 1681511377, 1, 0, 12346, 1, 0, 0, 16, 1)
    name, identity = f"deletion_vector_{'0' * 8}-0000-0000-0000-{'0' * 12}.bin", z85encode(bytes(16)).decode()
    save(table / name, struct.pack(f">BI{len(bitmap)}sI", 1, len(bitmap), bitmap, zlib.crc32(bitmap)))
    vector = {"storageType": "u", "pathOrInlineDv": identity, "offset": 1, "sizeInBytes": len(bitmap), "cardinality": 1}
    commit = [{"remove": {"path": added["path"], "dataChange": True}}, {"add": added | {"deletionVector": vector}}]
    save(table / f"_delta_log/{1:020}.json", "\n".join(map(json.dumps, commit)))
    assert tokenize(table) == ["first day", "un jour"]


def test_a_damaged_table_is_named(tmp_path, tokenize):
    write_deltalake(table := tmp_path / "reviews", ROWS)
    next(table.glob("*.parquet")).write_bytes(b"cut")
    save(tmp_path / "other/_delta_log/0.json", "{}")
    for damaged in (table, tmp_path / "other"):
        with pytest.raises(InputError, match=f"Cannot read the Delta table {damaged}"):
            tokenize(damaged)
