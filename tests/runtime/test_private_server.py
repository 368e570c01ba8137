"""Calls that need Prefect's engine, and have no server of their own."""

import subprocess
import sys

import psutil

from lexloom.flows import refresh

WAITS_AFTER_ITS_RUN = """
from lexloom.flows import refresh

print(refresh("corpus", "model", "store", "work", return_state=True).name, flush=True)
input()
"""


def test_a_hook_that_the_caller_adds_is_run(trained, monkeypatch):
    states = []
    monkeypatch.setattr(refresh, "on_completion_hooks", [])
    refresh.on_completion(lambda flow, flow_run, state: states.append(state.name))
    assert trained.refresh().version == 1
    assert states == ["Completed"]


def test_a_caller_gets_its_state_from_a_server_that_ends_when_the_caller_is_killed(trained):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WAITS_AFTER_ITS_RUN], cwd=trained.root, **pipes) as process:
        assert process.stdout.readline() == "Completed\n"
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    _, alive = psutil.wait_procs(children, timeout=5)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
