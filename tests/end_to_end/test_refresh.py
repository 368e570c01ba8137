import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

from lexloom.learn import word2vec
from lexloom.runtime.stage import STAGES
from lexloom.storage.cache import Cache
from lexloom.storage.place import Place

from support.corpora import TOPIC_OF, WORDS, plant, save, sentences, topic_purity
from support.projects import Project, decoded, recomputed


def mean_cosine(a, b, words=tuple(TOPIC_OF)):
    return (a.embed(words) * b.embed(words)).sum(axis=1).mean()


def test_a_refresh_continues_in_the_same_space_and_inherits_settings(trained):
    trained.add(7)
    summary = trained.refresh()
    assert (summary.version, summary.warm, summary.promoted, summary.dim) == (2, True, True, 12)
    assert {(summary.stages[name].tasks, summary.stages[name].cached) for name in ("read", "count")} == {(4, 3)}
    old, new = trained.load("model@1"), trained.load()
    assert (new.space, new.manifest.parent) == (old.space, 1)
    assert mean_cosine(old, new) > 0.95 and topic_purity(new) > 0.95

    again = trained.refresh()
    assert (again.version, again.published, again.promoted, recomputed(again)) == (2, False, True, set())


@pytest.mark.parametrize("changes", [{"recipe": "svd"}, {"recipe": "cbow", "train.engine": "gensim"}])
def test_every_recipe_and_engine_refreshes(project, changes):
    project.train(changes)
    project.add(7)
    assert project.refresh().warm
    assert mean_cosine(project.load("model@1"), project.load("model@2")) > 0.9


def test_retraining_is_rotated_into_productions_space(trained):
    assert trained.train({"seed": 5, "text.dictionary": ["云原生"]}).promoted
    old, new = trained.load("model@1"), trained.load("model@2")
    assert old.space == new.space and mean_cosine(old, new) > 0.8
    assert mean_cosine(old, new, ["fruitful", "metallic", "riverside"]) > 0.8  # the n-gram table too
    context = " ".join(WORDS["cloud"][:6]) + " ___"
    assert old.induce(context) @ new.induce(context) > 0.8  # and the context map


@pytest.mark.parametrize("seed", range(2))
def test_any_history_gives_a_cold_runs_tokens_vocabulary_and_counts(project, tmp_path, seed):
    rng, settings = random.Random(seed), {"corpus.shard_size": 30_000, "refresh.max_change": 9, "gates.max_loss": 1}
    project.train(settings)
    edits = [
        lambda file: project.add(rng.random()),
        lambda file: save(file, file.read_text() + "\n".join(sentences(30, rng.random())) + "\n"),
        lambda file: save(file, file.read_text().replace("fruits", "fruitz", 7)),
        lambda file: save(project.corpus / f"{rng.random()}.txt", file.read_text()[:5000]),
        lambda file: file.rename(project.corpus / f"{rng.random()}.txt"),
        lambda file: file.unlink(),
    ]
    rng.shuffle(edits)
    for pair in (edits[:2], edits[2:4], edits[4:]):
        for edit in pair:
            edit(rng.choice(sorted(project.corpus.iterdir())))
        warm = project.refresh()
    cold = Project(tmp_path / "cold")
    cold.train(settings, project.corpus)

    def outputs(project, version):
        cache = Cache(Place.at(project.work), tmp_path)
        state = cache.find(f"state/model/{version}")
        return (state / "index").digest, (state / "vocabulary").digest, cache.find(state.facts["counts"]).digest

    assert warm.warm and outputs(project, warm.version) == outputs(cold, 1)


def test_a_word_that_gathers_its_count_over_deliveries_enters_and_then_finds_its_place(trained):
    for delivery in range(3):
        save(
            trained.corpus / f"{delivery}.txt",
            "".join(f"{' zorp '.join(WORDS['metal'][n::9][:2])}\n" for n in (delivery, delivery + 3)),
        )
        assert trained.refresh().warm
        assert ("zorp" in trained.load()) == (delivery == 2)
    plant(trained.corpus, "zorp", 40)
    assert trained.refresh().promoted
    assert {TOPIC_OF[word] for word, _ in trained.load().neighbors("zorp", 3)} == {"metal"}


def test_it_says_why_it_trains_from_scratch(project):
    assert "nothing is in production" in project.refresh({"dim": 12, "train.sample": 0}).why_cold
    assert "train.window" in project.refresh({"train.window": 8}).why_cold
    project.add(7, 360)
    assert project.refresh().warm
    project.add(8, 360)  # each is a fifth, and they add up
    summary = project.refresh()
    assert not summary.warm and "refresh.max_change" in summary.why_cold
    shutil.rmtree(project.work / "state")
    project.add(9)
    assert "no state" in project.refresh().why_cold


