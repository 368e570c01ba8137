import asyncio
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lexloom
from lexloom.errors import DivergedError, InputError

from support.corpora import WORDS, sentences, topic_purity
from support.projects import SMALL, recomputed

LAST = {"texts", "tables", "phrases", "evaluate", "align", "stabilise", "gate", "delivery", "report", "publish"}


@pytest.mark.parametrize(
    ("changes", "absent"),
    [
        ({}, set()),
        ({"threads": 2}, set()),
        ({"recipe": "svd"}, {"train", "fuse"}),
        ({"recipe": "conec"}, {"svd", "fuse"}),
        ({"recipe": "skipgram"}, {"count", "merge", "svd", "fuse"}),
        ({"recipe": "skipgram", "train.engine": "gensim"}, {"count", "merge", "svd", "fuse"}),
        ({"recipe": "cbow"}, {"count", "merge", "svd", "fuse"}),
        ({"recipe": "cbow", "train.engine": "gensim"}, {"count", "merge", "svd", "fuse"}),
    ],
)
def test_every_recipe_learns_the_topics(project, published, changes, absent):
    summary = project.train(changes)
    assert (summary.version, summary.published, summary.promoted) == (1, True, True)
    assert set(published.summary.stages) - set(summary.stages) == absent
    assert topic_purity(project.load()) > 0.95


def test_an_identical_run_is_cached_and_publishes_nothing(trained):
    summary = trained.train()
    assert recomputed(summary) == set()
    assert (summary.version, summary.published) == (1, False)
    assert [folder.name for folder in (trained.store / "model/versions").iterdir()] == ["1"]


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"train.epochs": 6}, {"train", "fuse"}),
        ({"count.window": 3}, {"count", "merge", "svd", "fuse"}),
        ({"count.sample": 0.001}, {"merge", "svd", "fuse"}),
        ({"dim": 9}, {"svd", "train", "fuse"}),
        ({"vocabulary.max_size": 150}, {"vocabulary", "merge", "svd", "train", "fuse"}),
        ({"recipe": "svd"}, set()),
    ],
)
def test_a_changed_setting_recomputes_only_what_depends_on_it(trained, changes, stages):
    before = trained.load().vectors.tobytes()
    assert recomputed(trained.train(changes)) == stages | LAST - ({"stabilise"} if "dim" in changes else set())
    assert [trained.load(model).version for model in ("model@latest", "model@1")] == [2, 1]
    assert trained.load("model@1").vectors.tobytes() == before


def test_repeating_an_older_run_leaves_production_alone(trained):
    assert trained.train({"recipe": "svd"}, new_space=True).promoted
    summary = trained.train()
    assert (summary.version, summary.published, summary.promoted, trained.load().version) == (1, False, False, 2)


def test_an_added_file_is_the_only_one_counted(trained):
    (trained.corpus / "added.txt").write_text("\n".join(sentences(100, seed=9)))
    stages = trained.train().stages
    assert {(stages[name].tasks, stages[name].cached) for name in ("read", "tokenize", "count")} == {(4, 3)}


def test_an_edit_that_keeps_the_size_is_noticed(trained):
    file = trained.corpus / "part-0.txt"
    file.write_text(file.read_text().replace("fruits", "fruitz"))
    assert trained.train().version == 2
    assert "fruitz" in trained.load()


@pytest.mark.parametrize("pattern", ["cache", "cache/svd/*", "cache/svd/*/vectors.npy"])
def test_what_is_deleted_from_the_cache_is_rebuilt(trained, pattern):
    for path in trained.work.glob(pattern):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    summary = trained.train()
    assert "svd" in recomputed(summary)
    assert (summary.version, summary.published) == (1, False)


def test_one_thread_gives_the_same_bytes_under_any_file_names(project, published):
    (project.corpus / "part-0.txt").rename(project.corpus / "z.txt")
    project.train()
    ours, theirs = project.load().manifest.files, published.load().manifest.files
    assert [name for name in ours if ours[name] != theirs[name] and name != "README.md"] == [
        "sources.parquet",
        "report.html",
    ]
    project.train({"seed": 2})
    assert not np.array_equal(project.load().vectors, published.load().vectors)


