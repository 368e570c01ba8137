"""The command line. Commands import what they need as they run, so that `--help` is quick."""

import gc
import io
import sys
from collections.abc import Callable

import typer

from lexloom.cli import (
    deploying,
    diffing,
    evaluating,
    exchanging,
    forgetting,
    looking,
    registry,
    runs,
    scheduling,
    searching,
    training,
)
from lexloom.cli.alerting import alerted
from lexloom.cli.process import guarded

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": training.demo,
    "run": training.run,
    "refresh": training.refresh,
    "forget": forgetting.forget,
    "schedule": scheduling.schedule,
    "deploy-files": deploying.deploy_files,
    "extend": training.extend,
    "tokenize": training.tokenize,
    "versions": registry.versions,
    "show": registry.show,
    "verify": registry.verify,
    "diff": diffing.diff,
    "promote": registry.promote,
    "rollback": registry.rollback,
    "alias": registry.alias,
    "gc": registry.gc,
    "neighbors": looking.neighbors,
    "collocates": looking.collocates,
    "eval": evaluating.evaluate,
    "sweep": evaluating.sweep,
    "runs": runs.runs,
    "coverage": exchanging.coverage,
    "export": exchanging.export,
    "import": exchanging.import_vectors,
    "index": searching.index,
    "search": searching.search,
    "serve": searching.serve,
}
PUBLISHING = "run", "refresh", "forget", "extend", "import"
app = typer.Typer(
    help="Turn English or Chinese text into versioned word embeddings.",
    epilog=(
        "Start with `lexloom run CORPUS --name NAME`, and then try `lexloom neighbors NAME WORD`.\n\n"
        "The exit status is 1 for a failure, 2 for bad input, and 3 if a version was held back from production."
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, command in COMMANDS.items():
    app.command(name)(guarded(alerted(name, command) if name in PUBLISHING else command))


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # On Windows, a pipe's default encoding cannot carry Chinese.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Imports make many objects and no garbage. Collecting less often, and not at exit, saves up to a second.
    gc.set_threshold(100_000)
    try:
        app(prog_name="lexloom")
    finally:
        if "triton" not in sys.modules:  # PyTorch's CUDA build brings it, and it reports what is left as leaks.
            gc.freeze()
