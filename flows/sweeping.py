"""The `sweep` flow: train and score at each point of a grid of settings, and publish nothing."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from lexloom._utils.redaction import describe_error
from lexloom._utils.tables import as_csv
from lexloom.corpus.blocking import without_blocked
from lexloom.errors import InputError
from lexloom.evaluate.report import sweep_page
from lexloom.evaluate.stability import stability
from lexloom.evaluate.sweeps import Point, curve, knee, label, rate, sweep_rows
from lexloom.flows.training import Given, Paths, trial
from lexloom.model.embeddings import Embeddings
from lexloom.operations.checks import check_inputs, check_sweep
from lexloom.operations.summary import SweepSummary
from lexloom.runtime.flow_body import flow_body, flows_by_name
from lexloom.runtime.runner import running
from lexloom.runtime.watching import watcher
from lexloom.settings import check_resources, check_settings
from lexloom.settings.given import given_values
from lexloom.settings.sections import PRIVATE_KEYS
from lexloom.storage.place import Place, work_address
from lexloom.storage.runlog import SWEEPS
from lexloom.tasks.bases import open_base
from lexloom.tasks.preparing import prepare_corpus

__all__ = ["SweepSummary", "run_sweep"]


def _try(point: Point, corpus: Paths, store: Any, work: Any, given: dict[str, Any]) -> Embeddings | None:
    """Each point is a run of its own in the log."""
    runner = model = None
    watcher.get().trying(", ".join(f"{key}={label(value)}" for key, value in point.values.items()))
    try:
        with running(work, check_resources(given | point.values), SWEEPS, "sweep", in_flow=True) as runner:
            listing, settings, sets = check_inputs(corpus, store, work, check_settings(given | point.values))
            runner.record_settings(settings := without_blocked(settings))
            base = open_base(settings, store, runner.threads)
            model, point.metrics = trial(prepare_corpus(listing, settings), settings, sets, base)
            runner.log.record["metrics"] = {name: asdict(score) for name, score in point.metrics.items()}
    except Exception as error:
        point.error = describe_error(error)
    if runner:
        record = runner.log.record
        point.run, point.seconds, point.stages = record["id"], record.get("seconds", 0), record.get("stages", {})
    return model


@flow_body("sweep")
def run_sweep(
    corpus: Paths,
    grid: dict[str, list[Any]],
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Given = None,
    metrics: list[str] | None = None,
    output: str | Path | None = None,
) -> SweepSummary:
    """`grid` has the values to try for each dotted key. A point's quality is the mean of its `metrics`."""
    given, only_seeds = given_values(settings), list(grid) == ["seed"]
    points, models = [Point(values) for values in check_sweep(corpus, grid, store, work, given, metrics or [])], []
    if output:
        Place.at(output).prepare("--output", exclusive=False)
    for point in points:
        if (model := _try(point, corpus, store, work, given)) and only_seeds:
            models.append(model)
    for point in points:  # The summary goes to Prefect, so a private value is given by its place in the grid.
        point.values |= {key: f"#{grid[key].index(point.values[key]) + 1}" for key in grid if key in PRIVATE_KEYS}
    chosen = rate(points, metrics or [])
    rated = [point for point in points if point.quality is not None]
    folder = Place.at(output) if output else Place.at(work_address(work)) / "sweeps" / (points[0].run or "failed")
    summary = SweepSummary(
        points=points,
        metrics=chosen,
        best=max(rated, key=lambda point: point.quality or 0).values if rated else None,
        knee=knee(curve(points, "dim")) if "dim" in grid else None,
        stability=stability(models, [p.metrics for p in points if p.metrics]) if len(models) > 1 else None,
        report=str(folder / "sweep.html"),
        table=str(folder / "sweep.csv"),
    )
    (folder / "sweep.html").write(sweep_page(points, chosen, summary.knee).encode())
    (folder / "sweep.csv").write(as_csv(sweep_rows(points)).encode("utf-8-sig"))
    if all(point.error for point in points):
        raise InputError(f"Every point of the sweep failed. The first: {points[0].error}")
    return summary


__getattr__ = flows_by_name(run_sweep)
