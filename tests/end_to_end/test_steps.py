"""A team's own filters and gates."""

import re
import sys
from functools import partial

import polars as pl
import pytest

import lexloom
from lexloom.evaluate.own_gates import own_gates
from lexloom.settings import check_settings
from lexloom.settings.steps import Step, load_step

from support.corpora import save

RULES = """
BANNED = {"%s"}

def is_banned(word):
    return word in BANNED

def clean(text):
    return not any(is_banned(word) for word in text.rstrip(".").split())

def knows_rivers(new, production):
    return "rivers" in new, f"it follows {production.label}"
"""
CONFIG = '[steps]\nfilters = ["rules.py:clean"]\ngates = ["rules.py:knows_rivers"]\n'


def test_steps_are_reported_and_cannot_be_lost(trained):
    config, _ = save(trained.root / "team/config.toml", CONFIG), save(trained.root / "team/rules.py", RULES % "metals")
    first = trained.refresh(config)
    removed = pl.read_parquet(first.removed_path).filter(reason="filter:clean")
    expected = sum(
        "metals" in line.lower() for file in trained.corpus.iterdir() for line in file.read_text().split("\n")
    )
    assert first.documents.removed["filter:clean"] == len(removed) == expected > 0
    assert first.promoted and {gate.name: gate.reason for gate in first.gates}["knows_rivers"] == "it follows model@1"
    with pytest.raises(lexloom.InputError, match="your own clean"):
        trained.refresh()

    second = trained.refresh({"steps.drop": ["clean", "knows_rivers"], "steps.gates": [knows_nothing]})
    assert second.held_back and "knows_nothing" in second.reason and "filter:clean" not in second.documents.removed


def knows_nothing(new, production):
    return len(new) == 0


def test_a_filter_is_cached_by_its_source_and_by_what_it_names(tokenize, project):
    config = save(project.root / "config.toml", CONFIG)
    for word, is_cached in ("metals", False), ("metals", True), ("rivers", False):
        save(project.root / "rules.py", RULES % word)
        words = set(" ".join(tokenize(project.corpus, config)).split())
        assert {"metals", "rivers"} - words == {word}
        assert (tokenize.stages["read"].cached == 3) == is_cached


def test_closures_and_partials_differ_by_their_values():
    def shorter(limit):
        return lambda text: len(text) < limit

    def within(text, limit):
        return len(text) < limit

    functions = shorter(5), shorter(5), shorter(6), partial(within, limit=5), partial(within, limit=6)
    digests = [Step(function).digest for function in functions]
    assert digests[0] == digests[1] and len(set(digests)) == 4


@pytest.mark.parametrize("given", [{"steps.filters": ["os:getcwd"]}, {"steps": {"gates": "os:getcwd"}}])
def test_a_name_becomes_a_function_only_in_a_config_file(given):
    with pytest.raises(lexloom.InputError, match="only from Python, or from a config file"):
        check_settings(given)
    assert check_settings({}, inherited=given).steps == check_settings({}).steps


def test_a_step_that_gives_no_answer_is_not_taken_for_one(tokenize, project):
    with pytest.raises(lexloom.InputError, match="must return True"):
        tokenize(project.corpus, {"steps.filters": [lambda text: None]})
    gates = own_gates([Step(lambda *models: None), Step(lambda *models: 1 / 0), Step(lambda *models: True)], None, None)
    assert [gate.status for gate in gates] == ["fail", "fail", "pass"] and "ZeroDivisionError" in gates[1].reason


def test_what_a_step_names_counts_however_it_is_held(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    save(tmp_path / "rules.py", "import own_helpers\ndef keep(text):\n    return own_helpers.is_fine(text)\n")
    digests = set()
    for limit in 1, 2, 2:
        save(tmp_path / "own_helpers.py", f"def is_fine(text):\n    return len(text) > {limit}\n")
        digests.add(load_step("rules.py:keep", tmp_path / "config.toml").digest)
    assert len(digests) == 2

    def without(pattern):
        return lambda text: not pattern.search(text)

    assert len({Step(without(re.compile("word|" * 100 + last))).digest for last in ("one", "two")}) == 2
