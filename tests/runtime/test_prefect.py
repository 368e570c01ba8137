"""Against a real Prefect server."""

import asyncio
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import psutil
import pytest
import yaml
from prefect.settings import PREFECT_API_URL, temporary_settings

from lexloom import InputError
from lexloom.flows import refresh
from lexloom.settings import check_settings

from support.corpora import save, sentences
from support.guides import examples
from support.projects import BIN, SMALL, decoded, small_options
from support.servers import eventually, web_server
from support.webhooks import TOKEN

DEPLOY = Path(__file__).parents[2] / "deploy"
USERS_FLOW = """
import sys
from prefect import flow
from lexloom.flows import train

@flow(name="nightly")
def nightly():
    return train(sys.argv[1], "model", "store", "work", {settings}).version

print(nightly())
"""
SCHEDULED = """
alert_url = "{url}"
steps.filters = ["rules.py:is_wanted"]
sources = [
    {{ path = "corpus" }},
    {{ path = "sqlite:///tickets.db", query = "SELECT body FROM tickets WHERE customer != 'acme17'" }},
]
"""


def latest_run(api):
    query = {"flow_runs": {"start_time": {"is_null_": False}}, "sort": "START_TIME_DESC", "limit": 1}
    return httpx.post(f"{api}/flow_runs/filter", json=query).json()[0]


def assert_held_back(api, run):
    """Check that alerts on failures see the run, that its state tells it apart, and that it logged no traceback."""
    assert (run["state_type"], run["state_name"]) == ("FAILED", "HeldBack")
    assert "held back" in run["state"]["message"]

    def events():
        query = {"filter": {"resource": {"id": [f"prefect.flow-run.{run['id']}"]}}}
        return {event["event"] for event in httpx.post(f"{api}/events/filter", json=query).json()["events"]}

    assert eventually(lambda: events() >= {"prefect.flow-run.Failed", "prefect.flow-run.HeldBack"})
    logs = httpx.post(f"{api}/logs/filter", json={"logs": {"flow_run_id": {"any_": [run["id"]]}}}).text
    assert "Finished in state" in logs and "Traceback" not in logs


def manifest_of(project, version):
    return json.loads((project.store / f"model/versions/{version}/manifest.json").read_text())


def many_paths(project):
    """Give 9,000 paths, as a shell's glob would, which together pass the server's limit on parameters."""
    folder = project.root / "a-folder-with-one-small-file-for-each-review"
    folder.mkdir()
    return [save(folder / f"{number}.txt", line) for number, line in enumerate(sentences(9000))]


