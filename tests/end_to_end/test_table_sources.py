"""Flows on a corpus that is no file."""

import sqlite3
from contextlib import closing

import httpx
import polars as pl
from prefect.settings import PREFECT_API_URL, temporary_settings

from lexloom.flows import refresh, sweep, train
from lexloom.search.building import build_index

from support.corpora import sentences
from support.projects import SMALL, decoded


def test_text_and_queries_stay_out_of_the_store_and_of_prefects_records(project, prefect_api):
    texts, places = sentences(1200, 0), (project.store, project.work)
    table = pl.DataFrame({"id": range(1200), "body": texts})
    with closing(sqlite3.connect(project.root / "t.db")) as connection:
        table.to_pandas().to_sql("tickets", connection, index=False)
    url, query = f"sqlite:///{project.root}/t.db", "SELECT * FROM tickets WHERE body <> 'Kowalczyk'"
    with temporary_settings({PREFECT_API_URL: prefect_api}):
        first = train((text for text in texts), "model", *places, SMALL)
        assert first.documents.read == 1200
        assert not refresh(texts[::-1], "model", *places).published
        assert refresh(table.rename({"body": "text"}).lazy(), "model", *places).version == first.version
        points = sweep(iter(texts), {"seed": [1, 2]}, *places, SMALL | {"recipe": "svd"}).points
        assert [point.error for point in points] == [None, None]
        train(url, "tickets", *places, SMALL | {"corpus.query": query, "recipe": "svd"})
        assert refresh(url, "tickets", *places).stages["read"].cached == 1
    records = "".join(httpx.post(f"{prefect_api}/{kind}/filter").text for kind in ("flow_runs", "task_runs", "logs"))
    assert "<generator>" in records and texts[0] not in records and texts[-1] not in records
    assert "Kowalczyk" not in records and b"Kowalczyk" not in decoded(project.store)


def test_a_table_is_indexed_under_its_ids(published, tmp_path):
    texts = sentences(200, 0)
    index = build_index(published.load(), pl.DataFrame({"id": range(200), "body": texts}), tmp_path / "index")
    assert index.search(texts[7], 1).results[0].id == "7"
    assert all(file.is_file() for file in (tmp_path / "index").iterdir())
