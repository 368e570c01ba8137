"""`gc` and forgetting."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from lexloom import InputError, LexloomError
from lexloom.storage import cleanup
from lexloom.storage.cache import Cache
from lexloom.storage.cleanup import collect_garbage, forget
from lexloom.storage.lease import lease
from lexloom.storage.place import Place
from lexloom.storage.registry import Registry
from lexloom.storage.runlog import NO_MODEL, SWEEPS, RunLog

KEY = "0123456789abcdef" * 2
ENTRY = f"cache/read/{KEY}"


def fill(out):
    return {"size": (out / "data").write_text("private")}


@contextmanager
def run_using(work, owner, scratch):
    with lease(work, owner, lambda: None), (log := RunLog(work, owner)).recording():
        log.note(ENTRY)
        cache = Cache(work, scratch, owner)
        yield cache.find(ENTRY) or cache.build(ENTRY, fill)


def plant(root, *names):
    """Write files that look too old for anything to need them."""
    files = [root / name for name in names]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text('{"name": "an app", "files": {}}')
        os.utime(file, (0, 0))
    return files


def add_version(project):
    """Publish a second version and promote it, without training."""
    registry = Registry(project.store, "model")
    first = (registry.folder(1) / "manifest.json").read_json()
    details = {key: value for key, value in first.items() if key != "version"} | {"fingerprint": "another"}
    registry.latest.advance(registry.publish({"data": next(project.corpus.iterdir())}, details)["version"])
    registry.promote(2)
    return registry


def test_gc_leaves_a_folder_that_is_not_a_work_folder_alone(tmp_path):
    files = plant(tmp_path, "cache/http/page.html", f"cache/http/{KEY}/manifest.json", "state/app/1/manifest.json")
    assert collect_garbage(tmp_path / "store", tmp_path, None, 0, False).folders == []
    assert all(file.exists() for file in files)
    collect_garbage(tmp_path / "store", tmp_path / "mistyped", None, 0, False)
    assert not (tmp_path / "mistyped").exists()


@pytest.mark.parametrize("forgets", [False, True])
def test_nothing_that_lexloom_did_not_make_is_deleted(trained, forgets):
    [entry], registry = trained.work.glob("cache/svd/*"), add_version(trained)
    files = plant(
        trained.work,
        *["cache/http/page.html", f"cache/svd/{KEY}/page.html", "cache/svd/notes.txt", entry / "notes.txt"],
        *["drafts/model/essay.txt", "drafts/model/.draft-essay/text", "checkpoints/model/best.pt"],
        *[f"checkpoints/model/{KEY}", "state/model/1/notes.txt", "state/model/2024/notes.txt", "runs/mine.json"],
        f"private/model/blocklist-{KEY}.json",
    )
    files += plant(trained.store, "model/versions/1/notes.txt", "model/versions/2024/notes.txt", "model/.draft-a/text")
    files += plant(trained.store, "legal/claims/1.json", "legal/versions/1/contract.txt")
    if forgets:
        remains = forget(Place.at(trained.work), registry, 2, [], lambda: None).remains
        assert any(str(entry) in sentence for sentence in remains)
    found = collect_garbage(trained.store, trained.work, None, 0, False)
    assert found.versions == ["model@1"] and any("versions/1 still holds" in each for each in found.remains)
    assert collect_garbage(trained.store, trained.work, None, 0, False).folders == []
    assert [file for file in files if not file.exists()] == []
    assert not [*trained.work.rglob("*.npy"), *trained.store.rglob("*.npy")]


def test_an_entry_can_be_built_again_beside_someone_elses_file(work, tmp_path):
    with run_using(work, "model", tmp_path):
        (work / ENTRY / "notes.txt").touch()
    collect_garbage(tmp_path / "store", str(work), None, None, False)
    with run_using(work, "model", tmp_path) as ref:
        assert {"notes.txt", "manifest.json"} <= set((work / ENTRY).names()) and ref.facts == {"size": 7}


def test_what_killed_runs_and_earlier_releases_left_is_collected(trained):
    """Earlier releases put no digest in an entry's manifest, nor in a checkpoint's name."""
    for file in [*trained.work.glob("cache/*/*/manifest.json"), *trained.work.glob("state/*/*/manifest.json")]:
        file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "digest"}))
    [entry], [damaged] = trained.work.glob("cache/train/*"), trained.work.glob("cache/fuse/*")
    assert Cache(Place.at(trained.work), trained.root).find(f"cache/train/{entry.name}")
    (damaged / "manifest.json").write_text("{")
    files = plant(trained.work, f"checkpoints/model/{entry.name}", f"checkpoints/model/{KEY}-{KEY}.checkpoint")
    files += plant(trained.work, f"drafts/model/.draft-{KEY}/data")
    add_version(trained)
    (trained.store / "model/claims/3.json").write_text('{"time": "", "writer": ""}')
    files += plant(trained.store, f"model/.draft-{KEY}/vectors.npy", "model/versions/3/vectors.npy")
    collect_garbage(trained.store, trained.work, None, 0, False)
    assert not any(file.exists() for file in files)
    assert not [*trained.work.glob("cache/*/*/"), *trained.work.glob("state/*/*")]


def test_a_run_that_starts_during_gc_does_not_lose_its_entry(work, tmp_path, monkeypatch):
    with run_using(work, "old", tmp_path):
        pass
    has_begun, has_ended = threading.Event(), threading.Event()
    measure, runs = cleanup.bytes_freed, []

    def run():
        with run_using(work, "new", tmp_path / "new") as ref:
            has_begun.set()
            assert has_ended.wait(60)
            return "data" in (work / ref.folder).names()

    def start_a_run(places):  # gc has chosen what to delete by now
        runs.append(pool.submit(run))
        assert has_begun.wait(60)  # it has found the entry, or is waiting
        return measure(places)

    clock = SimpleNamespace(time=time.time, sleep=lambda seconds: has_begun.set() or time.sleep(0.05))
    monkeypatch.setattr("lexloom.storage.lease.time", clock)
    monkeypatch.setattr(cleanup, "bytes_freed", start_a_run)
    with ThreadPoolExecutor(1) as pool:
        assert collect_garbage(tmp_path / "store", str(work), None, None, False).folders == [str(work / ENTRY)]
        has_ended.set()
        assert runs[0].result()


def test_gc_keeps_the_versions_of_a_running_model_and_says_so(trained):
    add_version(trained)
    with lease(Place.at(trained.work), "model", None):
        result = trained.cli("gc", "--keep", "0")
    assert "model@1 stays" in result.stdout and Registry(trained.store, "model").versions() == [1, 2]


@pytest.mark.parametrize("owner", [NO_MODEL, SWEEPS])
def test_forget_waits_for_commands_that_share_the_work_folder(work, tmp_path, owner):
    with ExitStack() as command:
        command.enter_context(run_using(work, owner, tmp_path))
        forget(work, Registry(tmp_path / "store", "model"), 1, [], on_wait=command.close)
        assert (work / ENTRY).sizes() == {}


def test_forget_fails_while_another_model_uses_the_text_and_then_names_it(work, tmp_path):
    registry = Registry(tmp_path / "store", "model")
    with run_using(work, "model", tmp_path), run_using(work, "other", tmp_path):
        with pytest.raises(LexloomError, match="not yet forgotten: a run of other"):
            forget(work, registry, 1, [], lambda: None)
        assert (work / ENTRY).sizes()
    assert "The model other" in forget(work, registry, 1, [], lambda: None).remains[0] and not (work / ENTRY).sizes()


def test_forget_fails_if_it_may_not_delete(s3, tmp_path):
    work = Place.at(s3.url)
    with run_using(work, "model", tmp_path):
        s3.refuses = lambda method, path: method == "DELETE" and "/cache/" in path
        with pytest.raises(LexloomError, match=f"Cannot delete {work / ENTRY}"):
            forget(work, Registry(tmp_path / "store", "model"), 1, [], lambda: None)


def test_forget_says_when_production_still_has_the_text(trained):
    trained.add(7)
    assert any("model@1 is still production" in each for each in trained.refresh(forget=True, promote=False).warnings)


@pytest.mark.parametrize("deleter", ["forget", "gc", "gc elsewhere"])
def test_this_machines_downloads_go_too(trained, bucket, tmp_path, deleter):
    bucket.fs.put(str(trained.store), f"{bucket.url}/store", recursive=True)
    trained.store = f"{bucket.url}/store"
    trained.load()
    registry, downloads = add_version(trained), tmp_path / "downloads/versions"
    [pointer] = downloads.glob("*.json")
    plant(downloads, f".draft-{pointer.stem}-{KEY}/words.txt")  # as a killed download leaves it
    collect_garbage(trained.store, trained.work, None, 0, dry_run=True)
    assert len(list(downloads.iterdir())) == 3
    if deleter == "forget":
        forget(Place.at(trained.work), registry, 2, [], lambda: None)
    else:
        if deleter == "gc elsewhere":
            registry.delete(1)
        collect_garbage(trained.store, trained.work, None, 0, False)
        with pytest.raises(InputError, match="no version"):
            trained.load("model@1")
    assert not list(downloads.iterdir())


@pytest.mark.parametrize("is_versioned", [False, True])
def test_a_buckets_old_object_versions_are_reported(trained, bucket, is_versioned):
    if is_versioned:
        bucket.fs.make_bucket_versioned(bucket.name)
    bucket.fs.put(str(trained.store), f"{bucket.url}/store", recursive=True)
    trained.store = f"{bucket.url}/store"
    after_forget = forget(Place.at(f"{bucket.url}/work"), add_version(trained), 2, [], lambda: None).remains
    for remains in after_forget, collect_garbage(trained.store, trained.work, None, 0, False).remains:
        assert any("old versions of the deleted objects" in sentence for sentence in remains) == is_versioned


def test_a_server_does_not_answer_from_its_download_of_a_deleted_version(trained, s3):
    from lexloom.server.following import Loaded

    trained.train({"seed": 2})
    s3.fs.put(str(trained.store), f"{s3.url}/store", recursive=True)
    loaded = Loaded("model", f"{s3.url}/store", None)
    assert loaded.pinned("1").version == 1
    s3.refuses = lambda method, path: True
    loaded.check()
    assert loaded.deleted is None and loaded.pinned("1").version == 1  # an outage is no deletion
    s3.refuses = lambda method, path: False
    Registry(f"{s3.url}/store", "model").delete(1)
    loaded.check()
    for attempt in lambda: loaded.pinned("1"), lambda: Loaded("model@1", f"{s3.url}/store", None):
        with pytest.raises(InputError, match="model@1 is not in the store"):
            attempt()
