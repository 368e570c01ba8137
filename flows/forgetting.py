"""The `forget` flow."""

from pathlib import Path

from lexloom.flows.training import Given, Paths, run_pipeline
from lexloom.operations.forgetting import Receipt, delete_older_versions, preview
from lexloom.operations.runs import Request, start_run
from lexloom.runtime.flow_body import flow_body, flows_by_name
from lexloom.settings.given import given_values

__all__ = ["Receipt", "run_forget"]


@flow_body("forget")
def run_forget(
    corpus: Paths,
    name: str,
    where: str,
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Given = None,
    new_space: bool = False,
    dry_run: bool = False,
) -> Receipt:
    """Leave out the rows that meet `where` from now on, retrain, and delete all that could hold their text."""
    given = given_values(settings)
    planned = preview(corpus, name, where, store, work, given)
    if dry_run:
        return planned
    with start_run(Request("forget", corpus, name, store, work, given, True, new_space, exclusion=where)) as run:
        summary = run_pipeline(run)
    return delete_older_versions(planned, summary, store, work)


__getattr__ = flows_by_name(run_forget)
