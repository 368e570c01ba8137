"""The command `lexloom forget`."""

import sys
from typing import Annotated

from typer import Option

from lexloom.cli.configuring import apply_settings, given_settings
from lexloom.cli.options import (
    AsJson,
    Assignments,
    Config,
    MaybeCorpus,
    Name,
    NewSpace,
    Store,
    Verbose,
    Work,
    print_json,
)
from lexloom.cli.process import HELD_BACK, quiet_prefect
from lexloom.errors import InputError


def _undo(name: str, where: str, store: str | None, work: str | None, dry_run: bool, as_json: bool) -> None:
    from lexloom.storage.aliases import LATEST
    from lexloom.storage.registry import Registry
    from lexloom.versions.exclusions import withdraw_exclusion

    if dry_run:
        raise InputError("--undo has no --dry-run. It only withdraws a condition, and deletes nothing.")
    (registry := Registry(store, name)).resolve(LATEST)
    withdraw_exclusion(registry, work, where)
    if as_json:
        print_json({"name": name, "withdrawn": True})
    else:
        print(f"Later runs of {name} will read those rows again.")


def forget(
    corpus: MaybeCorpus = None,
    *,
    name: Name,
    where: Annotated[str, Option(help="""A SQL condition that the rows to forget meet, such as "customer = 'c17'".""")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
    undo: Annotated[bool, Option("--undo", help="Withdraw this condition, so that later runs read its rows.")] = False,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    new_space: NewSpace = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Remove some records from a model for good.

    It leaves them out from now on, retrains, and deletes the work files and versions that could hold their text.
    """
    if undo:
        return _undo(name, where, store, work, dry_run, as_json)
    apply_settings(given := given_settings(config, assignments))
    quiet_prefect(verbose)
    if dry_run:  # This needs no server.
        from lexloom.operations.forgetting import preview

        receipt = preview(corpus, name, where, store, work, given)
    else:
        from lexloom.cli.display import progress_bars
        from lexloom.flows.forgetting import run_forget

        with progress_bars():
            receipt = run_forget(corpus, name, where, store, work, given, new_space)
    print(*receipt.lines(), sep="\n", file=sys.stderr if as_json else None)
    if as_json:
        print(receipt.model_dump_json(indent=2))
    if not (dry_run or receipt.is_complete):
        sys.exit(HELD_BACK if receipt.production else 1)
    return None
