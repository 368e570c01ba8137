"""The `delivery` gate notices a table that was cut short, and rows that have lost their dates."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest

from lexloom.corpus.accounts import SourceAccount
from lexloom.evaluate.delivery_losses import undated

from support.corpora import sentences

CHEAP = {"train.epochs": 1, "recipe": "cbow"}
WINDOW = {"corpus.date_column": "day", "corpus.window_days": 30}


def verdict(summary):
    return next(gate for gate in summary.gates if gate.name == "delivery")


def database(folder, texts):
    with closing(sqlite3.connect(folder / "tickets.db")) as connection, connection:
        connection.execute("DROP TABLE IF EXISTS tickets")
        connection.execute("CREATE TABLE tickets (id INTEGER, text TEXT)")
        connection.executemany("INSERT INTO tickets VALUES (?, ?)", enumerate(texts))
    return {"path": f"sqlite:///{folder}/tickets.db", "name": "tickets", "query": "SELECT id, text FROM tickets"}


def delta(folder, texts):
    rows = pl.DataFrame({"id": range(len(texts)), "text": texts}, {"id": pl.Int64, "text": pl.String})
    rows.write_delta(folder / "tickets", mode="overwrite")
    return {"path": str(folder / "tickets")}


@pytest.mark.parametrize("table", [database, delta])
def test_a_table_that_was_cut_short_is_named(project, table):
    texts = sentences(300, 7)
    source = table(project.root, texts) | {"shard_size": 8000}
    assert project.train(CHEAP | {"sources": [source]}).promoted
    table(project.root, texts[20:])
    assert verdict(project.refresh()).status != "fail"
    for left in 10, 0:
        table(project.root, texts[:left])
        summary = project.refresh()
        assert "no text is left in tickets," in verdict(summary).reason and summary.held_back


def write_days(path, dated, without):
    days = [datetime.now(UTC).date()] * dated + [None] * without
    pl.DataFrame({"day": days, "text": sentences(len(days))}).write_csv(path)
    return path


def test_new_rows_with_no_date_hold_a_version_back_though_no_kept_text_changed(project):
    project.corpus = write_days(project.root / "tickets.csv", 1500, 5)
    assert project.train(CHEAP | WINDOW).promoted
    write_days(project.corpus, 1500, 45)
    summary = project.refresh()
    assert "About 100% of the new text in tickets.csv has no date" in verdict(summary).reason
    assert summary.held_back and project.refresh().held_back
    assert project.refresh({"corpus.where": "day IS NOT NULL"}).held_back is False


def test_so_does_a_source_with_no_date_at_all_in_a_first_version(project):
    path = write_days(project.root / "tickets.csv", 0, 100)
    summary = project.train(CHEAP | {"sources": [{"path": str(path), "date_column": "day", "window_days": 30}]})
    assert "tickets.csv has no date" in verdict(summary).reason and summary.held_back


@pytest.mark.parametrize(
    ("lost", "dated", "fails"), [(0, 0, False), (1000, 0, False), (5000, 500_000, False), (5000, 50_000, True)]
)
def test_only_the_rows_that_production_lacked_are_judged(lost, dated, fails):
    def account(days, without):
        return SourceAccount("tickets", 1, 0, 0, 0, "2027-01-01", days, undated=without)

    before = account({"2027-01-01": 10**7}, 10**6)
    now = account({"2027-01-01": 10**7, "2027-01-02": dated}, 10**6 + lost)
    assert bool(list(undated([before], [now], 0.05))) == fails
