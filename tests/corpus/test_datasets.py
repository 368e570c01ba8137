"""Folders as Spark, Hive and table formats leave them."""

import io

import polars as pl
import pyarrow.dataset
import pytest

from lexloom.corpus.files import find_files
from lexloom.errors import InputError

from support.corpora import save


def parquet(text):
    pl.DataFrame({"text": [text]}).write_parquet(data := io.BytesIO())
    return data.getvalue()


def below(folder, paths):
    return [path.removeprefix(f"{folder}/") for path in paths]


@pytest.fixture
def lake(tmp_path):
    lake = tmp_path / "_lake"
    save(lake / "day=1/part-0.snappy.parquet", parquet("First day"))
    save(lake / "day=2/000000_0", parquet("Second day"))
    save(lake / "_temporary/0/task_1/part-1.parquet", parquet("Never committed"))
    save(lake / "day=1/_notes.txt", "Some notes")
    for name in ("_SUCCESS", "_metadata", "_common_metadata", "day=1/_committed_42", "_started_42", "._SUCCESS.crc"):
        save(lake / name, b"PAR1\x15")
    return lake


@pytest.mark.parametrize("pattern", ["", "/*", "/**", "/**/*"])
def test_a_dataset_has_the_files_that_pyarrow_finds(lake, tokenize, pattern):
    listing = find_files(f"{lake}{pattern}")
    assert [file.path for file in listing.files] == pyarrow.dataset.dataset(lake).files
    assert (below(lake, listing.ignored), listing.skipped) == (["_temporary", "day=1/_notes.txt"], [])
    assert tokenize(f"{lake}{pattern}") == ["first day", "second day"]


def test_what_is_named_is_read(lake, tokenize):
    assert tokenize(lake / "_temporary") == ["never committed"]
    as_the_shell_expands = find_files(sorted(lake.glob("[!.]*")))
    assert [file.path for file in as_the_shell_expands.files] == [file.path for file in find_files(lake).files]
    assert "_temporary" in below(lake, as_the_shell_expands.ignored)
    assert tokenize(lake / "day=1/_notes.txt") == tokenize(f"{lake}/*/_*.txt") == ["some notes"]
    assert below(lake, find_files([lake, lake / "day=1/_notes.txt"]).ignored) == ["_temporary"]


def test_a_corpus_that_is_all_ignored_says_why(lake):
    with pytest.raises(InputError, match=r"_notes\.txt is ignored.*name it"):
        find_files(f"{lake}/*/*.txt")


@pytest.mark.parametrize("name", ["part-00000", "part-00000.gz", "part.parquet.snappy"])
def test_parquet_is_known_by_its_first_bytes(tmp_path, tokenize, name):
    assert tokenize(save(tmp_path / name, parquet("Some words"))) == ["some words"]


@pytest.mark.parametrize("source", ["", "/table", "/table/data", "/table/data/*.parquet", "/*", "/**/*.parquet"])
@pytest.mark.parametrize(
    ("kind", "log"),
    [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json"), ("Hudi", ".hoodie/hoodie.properties")],
)
def test_a_table_with_a_log_is_refused(tmp_path, kind, log, source):
    save(tmp_path / "table" / log, "{}")
    files = [save(tmp_path / f"table/data/{name}.parquet", parquet(name)) for name in ("old", "new")]
    for corpus in (f"{tmp_path}{source}", files):
        with pytest.raises(InputError, match=f"table is an? {kind} table.*(Export|own folder)"):
            find_files(corpus)
    assert len(find_files(files[0]).files) == 1


def test_a_pattern_that_reaches_only_the_log_is_refused(tmp_path):
    save(tmp_path / "table/_delta_log/0.json", "{}")
    save(tmp_path / "a.json", '["Some words"]')
    with pytest.raises(InputError, match="Delta table"):
        find_files(f"{tmp_path}/**/*.json")


def test_a_folder_called_metadata_makes_no_table(tmp_path):
    save(tmp_path / "metadata/about.txt", "Some words")
    save(tmp_path / "a.parquet", parquet("More words"))
    assert len(find_files(tmp_path).files) == 2
