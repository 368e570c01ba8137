"""The command line. Commands import what they need as they run, so that `--help` is quick."""

import typer

from lexloom.cli import diffing, looking, registry, scheduling, training
from lexloom.cli.process import guarded

app = typer.Typer(
    help="Turn English or Chinese text into versioned word embeddings.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(training.demo, training.run, training.refresh, scheduling.schedule, training.extend, training.tokenize),
    *(
        registry.versions,
        registry.show,
        registry.verify,
        diffing.diff,
        registry.promote,
        registry.rollback,
        registry.gc,
    ),
    *(looking.neighbors, looking.collocates),
):
    app.command()(guarded(command))


def main() -> None:
    app(prog_name="lexloom")
