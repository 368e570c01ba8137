"""Runs that have no Prefect server."""

import json
import signal
import threading

import cloudpickle
import pytest
from prefect import Flow
from prefect.flows import load_flow_from_entrypoint
from prefect.types.entrypoint import EntrypointType

from lexloom import InputError, flows
from lexloom.runtime import private_server
from lexloom.runtime.direct import run_directly
from lexloom.runtime.jobs import Job, run_jobs

from support.corpora import save, sentences
from support.projects import small_options


class Unhurried(threading.Event):
    """An event that notes how long it was asked to wait, and does not."""

    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, timeout=None):
        self.waits.append(timeout)
        return self.is_set()


def run_failing_job(errors, stopping):
    def work():
        if errors:
            raise errors.pop()
        return "done", False

    return run_jobs("stage", [Job(work, lambda share: None)], 1, False, None, stopping)


def test_the_commands_do_not_import_prefect(project):
    rows = [{"text": line, "customer": number % 100} for number, line in enumerate(sentences(1800))]
    corpus = save(project.root / "rows.jsonl", "\n".join(map(json.dumps, rows)))
    for command in [
        ["run", corpus, "--name", "model"],
        ["refresh", corpus, "--name", "model"],
        ["forget", corpus, "--name", "model", "--where", "customer = 7"],
        ["sweep", corpus, "--grid", "seed=1"],
    ]:
        result = project.cli(*command, *small_options(), PYTHONPROFILEIMPORTTIME="1")
        imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
        assert result.returncode == 0, result.stderr
        assert "lexloom.flows.training" in imported and "prefect" not in imported


def test_a_plain_call_of_a_flow_starts_no_server(trained, monkeypatch):
    monkeypatch.setattr(private_server, "shared", lambda: pytest.fail("A server was asked for."))
    assert trained.refresh().version == 1


@pytest.mark.parametrize(
    ("module", "name"),
    [("training", "train"), ("training", "refresh"), ("forgetting", "forget"), ("sweeping", "sweep")],
)
def test_each_flow_is_found_at_the_entrypoints_of_its_deployments(module, name):
    flow = getattr(flows, name)
    assert isinstance(flow, Flow)
    by_module = flow.to_deployment("nightly", entrypoint_type=EntrypointType.MODULE_PATH).entrypoint
    assert by_module == f"lexloom.flows.{module}.{name}" and load_flow_from_entrypoint(by_module) is flow
    by_file = flow.to_deployment("nightly").entrypoint
    assert by_file.endswith(f"{module}.py:{name}") and load_flow_from_entrypoint(by_file).name == f"lexloom-{name}"


def test_a_flow_can_be_sent_to_a_clusters_workers():
    assert cloudpickle.loads(cloudpickle.dumps(flows.train)).name == "lexloom-train"


def test_an_io_error_is_retried_three_times_with_growing_delays():
    assert run_failing_job([OSError()] * 3, stopping := Unhurried()) == [("done", False)]
    assert stopping.waits == [1, 2, 4]
    with pytest.raises(OSError):
        run_failing_job([OSError()] * 4, Unhurried())


def test_other_errors_and_the_jobs_of_a_stopped_run_are_not_retried():
    with pytest.raises(InputError):
        run_failing_job([InputError()], stopping := Unhurried())
    assert stopping.is_set() and stopping.waits == []
    with pytest.raises(OSError):
        run_failing_job([OSError()], stopping)


def test_an_error_loses_its_credentials():
    def train():
        raise InputError("Cannot read https://jo:hunter2@example.com/text")

    with pytest.raises(InputError, match=r"^Cannot read https://example\.com/text$"):
        run_directly(train)


def test_a_terminated_run_records_its_end_and_deletes_its_temporary_files(project):
    (temporary := project.root / "temporary").mkdir()
    options = small_options(**{"train.epochs": 10**6})
    with project.start("run", project.corpus, "--name", "model", *options, TMPDIR=str(temporary)) as process:
        next(line for line in process.stderr if line.startswith("svd"))
        assert list(temporary.iterdir())
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
        assert "Traceback" not in process.stderr.read()
    [record] = (project.work / "runs").glob("*.json")
    assert json.loads(record.read_text())["status"] == "interrupted"
    assert not list(temporary.iterdir())
