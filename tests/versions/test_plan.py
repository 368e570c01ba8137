"""The refresh plan and the fingerprint, by tables."""

from dataclasses import replace

import pytest

from lexloom.settings import Settings, check_settings
from lexloom.versions.fingerprint import fingerprint_of, inputs_of, origin_of
from lexloom.versions.manifest import Manifest, TokenizerRecord
from lexloom.versions.plan import Plan, Situation, State, plan_refresh

PRODUCTION = Manifest(
    name="m",
    version=1,
    files={},
    space="s",
    length=1,
    words=9,
    dim=200,
    tokenizer=TokenizerRecord({}, {}, {}),
    settings=Settings().published() | {"threads": 64},
    inputs="old",
    origin="origin",
    fingerprint="first",
)
STATE = State("first", [1], change=0.1, full_tokens=1000, counts=None, entries=[])
USUAL = Situation("refresh", Settings(), "new", [1], PRODUCTION, state=STATE, added=100)


def setting(key, value):
    return {"settings": check_settings({key: value})}


@pytest.mark.parametrize(
    ("changes", "action", "why"),
    [
        ({}, "warm", None),
        (setting("text.dictionary", ["词"]), "warm", None),
        (setting("vocabulary.block", ["ann"]), "warm", None),
        (setting("dedup.near", False), "warm", None),
        (setting("gates.max_loss", 0.1), "warm", None),
        (setting("seed", 2), "cold", "a training setting changed: seed"),
        (setting("vocabulary.min_documents", 3), "cold", "a training setting changed: vocabulary.min_documents"),
        (setting("count.sample", 0), "cold", "a training setting changed: count.sample"),
        ({"removed": 150}, "cold", "35% of the text has changed"),
        ({"state": None}, "cold", "the work folder has no state of m@1"),
        ({"trainer": [2]}, "cold", "the work folder has no state of m@1"),
        ({"production": None}, "cold", "nothing is in production yet"),
        ({"production": None, "is_damaged": True}, "cold", "production cannot be read"),
        ({"mode": "train"}, "cold", None),
        ({"mode": "retrain", "inputs": "old"}, "cold", "that was asked for"),
        ({"mode": "forget"}, "cold", "text is to be forgotten"),
        ({"inputs": "old"}, "nothing", None),
        ({"inputs": "old", "state": None}, "nothing", None),
        ({"inputs": "old"} | setting("gates.max_loss", 0.1), "republish", None),
        ({"inputs": "old"} | setting("refresh.replay", 2), "republish", None),
    ],
)
def test_the_plan(changes, action, why):
    plan = plan_refresh(replace(USUAL, **changes))
    assert plan.action == action
    assert plan.why_cold.startswith(why) if why else plan.why_cold is None


def test_changes_add_up_over_warm_refreshes():
    assert plan_refresh(USUAL).change == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("key", "value", "changes_inputs", "changes_origin"),
    [
        ("dim", 9, True, True),
        ("text.protected_terms", ["a b"], True, True),
        ("gates.max_loss", 0.1, False, True),
        ("export.formats", "glove", False, True),
        ("evaluate.probes", ["a"], False, True),
        ("evaluate.similarity", "moved.txt", False, False),
        ("vocabulary.block", ["ann"], False, False),
        ("corpus.shard_size", 9, False, False),
        ("checkpoint_seconds", 1, False, False),
        ("threads", 9, False, False),
    ],
)
def test_which_digests_a_setting_changes(key, value, changes_inputs, changes_origin):
    both = Settings(), check_settings({key: value})
    inputs = [inputs_of(1, "words", 2, settings) for settings in both]
    origins = [origin_of(digest, settings, [], "method") for digest, settings in zip(inputs, both, strict=True)]
    assert (inputs[0] != inputs[1], origins[0] != origins[1]) == (changes_inputs, changes_origin)


WARM = replace(PRODUCTION, parent=1)
CANDIDATE = replace(PRODUCTION, version=2, compared_with=1, origin="other", fingerprint="second")


@pytest.mark.parametrize(
    ("mode", "action", "origin", "production", "latest", "expected"),
    [
        ("refresh", "cold", "origin", None, None, "origin"),
        ("refresh", "nothing", "upgraded", PRODUCTION, PRODUCTION, "first"),
        ("refresh", "warm", "origin", PRODUCTION, PRODUCTION, "new"),
        ("refresh", "republish", "origin", PRODUCTION, PRODUCTION, "new"),
        ("train", "cold", "origin", PRODUCTION, CANDIDATE, "first"),
        ("train", "cold", "other", PRODUCTION, CANDIDATE, "other"),
        ("retrain", "cold", "origin", PRODUCTION, CANDIDATE, "first"),
        ("retrain", "cold", "upgraded", PRODUCTION, PRODUCTION, "new"),
        ("retrain", "cold", "origin", WARM, WARM, "new"),
        ("forget", "cold", "origin", PRODUCTION, PRODUCTION, "first"),
        ("forget", "cold", "origin", PRODUCTION, CANDIDATE, "new"),
        ("forget", "cold", "other", PRODUCTION, CANDIDATE, "second"),
    ],
)
def test_the_fingerprint(mode, action, origin, production, latest, expected):
    found = fingerprint_of(origin, Plan(action), replace(USUAL, mode=mode, production=production), latest)
    assert (found if found in (origin, "first", "second") else "new") == expected
