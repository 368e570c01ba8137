"""The command `lexloom forget`."""

import sys
from typing import Annotated

from typer import Option

from lexloom.cli.configuring import apply_settings, given_settings
from lexloom.cli.options import AsJson, Assignments, Config, MaybeCorpus, Name, NewSpace, Store, Verbose, Work
from lexloom.cli.process import HELD_BACK, prepare_prefect, quiet_prefect


def forget(
    corpus: MaybeCorpus = None,
    *,
    name: Name,
    where: Annotated[str, Option(help="""A SQL condition that the rows to forget meet, such as "customer = 'c17'".""")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    new_space: NewSpace = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Leave some rows out from now on, retrain, and delete the work files and versions that could hold their text."""
    apply_settings(given := given_settings(config, assignments))
    if dry_run:  # This needs no server.
        quiet_prefect()
        from lexloom.operations.forgetting import preview

        receipt = preview(corpus, name, where, store, work, given)
    else:
        prepare_prefect(verbose)
        from lexloom import flows
        from lexloom.cli.display import progress_bars

        with progress_bars():
            receipt = flows.forget(corpus, name, where, store, work, given, new_space)
    print(*receipt.lines(), sep="\n", file=sys.stderr if as_json else None)
    if as_json:
        print(receipt.model_dump_json(indent=2))
    if not (dry_run or receipt.is_complete):
        sys.exit(HELD_BACK if receipt.production else 1)
