"""`forget`, private settings and windows, on a table that keeps its rows."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import lexloom
from lexloom.corpus.accounts import SourceAccount, aged_share
from lexloom.flows import forget
from lexloom.operations.extending import extend
from lexloom.storage.registry import Registry
from lexloom.versions.exclusions import add_exclusion, read_exclusions
from lexloom.versions.inheriting import inherit_settings

from support.corpora import save, sentences
from support.projects import Project, decoded, edit_manifest

SECRET, CUSTOMER = "kowalczyk", "acme-4711"
WHERE = f"customer = '{CUSTOMER}'"


def write_tickets(project, rows=1800):
    """One customer has a word of its own, and some rows have no customer. Half the rows are ten days old."""
    customers = [CUSTOMER if row % 90 == 0 else None if row % 90 == 1 else f"c{row % 7}" for row in range(rows)]
    texts = [text + f" {SECRET}" * (owner == CUSTOMER) for text, owner in zip(sentences(rows), customers, strict=True)]
    days = [datetime.now(UTC).date() - timedelta(10 * (row % 2)) for row in range(rows)]
    project.corpus = project.root / "tickets.csv"
    pl.DataFrame({"customer": customers, "day": days, "text": texts}).write_csv(project.corpus)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    write_tickets(project := Project(tmp_path_factory.mktemp("tickets")))
    project.train({"corpus.where": "customer IS DISTINCT FROM 'globex-99'", "gates.max_consumer_loss": 100})
    return project


@pytest.fixture
def tickets(first, tmp_path):
    return first.copy_to(tmp_path)


def forgetting(project, where=WHERE, **options):
    return forget(project.corpus, "model", where, project.store, project.work, **options)


def test_an_index_leaves_out_the_forgotten_rows(tickets):
    def indexed(corpus, settings=None):
        lexloom.build_index("model", corpus, tickets.root / "index", tickets.store, settings, work=tickets.work)
        return decoded(tickets.root / "index")

    assert SECRET.encode() in indexed(tickets.corpus)
    add_exclusion(Registry(tickets.store, "model"), tickets.work, WHERE)
    assert SECRET.encode() not in indexed(tickets.corpus)
    answers = save(tickets.root / "answers.txt", "Restart the router.")
    with pytest.raises(lexloom.InputError, match="exempt_from_forget"):
        indexed(answers)
    assert b"router" in indexed(answers, {"sources": [{"path": str(answers), "exempt_from_forget": True}]})


def test_forgetting_leaves_no_trace_and_lasts(tickets):
    assert SECRET in tickets.load() and SECRET.encode() in decoded(tickets.work)
    planned = forgetting(tickets, dry_run=True)
    assert (planned.rows, planned.versions, planned.is_complete) == ({"tickets.csv": 20}, [1], False)
    assert tickets.refresh().published is False

    receipt = forgetting(tickets)
    assert receipt.is_complete and (receipt.rows, receipt.versions) == (planned.rows, [1]) and receipt.bytes
    assert receipt.run.documents.read == 1780 and CUSTOMER not in receipt.model_dump_json()
    assert SECRET.encode() not in decoded(tickets.work) + decoded(tickets.store)
    private = decoded(tickets.work / "private")
    for name in CUSTOMER.encode(), b"globex-99":
        assert name not in decoded(tickets.store) and decoded(tickets.work).count(name) == private.count(name) > 0

    assert forgetting(tickets).run.version == 2 and tickets.train().documents.read == 1780
    [record] = (tickets.work / "private/model").glob("exclusions-*")
    record.unlink()
    with pytest.raises(lexloom.InputError, match="lacks the record"):
        tickets.train()


def test_a_request_that_cannot_be_meant_changes_nothing(tickets):
    notes = save(tickets.root / "notes.txt", "\n".join(sentences(50, 9)))
    for where, corpus, complaint in [
        ("customer = 'nobody'", tickets.corpus, "matches no row"),
        ("text IS NOT NULL", tickets.corpus, "leaves no row"),
        (f"client = '{CUSTOMER}'", tickets.corpus, "client"),
        (WHERE, [tickets.corpus, notes], r"notes\.txt"),
    ]:
        with pytest.raises(lexloom.InputError, match=complaint):
            forget(corpus, "model", where, tickets.store, tickets.work)
    assert not (tickets.store / "model/exclusions").exists()
    exempt = {"sources": [{"path": notes, "exempt_from_forget": True}]}
    assert forgetting(tickets, settings=exempt, dry_run=True).rows == {"tickets.csv": 20}


def test_what_still_holds_the_text_is_named_and_no_later_run_carries_it_over(tickets):
    lexloom.alias("model@1", "billing", store=tickets.store)
    result = tickets.cli("forget", tickets.corpus, "--name", "model", "--where", WHERE, "--set", "gates.max_loss=0")
    assert result.returncode == 3 and "production, model@1, still holds the text" in result.stdout
    assert "lexloom promote model@2 && lexloom alias model@2 billing && lexloom gc model --keep 0" in result.stdout

    assert tickets.refresh().promoted and SECRET not in tickets.load()
    receipt = forgetting(tickets)
    assert (receipt.pinned, receipt.production, receipt.is_complete) == ({"billing": 1}, None, False)
    assert Registry(tickets.store, "model").versions() == [1, receipt.run.version]


def test_a_condition_is_inherited_only_from_the_work_folder(tickets):
    manifest = json.loads((tickets.store / "model/versions/1/manifest.json").read_text())
    assert manifest["settings"]["corpus"]["where"].startswith("private:")
    shutil.rmtree(tickets.work / "private")
    with pytest.raises(lexloom.InputError, match=r"give corpus\.where again"):
        tickets.refresh()
    assert tickets.refresh({"corpus.where": "customer <> 'c1'"}).documents.read < 1800
    assert tickets.refresh().published is False


def test_text_that_ages_out_is_no_lost_delivery(tickets):
    def gate(summary):
        return next(gate.status for gate in summary.gates if gate.name == "corpus")

    windowed = tickets.refresh({"corpus.date_column": "day", "corpus.window_days": 5})
    assert windowed.documents.read == 900 and gate(windowed) == "pass" and windowed.promoted
    write_tickets(tickets, 600)
    assert gate(tickets.refresh()) == "fail"


def test_only_the_days_that_left_the_window_have_aged():
    def source(first_day, days):
        return [SourceAccount("tickets", 1, 9, 90, sum(days.values()), first_day, days, too_old=5000)]

    before = source("2027-01-01", {"2027-01-01": 300, "2027-01-02": 100})
    assert aged_share(before, source("2027-01-02", {"2027-01-02": 100})) == 0.75
    assert aged_share(before, source("2027-01-01", {})) == 0


def test_a_forgotten_partition_is_not_named(tickets):
    pl.read_csv(tickets.corpus).write_parquet(lake := tickets.root / "lake", partition_by="customer")
    tickets.corpus = sorted(lake.iterdir())  # as a shell expands lake/*
    assert forgetting(tickets).is_complete and CUSTOMER.encode() not in decoded(tickets.store)


def test_tokens_do_not_overwrite_their_database(project):
    save(project.root / "tickets.db", "")
    result = project.cli("tokenize", "sqlite:///tickets.db", "--set", "corpus.query=SELECT 'a b'", "-o", "tickets.db")
    assert result.returncode == 2 and "would be overwritten" in result.stderr


def test_an_extension_keeps_the_condition_and_the_exclusions(tickets):
    def extended(name, corpus):
        return extend("model", corpus, name, 1, tickets.store, tickets.work, {"threads": 1})[0]

    assert extended("model", save(tickets.root / "more.txt", "\n".join(sentences(50, 9)))).promoted
    assert inherit_settings({}, Registry(tickets.store, "model"), tickets.work).corpus.where.endswith("'globex-99'")
    extended("early", tickets.corpus)
    assert any("early extends model" in sentence for sentence in forgetting(tickets).remains)
    extended("late", tickets.corpus)
    assert SECRET not in tickets.load("late")
    assert read_exclusions(Registry(tickets.store, "late"), tickets.work).conditions == [WHERE]

    shutil.rmtree(tickets.store / "model/exclusions")  # as a partial copy of the store would lack it
    assert read_exclusions(registry := Registry(tickets.store, "model"), tickets.work).conditions == [WHERE]
    assert tickets.cli("forget", "--name", "model", "--where", WHERE, "--undo").returncode == 0
    assert read_exclusions(registry, tickets.work).conditions == []


def test_a_query_in_the_store_is_never_run(tickets):
    planted = [{"path": "sqlite:///other.db", "query": "SELECT 1"}]
    edit_manifest(tickets.store / "model/versions/1", lambda manifest: manifest["settings"].update(sources=planted))
    with pytest.raises(lexloom.LexloomError, match="private record of sources"):
        inherit_settings({}, Registry(tickets.store, "model"), tickets.work)
