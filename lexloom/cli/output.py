"""Write a command's output file without harming what was there."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from lexloom.errors import InputError
from lexloom.storage.place import draft_folder


def check_output(output: Path, inputs: Iterable[str], as_json: bool) -> None:
    if str(output) == "-" and as_json:
        raise InputError("--json and -o - both need standard output. Give -o a file.")
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give -o the name of a file.")
    if output.exists() and output.resolve() in (Path(path).resolve() for path in inputs):
        raise InputError(f"{output} is part of the corpus, and would be overwritten. Give -o a file outside it.")


@contextmanager
def written(output: Path) -> Iterator[IO[bytes]]:
    """A file is replaced only once its successor is whole."""
    if str(output) == "-":
        yield sys.stdout.buffer
    elif output.exists() and not output.is_file():  # a pipe or a device
        with output.open("wb") as stream:
            yield stream
    else:
        with ExitStack() as stack:
            try:
                draft = stack.enter_context(draft_folder(output.resolve().parent)) / "output"
            except OSError as error:
                raise InputError(f"Cannot write {output}: {error.strerror}. Give -o another file.") from None
            with draft.open("wb") as file:
                yield file
            draft.replace(output.resolve())
