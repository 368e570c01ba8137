"""Python's tables and iterables as a corpus, and the chunks that any table is cut into."""

import sqlite3
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lexloom.corpus.snapshots import fetch_tables
from lexloom.corpus.sources import list_sources
from lexloom.errors import InputError
from lexloom.runtime.parameters import for_the_record
from lexloom.settings import check_settings

from support.corpora import save, sentences

TEXTS = ["The parcel came a week late", "https://shop.invalid/cart does not load at all", "Fine", None]
TOKENS = ["<url> does not load at all", "fine", "the parcel came a week late"]
TABLE = {"stars": [1, 2, 5, 3], "review": TEXTS}


def chunks(corpus, folder, **changes):
    settings = check_settings({"corpus": {"shard_size": 5000, **changes}})
    return fetch_tables(list_sources(corpus, settings), folder).files


@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.DataFrame(TABLE),
        lambda: pl.LazyFrame(TABLE),
        lambda: pd.DataFrame(TABLE | {"mixed": [1, "a", 2.5, None], "kind": pd.Categorical(list("abab"))}),
        lambda: pa.table(TABLE),
        lambda: pa.table(TABLE).to_reader(),
        lambda: pl.Series(TEXTS),
        lambda: pd.Series(TEXTS),
        lambda: pa.chunked_array([TEXTS]),
        lambda: np.array(TEXTS),
        lambda: TEXTS,
        lambda: iter(TEXTS),
        lambda: (text for text in TEXTS),
    ],
)
def test_every_kind_gives_the_same_text_each_time(tokenize, make):
    corpus = make()
    assert sorted(tokenize(corpus)) == sorted(tokenize(corpus)) == TOKENS
    assert tokenize.summary.documents.removed == {"empty": 1}


def test_nested_columns_and_conditions_work_as_in_files(tokenize):
    messages = [[{"said": "Hello there", "by": "ann"}], [{"said": "Good night", "by": None}], None]
    table = pl.DataFrame({"messages": messages, "day": date(2024, 1, 1), "vector": np.eye(3), "stars": [1, 5, 5]})
    assert tokenize(table, {"corpus.text_columns": ["messages[].said"], "corpus.where": "stars > 4"}) == ["good night"]


def test_names_stay_paths_and_doubt_is_refused(tmp_path, tokenize):
    files = [save(tmp_path / f"texts/what the {who} wrote to us", f"From a {who}") for who in ("buyer", "seller")]
    for corpus in (list(map(str, files)), (tmp_path / "texts").glob("*"), map(str, files)):
        assert sorted(tokenize(corpus)) == ["from a buyer", "from a seller"]
    for corpus in (["good", "bad"], TEXTS[1:2], [*TEXTS, str(files[0])], [*TEXTS, "https://shop.invalid/a.txt"]):
        with pytest.raises(InputError, match=r"pass iter\(texts\)") as caught:
            tokenize(corpus)
        assert for_the_record({"corpus": corpus}, dict) == {"corpus": ["<list>"]}
        assert corpus[0] not in str(caught.value)
    with pytest.raises(InputError, match="no file or folder 'typo'"):
        tokenize([str(files[0]), "typo"])
    for corpus, kind in ((TABLE, "dict"), (iter([TABLE]), "dict"), (7, "int")):
        with pytest.raises(InputError, match=f"type {kind}"):
            tokenize(corpus)


def test_an_iterator_runs_on_the_callers_thread_and_is_never_taken_in_part(tokenize):
    with closing(sqlite3.connect(":memory:")) as connection:
        assert len(tokenize(text for _ in range(30) for (text,) in connection.execute("SELECT 'Some words'"))) == 1
    broken = (f"Text {1 / number}" for number in range(-3000, 1))
    with pytest.raises(ZeroDivisionError):
        tokenize(broken)
    with pytest.raises(InputError, match="failed part of the way"):
        tokenize(broken)


def test_no_text_is_lost_repeated_or_stale_however_it_is_iterated(tokenize):
    class Wrapper:
        def __init__(self):
            self.texts = iter(TEXTS)

        def __iter__(self):
            return self.texts

    class Rewinding(Wrapper):
        def __iter__(self):
            self.texts = iter(current)
            return self

        def __next__(self):
            return next(self.texts)

    assert sorted(tokenize(Wrapper())) == TOKENS
    corpus = Rewinding()
    for current in (sentences(30, 0), sentences(40, 1)):
        tokenize(corpus)
        assert tokenize.summary.documents.read == len(current)


@pytest.mark.parametrize("columns", [["id", "kind", "text"], ["kind", "text"]])
def test_a_few_changed_rows_change_a_few_chunks_in_any_order(tmp_path, columns):
    rows = pl.DataFrame({"text": sentences(2001, 0), "kind": pl.Series(["a", "b", "c"] * 667, dtype=pl.Categorical)})
    rows = rows.with_row_index("id").select(columns)
    before = chunks(rows[1:], tmp_path / "before")
    assert [file.name for file in chunks(rows[1:].reverse(), tmp_path / "same")] == [file.name for file in before]
    assert len(before) > 30 and sum(len(pl.read_parquet(file.path)) for file in before) == 2000
    assert all(pl.read_parquet(file.path)["text"].str.len_bytes().sum() <= 5000 for file in before)
    edited = rows.with_columns(text=rows["text"].clone().scatter(1000, "Other words")).sample(fraction=1, shuffle=True)
    assert 0 < len({file.name for file in chunks(edited, tmp_path / "after")} - {file.name for file in before}) <= 6


def test_copies_of_one_row_fill_chunks_that_have_names_of_their_own(tmp_path):
    files = chunks(pl.DataFrame({"text": ["The same words again"] * 2000}), tmp_path)
    assert 8 < len({file.name for file in files}) == len(files) < 20


def test_the_text_column_is_chosen_once_and_other_files_keep_their_labels(tmp_path, tokenize):
    table = pl.DataFrame({"id": range(900), "note": [None] * 300 + sentences(600, 0), "state": "still open"})
    save(tmp_path / "more/a.txt", "Some more words")
    tokenize([table, tmp_path / "more"], {"corpus.shard_size": 8000})
    assert list(tokenize.summary.columns) == ["note"]
    listing = fetch_tables(list_sources([table, tmp_path / "more"], check_settings({})), tmp_path / "fetched")
    assert [listing.label(file).partition("/")[0] for file in listing.files] == ["a.txt", "table"]
