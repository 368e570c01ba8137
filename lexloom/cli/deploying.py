"""The command `lexloom deploy-files`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from lexloom.cli.options import AsJson, print_json


def deploy_files(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where to write them. No file is overwritten.")],
    as_json: AsJson = False,
) -> None:
    """Write templates for Prefect work pools and Docker Compose."""
    from lexloom.operations.deployment_files import write_deployment_files

    written = write_deployment_files(folder.expanduser())
    if as_json:
        print_json({"folder": str(folder), "files": written})
    else:
        print(f"Wrote {', '.join(written)} in {folder}.", "The comments in the files say how to use them.", sep="\n")
