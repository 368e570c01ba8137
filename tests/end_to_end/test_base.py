"""Models that start from a base. Imported vectors stand in for a transformer, except in the last test."""

import shlex
import shutil

import numpy as np
import polars as pl
import pytest

import lexloom
from lexloom.corpus.ordinary_words import ordinary_words
from lexloom.formats.rows import Wanted
from lexloom.operations.extending import extend
from lexloom.operations.importing import import_vectors
from lexloom.settings import Settings
from lexloom.storage.cleanup import collect_garbage
from lexloom.tasks.bases import Base

from support.corpora import TOPIC_OF, TOPICS, WORDS, save, save_records, sentences, topic_purity
from support.projects import SMALL, decoded

ORDINARY = {"plum": "fruit", "quince": "fruit", "zinc": "metal", "cobalt": "metal", "oboe": "music", "fjord": "river"}


def import_general(project, seed=0):
    """Its vectors know the topics of the corpus's words, and of a few that the corpus lacks."""
    random = np.random.default_rng(seed)
    centres = dict(zip(TOPICS, random.normal(size=(len(TOPICS), 20)), strict=True))
    rows = {word: centres[topic] + 0.4 * random.normal(size=20) for word, topic in (ORDINARY | TOPIC_OF).items()}
    file = save(project.root / "general.txt", "".join(f"{w} {' '.join(map(str, row))}\n" for w, row in rows.items()))
    import_vectors(
        str(file), "general", project.store, project.work, {}, None, Wanted(None, None, "utf-8", False), False
    )


@pytest.fixture
def general(trained):
    """The corpus's own stages are cached already."""
    import_general(trained)
    return trained


@pytest.fixture
def encoded(monkeypatch):
    """Lists the passages that the base is asked to encode."""
    texts, encode = [], Base.encode
    monkeypatch.setattr(Base, "encode", lambda base, batch: texts.extend(batch) or encode(base, batch))
    return texts


def start(project, **changes):
    return project.train({"base": "general"} | changes, new_space=True)


def test_ordinary_words_get_good_rows_unless_they_are_blocked_or_masked(general):
    assert "base=sentence-transformers/" in "".join(general.train().lines())
    summary = start(general, **{"vocabulary.block": ["quince"], "text.mask_patterns": ["Cobalt"]})
    model = general.load()
    assert model.vocabulary.filter(count=0)["word"].to_list() == ["plum", "zinc", "oboe", "fjord"]
    assert b"quince" not in decoded(model.folder) and "base=" not in "".join(summary.lines())
    topics = model.encode([" ".join(WORDS[topic]) for topic in TOPICS])
    for word in ("plum", "zinc", "oboe", "fjord"):
        assert TOPIC_OF[next(near for near, _ in model.neighbors(word) if near in TOPIC_OF)] == ORDINARY[word]
        assert TOPICS[(topics @ model.encode(word)).argmax()] == ORDINARY[word]
    assert topic_purity(model) > 0.9


def test_a_word_that_only_the_base_has_stays_blocked_until_it_is_unblocked(general):
    # The last ordinary word finds no room, which must not be taken for blocking.
    start(general, **{"vocabulary.block": ["quince"], "vocabulary.max_size": len(general.load()) + 4})
    shutil.rmtree(general.work / "private")
    with pytest.raises(lexloom.InputError, match="not all of it: 1 words"):
        general.refresh({"vocabulary.block": ["other"]})
    with pytest.raises(lexloom.InputError, match="not all of it: 1 words"):
        extend("model", general.corpus, "model", 1, general.store, general.work, {"vocabulary.block": ["other"]})
    scheduled = general.cli("schedule", general.corpus, "--name", "model", "--set", 'vocabulary.block=["other"]')
    assert scheduled.returncode == 2 and "not all of it" in scheduled.stderr
    assert not general.refresh({"vocabulary.block": ["quince"]}).published
    assert general.refresh({"vocabulary.unblock": ["quince"]}).promoted and "quince" in general.load()


def test_a_withheld_word_has_the_rows_that_it_would_have_had_anyway(general):
    def rows_after(word):
        secret = " ".join(f"{word} {other}" for other in WORDS["sport"][:10])
        # One file is one shard. Several are ordered by their digests, which the word would change.
        general.corpus = save(general.root / "all.txt", "\n".join([*sentences(1800), secret]))
        start(general)
        model = general.load()
        return model.vocabulary, model.embed("plum"), model.text_rows(["plum"])[0]

    (words, *rows), (other_words, *other_rows) = rows_after("plum"), rows_after("unheardof")
    assert words.equals(other_words)
    for row, other in zip(rows, other_rows, strict=True):
        assert np.linalg.norm(row - other) < 0.03 * np.linalg.norm(row)


