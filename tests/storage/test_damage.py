"""What is damaged in the work folder is computed again."""

import json

import numpy as np
import pytest

from lexloom import LexloomError
from lexloom.storage import cache as caching
from lexloom.storage.cache import Cache
from lexloom.storage.checkpoint import Checkpoint
from lexloom.storage.place import Place, link_or_copy

from support.projects import recomputed

ENTRY = "cache/stage/key"


def fill(out):
    return {"size": (out / "data").write_text("whole")}


def zero_the_end(file):
    with file.open("r+b") as data:
        data.seek(-400, 2)
        data.write(bytes(400))


@pytest.mark.parametrize("damage", ["file", "facts", "manifest", "shape"])
def test_a_damaged_entry_is_built_again(work, tmp_path, damage):
    ref = Cache(work, tmp_path / "first").build(ENTRY, fill)
    manifest = work / ENTRY / "manifest.json"
    file, content = {
        "file": (work / ref.folder / "data", b"wrong"),
        "facts": (manifest, json.dumps(manifest.read_json() | {"facts": {"size": 6}}).encode()),
        "manifest": (manifest, b"{"),
        "shape": (manifest, b"[]"),
    }[damage]
    file.write(content)
    cache = Cache(work, tmp_path / "second")
    assert cache.find(ENTRY) is None
    assert cache.build(ENTRY, fill).facts == {"size": 5}
    later = Cache(work, tmp_path / "third")
    assert later.fetch(later.find(ENTRY) / "data").read_text() == "whole"


def test_a_file_that_another_machine_built_is_checked_as_it_is_downloaded(bucket, tmp_path):
    work = Place.at(bucket.url)
    ref = Cache(work, tmp_path / "worker").build(ENTRY, fill)
    (work / ref.folder / "data").write(b"wrong")
    with pytest.raises(LexloomError, match="data is damaged"):
        Cache(work, tmp_path / "driver").fetch(ref)


def test_a_run_hashes_a_file_only_once(work, tmp_path, monkeypatch):
    hashed, real = [], caching.digest_file
    monkeypatch.setattr(caching, "digest_file", lambda file: hashed.append(file) or real(file))

    def link(out):
        link_or_copy(cache.fetch(cache.find(ENTRY) / "data"), out / "data")
        return {}

    cache = Cache(work, tmp_path / "first")
    cache.build(ENTRY, fill)
    assert cache.build("state/model/1", link) and len(hashed) == 1
    cache = Cache(work, tmp_path / "second")
    assert cache.fetch(cache.find(ENTRY)) and cache.find(ENTRY) and len(hashed) == 2


def test_a_damaged_checkpoint_is_not_resumed(work, tmp_path):
    checkpoint, folder = Checkpoint(Cache(work, tmp_path, "model"), "key"), work / "checkpoints/model"
    checkpoint.save(lambda file: file.write_text("first"))
    checkpoint.save(lambda file: file.write_text("later"))
    assert checkpoint.load(tmp_path).read_text() == "later"
    [name] = folder.names()
    (folder / name).write(b"wrong")
    assert checkpoint.load(tmp_path) is None
    (folder / "best.pt").touch()
    checkpoint.clear()
    assert folder.names() == ["best.pt"]


def test_zeroed_vectors_are_not_published(trained, published):
    for file in trained.work.glob("cache/*/*/vectors.npy"):
        zero_the_end(file)
    trained.store = trained.root / "another"
    assert {"fuse", "tables"} <= recomputed(trained.train())
    assert np.array_equal(trained.load().vectors, published.load().vectors)


def test_a_damaged_state_means_a_cold_refresh(trained):
    zero_the_end(max(trained.work.glob("state/model/1/train/*"), key=lambda file: file.stat().st_size))
    trained.add(7)
    summary = trained.refresh()
    assert summary.promoted and not summary.warm and "state" in summary.why_cold
