"""The commands and the Python of the README and the guides, as they are written."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from gensim.models import Word2Vec

from support.corpora import WORDS, sentences
from support.guides import Guide
from support.labelled import LABELS, TEXTS
from support.projects import decoded
from support.webhooks import webhook

SECRET, STALE = "kowalczyk", "betamax"
WORD = WORDS["metal"][0]


def write_questions(project):
    endings = [" refund", " with Apple Pay", f" {SECRET}", "", "", ""] * 300
    questions = [text + ending for text, ending in zip(sentences(1800), endings, strict=True)]
    pl.DataFrame({"id": range(1800), "question": questions}).write_csv(project.root / "questions.csv")


def write_labelled(project):
    pl.DataFrame({"text": TEXTS, "label": LABELS}).write_csv(project.root / "labelled.csv")


def add_tickets(file, count, seed, age=0, ending=" refund"):
    created = (datetime.now(UTC) - timedelta(age)).isoformat(" ")
    rows = [(f"c{row % 90}", created, text + ending) for row, text in enumerate(sentences(count, seed))]
    rows = [(customer, day, text + f" {SECRET}" * (customer == "c17")) for customer, day, text in rows]
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS tickets (id INTEGER PRIMARY KEY, customer, created, body)")
        database.executemany("INSERT INTO tickets (customer, created, body) VALUES (?, ?, ?)", rows)


def test_the_readme(project):
    write_questions(project)
    assert "refund" in Guide(project).follow("README.md").names["emb"]


def test_a_first_model(project, published):
    write_questions(project)
    write_labelled(project)
    # Another model stands in for the transformer, which would have to be downloaded.
    guide = Guide(project, {"sentence-transformers/all-MiniLM-L6-v2": published.summary.path})
    assert "TF-IDF" in guide.follow("docs/first-model.md").printed["eval"]
    first, second = project.load("support@1"), project.load("support")
    assert second.version == 2 and second.space != first.space
    assert SECRET in first and SECRET not in second and len(second.tokenize("Apple Pay")) == 1


def test_a_nightly_refresh(project):
    add_tickets(database := project.root / "tickets.db", 50, 1, age=400, ending=f" {STALE}")
    add_tickets(database, 2400, 2)

    def tickets_arrive(arguments):
        if arguments[0] == "refresh":
            assert SECRET in project.load("tickets") and STALE not in project.load("tickets")
            add_tickets(database, 100, 3)

    with webhook() as hook:
        guide = Guide(project, {"json://hooks.example.com/lexloom": hook.url}, tickets_arrive)
        assert "Refreshing tickets at '0 2 * * 1-6'" in guide.follow("docs/tutorial.md").printed["schedule"]
        titles = [message["title"] for message in hook.taken()]
    assert ["rolled back" in title for title in titles] == [False, True, False, False] and "@3" in titles[-1]
    assert project.load("tickets").version == 3 and "refund" in project.load("tickets")
    assert SECRET.encode() not in decoded(project.store) + decoded(project.work)
    assert b"FROM tickets" not in decoded(project.store) + decoded(project.work / "prefect")


def test_using_a_version_downstream(trained):
    guide = Guide(trained, {"reviews": "model"}, texts=TEXTS, labels=LABELS % 2).follow("docs/downstream.md")
    assert guide.names["classifier"].score(TEXTS, LABELS % 2) > 0.9 and guide.names["emb"].version == 1


def test_moving_from_gensim(project):
    write_labelled(project)
    old = Word2Vec([text.lower()[:-1].split() for text in sentences(600)], vector_size=12, workers=1).wv
    old.save_word2vec_format(str(project.root / "vectors.bin"), binary=True)
    names = Guide(project, {"battery": WORD}).follow("docs/migrating.md").names
    np.testing.assert_array_equal(names["vector"], old[WORD])
    assert [word for word, _ in names["similar"]] == [word for word, _ in old.most_similar(WORD, topn=5)]
    a, b, c = WORDS["fruit"][:3]
    assert names["emb"].analogy(a, b, c)[0][0] == old.most_similar([b, c], [a])[0][0]
    assert names["exported"].index_to_key == project.load("reviews").words
