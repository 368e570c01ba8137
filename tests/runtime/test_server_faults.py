"""Runs whose Prefect server wants a login, or is lost."""

import json
import os
import subprocess
import sys

import pytest

from lexloom.runtime.private_server import OwnServer

from support.projects import small_options
from support.servers import free_port

NO_RETRIES = {"PREFECT_CLIENT_MAX_RETRIES": "0"}
LOSES_ITS_SERVER = """
import psutil
from types import SimpleNamespace
from lexloom.errors import InputError
from lexloom.runtime.jobs import prefect_task
from lexloom.runtime.served import served_flow

@served_flow("doomed")
def doomed(ending):
    for child in psutil.Process().children():
        child.suspend() if ending == "frozen" else child.kill()
    for _ in range(100):
        prefect_task("stage")(lambda: (None, False))
    if ending == "failed":
        raise InputError("its own error")
    return SimpleNamespace(name="model", headline=ending, held_back=ending == "held", lines=lambda every_gate: [])

doomed.on_running(lambda flow, flow_run, state: None)  # With a hook, it gets a private server.
print(doomed("held").headline)
try:
    doomed("failed")
except InputError as error:
    print(error)
print(doomed("frozen").headline)
"""


@pytest.fixture(scope="module")
def locked():
    """A server that wants a login."""
    server = OwnServer()
    server.wait_until_ready()
    yield server
    server.stop()


def test_a_run_whose_server_dies_finishes_and_exits_by_its_own_outcome(project):
    server = OwnServer()
    server.wait_until_ready()
    login = {"PREFECT_API_URL": server.url, "PREFECT_API_AUTH_STRING": server.password}
    with project.start("run", project.corpus, "--name", "model", "--json", *small_options(), **login) as process:
        assert process.stderr.readline()
        server.stop()
        output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert json.loads(output)["promoted"] and (project.store / "model/versions/1/manifest.json").exists()
    assert f"Warning: The Prefect server at {server.url} was lost" in errors
    assert "Traceback" not in errors and "Error" not in errors


def test_a_python_caller_gets_the_works_own_outcome_from_a_dead_or_frozen_server(tmp_path):
    environment = os.environ | NO_RETRIES | {"PREFECT_API_REQUEST_TIMEOUT": "5"}
    command = [sys.executable, "-W", "always::UserWarning", "-c", LOSES_ITS_SERVER]
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=180)
    assert (result.returncode, result.stdout) == (0, "held\nits own error\nfrozen\n"), result.stderr
    assert result.stderr.count("was lost during the run") == 3


@pytest.mark.parametrize(
    ("command", "login"), [("run", {}), ("run", {"PREFECT_API_AUTH_STRING": "jo:hunter2"}), ("schedule", {})]
)
def test_a_missing_or_wrong_login_gets_one_message(project, locked, command, login):
    result = project.cli(command, "corpus", "--name", "model", PREFECT_API_URL=locked.url, **login)
    [message] = result.stderr.splitlines()
    assert result.returncode == 1 and "Set PREFECT_API_AUTH_STRING" in message and "hunter2" not in message
    assert not (project.store / "model/versions").exists()


def test_a_promotion_stands_and_warns_when_its_event_cannot_be_sent(trained, locked):
    down = f"http://127.0.0.1:{free_port()}/api"
    for url, advice in [(locked.url, "Set PREFECT_API_AUTH_STRING"), (down, "Start it")]:
        result = trained.cli("promote", "model@1", PREFECT_API_URL=url)
        [message] = result.stderr.splitlines()
        assert result.returncode == 0 and "Prefect was not told" in message and advice in message
