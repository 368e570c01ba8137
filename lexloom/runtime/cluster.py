"""Run a shard's stage on a Dask worker, which shares nothing with this process but the work folder."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lexloom._utils.redaction import redact, redacting_errors
from lexloom.errors import InputError, LexloomError
from lexloom.runtime.discovery import is_inside_run
from lexloom.storage.cache import Cache
from lexloom.storage.place import Place
from lexloom.storage.runlog import mark

CONNECT_SECONDS = 15


@dataclass(frozen=True)
class RemoteJob:
    """One call of a stage, with what a worker needs to open the same cache."""

    call: Callable[[Cache], tuple[Any, bool]]
    work: Place
    owner: str
    marks: Place  # The run's log notes here which cache entries are in use.

    def run(self) -> tuple[Any, bool]:
        if not self.marks.names():
            raise InputError(f"A Dask worker cannot see {self.work}. Give --work a URL, or a disk that all share.")
        with TemporaryDirectory(prefix="lexloom-") as scratch, redacting_errors():
            return self.call(Cache(self.work, Path(scratch), self.owner, lambda entry: mark(self.marks, entry)))


@contextmanager
def dask_tasks(address: str) -> Iterator[Any]:
    """Give a Prefect task runner for the Dask cluster at `address`, once it has a worker."""
    from lexloom.runtime import private_server

    if not is_inside_run() or private_server.is_private():
        raise InputError("Dask's workers report to Prefect, so set PREFECT_API_URL to a server that they can reach.")
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError('dask_scheduler is set, so install lexloom with its extra "dask".') from None
    options = {"timeout": CONNECT_SECONDS, "set_as_default": False}
    with ExitStack() as stack:
        try:
            tasks = stack.enter_context(DaskTaskRunner(address=address, client_kwargs=options))
            tasks.client.wait_for_workers(1, CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise LexloomError(
                redact(f"No Dask cluster answers at {address} ({error}). Start it and a worker.")
            ) from None
        yield tasks
