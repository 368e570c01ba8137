"""The command line. Commands import what they need as they run, so that `--help` is quick."""

import gc
import io
import sys

import typer

from lexloom.cli import diffing, evaluating, exchanging, looking, registry, runs, scheduling, searching, training
from lexloom.cli.process import guarded

NAMES = {"evaluate": "eval", "import_vectors": "import"}  # where Python has the name
app = typer.Typer(
    help="Turn English or Chinese text into versioned word embeddings.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(training.demo, training.run, training.refresh, scheduling.schedule, training.extend, training.tokenize),
    *(registry.versions, registry.show, registry.verify, diffing.diff),
    *(registry.promote, registry.rollback, registry.gc),
    *(looking.neighbors, looking.collocates, evaluating.evaluate, evaluating.sweep, runs.runs),
    *(exchanging.coverage, exchanging.export, exchanging.import_vectors),
    *(searching.index, searching.search, searching.serve),
):
    app.command(NAMES.get(command.__name__))(guarded(command))


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows could not otherwise take Chinese
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Imports make many objects and no garbage. Searching those, then and at exit, would take up to a second.
    gc.set_threshold(100_000)
    try:
        app(prog_name="lexloom")
    finally:
        gc.freeze()
