"""A store is replaced by one that has other models under the same numbers."""

import shutil
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest

import lexloom
from lexloom.server import following
from lexloom.server.following import Loaded
from lexloom.storage import versions
from lexloom.storage.place import Place

from support.copies import copy_version
from support.projects import Project
from support.servers import eventually, web_server
from support.serving import serving


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("other"))
    project.train({"seed": 2, "dim": 8})
    return project


def replace(project, other):
    shutil.copytree(other.store, project.root / "next")
    project.store.rename(project.root / "earlier")
    (project.root / "next").rename(project.store)


def test_a_running_server_moves_to_the_new_model(trained, other):
    old, new = trained.load(), other.load()
    with serving(trained) as client:
        replace(trained, other)
        eventually(lambda: client.get("/health").json()["space"] == new.space)
        reply = client.post("/v1/embeddings", json={"input": "fruit", "model": "model@1"}).json()
        np.testing.assert_allclose(reply["data"][0]["embedding"], new.encode("fruit"), atol=1e-6)
        assert client.post("/v1/embeddings", json={"input": "fruit", "space": old.space}).status_code == 409
        metrics = client.get("/metrics").text
        assert new.space in metrics and old.space not in metrics


@pytest.mark.parametrize("name", ["model", "model@1", "{}/model/versions/1"])
def test_it_does_so_however_the_model_was_named(trained, other, name):
    loaded = Loaded(name.format(trained.store), trained.store, None)
    replace(trained, other)
    loaded.check()
    assert (loaded.model.space, loaded.deleted, loaded.problems) == (other.load().space, None, {})


def test_a_pinned_version_is_opened_again(trained, other):
    loaded = Loaded(f"model@{copy_version(trained)}", trained.store, None)
    assert loaded.pinned("1").space == trained.load().space
    replace(trained, other)
    loaded.check()
    assert loaded.pinned("1").space == other.load().space and loaded.deleted is loaded.model


def test_until_the_check_the_old_model_needs_nothing_from_its_folder(trained, published):
    model, same = Loaded("model", trained.store, None).model, published.load()
    trained.store.rename(trained.root / "earlier")
    texts = ["fruit of the rivr", "metalish 苹果"]
    for pooling in None, "weighted", "common", "max":
        np.testing.assert_array_equal(model.encode(texts, pooling), same.encode(texts, pooling))
    np.testing.assert_array_equal(model.projection(5), same.projection(5))
    assert model.neighbors_of(texts, phrases=True) == same.neighbors_of(texts, phrases=True)


def test_a_server_outlasts_files_that_are_overwritten_in_place(trained, other):
    def build(project, name):
        return lexloom.build_index("model", trained.corpus, trained.root / name, project.store, exact=False).folder

    index, next_index, space = build(trained, "index"), build(other, "next"), other.load().space
    with serving(trained, "--index", index) as client:

        def answers():
            encoded = client.post("/v1/embeddings", json={"input": "fruit of the rivr"}).json()
            return encoded, client.get("/search", params={"query": "river"}).json()

        before = answers()
        for file in *trained.store.rglob("*.npy"), *index.iterdir():
            file.write_bytes(b"")  # as `cp` does before it writes
        assert answers() == before and before[1]["method"] == "hybrid"
        shutil.copytree(other.store, trained.store, dirs_exist_ok=True)
        shutil.copytree(next_index, index, dirs_exist_ok=True)
        eventually(lambda: [answer.get("space") for answer in answers()] == [space, space])


