"""Choosing a table's rows by conditions, partitions and dates."""

import csv
import json
import sqlite3
import traceback
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexloom.corpus.files import Source, find_files
from lexloom.corpus.shards import Reading, write_shards
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.settings.sections import CorpusSettings, TextSettings

FORMATS = "csv", "jsonl", "json", "parquet"
NAMES = "text", "customer", "code", "stars", "score", "big", "paid", "day", "客户 名"
VALUES = [
    ("one", "c17", "017", 5, 4.1, 2**62 + 1, True, date(2027, 1, 4), "张三"),
    ("two", "C17", "17", 10, 0.5, 2**62, False, date(2026, 12, 31), "李四"),
    ("three", None, None, None, None, None, None, None, None),
    ("four", "o'neil_%", "4", -3, 17.0, 17, True, date(2027, 2, 1), "张三丰"),
]
ROWS = [dict(zip(NAMES, row, strict=True)) for row in VALUES]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, default=str, indent=1))
    else:  # as a writer that leaves out nulls
        known = ({key: value for key, value in row.items() if value is not None} for row in rows)
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in known))
    return path


def files(path, exclusions=(), first_day=None, **settings):
    source = Source("tickets", CorpusSettings(**settings), 1, tuple(exclusions), first_day)
    return [replace(file, source=source) for file in find_files(path).files]


def texts(reading):
    return [text for table in reading.tables() for text in table["text"]]


def read(path, *arguments, **settings):
    return texts(Reading(files(path, *arguments, **settings)))


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return [write(tmp_path_factory.mktemp("rows") / f"a.{kind}", ROWS) for kind in FORMATS]


@pytest.mark.parametrize(
    "condition",
    [
        *("stars >= 4", "stars >= '6'", "4 < STARS", "stars = 10", "stars = '10'", "stars <> 5", "stars = -3"),
        *("code = '017'", "code = '17'", "score = 4.1", "score = 17", "stars > score", "stars = stars"),
        *(f"big = {2**62 + 1}", f"big = '{2**62}'", f"big > {2**62}", "big % 2 = 1", "stars % 2 = -1"),
        *("paid", "NOT paid", "paid = false", "paid = 1", "paid IS NOT TRUE", "paid AND stars > 0 OR score < 1"),
        *("day >= '2027-01-04'", "day = '2027-01-04'", "day BETWEEN '2026-12-31' AND '2027-01-31'"),
        *("date(day) < '2027-01-01'", "day LIKE '2027-%'", "stars NOT BETWEEN 0 AND 6", "customer > 'c'"),
        *("customer = 'c17'", "'c17' = customer OR customer = 'C17'", "lower(customer) = 'c17'", "customer <> ''"),
        *("customer IN ('c17', 'o''neil_%')", "customer NOT IN ('c17')", "customer NOT IN ('c17', NULL)"),
        *("customer IS NULL", "customer IS NOT NULL", "customer = NULL", "customer IS DISTINCT FROM 'c17'"),
        *("customer LIKE 'c_7'", "customer NOT LIKE 'c%'", "customer LIKE '%!_!%' ESCAPE '!'", "customer LIKE '*'"),
        *("\"客户 名\" = '张三'", 'length("客户 名") > 2', "coalesce(stars, 0) < 1", "coalesce(customer, '') = ''"),
        *("NOT (stars > 5 AND paid)", "NOT (stars > 5 OR text = 'x')", "stars > 5 OR text = 'three'", "1 = 1"),
        *("abs(stars) * 2 - 1 = 5", "score / 2 > 2", "CAST(code AS INT) = 17", "substring(code, 2, 1) || 'x' = '7x'"),
    ],
)
def test_every_format_gives_the_rows_that_sqlite_does(tables, condition):
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA case_sensitive_like = true")
    columns = 'text, customer TEXT, code TEXT, stars INT, score REAL, big INT, paid INT, day TEXT, "客户 名"'
    database.execute(f"CREATE TABLE t ({columns})")
    stored = [[str(value) if isinstance(value, date) else value for value in row] for row in VALUES]
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(NAMES))})", stored)
    met = [text for (text,) in database.execute(f"SELECT text FROM t WHERE {condition}")]
    database.close()
    for path in tables:
        assert read(path, where=condition) == met, path
        assert read(path, [condition]) == [row["text"] for row in ROWS if row["text"] not in met], path


