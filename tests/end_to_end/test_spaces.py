"""Words stay in place within a space, unless evidence or privacy moves them."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from lexloom.learn import fusion
from lexloom.model.history import first_version
from lexloom.model.quantized import load_table, quantized
from lexloom.sklearn import SentenceVectors

from support.corpora import TOPIC_OF, WORDS, plant, save, sentences, topic_purity
from support.projects import decoded

KNOWN = list(TOPIC_OF)


def cosines(a, b, words=KNOWN):
    return (a.embed(words) * b.embed(words)).sum(axis=1)


def statuses(summary):
    return {gate.name: gate.status for gate in summary.gates}


def labelled_set(project):
    """Its classes are halves of one topic. Those words differ only by noise, which is new in each training."""
    fillers = ["the", "of", "and", "the of", "of and", "and the"]
    rows = [(f"{word} {filler}", at % 2) for at, word in enumerate(WORDS["fruit"][:8]) for filler in fillers] * 20
    save(project.root / "halves.csv", "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    return zip(*rows, strict=True)


def replace_corpus(project, seed):
    shutil.rmtree(project.corpus)
    for part in range(3):
        project.add(f"{seed}-{part}", 600)


def test_a_pickled_classifier_survives_retrainings_that_replace_the_corpus(trained):
    texts, labels = labelled_set(trained)
    encoder = SentenceVectors("model", store=str(trained.store))
    pickled = pickle.dumps(make_pipeline(encoder, LogisticRegression(alpha=0.1)).fit(texts, labels))
    before = pickle.loads(pickled).score(texts, labels)
    for seed in 2, 3:
        replace_corpus(trained, seed)
        assert trained.refresh({"seed": seed, "evaluate.classification": [trained.root / "halves.csv"]}).promoted
    assert pickle.loads(pickled).score(texts, labels) >= before - 0.015 > 0.7
    old, new = trained.load("model@1"), trained.load("model@3")
    assert np.median(cosines(old, new)) > 0.99 and cosines(old, new, ["fruitful"]) > 0.99
    lengths = [np.linalg.norm(model.text_rows(KNOWN), axis=1) for model in (old, new)]
    assert np.median(abs(lengths[1] / lengths[0] - 1)) < 0.05
    assert (old.encode(sentences(50, 9)) * new.encode(sentences(50, 9))).sum(axis=1).min() > 0.98
    # In any two trainings a few made-up words differ enough to count as changed, so one short text would test luck.
    in_context = np.concatenate(
        [(old.in_context(text) * new.in_context(text)).sum(axis=1) for text in sentences(50, 9)]
    )
    assert np.quantile(in_context, 0.05) > 0.98 and in_context.min() > 0.9


@pytest.mark.parametrize("recipe", ["fused", "conec"])
def test_a_changed_meaning_moves_and_is_listed(project, recipe):
    project.train({"recipe": recipe})
    word = WORDS["fruit"][0]
    plant(project.corpus, "zorp", 100)
    for file in project.corpus.iterdir():
        save(file, file.read_text().lower().replace(word, "fruit").replace("zorp", word))
    assert project.refresh(from_scratch=True).promoted
    model = project.load()
    assert {TOPIC_OF[near] for near, _ in model.neighbors(word, 3)} == {"metal"}
    assert word in (model.folder / "report.html").read_text().partition('id="changed-words"')[2].partition("</p>")[0]
    assert model.in_context(f"{word} metal").any()
    project.add(7)
    project.refresh()
    since_first, since_second = (project.json("diff", f"model@{n}", "model")["changed_meanings"] for n in (1, 2))
    assert word in since_first and word not in since_second
    assert len(since_first) <= 3  # In 12 dimensions, noise alone can move a word or two that far.


def test_the_quality_gates_see_a_bad_training_that_keeping_words_in_place_hides(trained, monkeypatch):
    real = fusion.fuse
    monkeypatch.setattr(fusion, "fuse", lambda *arguments: np.random.default_rng(0).permutation(real(*arguments)))
    summary = trained.refresh({"seed": 2})
    model = trained.load("model@2")
    assert statuses(summary)["held_out"] == "fail" and topic_purity(model) > 0.9
    assert model.manifest.learned_metrics["held_out"].value < summary.metrics["held_out"].value - 10
    assert 'id="learned"' in (model.folder / "report.html").read_text()


def test_the_first_version_outlasts_gc(trained):
    first = trained.load()
    expected = first.encode(["Fruits and fruitful metal"])
    for seed in 2, 3:
        assert statuses(trained.refresh({"seed": seed}))["consumers"] == "pass"
        trained.json("gc", "model", "--keep", "0")
    assert not first.folder.exists()
    assert first_version(trained.load()).encode(["Fruits and fruitful metal"]) == pytest.approx(expected, abs=2e-3)


def test_a_word_whose_text_has_left_keeps_its_row_for_some_retrainings(project):
    planted = plant(project.corpus, "zorp", 20)
    project.train({"refresh.keep_absent_words": 1})
    vector = project.load().embed("zorp")
    planted.unlink()
    project.refresh(from_scratch=True)
    assert "zorp" in project.load() and np.array_equal(project.load().embed("zorp"), vector)
    project.refresh({"seed": 2})
    assert "zorp" not in project.load()


def test_absent_words_stay_within_the_size_limit(project):
    planted = plant(project.corpus, "zorp", 20)
    size = project.train().words - 1
    planted.unlink()
    model = project.load(project.refresh({"vocabulary.max_size": size}).path)
    assert len(model) == size and "zorp" not in model


@pytest.mark.parametrize(
    "change",
    [{"vocabulary.block": ["xylquist"]}, {"text.mask_patterns": ["xyl\\w+"]}, {"vocabulary.min_documents": 12}],
)
@pytest.mark.parametrize("is_still_there", [True, False])
def test_a_word_that_is_now_private_leaves_at_once_with_its_ngrams(project, change, is_still_there):
    files = plant(project.corpus, "xylquist", 10), plant(project.corpus, "xylquists", 10)
    project.train()
    project.refresh({"seed": 2})
    assert b"ylquis" in decoded(project.load().folder) and "ylquis" in project.load().ngram_table.ngrams
    for file in () if is_still_there else files:
        file.unlink()
    model = project.load(project.refresh(change).path)
    assert "xylquist" not in model.words + first_version(model).words and "ylquis" not in model.ngram_table.ngrams


def test_an_extension_prunes_the_past_of_a_blocked_word_and_moves_no_other(project):
    plant(project.corpus, "xylquist", 30)
    project.train()
    project.refresh({"seed": 2})
    project.json("extend", "model", project.corpus, "--name", "wider", "--set", 'vocabulary.block=["xylquist"]')
    assert b"xylquist" not in decoded(project.store / "wider")
    texts = [*sentences(5), "fruitful"]
    assert project.load("wider").encode(texts) == pytest.approx(project.load().encode(texts), abs=1e-6)


def test_an_extension_that_moves_words_faces_consumers(project):
    """In a space of format 1 the default pooling uses the word vectors, which are what `-m` moves."""
    shutil.copytree(Path(__file__).parents[1] / "stored/format-1", project.store)
    labelled_set(project)
    options = "-m", "0", "--set", 'evaluate.classification=["halves.csv"]'
    result = project.cli("extend", "model", project.corpus, "--name", "wider", *options)
    assert result.returncode == 3 and statuses(project.load("wider@1").manifest)["consumers"] == "fail"


def test_after_forgetting_only_words_of_many_documents_keep_anything(project):
    plant(project.corpus, "zorp", 49), plant(project.corpus, "zorbix", 50)
    forgotten = project.add(7)
    project.train({"seed": 2})
    forgotten.unlink()
    project.refresh({"seed": 1}, forget=True)
    old, new = project.load("model@1"), project.load("model@2")
    learned = np.load(next((project.work / "cache/align").glob("*/vectors.npy")))
    is_afresh = np.isclose(new.vectors, learned, atol=1e-6).all(axis=1)
    assert is_afresh[new.index("zorp")] and not is_afresh[new.index("zorbix")]
    texts = load_table(next((project.work / "cache/align").glob("*/text_vectors.npy")), new.dim)
    for model in new, first_version(new):
        assert model.text_rows(["zorp"])[0] == pytest.approx(texts[new.index("zorp")], abs=2e-3)
    for word, source in ("zorp", new), ("zorbix", old):
        np.testing.assert_array_equal(first_version(new).embed([word]), quantized(source.embed([word])))


def test_a_new_space_carries_settings_and_blocked_words_but_no_vectors(project):
    planted = plant(project.corpus, "zorp", 20)
    project.train({"vocabulary.block": ["fruits"], "seed": 2})
    planted.unlink()
    summary = project.refresh({"seed": 1}, new_space=True)
    model = project.load()
    assert summary.promoted and {statuses(summary)[name] for name in ("space", "consumers")} == {"pass"}
    assert model.space != project.load("model@1").space and model.dim == 12
    assert not {"zorp", "fruits"} & set(model.words) and first_version(model) is model


def test_a_learning_setting_that_breaks_consumers_starts_a_space_and_waits(trained):
    result = trained.cli("refresh", trained.corpus, "--name", "model", "--set", "recipe=skipgram")
    assert result.returncode == 3 and "lexloom promote model@2" in result.stdout and "--new-space" in result.stdout
    assert trained.load("model@2").space != trained.load().space and trained.load("model@2").manifest.held is None


def test_align_to_claims_only_a_space_whose_consumers_would_work(trained):
    from lexloom.flows import train

    from support.projects import SMALL

    def aligned(name, changes):
        return train(trained.corpus, name, trained.store, trained.work, SMALL | changes, align_to="model")

    same, other = aligned("same", {}), aligned("other", {"recipe": "skipgram"})
    assert same.promoted and same.space == trained.load().space
    assert other.held_back and statuses(other)["consumers"] == "fail" and other.space != same.space