def test_it_stays_warm_when_text_is_removed_and_the_cache_is_gone(trained):
    shutil.rmtree(trained.work / "cache")
    save(trained.corpus / "part-0.txt", "\n".join(sentences(400)))
    summary = trained.refresh()
    assert summary.warm and summary.promoted


def test_production_follows_the_corpus_back_to_earlier_text(trained):
    added = trained.add(7)
    trained.refresh()
    added.unlink()
    summary = trained.refresh(from_scratch=True)
    assert (summary.version, summary.promoted, summary.warm) == (3, True, False)
    assert not trained.refresh(from_scratch=True).published


def test_blocked_words_stay_blocked(project):
    terms = ["St. Louis"]
    project.train({"vocabulary.block": ["Fruits"], "vocabulary.keep": terms, "text.protected_terms": terms})
    project.add(7)
    assert project.refresh().warm and "fruits" not in project.load()
    cased = project.load(project.refresh({"text.lowercase": False, "vocabulary.keep": []}).path)
    assert "Fruit" in cased.words and not {"fruits", "Fruits"} & set(cased.words)


def test_forget_moves_latest_off_a_candidate_that_has_the_text(trained):
    added = trained.add(7)
    trained.refresh(promote=False)
    added.unlink()
    assert trained.refresh(forget=True).older_versions == [1, 2]
    assert not trained.refresh(forget=True).published


def test_forget_leaves_no_trace_in_the_work_folder(trained):
    planted = save(trained.corpus / "planted.txt", "".join(f"{line} xylquist\n" * 2 for line in sentences(300, 9)))
    trained.refresh()
    trained.cli("tokenize", trained.corpus, "-o", "-", "--set", "text.fold_digits=true")
    with pytest.raises(ValueError, match="too small"):
        trained.train({"dim": 999, "corpus.shard_size": 999_999})
    assert b"xylquist" in decoded(trained.work) and "xylquist" in trained.load()
    planted.unlink()

    result = trained.cli("refresh", trained.corpus, "--name", "model", "--forget")

    assert result.returncode == 0 and "Versions 1, 2 may" in result.stdout and "gc model --keep 0" in result.stdout
    assert b"xylquist" not in decoded(trained.work)
    assert trained.json("gc", "model", "--keep", "0")["versions"] == ["model@2", "model@1"]
    assert b"xylquist" not in decoded(trained.store)
    trained.add(7)
    summary = trained.refresh()
    assert (summary.warm, summary.version, summary.stages["count"].cached) == (True, 4, 3)


def test_training_resumes_from_its_checkpoint_with_the_same_result(project, published, monkeypatch):
    real, trained_epochs = word2vec._epochs, []

    def dying(*arguments):
        for weights in real(*arguments):
            trained_epochs.append(weights)
            if len(trained_epochs) == 4:
                raise MemoryError
            yield weights

    monkeypatch.setattr(word2vec, "_epochs", dying)
    monkeypatch.setattr(word2vec, "SAVING_SHARE", 1e9)
    with pytest.raises(MemoryError):
        project.train({"checkpoint_seconds": 0})
    project.train()
    assert len(trained_epochs) == 4 + 2
    assert np.array_equal(project.load().vectors, published.load().vectors)
    assert not (project.work / "checkpoints/model").exists()


def test_changed_gates_last_although_no_text_is_new(trained):
    assert not trained.refresh({"threads": 2}).published
    summary = trained.refresh({"gates.max_loss": 0.1, "evaluate.probes": ["fruit"]})
    assert (summary.version, summary.promoted, summary.warnings) == (2, True, [])
    assert not {"count", "svd", "train"} & set(summary.stages)
    assert np.array_equal(trained.load().vectors, trained.load("model@1").vectors)
    assert not trained.refresh().published
    trained.add(7)
    assert trained.refresh().warm and trained.load().manifest.settings["gates"]["max_loss"] == 0.1


def test_a_run_says_when_a_setting_found_no_version_to_last_in(trained):
    summary = trained.train({"refresh.replay": 2})
    assert not summary.published and "will not inherit refresh.replay" in summary.warnings[0]


def test_the_machines_resources_are_not_inherited(project):
    project.train({"threads": 64, "memory_gb": 9})
    assert not {"threads", "memory_gb", "dask_scheduler"} & set(project.load().manifest.settings)
    project.add(7)
    project.refresh()
    assert [run["settings"]["memory_gb"] for run in project.json("runs")] == [9, None]


def test_retraining_publishes_what_an_upgraded_trainer_made(trained, monkeypatch):
    assert not trained.refresh(from_scratch=True).published
    monkeypatch.setitem(STAGES, "fuse", replace(STAGES["fuse"], version=999))
    assert trained.refresh(from_scratch=True).published