def test_a_users_flow_calls_train_and_a_second_run_shows_as_cached(project, prefect_api, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    command = [sys.executable, "-c", USERS_FLOW.format(settings=SMALL), project.corpus]
    assert subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout == "1\n"
    again = project.json("run", project.corpus, "--name", "model", *small_options())["stages"]

    query = {"flows": {"name": {"any_": ["lexloom-train"]}}, "sort": "START_TIME_DESC", "limit": 2}
    second, first = httpx.post(f"{prefect_api}/flow_runs/filter", json=query).json()
    assert first["parent_task_run_id"] and not second["parent_task_run_id"]

    def states(run, tasks):
        found = httpx.post(f"{prefect_api}/task_runs/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
        finished = [task["state_name"] for task in found if task["state_type"] == "COMPLETED"]
        return len(finished) == tasks and set(finished)

    before = sum(stage["tasks"] for stage in manifest_of(project, 1)["stages"].values()) + 1  # and publishing
    assert eventually(lambda: states(first, before)) == {"Completed"}
    assert eventually(lambda: states(second, sum(stage["tasks"] for stage in again.values()))) == {"Cached"}


def test_the_documented_subflow_goes_on_only_with_a_version_in_production(trained, prefect_api, hook):
    [(_, example)] = examples("docs/deployment.md", "## Inside your own flow", "## S3")
    environment = os.environ | {"PREFECT_API_URL": prefect_api, "LEXLOOM_ALERT_URL": hook.url}
    environment |= {"LEXLOOM_STORE": str(trained.store), "LEXLOOM_WORK": str(trained.work)}
    command = [sys.executable, save(trained.root / "nightly.py", example.replace("reviews", "model"))]

    def nightly():
        return subprocess.run(command, cwd=trained.root, env=environment, capture_output=True, text=True)

    trained.add(7)
    assert "model@2" in nightly().stdout and trained.load("model@search").version == 2
    shutil.rmtree(trained.corpus)
    trained.corpus.mkdir()
    trained.add(8, lines=180)
    result = nightly()
    assert result.returncode == 0 and trained.load("model@search").version == 2, result.stderr
    child = latest_run(prefect_api)
    assert child["parent_task_run_id"] and child["state_name"] == "HeldBack"
    query = {"flows": {"name": {"any_": ["nightly"]}}, "sort": "START_TIME_DESC", "limit": 1}
    assert httpx.post(f"{prefect_api}/flow_runs/filter", json=query).json()[0]["state_type"] == "COMPLETED"
    assert [each["title"] for each in hook.taken()] == ["model@2 was promoted", "model@3 was held back"]


def test_a_held_back_run_is_failed_with_its_summary_and_alias_moves_are_events(trained, prefect_api):
    small = save(trained.root / "small.txt", "\n".join(sentences(180)))
    profile = {"PREFECT_HOME": str(trained.root / "prefect-home")}
    configure = [BIN / "prefect", "config", "set", f"PREFECT_API_URL={prefect_api}"]
    subprocess.run(configure, env=os.environ | profile, check=True, capture_output=True)
    result = trained.cli("refresh", small, "--name", "model", "--verbose", **profile)
    assert result.returncode == 3 and "Traceback" not in result.stderr
    assert trained.cli("promote", "model@2", **profile).returncode == 0
    assert trained.cli("rollback", "model", **profile).returncode == 0

    run = latest_run(prefect_api)
    assert_held_back(prefect_api, run)
    query = {"artifacts": {"flow_run_id": {"any_": [run["id"]]}}}
    assert "fail     corpus" in httpx.post(f"{prefect_api}/artifacts/filter", json=query).json()[0]["data"]

    def moves():
        query = {"filter": {"event": {"name": ["lexloom.alias.moved"]}}}
        payloads = [
            event["payload"] for event in httpx.post(f"{prefect_api}/events/filter", json=query).json()["events"]
        ]
        return {(move["alias"], move["version"]) for move in payloads if move["store"] == str(trained.store)}

    assert eventually(lambda: moves() == {("latest", 2), ("production", 2), ("production", 1)})


def test_a_task_is_retried_after_an_io_error_and_not_after_bad_input(project, prefect_api, count_failures):
    count_failures.append(OSError("the disk blinked"))
    with temporary_settings({PREFECT_API_URL: prefect_api}):
        assert project.train().published
        query = {"flow_runs": {"id": {"any_": [latest_run(prefect_api)["id"]]}}}
        count_failures.append(InputError("a retry would succeed"))
        with pytest.raises(InputError):
            project.train({"count.window": 2})

    def retried():
        tasks = httpx.post(f"{prefect_api}/task_runs/filter", json=query).json()
        return [task["name"].partition("-")[0] for task in tasks if task["run_count"] > 1]

    assert eventually(retried) == ["count"]


def test_a_flow_with_other_options_runs_under_them(trained, prefect_api):
    with temporary_settings({PREFECT_API_URL: prefect_api}):
        summary = refresh.with_options(flow_run_name="by-hand")(trained.corpus, "model", trained.store, trained.work)
    assert (summary.version, latest_run(prefect_api)["name"]) == (1, "by-hand")


def test_a_flow_reports_to_its_server_from_inside_an_event_loop(trained, prefect_api):
    async def cell():
        with temporary_settings({PREFECT_API_URL: prefect_api}):
            return trained.train().version

    assert asyncio.run(cell()) == 1
    assert latest_run(prefect_api)["parameters"]["store"] == str(trained.store)


def test_ctrl_c_stops_a_run_that_has_a_server(project, prefect_api):
    options = small_options(**{"train.epochs": 10**6, "threads": 2})
    with project.start("run", project.corpus, "--name", "model", *options, PREFECT_API_URL=prefect_api) as process:
        next(line for line in process.stderr if line.startswith("svd"))
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    assert not (project.store / "model").exists()


def test_thousands_of_paths_are_trained_on_and_recorded_in_short(project, prefect_api):
    paths = many_paths(project)
    result = project.cli("run", *paths, "--name", "model", "--json", *small_options(), PREFECT_API_URL=prefect_api)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["documents"]["read"] == 9000
    assert latest_run(prefect_api)["parameters"]["corpus"][-2:] == [str(paths[49]), "and 8,950 more"]

    # A schedule has to store every path.
    result = project.cli("schedule", *paths, "--name", "model", PREFECT_API_URL=prefect_api)
    assert result.returncode == 2 and "a pattern in quotes" in result.stderr and "Traceback" not in result.stderr


def test_credentials_in_a_url_are_never_recorded(project, prefect_api, tmp_path):
    with web_server(project.corpus) as address:
        urls = [f"http://jo:hunter2@{address}/{name}?token=hunter2" for name in ("part-0.txt", "missing.txt")]
        options = ["--name", "model", "--verbose", *small_options()]
        results = [project.cli("run", url, *options, PREFECT_API_URL=prefect_api) for url in urls]
    assert [result.returncode for result in results] == [0, 2]
    recorded = [httpx.post(f"{prefect_api}/{kind}/filter").text for kind in ("flow_runs", "logs", "artifacts")]
    assert "part-0.txt" in recorded[0]
    assert "hunter2" not in "".join(recorded + [result.stdout + result.stderr for result in results])
    assert b"hunter2" not in decoded(project.store) + decoded(project.work)


def test_the_deployment_runs_on_a_process_worker(trained, prefect_api, hook):
    def prefect(*arguments):
        environment = os.environ | {"PREFECT_API_URL": prefect_api, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        environment["PREFECT_LOGGING_LEVEL"] = "INFO"
        result = subprocess.run(
            [BIN / "prefect", *arguments], env=environment | places, cwd=trained.root, capture_output=True, timeout=300
        )
        assert result.returncode == 0, result.stdout + result.stderr
        assert b"Traceback" not in result.stdout + result.stderr

    places = {"LEXLOOM_STORE": str(trained.store), "LEXLOOM_WORK": str(trained.work)}
    places |= {"LEXLOOM_CORPUS": str(trained.corpus), "LEXLOOM_NAME": "model", "LEXLOOM_ALERT_URL": hook.url}
    places["LEXLOOM_CONFIG"] = str(save(trained.root / "lexloom.toml", "[refresh]\nreplay = 2\n"))
    prefect("work-pool", "create", "lexloom", "--type", "process")
    prefect("--no-prompt", "deploy", "--all", "--prefect-file", DEPLOY / "prefect.yaml")
    trained.add(7)
    prefect("deployment", "run", "lexloom-refresh/model-refresh")
    prefect("worker", "start", "--pool", "lexloom", "--run-once", "--prefetch-seconds", "1")
    manifest = manifest_of(trained, 2)
    assert (trained.store / "model/aliases/production/2.json").exists()
    assert (manifest["version"], manifest["parent"], manifest["settings"]["refresh"]["replay"]) == (2, 1, 2)

    small = save(trained.root / "small.txt", "\n".join(sentences(180)))
    prefect("deployment", "run", "lexloom-refresh/model-refresh", "--param", f"corpus={json.dumps(str(small))}")
    prefect("worker", "start", "--pool", "lexloom", "--run-once", "--prefetch-seconds", "1")
    run = latest_run(prefect_api)
    assert run["deployment_id"]
    assert [each["title"] for each in hook.taken()] == ["model@2 was promoted", "model@3 was held back"]
    assert_held_back(prefect_api, run)


def test_schedule_refuses_a_password_that_prefect_would_store(project):
    result = project.cli("schedule", "postgresql://jo:hunter2@127.0.0.1:1/tickets", "--name", "model")
    assert result.returncode == 2 and "PGPASSWORD" in result.stderr and "hunter2" not in result.stderr


def test_schedule_serves_both_deployments_and_keeps_their_settings_private(trained, hook):
    save(trained.root / "prefect.toml", "# Prefect is asked for a server, and finds none here.\n")
    with closing(sqlite3.connect(trained.root / "tickets.db")) as database, database:
        database.execute("CREATE TABLE tickets (body, customer)")
        database.executemany("INSERT INTO tickets VALUES (?, 'c1')", [[line] for line in sentences(100, 7)])
    save(trained.root / "rules.py", "def is_wanted(text):\n    return True\n")
    config = save(trained.root / "lexloom.toml", SCHEDULED.format(url=hook.url))
    with trained.start(
        "schedule",
        "--config",
        config.name,
        f"--set=vocabulary.block={save(trained.root / 'block.txt', 'fruits').name}",
        "--name",
        "model",
        "--port",
        "0",
        "--refresh",
        "0 3 29 2 *",
        PREFECT_RUNNER_POLL_FREQUENCY="1",
    ) as process:
        address = next(line for line in process.stdout if "Prefect UI" in line).split()[-1]
        assert "<html" in httpx.get(address, follow_redirects=True, timeout=60).text

        def deployments():
            found = httpx.post(f"{address}/api/deployments/filter").json()
            return len(found) == 2 and {deployment["name"]: deployment for deployment in found}

        found = eventually(deployments)
        assert found["model-refresh"]["schedules"][0]["schedule"]["cron"] == "0 3 29 2 *"
        assert Path(found["model-refresh"]["parameters"]["settings"]).stat().st_mode & 0o777 == 0o600
        start_run = f"{address}/api/deployments/{found['model-retrain']['id']}/create_flow_run"

        def alerts_of_a_run():
            eventually(lambda: httpx.post(start_run, json={}, timeout=60).is_success)  # A busy server may refuse.
            return [each["title"] for each in eventually(hook.taken, 300)]

        assert alerts_of_a_run() == ["model@2 was promoted"]
        assert manifest_of(trained, 2)["settings"]["steps"]["filters"][0].startswith("is_wanted@")
        recorded = "".join(
            httpx.post(f"{address}/api/{kind}/filter").text for kind in ("deployments", "flow_runs", "logs")
        )
        assert not [secret for secret in (TOKEN, "acme17", "tickets.db", "rules.py") if secret in recorded]
        assert (trained.load().dim, manifest_of(trained, 2)["parent"]) == (12, None)
        assert "fruits" not in trained.load()

        # A run that is killed cannot say so itself.
        save(trained.root / "rules.py", "import os\n\ndef is_wanted(text):\n    os.kill(os.getpid(), 9)\n")
        assert alerts_of_a_run() == ["lexloom refresh failed for model"]
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        process.wait(60)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=30)[1])


def test_the_example_settings_and_the_compose_file_are_well_formed():
    assert check_settings(DEPLOY / "lexloom.toml").vocabulary.min_count == 5
    worker = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["worker"]
    needed = set(re.findall(r"\$(LEXLOOM_\w+)", (DEPLOY / "prefect.yaml").read_text()))
    assert needed and needed <= set(worker["environment"])
