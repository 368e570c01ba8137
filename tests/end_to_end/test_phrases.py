import numpy as np
import pytest
from fastapi.testclient import TestClient

from lexloom.evaluate.spot_checks import spot_checks
from lexloom.formats.writing import select
from lexloom.learn.phrase_holding import LEAST_COSINE
from lexloom.operations.extending import extend

from support.corpora import TOPIC_OF, WORDS, save_records, sentences
from support.projects import Project, decoded

COMMON, RARE, CHINESE = "heart attack", "zinc plating", "快递小哥"


def plant(project, phrase, documents, topic):
    """Add a file in which the phrase stands in so many sentences of one topic, and its words in others."""
    lines = sentences(30 * documents, phrase)
    own = [at for at, line in enumerate(lines) if set(line.split()) & set(WORDS[topic])]
    for at in own[:documents]:
        lines[at] = lines[at].replace(" ", f" {phrase} ", 1)
    for number, at in enumerate([at for at in range(len(lines)) if at not in own][: 2 * documents]):
        lines[at] = lines[at].replace(" ", f" {phrase.split()[number % 2 - 1]} ", 1)
    return save_records(project.corpus / f"{topic}.jsonl", lines)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("phrases"))
    for planted in (COMMON, 60, "sport"), (RARE, 20, "metal"), (CHINESE, 6, "river"):
        plant(project, *planted)
    project.train()
    return project


@pytest.fixture
def copied(original, tmp_path):
    return original.copy_to(tmp_path)


def cosine(before, after, phrase):
    return before.embed(phrase) @ after.embed(phrase)


def test_a_phrase_has_the_meaning_of_its_contexts(original):
    model = original.load()
    assert [phrase for phrase in model.phrases if phrase in (COMMON, RARE, CHINESE)] == [COMMON, RARE, CHINESE]
    assert {TOPIC_OF.get(word) for word, _ in model.neighbors(COMMON, 5, phrases=False)} == {"sport"}
    row = model.phrase_vectors[model.phrases.index(COMMON)]
    np.testing.assert_allclose(model.embed(["Heart-Attack", COMMON]), [row, row], atol=1e-6)
    strings = [COMMON, CHINESE, "attack heart", "heart"]
    assert model.is_phrase(strings).tolist() == [True, True, False, False]
    assert model.origins(strings) == ["inferred"] * 3 + ["known"]  # Only what is known has an index.
    assert COMMON not in model


def test_neighbours_include_phrases_on_request_or_for_a_phrase(original):
    model, word = original.load(), WORDS["sport"][0]

    def listed(query, **options):
        return {name for name, _ in model.neighbors(query, 1000, **options)}

    assert listed(word) == set(model.words) - {word}
    assert listed(COMMON) == listed(COMMON, context="a heart attack") == {*model.words, *model.phrases} - {COMMON}
    names, table = model.words + model.phrases, np.concatenate([model.vectors, model.phrase_vectors])
    slow = [names[row] for row in np.argsort(-table @ model.embed(word))[1:50]]
    assert [name for name, _ in model.neighbors(word, 49, phrases=True)] == slow


def test_the_command_line_the_server_and_exports_take_phrases(original):
    from lexloom.server.app import create_app
    from lexloom.server.following import Loaded

    model, word = original.load(), WORDS["sport"][0]
    of_phrase, of_word = original.json("neighbors", "model", COMMON, word, "--phrases", "-k", 100)
    assert [(each["known"], each["phrase"]) for each in (of_phrase, of_word)] == [(False, True), (True, False)]
    assert COMMON in [each["word"] for each in of_word["neighbors"]]
    with TestClient(create_app(Loaded("model", original.store, None), None), "http://localhost") as client:
        assert client.get("/neighbors", params={"word": COMMON}).json()["phrase"] is True
        reply = client.post("/neighbors", json={"word": word, "k": 100, "phrases": True}).json()
    assert COMMON in [each["word"] for each in reply["neighbors"]]
    assert select(model).words == model.words
    assert select(model, phrases=True).words == model.words + model.phrases
    listed = select(model, [COMMON, word, "attack heart"])
    assert (listed.words, listed.missing) == ([word, COMMON], ["attack heart"])
    np.testing.assert_allclose(listed.vectors, model.embed(listed.words))


