"""Write a command's output file without harming what was there."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from fsspec.compression import compr

from lexloom.corpus.files import COMPRESSIONS
from lexloom.errors import InputError
from lexloom.model.folder import VECTORS
from lexloom.storage.place import draft_folder
from lexloom.storage.versions import MANIFEST


def _check_not_a_version(folder: Path) -> None:
    if (folder / MANIFEST).exists() and (folder / VECTORS).exists():
        raise InputError(f"{folder} is a version, which never changes. Give -o another place.")


def check_output(output: Path, inputs: Iterable[str], as_json: bool) -> None:
    if str(output) != "-":
        _check_not_a_version(output.resolve().parent)
    if str(output) == "-" and as_json:
        raise InputError("--json and -o - both need standard output. Give -o a file.")
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give -o the name of a file.")
    if output.exists() and output.resolve() in (Path(path).resolve() for path in inputs):
        raise InputError(
            f"{output} is part of the corpus or another input, and would be overwritten. Give -o another file."
        )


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


def compressed(file: IO[bytes], name: Path) -> Any:
    """As the name says."""
    compression = COMPRESSIONS.get(name.suffix.lower())
    return compr[compression](file, mode="wb") if compression else nullcontext(file)


@contextmanager
def folder_written(output: Path) -> Iterator[Path]:
    """The files appear once all are whole. Others in the folder stay."""
    if output.is_file() or str(output) == "-":
        raise InputError(f"This format is several files, and {output} is not a folder. Give -o one.")
    _check_not_a_version(output)
    with draft_folder(output) as draft:
        yield draft
        for file in list(draft.iterdir()):
            file.replace(output / file.name)
