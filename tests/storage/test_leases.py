"""Leases and exclusive writes."""

import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from lexloom import InputError, LexloomError
from lexloom.storage import lease as leases
from lexloom.storage.lease import lease
from lexloom.storage.place import Place, link_or_copy

from support.servers import eventually


def test_a_lease_is_true_and_passes_its_check_only_while_it_is_held(work):
    with lease(work, "model", None) as first, lease(work, "model", None) as second:
        assert first and not second
        first.check()
        with pytest.raises(LexloomError, match="lost its lease"):
            second.check()
    with lease(work, "model", None) as third:
        assert third and not first


def test_a_deleted_lease_is_noticed(work):
    with lease(work, "model", None) as first:
        (work / "leases").remove()
        with lease(work, "model", None) as second:
            with pytest.raises(LexloomError, match="lost its lease"):
                first.check()
            second.check()


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_clocks_need_not_agree(bucket, monkeypatch, skew):
    work = Place.at(bucket.url)
    with lease(work, "model", None) as first:
        monkeypatch.setattr(leases, "time", SimpleNamespace(time=lambda: time.time() + skew, sleep=time.sleep))
        with lease(work, "model", None) as second:
            assert not second
        first.check()
        monkeypatch.setattr(leases, "time", time)
        with lease(work, "model", None) as third:
            assert not third


def test_a_stalled_holder_loses_the_lease_and_is_told(bucket, monkeypatch):
    monkeypatch.setattr(leases._ObjectLock, "_renew", lambda self: None)
    monkeypatch.setattr(leases, "TERM_SECONDS", 0.2)
    work = Place.at(bucket.url)
    with lease(work, "model", None) as stalled, lease(work, "model", lambda: None) as second:
        with pytest.raises(LexloomError, match="lost its lease"):
            stalled.check()
        second.check()


def test_a_holder_that_wakes_just_before_a_takeover_keeps_the_lease(bucket, monkeypatch):
    work = Place.at(bucket.url)
    with lease(work, "model", None) as holder:
        monkeypatch.setattr(leases._ObjectLock, "_has_ended", lambda *given: holder.check() or True)
        with lease(work, "model", None) as second:
            assert not second
        holder.check()


def test_a_holder_keeps_renewing(s3, monkeypatch):
    monkeypatch.setattr(leases, "TERM_SECONDS", 0.2)
    with lease(Place.at(s3.url), "model", None):
        eventually(lambda: s3.requests.count(("PUT", f"/{s3.name}/leases/model/1.json")) > 2)


def test_a_second_writer_is_refused(work):
    work.prepare("--work")
    assert work.sizes() == {}
    file = work / "record.json"
    assert (file.write_json(1), file.write_json(2), file.read_json()) == (True, False, 1)


def test_one_of_many_writers_wins_on_a_real_server(minio):
    file = Place.at(minio.url) / "record.json"
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(file.write_json, range(8)))
    assert won.count(True) == 1 and file.read_json() == won.index(True)


@pytest.mark.parametrize(
    ("status", "code", "wins"),
    [("409 Conflict", "ConditionalRequestConflict", True), ("412 Precondition Failed", "PreconditionFailed", False)],
)
def test_a_conflict_is_tried_again_and_a_failed_condition_is_a_lost_race(s3, status, code, wins):
    replies = [(status, code)]
    s3.intercepts = lambda request: replies and replies.pop()
    assert (Place.at(s3.url) / "record.json").write_json(1) is wins


@pytest.mark.parametrize("reply", [None, ("501 Not Implemented", "NotImplemented")])
def test_a_service_without_conditional_writes_is_found_before_any_work(s3, project, reply):
    s3.intercepts = lambda request: request.pop("HTTP_IF_NONE_MATCH", None) and reply
    project.store = f"{s3.url}/store"
    with pytest.raises(InputError, match=r"If-None-Match.*Choose another --store"):
        project.train()
    assert not (project.work / "cache").exists() and s3.fs.find(s3.name) == []
    Place.at(project.store).prepare("--output", exclusive=False)


def test_a_disk_without_hard_links_is_found_before_any_work(tmp_path, monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(InputError, match=r"no hard links.*Choose another --store"):
        Place.at(tmp_path).prepare("--store")
    assert not list(tmp_path.iterdir())
    (tmp_path / "a").write_text("data")
    link_or_copy(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_text() == "data"