@pytest.mark.parametrize(
    ("condition", "met"),
    [
        ("stars = '05'", []),
        ("code IN ('1001-01-02', ' 4 ')", ["four"]),
        ("CAST(code AS TEXT) = '2027-01-04'", []),
        ("score = '17'", ["four"]),
        ("code = 17", ["one", "two"]),
        ("paid = 'true'", ["one", "four"]),
        ("customer ILIKE 'c17'", ["one", "two"]),
        ("day > DATE '2027-01-04'", ["four"]),
        ("day >= '20270105'", ["four"]),
        ("day < '2027/1/5' AND year(day) = 2027", ["one"]),
    ],
)
def test_what_a_cell_is_compared_with_decides_how_it_is_read(tables, condition, met):
    assert [read(path, where=condition) for path in tables] == [met] * len(tables)


@pytest.mark.parametrize("kind", FORMATS[1:])
def test_nested_paths(tmp_path, kind):
    customers = [None, {"id": 17, "tags": ["a"]}, {"id": 18, "tags": []}]
    path = write(tmp_path / f"a.{kind}", [{"text": f"t{at}", "customer": each} for at, each in enumerate(customers)])
    assert read(path, ["Customer.ID = 17"]) == ["t0", "t2"] and read(path, where="customer IS NULL") == ["t0"]
    with pytest.raises(InputError, match=r"no column 'customer\.key'.*'customer\.id'"):
        read(path, ["customer.key = 17"])
    with pytest.raises(InputError, match="is a list"):
        read(path, ["customer.tags = 'a'"])


def test_a_path_is_null_in_a_file_whose_every_parent_is(tmp_path):
    for kind in "json", "parquet":
        assert read(write(tmp_path / f"a.{kind}", [{"text": "t", "customer": None}]), ["customer.id = 1"]) == ["t"]


def test_a_key_may_first_come_late_and_in_another_spelling(tmp_path):
    late = [{"text": "x", "Customer": {"id": 1}}, {"text": "y", "customer.id": "1"}]
    assert set(read(write(tmp_path / "a.jsonl", [{"text": "t"}] * 1500 + late), ["customer.id = 1"])) == {"t"}


def test_parquets_own_types(tmp_path):
    moments = pa.array([1799020799_999999999, 1799020800_000000001], pa.timestamp("ns", "Asia/Shanghai"))
    scores = pa.array([4.1, 4.0], pa.float32())
    columns = {"text": ["a", "b"], "at": moments, "of": pa.StructArray.from_arrays([scores], ["score"])}
    more = {
        "id": pa.array([17.0, None]),
        "who": pa.array([b"x", b"y"]),
        "tier": pa.array(["p", "q"]).dictionary_encode(),
    }
    more["meta"] = pa.array([[("shop", "x")], [("other", "x")]], pa.map_(pa.string(), pa.string()))
    pq.write_table(pa.table(columns | more), path := tmp_path / "a.parquet")
    for condition in "of.score >= 4.1", "at < '2027-01-04'", "id = '17'", "who = 'x'", "tier = 'p'", "meta.shop = 'x'":
        assert read(path, where=condition) == ["a"], condition
    assert read(path, where="meta.other = 'x'") == read(path, (), "2027-01-04", date_column="at") == ["b"]


@pytest.mark.parametrize(
    "condition",
    [
        *("customer = 'secret", "customer = 'secret'; DROP TABLE t", "SELECT 'secret'", "SHOW secret", "a secret"),
        *("customer IN (SELECT 'secret')", "read_csv('secret') = 1", "secret(customer)", "customer IN secret"),
        *('customer = "secret"', "customer = secret", '"secret" = customer', 'customer IN ("secret")', "'secret'"),
        *("length(customer) = 'secret'", "absent = 'secret'", "day > DATE 'secret'", "customer > 4 OR code = 'secret'"),
        *("day > current_date", "day > '03/04/2027'", "customer = ''", "trim(LEADING 'secret' FROM code) = 'x'"),
        pytest.param("(" * 2000 + "'secret'" + ")" * 2000, id="deep"),
    ],
)
def test_a_refusal_never_quotes_a_value(tables, condition, caplog):
    with pytest.raises(InputError) as refusal:
        read(tables[0], [condition])
    shown = "".join(traceback.format_exception(refusal.value)) + caplog.text
    assert not any(value in shown for value in ("secret", "c17", "03/04"))


def test_a_value_that_cannot_be_compared_is_a_bad_record(tmp_path):
    path = write(tmp_path / "a.csv", [{"text": "a", "stars": "5"}, {"text": "b", "stars": "many"}])
    with pytest.raises(InputError, match=r"a\.csv, line 3: for corpus\.where, the value of 'stars' is not a number"):
        read(path, where="stars >= 4")
    assert read(path, where="stars >= 4", skip_bad_records=True) == ["a"]
    assert read(path, where="stars >= 4 AND stars <> 'many'") == read(path, ["stars < 4", "text = 'b'"]) == ["a"]


