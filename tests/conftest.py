import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import polars as pl
import pytest
from corpora import save, sentences, write_corpus
from hypothesis import settings as hypothesis_settings

# Before Prefect is imported: tests must not touch the developer's own home, profile or server.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "LEXLOOM_", "AWS_"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory()
os.environ.update(PREFECT_HOME=_home.name, DO_NOT_TRACK="1", PREFECT_LOGGING_LEVEL="CRITICAL", KERAS_BACKEND="jax")

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis_settings.load_profile("seeded")

BIN = Path(sys.executable).parent
SMALL = {"dim": 12, "threads": 1, "train.epochs": 5, "train.sample": 0, "count.sample": 0}


class Project:
    """A corpus, a store and a work folder."""

    def __init__(self, root):
        self.root, self.store, self.work = root, root / "store", root / "work"
        self.corpus = write_corpus(root / "corpus")

    def train(self, changes=None, corpus=None, **options):
        from lexloom.flows import train

        return train(corpus or self.corpus, "model", self.store, self.work, SMALL | (changes or {}), **options)

    def refresh(self, changes=None, corpus=None, **options):
        from lexloom.flows import refresh

        return refresh(corpus or self.corpus, "model", self.store, self.work, changes, **options)

    def add(self, seed, lines=100):
        return save(self.corpus / f"added-{seed}.txt", "\n".join(sentences(lines, seed)) + "\n")

    def json(self, *arguments):
        result = self.cli(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def load(self, model="model"):
        import lexloom

        return lexloom.load(model, store=self.store)

    @contextmanager
    def start(self, *arguments, **environment):
        environment = {**os.environ, "LEXLOOM_STORE": str(self.store), "LEXLOOM_WORK": str(self.work), **environment}
        del environment["PREFECT_LOGGING_LEVEL"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        command = [BIN / "lexloom", *map(str, arguments)]
        with subprocess.Popen(command, cwd=self.root, env=environment, start_new_session=True, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def cli(self, *arguments, **environment):
        with self.start(*arguments, **environment) as process:
            output = process.communicate(timeout=300)
        return subprocess.CompletedProcess(arguments, process.returncode, *output)


def small_options(**changes):
    return [part for key, value in (SMALL | changes).items() for part in ("--set", f"{key}={value}")]


def recomputed(summary):
    return {name for name, stage in summary.stages.items() if stage.cached < stage.tasks}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """A project with one version, for tests that only read."""
    project = Project(tmp_path_factory.mktemp("published"))
    project.summary = project.train()
    return project


@pytest.fixture
def trained(published, tmp_path):
    """A copy, elsewhere, of the project with one version."""
    shutil.copytree(published.root, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path)


@pytest.fixture
def tokenize(tmp_path):
    """Gives the lines of `lexloom tokenize` for a corpus, with the summary in `tokenize.summary`."""
    from lexloom.corpus.tokens import TokenShard
    from lexloom.flows.checks import find_corpus
    from lexloom.flows.corpus import tokenize_corpus
    from lexloom.flows.runner import running
    from lexloom.settings import check_settings

    def lines(corpus, changes=None):
        settings, work = check_settings(changes), tmp_path / "work"
        with running(work, threads=settings.thread_count) as runner:
            listing = find_corpus(corpus, tmp_path / "store", work, settings)
            shards, lines.summary, _ = tokenize_corpus(runner, listing, settings)
            lines.stages = runner.stages
            return b"".join(TokenShard.load(runner.cache.fetch(s)).text() for s in shards).decode().splitlines()

    return lines


@pytest.fixture
def stored_counts(tmp_path, monkeypatch):
    """Gives the folder of a matrix, stored so that it is read in many blocks."""
    from scipy import sparse

    from lexloom.learn import cells

    monkeypatch.setattr(cells, "BLOCK_CELLS", 100)
    monkeypatch.setattr(cells, "CELLS_PER_WORD", 1)

    def store(counts):
        pl.DataFrame({"word": range(len(counts))}).write_parquet(tmp_path / cells.WORDS)
        parts = (sparse.csr_array(counts[first : first + 7]) for first in range(0, len(counts), 7))
        cells.write_cells((cells.Rows(part.indptr, part.indices, part.data) for part in parts), tmp_path)
        return tmp_path

    return store


def decoded(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    tables = (str(pl.read_parquet(file).to_dict(as_series=False)) for file in files if file.suffix == ".parquet")
    return "".join(tables).encode() + b"".join(file.read_bytes() for file in files)


@contextmanager
def web_server(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


@pytest.fixture(scope="session")
def prefect_api(tmp_path_factory):
    """The address of a real `prefect server start`."""
    port = free_port()
    environment = os.environ | {
        "PREFECT_HOME": str(tmp_path_factory.mktemp("prefect")),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_UI_ENABLED": "false",
    }
    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: answers(f"http://127.0.0.1:{port}/api/health"))
            yield f"http://127.0.0.1:{port}/api"
        finally:
            server.kill()
