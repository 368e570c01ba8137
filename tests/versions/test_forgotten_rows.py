"""Forgotten rows stay out of the commands that are no run of their model."""

import shutil

import polars as pl
import pytest

import lexloom
from lexloom.flows import sweep
from lexloom.operations.extending import extend
from lexloom.storage.registry import Registry
from lexloom.versions.exclusions import add_exclusion, withdraw_exclusion

from support.corpora import save, sentences
from support.projects import SMALL, Project, decoded, edit_manifest

SECRET, WHERE = "kowalczyk", "customer = 17"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tickets"))
    texts = [text + f" {SECRET}" * (row % 90 == 17) for row, text in enumerate(sentences(1800))]
    project.corpus = project.root / "tickets.csv"
    pl.DataFrame({"customer": [row % 90 for row in range(1800)], "text": texts}).write_csv(project.corpus)
    project.train()
    add_exclusion(Registry(project.store, "model"), project.work, WHERE)
    return project


@pytest.fixture
def tickets(first, tmp_path):
    return first.copy_to(tmp_path)


def index(project, corpus, model="model", **options):
    places = {"store": project.store, "work": project.work}
    return lexloom.build_index(model, corpus, project.root / "index", **places | options)


def test_tokenize_leaves_them_out_and_counts_them(tickets):
    found = tickets.json("tokenize", tickets.corpus, "-o", "tokens.txt")
    assert SECRET not in (tickets.root / "tokens.txt").read_text() and found["skipped_records"] == {"forgotten": 20}


def test_so_does_a_sweep(tickets):
    shutil.rmtree(tickets.work / "cache")
    summary = sweep(tickets.corpus, {"dim": [8]}, tickets.store, tickets.work, SMALL)
    assert not summary.points[0].error and SECRET.encode() not in decoded(tickets.work / "cache")


def test_they_come_back_for_an_exempt_source_or_once_the_condition_is_withdrawn(tickets, tokenize):
    assert len(tokenize(tickets.corpus)) == 1780
    assert len(tokenize(None, {"sources": [{"path": str(tickets.corpus), "exempt_from_forget": True}]})) == 1800
    withdraw_exclusion(Registry(tickets.store, "model"), tickets.work, WHERE)
    assert len(tokenize(tickets.corpus)) == 1800


def test_a_corpus_of_another_shape_is_read_whole(tickets, tokenize):
    add_exclusion(Registry(tickets.store, "model"), tickets.work, "region IS NULL")
    save(tickets.root / "other/a.txt", "Restart the router.")
    save(tickets.root / "other/b.csv", "stars,text\n17,The battery lasts.\n")
    save(tickets.root / "other/c.csv", "customer,text\nacme,The screen is dim.\n")
    assert len(tokenize(tickets.root / "other")) == 3


def test_without_the_record_tokenize_stops_at_the_models_own_source(tickets, tokenize):
    shutil.rmtree(tickets.work)
    with pytest.raises(lexloom.InputError, match=r"model has forgotten some rows, which tickets\.csv"):
        tokenize(tickets.corpus)
    assert tokenize(save(tickets.root / "reviews.csv", "stars,text\n5,The battery lasts.\n")) == ["the battery lasts"]


def test_an_index_by_another_model_leaves_them_out(tickets, published):
    built = index(tickets, tickets.corpus, published.load(), store=published.store)
    assert SECRET.encode() not in decoded(built.folder) and built.about["skipped_records"] == {"forgotten": 20}


def test_without_the_record_an_index_or_an_extension_stops_at_any_table(tickets):
    shutil.rmtree(tickets.work)
    export = shutil.copy(tickets.corpus, tickets.root / "export.csv")
    for corpus in export, pl.read_csv(export):
        with pytest.raises(lexloom.InputError, match="lacks the record"):
            index(tickets, corpus)
    with pytest.raises(lexloom.InputError, match="lacks the record"):
        extend("model", export, "wider", 1, tickets.store, tickets.work, {})
    assert len(index(tickets, save(tickets.root / "answers.txt", "Restart the router."))) == 1
    assert len(index(tickets, pl.DataFrame({"text": ["Restart the router."]}), exempt_from_forget=True)) == 1


def test_a_version_that_is_named_by_its_folder_needs_the_record_too(tickets):
    folder, elsewhere = tickets.store / "model/versions/1", tickets.root / "elsewhere"
    edit_manifest(folder, lambda manifest: manifest.update(exclusions="0" * 32))
    assert len(index(tickets, tickets.corpus, folder, store=elsewhere)) == 1780
    with pytest.raises(lexloom.InputError, match="lacks the record"):
        index(tickets, tickets.corpus, folder, store=elsewhere, work=elsewhere)