def test_a_missing_column_stops_the_run(tables, tmp_path):
    for path in tables:
        with pytest.raises(InputError, match=rf"{path.name}: it has no column 'client'.*'stars'.*exempt_from_forget"):
            read(path, ["client = 1"])
        with pytest.raises(InputError, match=r"no column 'at', which corpus\.date_column names"):
            read(path, (), "2027-01-01", date_column="at")
    for name, content in ("a.txt", "Words."), ("a.html", "<html><p>Words.</p></html>"), ("a.json", '["Words."]'):
        (tmp_path / name).write_text(content)
        with pytest.raises(InputError, match=r"no column 'client'.*none.*exempt_from_forget = true"):
            read(tmp_path / name, ["client = 1"])


def test_a_condition_shows_that_a_row_is_the_header(tmp_path):
    (path := tmp_path / "a.csv").write_text("kunde,meinung\nab,das war ein sehr guter tag\ncd,so ist es nun mal\n")
    assert read(path, ["kunde = 'ab'"]) == ["so ist es nun mal"]


def test_what_is_left_out_is_counted_for_each_source(tables):
    chosen = files(tables[0], ["customer = 'c17'"], "2027-02-01", where="text <> 'one'", date_column="day")
    reading = Reading([*chosen, *files(tables[1]), *files(tables[3], where="stars = 10")])
    assert texts(reading) == ["four", "one", "two", "three", "four", "two"]
    assert reading.skipped == {"forgotten": 1, "before_window": 1, "no_date": 1, "condition_not_met": 3}
    assert (reading.left_out, reading.days) == ([11, 0, 12], {"2026-12-31": 3, "2027-02-01": 4})


def test_nothing_of_a_forgotten_row_is_written(tmp_path):
    gone = [{"id": "secret", "text": text, "customer": "c17"} for text in ("secret words", "", {"secret": 1})]
    path = write(tmp_path / "a.jsonl", [{"id": "kept", "text": "kept words", "customer": "c1"}, *gone])
    reading = Reading(files(path, ["customer = 'c17'"], text_columns=["text"]))
    written = write_shards(reading, 1000, Tokenizer(TextSettings()), tmp_path, 1)
    assert (written.documents, written.skipped, written.characters["read"]) == (1, {"forgotten": 3}, [10])
    assert "secret" not in str([written, *(pl.read_parquet(each).rows() for each in tmp_path.rglob("*.parquet"))])


@pytest.mark.parametrize("kind", [*FORMATS, "txt"])
def test_partitions_are_columns(tmp_path, kind):
    for text, shop, day in ("a", "x%2Fy", 3), ("b", "z", 4), ("c", "__HIVE_DEFAULT_PARTITION__", 10):
        path = write(tmp_path / f"Shop={shop}/year=2027/month=1/day={day}/part.{kind}", [{"text": text}])
        if kind == "txt":
            path.write_text(text)
    assert read(tmp_path, ["shop = 'x/y'"]) == ["c", "b"] and read(tmp_path, where="shop IS NULL") == ["c"]
    assert read(tmp_path, (), "2027-01-04", date_column="year,month,day") == ["c", "b"]
    assert read(tmp_path / "Shop=z", where="shop = 'z' AND day >= 4") == ["b"]


def test_a_file_that_moves_to_another_partition_is_judged_again(tmp_path, tokenize):
    today, lake = datetime.now(UTC).date(), tmp_path / "lake"
    for text, age in ("new words", 0), ("other words", 1):
        write(lake / f"day={today - timedelta(age)}/a.csv", [{"text": text}])
    window = {"corpus.date_column": "day", "corpus.window_days": 7}
    assert tokenize(lake, window) == ["other words", "new words"]
    (lake / f"day={today - timedelta(1)}").rename(lake / f"day={today - timedelta(30)}")
    assert tokenize(lake, window) == ["new words"] and tokenize.summary.skipped_records == {"before_window": 1}


def test_an_ambiguous_date_stops_even_a_run_that_skips_bad_records(tmp_path):
    path = write(tmp_path / "a.csv", [{"text": "a", "day": "03/04/2027"}])
    with pytest.raises(InputError, match=r"line 2: .*'03/04/2027'.*corpus\.date_format"):
        read(path, (), "2027-04-01", date_column="day", skip_bad_records=True)
    assert read(path, (), "2027-04-01", date_column="day", date_format="%d/%m/%Y") == ["a"]
    assert read(path, where="day < '2027-04-01'", date_format="%m/%d/%Y") == ["a"]