def test_io_errors_are_retried_and_bad_input_is_not(project, count_failures):
    count_failures.append(OSError("the disk blinked"))
    assert project.train().published
    count_failures.append(InputError("a retry would succeed"))
    with pytest.raises(InputError):
        project.train({"count.window": 2})


def test_vocabulary_settings(project):
    (project.corpus / "more.txt").write_text("A fruitling and a secret fruit.\n")
    blocked = WORDS["metal"][0]
    project.train(
        {
            "vocabulary.max_size": 100,
            "vocabulary.keep": ["Fruitling", "riverless"],
            "vocabulary.block": [blocked.upper()],
        }
    )
    embeddings = project.load()
    table = pl.read_parquet(embeddings.folder / "vocabulary.parquet")
    assert len(table) == 100
    assert table["count"].is_sorted(descending=True)
    assert table.tail(2).rows() == [("fruitling", 1), ("riverless", 0)]
    assert blocked not in embeddings and "secret" not in embeddings
    assert blocked not in str(embeddings.manifest).lower()
    np.testing.assert_allclose(np.linalg.norm(embeddings.vectors, axis=1), 1, rtol=1e-5)


def test_a_corpus_of_one_line_is_learned_to_its_end(project):
    line = project.root / "line.txt"
    line.write_text(" ".join(sorted(sentences(3000), key=lambda sentence: "cloud" in sentence.lower())))
    summary = project.train({"recipe": "cbow"}, corpus=line)
    assert summary.tokens == len(line.read_text().split())
    assert topic_purity(project.load()) > 0.95


def test_diverged_training_publishes_nothing(project):
    with pytest.raises(DivergedError):
        project.train({"train.learning_rate": 50})
    assert not (project.store / "model").exists()


@pytest.mark.parametrize("recipe", ["cbow", "svd"])
def test_a_list_of_words_is_refused(project, recipe):
    (project.root / "list.txt").write_text("\n".join(WORDS["fruit"]))
    with pytest.raises(InputError, match="running text"):
        project.train({"vocabulary.min_count": 1, "recipe": recipe}, corpus=project.root / "list.txt")


def test_store_and_work_may_be_urls(project, published, monkeypatch, tmp_path):
    from lexloom.flows import train

    monkeypatch.setenv("LEXLOOM_CACHE", str(tmp_path / "downloads"))
    places = {"store": "memory://urls/store", "work": "memory://urls/work"}
    train(project.corpus, "model", **places, settings=SMALL)
    assert recomputed(train(project.corpus, "model", **places, settings=SMALL | {"recipe": "svd"})) == LAST
    assert np.array_equal(lexloom.load("model@1", places["store"]).vectors, published.load().vectors)


def test_a_version_holds_only_open_formats(published):
    assert {file.suffix for file in Path(published.summary.path).iterdir()} == {
        ".json",
        ".npy",
        ".parquet",
        ".html",
        ".md",
        ".txt",
    }


def test_a_flow_can_be_called_inside_an_event_loop_as_in_a_notebook(trained):
    async def cell():
        return trained.train().version

    assert asyncio.run(cell()) == 1


def test_counts_on_disk_give_the_same_bytes_and_a_run_that_cannot_fit_is_refused(project, published, monkeypatch):
    with pytest.raises(InputError, match=r"need about 0\.9 GB, and memory_gb is 0\.8\. Raise memory_gb\.$"):
        project.train({"memory_gb": 0.8})
    with pytest.raises(InputError, match=r"set vocabulary\.max_size=\d+"):
        project.train({"memory_gb": 0.8503})
    assert not (project.work / "cache/count").exists()
    monkeypatch.setattr("lexloom.runtime.memory.USUAL_ROOM", 0)
    project.train()
    assert project.load().vectors.tobytes() == published.load().vectors.tobytes()
