"""A query on SQLite or on a real PostgreSQL as a corpus."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from lexloom._utils.redaction import redact
from lexloom.corpus.snapshots import fetch_tables
from lexloom.corpus.sources import list_sources
from lexloom.errors import InputError
from lexloom.settings import check_settings
from lexloom.storage.place import lasting_address

from support.corpora import save, sentences
from support.projects import decoded
from support.servers import free_port

PASSWORD = "hunter2secret"
TICKETS = """
    CREATE TABLE tickets (id INTEGER, customer TEXT, body TEXT);
    INSERT INTO tickets VALUES (2, 'acme17', 'The parcel came late'), (1, 'c4', 'My card was refused'), (3, 'c4', NULL);
"""


def sqlite(file, script, rows=()):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.executescript(script)
        if rows:
            connection.executemany("INSERT INTO tickets VALUES (?, ?, ?)", rows)
    return f"sqlite:///{file}"


def fetched(url, query, folder):
    listing = fetch_tables(list_sources(url, check_settings({"corpus.query": query})), folder / "fetched")
    return pl.read_parquet([file.path for file in listing.files])


@pytest.fixture(scope="module")
def postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PostgreSQL is not installed")
    import psycopg

    programs, port = Path(found).resolve().parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        save(Path(folder, "password"), PASSWORD)
        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=ann", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "start", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            url = f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                connection.execute(TICKETS)
                connection.execute(
                    "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM tickets RETURNING 1' LANGUAGE sql"
                )
            yield url
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    return sqlite(tmp_path / "t.db", TICKETS) if request.param == "sqlite" else request.getfixturevalue("postgres")


def test_a_query_is_read_in_the_order_of_its_ids(url, tokenize, tmp_path):
    query = "SELECT * FROM tickets WHERE customer LIKE '%c%' AND customer <> ':x?';"
    assert tokenize(url, {"corpus.query": query}) == ["my card was refused", "the parcel came late"]
    assert (tokenize.summary.documents.removed, tokenize.summary.columns) == ({"empty": 1}, {"body": 1})
    assert tokenize.stages["fetch"].tasks == 1
    assert not [file for file in (tmp_path / "work/drafts").rglob("*") if file.is_file()]
    assert not any(secret.encode() in decoded(tmp_path / "work") for secret in (PASSWORD, "LIKE", "acme17"))


def test_without_a_query_the_tables_are_listed(url, tokenize):
    with pytest.raises(InputError, match=r"set corpus\.query.*Its tables are: tickets\."):
        tokenize(url)


def test_a_query_cannot_write_and_is_never_quoted(url, tmp_path):
    for number, query in enumerate(
        [
            "DELETE FROM tickets WHERE customer = 'acme17' RETURNING body",
            "WITH gone AS (DELETE FROM tickets RETURNING body) SELECT body AS acme17 FROM gone",
            "SELECT body AS acme17 FROM tickets; COMMIT; DELETE FROM tickets",
            "SELECT wipe() AS acme17",
            f"VACUUM INTO '{tmp_path}/acme17.db'",
            f"ATTACH '{tmp_path}/acme17.db' AS other",
            "SELECT acme17 FROM tickets",
            "SELECT body FROM tickets WHERE 'acme17",
        ]
    ):
        with pytest.raises(InputError, match="must be one SELECT") as caught:
            fetched(url, query, tmp_path / str(number))
        assert caught.value.__context__ is None
        assert not any(secret in "".join(traceback.format_exception(caught.value)) for secret in ("acme17", PASSWORD))
    assert len(fetched(url, "SELECT * FROM tickets", tmp_path)) == 3
    assert not (tmp_path / "acme17.db").exists()


def test_a_wrong_login_is_refused_and_a_server_that_is_down_is_retried(postgres, tmp_path):
    down = f"postgresql://ann:{PASSWORD}@127.0.0.1:{free_port()}/postgres"
    for number, (wrong, kind, reason) in enumerate(
        [
            (postgres.replace(PASSWORD, f"{PASSWORD} 2"), InputError, "authentication failed"),
            (postgres.replace(PASSWORD, f"a@b/{PASSWORD}"), InputError, "%40"),
            (down, OSError, "Connection refused"),
        ]
    ):
        with pytest.raises(kind, match=reason) as caught:
            fetched(wrong, "SELECT 1", tmp_path / str(number))
        assert caught.value.__context__ is None
        assert PASSWORD not in str(caught.value) + redact(wrong)


def test_postgres_streams_through_a_cursor_and_keeps_its_types(postgres, tmp_path):
    query = """SELECT 'Some words' AS text, (SELECT count(*) FROM pg_cursors WHERE name <> '') AS cursors,
        12345678901234567890.5 AS amount, timestamptz '2024-03-01 01:00+02' AS at, ARRAY['a', NULL] AS tags,
        '{"a": 1}'::jsonb AS extra, true AS open, date '2024-03-01' AS day"""
    assert list(map(str, fetched(postgres, query, tmp_path).row(0)[1:])) == [
        *("1", "12345678901234567890.5", "2024-02-29 23:00:00", "['a', None]", '{"a": 1}', "True", "2024-03-01")
    ]


def test_sqlite_may_mix_types_and_use_virtual_tables(tmp_path, tokenize):
    rows = [(number, number, text) for number, text in enumerate(sentences(1500, 0))]
    rows += [(1500, "n/a", b"Stored as bytes"), (1501, 4.5, 7)]
    script = """CREATE TABLE tickets (id, stars, body); CREATE VIRTUAL TABLE notes USING fts5(body);
        INSERT INTO notes VALUES (CAST(x'436166e9206175206c616974' AS TEXT))"""
    url = sqlite(tmp_path / "t.db", script, rows)
    found = fetched(url, "SELECT * FROM tickets", tmp_path)
    assert found["stars"].gather([4, 1500, 1501]).to_list() == ["4", "n/a", "4.5"]
    assert "stored as bytes" in tokenize(url, {"corpus.query": "SELECT * FROM tickets"})
    query = "SELECT body FROM notes, json_each('[1]') WHERE notes MATCH 'lait'"
    assert tokenize(url, {"corpus.query": query, "corpus.encoding": "cp1252"}) == ["café au lait"]


def test_mistakes_are_named(tmp_path, tokenize):
    url = sqlite(tmp_path / "t.db", TICKETS)
    for corpus, query, message in [
        (f"sqlite:///{tmp_path}/typo.db", "SELECT 1", "no database .*typo.db"),
        (url, "SELECT body, body FROM tickets", "one name"),
        (url, "SELECT body FROM tickets WHERE id > 9", "empty: no words are left of t.db"),
        (url, "SELECT body AS question, body AS answer FROM tickets", "^t.db: it is not clear which column"),
        (tmp_path / "t.db", None, "sqlite:///PATH"),
        (tmp_path, "SELECT 1", "no database"),
        ("mysql://127.0.0.1/shop", "SELECT 1", "only SQLite and PostgreSQL"),
    ]:
        with pytest.raises(InputError, match=message):
            tokenize(corpus, {"corpus.query": query})
    assert not (tmp_path / "typo.db").exists()


def test_an_address_lasts_unless_it_has_a_password(tmp_path, monkeypatch):
    (folder := tmp_path / "100% odd?").mkdir()
    monkeypatch.chdir(folder)
    sqlite(folder / "t.db", TICKETS)
    source = {"path": lasting_address("sqlite:///t.db"), "query": "SELECT * FROM tickets"}
    assert len(list_sources("sqlite:///t.db", check_settings({"sources": [source]})).tables) == 1
    monkeypatch.chdir(tmp_path)
    assert len(fetched(source["path"], source["query"], tmp_path)) == 3
    assert lasting_address(plain := "postgresql://ann@db:5432/shop?sslmode=require") == plain
    for secret in ("postgresql://ann:pw@db/shop", "postgresql://db/shop?password=pw"):
        with pytest.raises(InputError, match="environment"):
            lasting_address(secret)
