import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from corpora import write_corpus
from hypothesis import settings as hypothesis_settings

# Before Prefect is imported: tests must not touch the developer's own home, profile or server.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "LEXLOOM_"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory()
os.environ.update(PREFECT_HOME=_home.name, DO_NOT_TRACK="1", PREFECT_LOGGING_LEVEL="CRITICAL")

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis_settings.load_profile("seeded")

BIN = Path(sys.executable).parent
SMALL = {"dim": 12, "threads": 1, "train.epochs": 5, "train.sample": 0, "count.sample": 0}


class Project:
    """A corpus, a store and a work folder."""

    def __init__(self, root):
        self.root, self.store, self.work = root, root / "store", root / "work"
        self.corpus = write_corpus(root / "corpus")

    def train(self, changes=None, corpus=None):
        from lexloom.flows import train

        return train(corpus or self.corpus, "model", self.store, self.work, SMALL | (changes or {}))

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
def tokenize(tmp_path):
    """Gives the lines of `lexloom tokenize` for a corpus, with the summary in `tokenize.summary`."""
    from lexloom.corpus.tokens import TokenShard
    from lexloom.flows.checks import find_corpus
    from lexloom.flows.corpus import tokenize_corpus
    from lexloom.flows.runner import running
    from lexloom.settings import check_settings

    def lines(corpus, changes=None):
        settings, work = check_settings(changes), tmp_path / "work"
        with running(work, settings.thread_count, as_tasks=False) as runner:
            listing = find_corpus(corpus, tmp_path / "store", work, settings)
            shards, lines.summary = tokenize_corpus(runner, listing, settings)
            lines.stages = runner.stages
            return b"".join(TokenShard.load(runner.cache.fetch(s)).text() for s in shards).decode().splitlines()

    return lines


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
