"""Against a real Prefect server."""

import subprocess
import sys

import httpx
from conftest import SMALL, eventually, small_options

USERS_FLOW = """
import sys
from prefect import flow
from lexloom.flows import train

@flow(name="nightly")
def nightly():
    return train(sys.argv[1], "model", "store", "work", {settings}).version

print(nightly())
"""


def test_a_users_flow_calls_train_and_a_second_run_shows_as_cached(project, prefect_api, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    command = [sys.executable, "-c", USERS_FLOW.format(settings=SMALL), project.corpus]
    assert subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout == "1\n"
    assert project.cli("run", project.corpus, "--name", "model", *small_options()).returncode == 0

    query = {"flows": {"name": {"any_": ["lexloom-train"]}}, "sort": "START_TIME_DESC", "limit": 2}
    second, first = httpx.post(f"{prefect_api}/flow_runs/filter", json=query).json()
    assert first["parent_task_run_id"] and not second["parent_task_run_id"]

    def states(run):
        found = httpx.post(f"{prefect_api}/task_runs/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
        finished = [task["state_name"] for task in found if task["state_type"] == "COMPLETED"]
        return len(finished) == 19 and set(finished)  # three shards through three stages, and ten others

    assert eventually(lambda: states(first)) == {"Completed"}
    assert eventually(lambda: states(second)) == {"Cached"}
