"""A blocked word stays out of its model, and the store cannot confirm it."""

import hashlib
import json
import shutil

import pytest

from lexloom.corpus.blocking import BlockList
from lexloom.errors import InputError
from lexloom.settings.sections import TextSettings
from lexloom.storage.cleanup import collect_garbage

from support.corpora import save_records, sentences
from support.projects import Project, decoded

NAME, OTHER = "kowalczyk", "przybylski"
FORMS = ["Kowalczyk", "Kowalczyk's", "Kowalczyk’s", "Kowalczyks", "jkowalczyk", "kowalczyk_2", "Przybylski"]


@pytest.fixture
def named(project):
    lines = [f"{line} {FORMS[number % len(FORMS)]}" for number, line in enumerate(sentences(70, 5))]
    save_records(project.corpus / "Kowalczyk notes.jsonl", lines)
    return project


def assert_absent(folder, *words):
    stored = decoded(folder).lower()
    for word in words:
        assert word[1:-1].encode() not in stored and hashlib.sha256(word.encode()).hexdigest().encode() not in stored


@pytest.mark.parametrize(
    ("entry", "covered", "spared"),
    [
        ("Ann", ["ann", "Ann", "ann's", "ann_lee", "ann2024", "ann.com"], ["annual", "channel", "anna"]),
        ("smith", ["smiths", "smith's"], ["smithy", "blacksmith"]),
        ("don", ["don's"], ["don't"]),
        ("O'Brien", ["o'brien", "o'brien's", "O’Brien’s"], ["o", "o'clock"]),
        ("Ann Lee", ["ann_lee", "ann_lee's", "Ann-Lee", "AnnLee"], ["ann", "lee"]),
        ("張偉", ["张伟", "张伟说", "張偉"], ["张", "伟大"]),
    ],
)
def test_the_forms_of_a_blocked_word(entry, covered, spared):
    found = BlockList([entry], TextSettings()).covers(covered + spared)
    assert found.tolist() == [True] * len(covered) + [False] * len(spared)


def test_nothing_in_the_store_gives_it_away(named):
    lists = dict.fromkeys(["vocabulary.keep", "text.protected_terms", "evaluate.probes"], ("Kowalczyk", "fruit"))
    named.train({"vocabulary.block": ["Kowalczyk"], "export.formats": "glove", **lists})
    assert_absent(named.store, NAME)
    assert_absent(named.work / "runs", NAME)
    assert OTHER in named.load() and named.load().manifest.settings["vocabulary"]["keep"] == ["fruit"]
    with pytest.raises(InputError, match="mask_patterns names a blocked word"):
        named.refresh({"text.mask_patterns": [r"\bKowalczyk\b"]})


def test_a_name_of_several_words_needs_no_published_term(project):
    save_records(project.corpus / "a.jsonl", [f"{line} Zofia Nowak，王小明说" for line in sentences(20, 5)])
    project.train({"vocabulary.block": ["Zofia Nowak", "王小明"]})
    assert_absent(project.store, "zofia", "nowak", " 小明 ")
    assert "说" in project.load()


def test_it_stays_out_until_it_is_unblocked(named):
    named.train()
    held = named.refresh({"vocabulary.block": [NAME], "gates.max_loss": 0})
    assert held.held_back and any("holds blocked words" in warning for warning in held.warnings)
    assert named.refresh().promoted and NAME not in named.load()
    named.refresh({"vocabulary.block": [OTHER]})
    assert_absent(named.load().folder, NAME, OTHER)
    collect_garbage(named.store, named.work, None, 0, False)
    named.train({"seed": 2})
    assert_absent(named.load().folder, NAME, OTHER)
    with pytest.raises(InputError, match="in both"):
        named.refresh({"vocabulary.block": [NAME], "vocabulary.unblock": [NAME.upper()]})
    named.refresh({"vocabulary.unblock": [NAME.upper()]})
    named.add(8)
    named.refresh()
    assert NAME in named.load() and OTHER not in named.load()


def test_a_run_that_lacks_the_list_stops(named):
    named.train({"vocabulary.block": [NAME]})
    elsewhere = Project(named.root / "elsewhere")
    elsewhere.store, elsewhere.corpus = named.store, named.corpus
    for run in elsewhere.train, elsewhere.refresh:
        with pytest.raises(InputError, match=r"has a block list.*vocabulary\.block"):
            run()
    extended = elsewhere.cli("extend", "model", named.corpus, "--name", "wider")
    assert extended.returncode == 2 and "has a block list" in extended.stderr
    with pytest.raises(InputError, match="not all of it: 5 words that model@1 left out"):
        elsewhere.refresh({"vocabulary.block": [OTHER]})
    assert not named.refresh().published
    supplied = elsewhere.refresh({"vocabulary.block": [NAME, OTHER]})
    assert supplied.promoted and "lacked the block list" in supplied.warnings[0]
    with pytest.raises(InputError, match="changed from another work folder"):
        named.refresh({"vocabulary.block": [NAME]})
    shutil.copytree(elsewhere.work / "private", named.work / "private", dirs_exist_ok=True)
    assert not named.refresh().published
    assert_absent(named.load().folder, NAME, OTHER)
    shutil.rmtree(named.work / "private")
    named.refresh({"vocabulary.unblock": ["*"]})
    assert not elsewhere.refresh().published and NAME in named.load()


def test_extensions_imports_and_rollbacks(named):
    named.train()
    named.cli("export", "model", "-o", "all.txt")
    named.json("extend", "model", named.corpus, "--name", "wider", "--set", f'vocabulary.block=["{NAME}"]')
    assert_absent(named.store / "wider", NAME)
    assert named.load("wider").neighbors("fruit") == named.load().neighbors("fruit")
    imported = named.cli("import", "all.txt", "--name", "wider", "--json")
    assert json.loads(imported.stdout)["left_out"] == {"blocked": 5}
    assert_absent(named.store / "wider", NAME)
    assert named.load("wider@2").embed(OTHER) == pytest.approx(named.load().embed(OTHER), abs=1e-5)
    named.refresh({"vocabulary.block": [OTHER]})
    named.json("extend", "model", named.corpus, "--name", "widest")
    assert_absent(named.store / "widest", OTHER)
    assert "may hold blocked words" in named.cli("rollback", "model").stderr


def test_prefect_is_not_told_the_list():
    from lexloom.flows import train
    from lexloom.settings import check_settings

    given = {"vocabulary.block": [NAME], "vocabulary": {"unblock": [OTHER]}, "dim": 12}
    for settings in given, check_settings(given):
        recorded = json.dumps(train.serialize_parameters({"settings": settings}))
        assert '"dim": 12' in recorded and NAME not in recorded and OTHER not in recorded
