"""A store behind a plain web server."""

import shutil
from http.server import SimpleHTTPRequestHandler

import numpy as np
import pytest

import lexloom
from lexloom.storage.place import Place
from lexloom.storage.registry import Registry

from support.servers import web_server


def handler(folders, missing=404, failing=None):
    """Answer with the status `folders` for a folder, `missing` for no file, and as `failing` says for some files."""

    class Handler(SimpleHTTPRequestHandler):
        def list_directory(self, path):
            return super().list_directory(path) if folders == 200 else self.send_error(folders)

        def send_error(self, code, *details):
            super().send_error(missing if code == 404 else code)

        def send_head(self):
            status = next((status for ending, status in (failing or {}).items() if self.path.endswith(ending)), None)
            return self.send_error(status) if status else super().send_head()

    return Handler


@pytest.fixture
def store(trained, monkeypatch):
    """Its second version is deleted, and its third is in production."""
    monkeypatch.setenv("LEXLOOM_CACHE", str(trained.root / "downloads"))
    registry, first = Registry(trained.store, "model"), trained.load()
    details = {key: value for key, value in first.manifest.to_json().items() if key != "version"}
    for _ in range(2):
        version = registry.publish({name: first.folder / name for name in first.manifest.files}, details)["version"]
        registry.promote(version)
    shutil.rmtree(registry.folder(2).path)
    registry.pin("search", 1)
    return trained.store


@pytest.mark.parametrize(("folders", "missing"), [(200, 404), (404, 404), (403, 404), (403, 403)])
def test_it_loads_by_alias_number_or_folder(store, folders, missing):
    with web_server(store, handler(folders, missing)) as address:
        url = f"http://{address}"
        assert [lexloom.load(name, url).version for name in ("model", "model@search", "model@1")] == [3, 1, 1]
        assert np.array_equal(lexloom.load(f"{url}/model/versions/3").vectors, lexloom.load("model", store).vectors)
        assert Registry(url, "model").versions() == [1, 3]
        with pytest.raises(lexloom.InputError, match=r"no version 'other'. It has: .*production.*1, 3"):
            lexloom.load("model@other", url)
        with pytest.raises(lexloom.InputError, match="no model 'absent'"):
            lexloom.load("absent", url)


def test_the_last_record_is_found_however_many_there_are(tmp_path):
    with web_server(tmp_path, handler(404)) as address:
        for count in range(18):
            assert Place.at(f"http://{address}/").records() == list(range(1, count + 1))
            (tmp_path / f"{count + 1}.json").write_text("{}")


@pytest.mark.parametrize("status", [403, 503])
def test_a_record_that_fails_is_not_taken_for_the_end(store, status):
    failing = handler(404, failing={"production/3.json": status})
    with (
        web_server(store, failing) as address,
        pytest.raises((lexloom.InputError, OSError), match=f"answered {status}"),
    ):
        lexloom.load("model", f"http://{address}")


def test_a_server_that_answers_for_any_file_is_refused(store):
    with web_server(store, handler(404, missing=200)) as address, pytest.raises(lexloom.InputError, match="404"):
        lexloom.load("model", f"http://{address}")


def test_a_missing_file_is_still_named(store):
    (store / "model/versions/3/vectors.npy").unlink()
    with web_server(store, handler(404)) as address, pytest.raises(lexloom.LexloomError, match=r"/vectors.npy is miss"):
        lexloom.load("model", f"http://{address}")
