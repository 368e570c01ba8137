"""Against a real S3 API: moto's server and MinIO, on loopback."""

import os
import signal
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client

import lexloom
from lexloom.flows import refresh, train
from lexloom.storage.cleanup import collect_garbage
from lexloom.storage.registry import Registry

from support.corpora import save, save_records, sentences
from support.projects import BIN, SMALL, decoded, recomputed, small_options
from support.servers import free_port


def test_corpus_store_and_work_all_on_s3(project, s3, tmp_path):
    places = {"corpus": f"{s3.url}/corpus", "name": "model", "store": f"{s3.url}/store", "work": f"{s3.url}/work"}
    s3.fs.put(str(project.corpus), places["corpus"], recursive=True)
    train(**places, settings=SMALL)
    s3.fs.put_file(str(project.add(7)), f"{places['corpus']}/added.txt")
    s3.requests.clear()
    summary = refresh(**places)
    assert (summary.warm, summary.promoted, summary.path) == (True, True, f"{s3.url}/store/model/versions/2")
    assert not any(method == "GET" and "corpus/part" in path for method, path in s3.requests)
    assert collect_garbage(places["store"], places["work"], None, 0, False).versions == ["model@1"]
    assert Registry(places["store"], "model").versions() == [2]
    s3.fs.get(s3.url, str(tmp_path / "all"), recursive=True)
    assert s3.secret.encode() not in decoded(tmp_path / "all")


def test_a_model_is_trained_refreshed_and_made_to_forget_on_a_real_server(project, minio, tmp_path):
    project.store, project.work = f"{minio.url}/store", f"{minio.url}/work"
    planted = save_records(project.corpus / "planted.jsonl", [f"{line} xylquist" for line in sentences(100, 9)])
    project.train()
    project.add(7)
    assert project.refresh().warm and "xylquist" in project.load()
    planted.unlink()
    assert project.refresh(forget=True).promoted
    assert collect_garbage(project.store, project.work, None, 0, False).versions == ["model@2", "model@1"]
    minio.fs.get(minio.url, str(tmp_path / "all"), recursive=True)
    assert b"xylquist" not in decoded(tmp_path / "all") + decoded(tmp_path / "downloads")


def test_load_only_reads_downloads_once_and_outlasts_an_outage(published, s3):
    s3.fs.put(str(published.store), f"{s3.url}/store", recursive=True)
    s3.requests.clear()
    for _ in range(2):
        embeddings = lexloom.load("model", f"{s3.url}/store")
    assert {method for method, _ in s3.requests} <= {"GET", "HEAD"}
    assert sum(method == "GET" and path.endswith("/vectors.npy") for method, path in s3.requests) == 1
    assert isinstance(embeddings.vectors, np.memmap)
    s3.refuses = lambda method, path: True
    assert np.array_equal(lexloom.load("model@1", f"{s3.url}/store").vectors, published.load().vectors)


def test_a_damaged_download_is_refused(published, s3):
    s3.fs.put(str(published.store), f"{s3.url}/store", recursive=True)
    s3.fs.pipe_file(f"{s3.url}/store/model/versions/1/vectors.npy", b"other")
    with pytest.raises(lexloom.LexloomError, match="model@1 is damaged: s3://"):
        lexloom.load("model", f"{s3.url}/store")


def test_errors_mid_upload_leave_production_whole(trained, s3, monkeypatch):
    trained.store, local = f"{s3.url}/store", trained.store
    s3.fs.put(str(local), trained.store, recursive=True)
    trained.add(7)
    s3.refuses = lambda method, path: method == "PUT" and path.endswith("ngrams.parquet")
    with pytest.raises(OSError):
        trained.refresh()
    assert Registry(trained.store, "model").versions() == [1] == [trained.load("model@latest").version]
    s3.refuses = lambda method, path: False
    summary = trained.refresh()
    assert summary.promoted and recomputed(summary) == {"publish"} and trained.load().version == summary.version


def test_only_one_of_two_moves_from_the_same_record_wins(bucket):
    production = Registry(f"{bucket.url}/store", "model").production
    seen = production.last()
    assert production.move(seen, 1, "promote") and not production.move(seen, 2, "promote")
    assert production.last().version == 1


def test_a_missing_bucket_is_bad_input(project, s3):
    result = project.cli("run", project.corpus, "--name", "model", "--store", "s3://no-such-bucket/store")
    assert result.returncode == 2 and "Choose another --store" in result.stderr


CLUSTER_PRELOAD = """
import os, signal
from lexloom.learn import counting

def count_shard(*arguments, original=counting.count_shard):
    original(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)

counting.count_shard = count_shard
"""


def test_a_dask_cluster_counts_as_a_local_run_does_though_a_worker_is_killed(project, published, s3, prefect_api):
    """One worker dies in the middle of its first count."""
    address, environment = f"tcp://127.0.0.1:{free_port()}", os.environ | {"PREFECT_API_URL": prefect_api}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", *local]
    commands = [
        ["scheduler", "--port", address.rpartition(":")[2], *local],
        worker,
        [*worker, "--preload", save(project.root / "doomed.py", CLUSTER_PRELOAD)],
    ]
    s3.fs.put(str(project.corpus), f"{s3.url}/corpus", recursive=True)
    places = ["--store", f"{s3.url}/store", "--work", f"{s3.url}/work"]
    with ExitStack() as stack:
        for command in commands:
            process = stack.enter_context(
                subprocess.Popen([BIN / "dask", *command], env=environment, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
        options = small_options(dask_scheduler=address)
        run = project.cli("run", f"{s3.url}/corpus", "--name", "model", *places, *options, PREFECT_API_URL=prefect_api)
        assert run.returncode == 0, run.stderr
        assert process.poll() == -signal.SIGKILL
    [ours], [theirs] = (
        s3.fs.glob(f"{s3.url}/work/cache/merge/**/cells.parquet"),
        published.work.glob("cache/merge/*/cells.parquet"),
    )
    assert s3.fs.cat_file(ours) == theirs.read_bytes()
    assert np.array_equal(lexloom.load("model", f"{s3.url}/store").vectors, published.load().vectors)
    collect_garbage(f"{s3.url}/store", f"{s3.url}/work", None, None, dry_run=False)
    assert len(s3.fs.ls(f"{s3.url}/work/cache/count")) == 3


def test_a_cluster_needs_a_server_that_its_workers_can_reach(project):
    with pytest.raises(lexloom.InputError, match="PREFECT_API_URL"):
        project.train({"dask_scheduler": "tcp://127.0.0.1:1"})