def test_a_refresh_keeps_the_revision_and_the_rows_and_encodes_only_new_text(general, encoded):
    start(general, base="general@latest")
    before = general.load()
    import_general(general, seed=1)
    encoded.clear()
    with (general.corpus / "part-0.txt").open("a") as file:
        file.write("\n".join(sentences(30, seed=9)) + "\n")
    summary, after = general.refresh(), general.load()
    assert summary.warm and summary.promoted and 25 <= len(encoded) <= 30
    assert after.manifest.settings["base_revision"] == before.manifest.settings["base_revision"]
    np.testing.assert_allclose(after.encode(list(ORDINARY)), before.encode(list(ORDINARY)), atol=0.02)
    np.testing.assert_allclose(after.embed(ORDINARY), before.embed(ORDINARY), atol=0.02)
    assert not general.refresh().published
    assert "base_revision" in general.refresh({"base_revision": ""}).why_cold and len(encoded) > 1000


def test_a_version_that_is_only_rotated_into_a_space_keeps_its_ordinary_words(general):
    from lexloom.flows import train

    start(general)
    train(general.corpus, "other", general.store, general.work, SMALL | {"base": "general"}, align_to="model")
    model, other = general.load(), general.load("other")
    assert other.space == model.space and other.words == model.words
    np.testing.assert_allclose(other.encode(list(ORDINARY)), model.encode(list(ORDINARY)), atol=0.02)


def test_the_budget_bounds_what_is_encoded(general, encoded):
    start(general, base_tokens=2000)
    assert 1900 < len(" ".join(encoded).split()) <= 2000


@pytest.mark.parametrize("forget", [True, False])
def test_removed_text_leaves_neither_its_passages_nor_its_meaning(general, forget):
    def passages():
        return {int(each) for file in general.work.rglob("encoded.npz") for each in np.load(file)["hashes"]}

    def topic_of_plum():
        model = general.load("model@latest")
        return TOPICS[(model.encode([" ".join(WORDS[topic]) for topic in TOPICS]) @ model.encode("plum")).argmax()]

    lines = (f"plum {' plum '.join(WORDS['sport'][at : at + 3])} {WORDS['sport'][-at]}" for at in range(25))
    secret = save_records(general.corpus / "secret.jsonl", lines)
    start(general, **{"refresh.keep_absent_words": 0})
    before = passages()
    assert topic_of_plum() == "sport"
    secret.unlink()
    summary = general.refresh(forget=forget, from_scratch=True)
    if not forget:
        collect_garbage(general.store, general.work, "model", 0, False)
    assert summary.promoted and len(before - passages()) >= 20 and topic_of_plum() == "fruit"
    model = general.load()
    assert model.vocabulary.filter(count=0)["word"].to_list() == list(ORDINARY)


def test_forgetting_names_a_model_that_has_this_one_as_its_base(trained):
    from lexloom.flows import train

    train(trained.corpus, "child", trained.store, trained.work, SMALL | {"base": "model", "base_tokens": 1000})
    assert any("child has model as its base" in warning for warning in trained.refresh(forget=True).warnings)


@pytest.mark.parametrize(("own", "added"), [("river", ["lake"]), ("река", ["озеро"]), ("მდინარე", [])])
def test_ordinary_words_are_in_the_corpus_script(own, added):
    vocabulary, settings = pl.DataFrame({"word": [own], "count": [9]}), Settings()
    assert ordinary_words(["lake", "озеро", "湖"], 9, vocabulary, settings.vocabulary, settings.text).to_list() == added


def test_refreshing_an_import_stops_with_a_command_that_keeps_its_words(general):
    refused = general.cli("refresh", general.corpus, "--name", "general")
    command = shlex.split(refused.stderr.partition("as a base: lexloom")[2])
    assert refused.returncode == 2 and general.load("general@latest").version == 1
    assert "plum" in lexloom.load(general.json(*command, "--set", "dim=12", "--set", "threads=1")["path"])


def test_a_base_that_cannot_be_used_is_refused(general):
    for changes, complaint in [
        ({"base": "missing"}, "Cannot use the base missing"),
        ({"base": "memory://ann:secret@models/versions/1"}, "^(?!.*secret).*credentials"),
        ({"base": "model"}, "its own model"),
        ({"base": "general", "base_revision": "1-other"}, "has changed since it was pinned"),
    ]:
        with pytest.raises(lexloom.InputError, match=complaint):
            general.train(changes)


def test_a_transformer_brings_its_whole_words_and_is_pinned(trained):
    changes = {"base": "sentence-transformers/all-MiniLM-L6-v2", "base_tokens": 1000, "vocabulary.max_size": 1500}
    try:
        trained.train(changes, new_space=True)
    except lexloom.InputError as error:
        if "Hugging Face does not give it" not in str(error):
            raise
        pytest.skip(str(error))
    model = trained.load()
    assert len(model) == 1500 and len(model.manifest.settings["base_revision"]) == 40
    months, kin = model.embed(["march", "april", "june", "july"]), model.embed(["mother", "father", "son", "wife"])
    assert min((months @ months.T).mean(), (kin @ kin.T).mean()) > (months @ kin.T).mean() + 0.2
