import json
import os
import signal

import psutil
import pytest

from support.corpora import TOPIC_OF
from support.projects import small_options
from support.servers import free_port


def test_run_reports_as_json_then_for_a_person(project):
    command = ["run", project.corpus, "--name", "model", *small_options()]
    first = project.cli(*command, "--json", PREFECT_HOME=str(project.root / "own-prefect"))
    summary = json.loads(first.stdout)
    assert first.returncode == 0
    assert [summary[key] for key in ("version", "published", "promoted", "warm")] == [1, True, True, False]
    assert summary["path"] == str(project.store / "model/versions/1")
    assert (summary["documents"]["read"], summary["documents"]["kept"]) == (1800, 1800)
    assert set(summary["stages"]["count"]) == {"tasks", "cached", "seconds", "cpu_seconds", "peak_mb"}
    assert "prefect" not in first.stderr.lower() and "Flow run" not in first.stderr
    assert not (project.root / "own-prefect").exists()

    second = project.cli(*command)
    assert second.stderr.split() == [word for stage in list(summary["stages"])[:-5] for word in (stage, "Cached")]
    assert second.stdout.startswith("Nothing new: this is model@1, in production")


def test_the_help_cuts_no_description_short(project):
    listed = project.cli("--help").stdout.partition("Commands:")[2]
    assert "refresh" in listed and "..." not in listed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no file or folder 'nowhere'"),
        (["blank.txt"], "corpus is empty"),
        (["corpus", "--set", "dim=500"], "too small for dim 500"),
        (["corpus", "--set", "train.epoch=3"], "Did you mean 'train.epochs'"),
        (["corpus", "--name", "../up"], "cannot be the name"),
        (["corpus", "--store", "blank.txt"], "Choose another --store"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(project, arguments, message):
    (project.root / "blank.txt").write_text(" \n\n")
    result = project.cli("run", "--name", "model", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr and result.stderr.count("Error") == 1
    assert not (project.store / "model").exists()


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_no_process_and_no_version(project, ending, status):
    options = small_options(**{"train.epochs": 10**6, "threads": 2})
    with project.start("run", project.corpus, "--name", "model", *options) as process:
        next(line for line in process.stderr if line.startswith("svd"))
        assert not psutil.Process(process.pid).children()
        os.killpg(process.pid, ending)
        assert process.wait(60) == status
        assert "Traceback" not in process.stderr.read()
    assert not (project.store / "model").exists()


def test_tokenize_writes_what_a_run_counts(published, tmp_path):
    result = published.cli("tokenize", published.corpus, "-o", tmp_path / "tokens.txt", "--json")
    expected = "".join(file.read_text() for file in sorted(published.corpus.iterdir())).lower().replace(".", "")
    assert (tmp_path / "tokens.txt").read_text() == expected
    assert json.loads(result.stdout)["tokens"] == published.summary.tokens == len(expected.split())


def test_tokenize_does_not_overwrite_its_corpus(project):
    file = project.corpus / "part-0.txt"
    before = file.read_text()
    assert project.cli("tokenize", project.corpus, "-o", file).returncode == 2
    assert file.read_text() == before


def test_neighbors(published):
    known, unseen = json.loads(published.cli("neighbors", "model", "Fruit", "metalish", "-k", "3", "--json").stdout)
    assert (known["known"], unseen["known"]) == (True, False)
    assert [TOPIC_OF[near["word"]] for near in known["neighbors"] + unseen["neighbors"]] == ["fruit"] * 3 + [
        "metal"
    ] * 3
    missing = published.cli("neighbors", "model@7", "fruit")
    assert missing.returncode == 2 and "latest, production, 1" in missing.stderr


def test_collocates(published):
    rows = json.loads(published.cli("collocates", "model", "Fruit", "--json").stdout)
    assert {TOPIC_OF[row["word"]] for row in rows} == {"fruit"}
    assert [row["ppmi"] for row in rows] == sorted((row["ppmi"] for row in rows), reverse=True)
    elsewhere = published.cli("collocates", "model", "fruit", "--work", "elsewhere")
    assert elsewhere.returncode == 2 and "Check --work" in elsewhere.stderr


def test_a_prefect_server_that_is_down_is_named(project):
    result = project.cli("run", "corpus", "--name", "model", PREFECT_API_URL=f"http://127.0.0.1:{free_port()}/api")
    assert result.returncode == 1 and "unset PREFECT_API_URL" in result.stderr and "Traceback" not in result.stderr


def test_a_pipe_gets_utf_8_whatever_the_locale(published):
    result = published.cli("neighbors", "model", "苹果", "--json", PYTHONIOENCODING="cp1252")
    assert json.loads(result.stdout)[0]["word"] == "苹果"
