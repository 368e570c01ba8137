"""Alerts, as a webhook receives them."""

import logging
import shlex
import time
import warnings

import pytest

import lexloom
from lexloom.operations.forgetting import Receipt
from lexloom.runtime import alerts, notifying

from support.corpora import save, sentences
from support.projects import decoded
from support.servers import free_port
from support.webhooks import TOKEN


def test_each_change_of_a_models_fate_is_one_message_whose_command_works(trained, hook, caplog):
    caplog.set_level(logging.DEBUG)
    settings = {"alert_url": hook.url, "threads": 1}
    trained.add(7)
    trained.refresh(settings, promote=False)
    assert hook.taken() == []
    assert not trained.refresh(settings).published  # It promotes the candidate.
    [promoted] = hook.taken()
    assert promoted["type"] == "success" and f"lexloom rollback model --store {trained.store}" in promoted["message"]
    trained.refresh(settings)
    assert hook.taken() == []

    trained.refresh(settings, save(trained.root / "small.txt", "\n".join(sentences(180))))
    [held] = hook.taken()
    assert held["title"] == "model@3 was held back" and "it failed" in held["message"]
    command = shlex.split(held["message"].rpartition(": lexloom ")[2])
    assert trained.cli(*command, LEXLOOM_STORE="elsewhere", LEXLOOM_ALERT_URL=hook.url).returncode == 0
    lexloom.rollback("model", trained.store, alert_url=hook.url)
    assert [each["title"] for each in hook.taken()] == ["model@3 was promoted", "model was rolled back to model@2"]

    with pytest.raises(lexloom.InputError):
        trained.refresh(settings, "nowhere")
    [failed] = hook.taken()
    assert failed["type"] == "failure" and "nowhere" in failed["message"]
    assert TOKEN.encode() not in decoded(trained.store) + decoded(trained.work) + caplog.text.encode()


def test_a_command_reports_a_failure_once_however_early_it_is(project, hook):
    config = save(project.root / "lexloom.toml", f'alert_url = "{hook.url}"\nepoch = 3\n')
    down = {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api", "PREFECT_CLIENT_MAX_RETRIES": "0"}
    for options, reason in [
        (["--config", config], "no setting 'epoch'"),
        (["--set", f"alert_url={hook.url}"], "No Prefect server"),
    ]:
        result = project.cli("run", "corpus", "--name", "model", *options, **down)
        [failed] = hook.taken()
        assert result.returncode and TOKEN not in result.stdout + result.stderr
        assert reason in failed["message"] and f"lexloom runs model --work {project.work}" in failed["message"]
    dry = project.cli("forget", "corpus", "--name", "model", "--where", "a = 1", "--dry-run", "--config", config)
    assert dry.returncode == 2 and hook.taken() == []


def test_an_unfinished_request_to_forget_alerts_and_no_condition_is_sent(published, hook):
    arguments = {
        "name": "model",
        "store": "/a store",
        "where": "customer = 'acme17'",
        "settings": {"alert_url": hook.url},
    }
    facts = {"name": "model", "dry_run": False, "rows": {}, "versions": [], "work_folders": 0, "bytes": 0}
    with alerts.alerting("forget", arguments):
        alerts.report_outcome(Receipt(**facts, pinned={"search": 1}, run=published.summary))
    with pytest.raises(ValueError), alerts.alerting("forget", arguments):
        raise ValueError("cannot run customer = 'acme17'")
    pinned, failed = (each["message"] for each in hook.taken())
    assert "lexloom alias model@1 search --store '/a store' && lexloom gc model --keep 0 --store" in pinned
    assert "cannot run" in failed and "acme17" not in failed


def test_text_stays_text(hook):
    notifying.notify(f"{hook.url}?format=html", notifying.Message("failure", "评论", "<b>苹果</b>"))
    assert "&lt;b&gt;苹果" in hook.taken()[0]["message"]


@pytest.mark.parametrize(("status", "scheme", "problem"), [(500, "json", "refused"), (200, "nothing", "cannot use")])
def test_an_alert_that_fails_only_warns(trained, hook, status, scheme, problem):
    hook.status = status
    with pytest.warns(UserWarning, match=problem) as caught:
        assert lexloom.promote("model@1", trained.store, alert_url=hook.url.replace("json", scheme)).version == 1
    assert TOKEN not in str(caught[0].message)


def test_a_service_that_hangs_is_given_up_on_even_where_warnings_are_errors(hook, monkeypatch, capsys):
    monkeypatch.setattr(notifying, "PATIENCE_SECONDS", 3)
    hook.status, started = None, time.monotonic()
    with warnings.catch_warnings(action="error"):
        notifying.notify(f"{hook.url}?rto=600", notifying.Message("failure", "title", "body"))
    assert time.monotonic() - started < 30 and "did not answer" in capsys.readouterr().err