def test_opposite_phrases_are_not_close_because_another_phrase_is(original):
    model = original.load()
    vectors = np.array(model.phrase_table.vectors)
    vectors[model.phrases.index(CHINESE)] = model.embed(COMMON)
    model.phrase_table = model.phrase_table._replace(vectors=vectors)
    assert not spot_checks(model, [], [(COMMON, RARE)])["opposites"][0]["close"]


def test_words_and_texts_are_the_same_without_phrases(copied):
    before, text = copied.load(), f"a {COMMON} {CHINESE}"
    copied.train({"phrases.max_size": 0}, new_space=True)
    after = copied.load()
    assert (after.version, after.phrases, after.words) == (2, [], before.words)
    for read in lambda m: m.vectors, lambda m: m.encode(text), lambda m: m.in_context([COMMON, "the"]):
        np.testing.assert_array_equal(read(before), read(after))


def test_phrases_stay_in_place_as_they_come_and_go(copied):
    first, new = copied.load(), "attack zinc"
    (copied.corpus / "metal.jsonl").unlink()
    plant(copied, new, 40, "music")
    versions = [first]
    for seed in 2, 3:
        copied.refresh({"seed": seed})
        versions.append(copied.load("model@latest"))
        assert versions[-1].space == first.space
        assert all(cosine(*versions[-2:], phrase) > LEAST_COSINE - 0.001 for phrase in (COMMON, new))
    assert new in set(versions[1].phrases) - set(first.phrases)
    assert cosine(first, versions[2], new) < cosine(first, versions[1], new)
    assert cosine(first, versions[2], RARE) == pytest.approx(1, abs=1e-5)


def test_a_refresh_republishes_phrases_and_follows_their_limit(copied):
    before = copied.load()
    copied.refresh({"gates.max_loss": 0.5})
    np.testing.assert_array_equal(copied.load("model@2").phrase_vectors, before.phrase_vectors)
    summary = copied.refresh({"phrases.max_size": 1})
    assert summary.warm and "dimensions, 1 phrase, " in "".join(summary.lines())
    assert len(copied.load("model@3").phrases) == 1


def test_forgetting_leaves_only_what_many_documents_say(copied):
    from lexloom.learn.phrase_holding import PhraseTerms, hold_phrases
    from lexloom.versions.stabilising import Pace

    before = copied.load()
    turned = before.phrase_table._replace(vectors=np.roll(before.phrase_table.vectors, 1, axis=1))
    held = hold_phrases(before, turned, PhraseTerms(np.zeros(len(before.phrases), bool), 0, True, True, 1), Pace(1, 1))
    common, rare = map(before.phrases.index, (COMMON, RARE))
    assert held.vectors[common] @ before.embed(COMMON) > LEAST_COSINE - 0.001
    np.testing.assert_allclose(held.vectors[rare], turned.vectors[rare], atol=1e-3)

    (copied.corpus / "metal.jsonl").unlink()
    copied.refresh(forget=True)
    assert COMMON in copied.load().phrases
    assert not any(RARE.encode() in decoded(folder) for folder in (copied.load().folder, copied.work))


def test_blocking_takes_phrases_out_of_extensions_and_refreshes(copied):
    extend("model", copied.add(7), "wide", 1, copied.store, copied.work, {"vocabulary.block": ["zinc"]})
    wide = copied.load("wide")
    np.testing.assert_array_equal(wide.embed(COMMON), copied.load().embed(COMMON))
    assert b"zinc" not in decoded(wide.folder)
    assert wide.manifest.phrases == len(wide.phrases) < copied.load().manifest.phrases
    # No token changes for this entry, so only the phrases show that there is something to do.
    (copied.corpus / "added-7.txt").unlink()
    copied.refresh({"vocabulary.block": ["heartattack"]})
    assert {COMMON, RARE} & set(copied.load().phrases) == {RARE}