def test_the_copies_leave_no_file_behind(trained, monkeypatch):
    index = lexloom.build_index("model", trained.corpus, trained.root / "index", trained.store).folder
    (temporary := trained.root / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    assert Loaded("model", trained.store, index).index.search("river").method == "hybrid"
    assert not list(temporary.iterdir())


def test_an_index_that_is_half_copied_is_not_served_though_its_sizes_fit(trained):
    index = lexloom.build_index("model", trained.corpus, trained.root / "index", trained.store).folder
    np.save(index / "vectors.npy", -np.load(index / "vectors.npy"))
    with pytest.raises(lexloom.LexloomError, match="checksums"):
        Loaded("model", trained.store, index)


def test_nothing_is_served_while_the_replacement_is_incomplete(trained, other, monkeypatch):
    monkeypatch.setattr(following, "RETRY_SECONDS", 0)
    loaded, vectors = Loaded("model", trained.store, None), "model/versions/1/vectors.npy"
    replace(trained, other)
    (trained.store / vectors).unlink()
    loaded.check()
    assert loaded.deleted is loaded.model and "damaged" in loaded.problems["model"]
    shutil.copy(other.store / vectors, trained.store / vectors)
    loaded.check()
    assert (loaded.model.space, loaded.deleted, loaded.problems) == (other.load().space, None, {})


def test_an_index_of_the_old_model_answers_by_keywords_until_it_is_built_again(trained, other):
    def build():
        return lexloom.build_index("model", trained.corpus, trained.root / "index", trained.store).folder

    loaded = Loaded("model", trained.store, build())
    replace(trained, other)
    loaded.check()
    assert loaded.index.search("river").method == "keywords" and list(loaded.problems) == ["index"]
    build()
    loaded.check()
    answer = loaded.index.search("river")
    assert (answer.method, answer.space, loaded.problems) == ("hybrid", other.load().space, {})


def test_an_index_finds_its_model_in_the_store_it_is_given(trained, other):
    folder = lexloom.build_index("model", trained.corpus, trained.root / "index", trained.store).folder
    replace(trained, other)
    assert "another version" in lexloom.Index(folder, trained.store).search("river").fallback
    assert lexloom.Index(folder, trained.root / "earlier").search("river").method == "hybrid"


@pytest.fixture
def remote(trained, monkeypatch):
    """The store's address on the web, with version 1 downloaded already."""
    monkeypatch.setenv("LEXLOOM_CACHE", str(trained.root / "downloads"))
    monkeypatch.setattr(versions, "ANSWER_SECONDS", 60)
    with web_server(trained.root) as address:
        lexloom.load("model@1", store := f"http://{address}/store")
        yield store


@pytest.mark.parametrize("name", ["model", "model@1", "{}/model/versions/1"])
def test_a_download_does_not_hide_the_replacement(trained, other, remote, name):
    replace(trained, other)
    assert lexloom.load(name.format(remote), remote).space == other.load().space


def test_a_deletion_still_finds_the_download_that_was_replaced(trained, other, remote):
    replace(trained, other)
    lexloom.load("model@1", remote)
    found = versions.download_files(Place.at(f"{remote}/model/versions/1"))
    assert {Path(each.path) for each in found} == set((trained.root / "downloads/versions").iterdir())
    assert sum(Path(each.path).is_dir() for each in found) == 2


def test_an_index_from_another_machine_gets_the_new_model(trained, other, remote, monkeypatch):
    replace(trained, other)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("LEXLOOM_CACHE", str(trained.root / "elsewhere"))
        folder = lexloom.build_index("model", trained.corpus, trained.root / "index", remote).folder
    assert lexloom.Index(folder).search("river").method == "hybrid"


def test_a_server_follows_a_remote_store_and_outlasts_its_outage(trained, other, remote, monkeypatch):
    running = Loaded("model@1", remote, None)
    replace(trained, other)
    running.check()
    monkeypatch.setattr(SimpleHTTPRequestHandler, "send_head", lambda handler: handler.send_error(401))
    for loaded in running, Loaded("model@1", remote, None):
        loaded.check()
        assert (loaded.model.space, loaded.deleted, list(loaded.problems)) == (other.load().space, None, ["model"])


def test_loading_does_not_wait_for_a_silent_store_but_a_server_does(trained, other, remote, monkeypatch):
    old, released, answer = trained.load(), threading.Event(), SimpleHTTPRequestHandler.send_head

    def answer_late(handler):
        released.wait(20)
        return answer(handler)

    replace(trained, other)
    monkeypatch.setattr(SimpleHTTPRequestHandler, "send_head", answer_late)
    monkeypatch.setattr(versions, "ANSWER_SECONDS", 0)
    assert lexloom.load("model@1", remote).space == old.space
    released.set()
    assert Loaded("model@1", remote, None).model.space == other.load().space
