"""The fixtures that tests share. Other helpers are in `support`."""

import os
import subprocess
import tempfile

import polars as pl
import pytest
from hypothesis import settings as hypothesis_settings

from support.projects import BIN, Project
from support.servers import answers, eventually, free_port

# Before Prefect is imported: tests must not touch the developer's own home, profile or server.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "LEXLOOM_", "AWS_"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory()
os.environ.update(PREFECT_HOME=_home.name, DO_NOT_TRACK="1", PREFECT_LOGGING_LEVEL="CRITICAL")
os.environ.setdefault("KERAS_BACKEND", "jax")

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis_settings.load_profile("seeded")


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
    return published.copy_to(tmp_path)


@pytest.fixture
def count_failures(monkeypatch):
    """A list of errors. Counting a shard raises one of them, for as long as any is left."""
    from lexloom.learn import counting

    real, failures = counting.count_shard, []

    def flaky(*arguments):
        if failures:
            raise failures.pop()
        return real(*arguments)

    monkeypatch.setattr(counting, "count_shard", flaky)
    return failures


@pytest.fixture
def tokenize(tmp_path, monkeypatch):
    """Gives the lines of `lexloom tokenize` for a corpus, with the summary in `tokenize.summary`."""
    from lexloom.corpus.tokens import TokenShard
    from lexloom.operations.checks import find_corpus
    from lexloom.runtime.runner import running
    from lexloom.settings import check_resources, check_settings
    from lexloom.tasks.preparing import tokenize_corpus

    monkeypatch.setattr("lexloom.runtime.jobs.RETRY_DELAYS", [0, 0, 0])

    def lines(corpus, changes=None):
        settings, work = check_settings(changes), tmp_path / "work"
        with running(work, check_resources(changes)) as runner:
            tokenized = tokenize_corpus(find_corpus(corpus, tmp_path / "store", work, settings), settings)
            lines.summary, lines.stages = tokenized.summary, runner.stages
            return b"".join(TokenShard.load(shard.path).text() for shard in tokenized.shards).decode().splitlines()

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
            eventually(lambda: answers(f"http://127.0.0.1:{port}/api/health"), 300)
            yield f"http://127.0.0.1:{port}/api"
        finally:
            server.kill()
