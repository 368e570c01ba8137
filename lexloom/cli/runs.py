"""`lexloom runs`"""

import json
import sys
from typing import Annotated, Any

from typer import Argument, Option

from lexloom.cli.options import AsJson, Store, Work, print_json
from lexloom.errors import InputError

Run = dict[str, Any]
COLUMNS = "id", "name", "command", "status", "version", "seconds"
SHORT_ID = 8


def _scores(run: Run) -> dict[str, float]:
    return {name: score["value"] for name, score in run["metrics"].items() if score["value"] is not None}


def _status(run: Run) -> str:
    return "held back" if run.get("held_back") else str(run["status"])


def _csv_rows(runs: list[Run]) -> list[list[object]]:
    from lexloom.settings.given import flatten

    rows = [
        {key: run.get(key) for key in (*COLUMNS, "started", "tokens", "words", "promoted", "held_back", "error")}
        | _scores(run)
        | {key: json.dumps(v, ensure_ascii=False) if isinstance(v, list) else v for key, v in flatten(run["settings"])}
        for run in runs
    ]
    columns = list(dict.fromkeys([*COLUMNS, *(key for row in rows for key in row)]))
    return [list(columns), *([row.get(key) for key in columns] for row in rows)]


def _table_rows(runs: list[Run]) -> list[list[object]]:
    from lexloom.model.differences import unusual_settings

    names = list(dict.fromkeys(name for run in runs for name in _scores(run) if not name.startswith("analogy_")))
    rows = (
        [
            run["id"][-SHORT_ID:],
            run["started"][:16].replace("T", " "),
            *(run["name"].removeprefix("+sweep"), run["command"], _status(run), run["version"], run["seconds"]),
            *map(_scores(run).get, names),
            "; ".join(filter(None, [unusual_settings(run["settings"]), run["error"]])),
        ]
        for run in runs
    )
    return [["id", "started (UTC)", *COLUMNS[1:], *names, "settings other than the defaults; error"], *rows]


def _named(runs: list[Run], name: str) -> Run:
    found = [run for run in runs if name in (run["id"], run["id"][-SHORT_ID:], f"{run['name']}@{run['version']}")]
    if not found:
        raise InputError(f"There is no run {name!r}. Give an id from `lexloom runs`, or NAME@VERSION.")
    return found[0]


def _differences(old: Run, new: Run) -> dict[str, dict[str, list[Any]]]:
    from lexloom.model.differences import changed_settings

    def parts(run: Run) -> dict[str, Any]:
        facts = {key: run.get(key) for key in (*COLUMNS, "tokens", "words", "warm", "error")} | {"status": _status(run)}
        seconds = {name: stage["seconds"] for name, stage in run["stages"].items()}
        return {"run": facts, "settings": run["settings"], "scores": _scores(run), "seconds": seconds}

    return {name: changed_settings(before, parts(new)[name]) for name, before in parts(old).items()}


def runs(
    name: Annotated[str | None, Argument(metavar="NAME", help="List only this model's runs. [default: all]")] = None,
    diff: Annotated[
        tuple[str, str] | None, Option(metavar="RUN RUN", help="Show what differs between two runs.")
    ] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV, with every setting and score.")] = False,
    store: Store = None,
    work: Work = None,
    as_json: AsJson = False,
) -> None:
    """List past runs, including those that failed."""
    from lexloom._utils import tables
    from lexloom.storage.place import Place, work_address
    from lexloom.storage.runlog import listed_runs

    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")
    place = Place.at(work_address(work))
    listed = [run for run in listed_runs(place) if name in (None, run["name"])]
    found = _differences(*(_named(listed, each) for each in diff)) if diff else None
    if as_json:
        return print_json(found or listed)
    if found and diff:
        changes = ([kind, key, *pair] for kind, part in found.items() for key, pair in part.items())
        rows: list[list[object]] = [["kind", "key", *diff], *changes]
        shown = [[*row[:2], *(v if row[0] in ("scores", "seconds") else str(v) for v in row[2:])] for row in rows]
    else:
        rows = shown = _csv_rows(listed) if as_csv else _table_rows(listed)
    if as_csv:
        sys.stdout.buffer.write(tables.as_csv(rows).encode())
    else:
        print(*tables.aligned(shown) if listed else [f"There are no runs in {place}."], sep="\n")
    return None
