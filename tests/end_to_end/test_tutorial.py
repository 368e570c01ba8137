"""The commands of docs/tutorial.md, as they are written."""

import re
import shlex
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from support.corpora import save, sentences
from support.projects import SMALL, decoded
from support.webhooks import webhook

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
SECRET, STALE = "kowalczyk", "betamax"


def add_tickets(file, count, seed, age=0, ending=" refund"):
    created = (datetime.now(UTC) - timedelta(age)).isoformat(" ")
    rows = [(f"c{row % 90}", created, text + ending) for row, text in enumerate(sentences(count, seed))]
    rows = [(customer, day, text + f" {SECRET}" * (customer == "c17")) for customer, day, text in rows]
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS tickets (id INTEGER PRIMARY KEY, customer, created, body)")
        database.executemany("INSERT INTO tickets (customer, created, body) VALUES (?, ?, ?)", rows)


def test_the_tutorial(project):
    add_tickets(database := project.root / "tickets.db", 50, 1, age=400, ending=f" {STALE}")
    add_tickets(database, 2400, 2)
    [config] = re.findall(r"```toml\n(.*?)```", TUTORIAL, re.DOTALL)
    save(project.root / "lexloom.toml", "".join(f"{key} = {value}\n" for key, value in SMALL.items()) + config)
    environment = {}
    with webhook() as hook:
        for line in "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)).splitlines():
            program, *arguments = shlex.split(line)
            if program == "export":
                environment[arguments[0].partition("=")[0]] = hook.url
            elif arguments[0] == "schedule":
                with project.start(*arguments, "--port", 0, **environment) as process:
                    assert "Refreshing tickets at '0 2 * * 1-6'" in process.stdout.readline()
                    process.send_signal(signal.SIGINT)
                    process.communicate(timeout=120)
            else:
                if arguments[0] == "refresh":
                    assert SECRET in project.load("tickets") and STALE not in project.load("tickets")
                    add_tickets(database, 100, 3)
                result = project.cli(*arguments, **environment)
                assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        titles = [message["title"] for message in hook.taken()]
    assert ["rolled back" in title for title in titles] == [False, True, False, False] and "@3" in titles[-1]
    assert project.load("tickets").version == 3 and "refund" in project.load("tickets")
    assert SECRET.encode() not in decoded(project.store) + decoded(project.work)
    assert b"FROM tickets" not in decoded(project.store) + decoded(project.work / "prefect")
