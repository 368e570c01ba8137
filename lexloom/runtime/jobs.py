"""Run a stage's jobs side by side: as Prefect tasks, on a Dask cluster, or on plain threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from lexloom._utils import progress
from lexloom._utils.redaction import redacting_errors
from lexloom.errors import is_io_error
from lexloom.runtime.cluster import dask_tasks

if TYPE_CHECKING:
    from prefect import Task

RETRY_DELAYS = [1.0, 2.0, 4.0]  # A job that fails with an I/O error waits this many seconds before each new try.


@dataclass(frozen=True)
class Job:
    """One call of a stage."""

    run: Callable[[], tuple[Any, bool]]  # It returns the result, and whether that was cached.
    on_progress: Callable[[float], None]

    def __call__(self) -> tuple[Any, bool]:
        with progress.reporting_to(self.on_progress), redacting_errors():
            progress.report(0)
            outcome = self.run()
            progress.report(1)
        return outcome


def _run_with_retries(job: Job, stopping: threading.Event) -> tuple[Any, bool]:
    """Retry a job on a plain thread. A Prefect task does that itself, so that the server shows each try."""
    for delay in RETRY_DELAYS:
        try:
            return job()
        except Exception as error:
            if not is_io_error(error) or stopping.wait(delay):
                raise
    return job()


def _failed_on_io(task: Any, task_run: Any, state: Any) -> bool:
    return is_io_error(state.result(raise_on_failure=False))


@cache
def prefect_task(name: str) -> "Task[[Callable[[], tuple[Any, bool]]], Any]":
    """Return the Prefect task that runs a stage's jobs.

    Prefect's own cache is off, because its records ignore a file's content and outlive a deleted output.
    """
    from prefect import Task
    from prefect.cache_policies import NO_CACHE
    from prefect.states import Completed

    def run_stage(job: Callable[[], tuple[Any, bool]]) -> Any:
        outcome = job()
        _, was_cached = outcome
        return Completed(name="Cached", data=outcome) if was_cached else outcome

    return Task(
        run_stage,
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_failed_on_io,
    )


@contextmanager
def _submitter(
    name: str, threads: int, in_prefect: bool, cluster: str | None, stopping: threading.Event
) -> Iterator[Callable[[Job], Any]]:
    """Give a function that starts a job and returns its future."""
    if cluster:
        with dask_tasks(cluster) as remote:

            def submit(job: Job) -> Any:
                def report_done(_: object) -> None:
                    if not stopping.is_set():
                        job.on_progress(1)

                future = remote.submit(prefect_task(name), {"job": job.run})
                future.add_done_callback(report_done)
                return future

            yield submit
    elif in_prefect:
        from prefect.task_runners import ThreadPoolTaskRunner

        with ThreadPoolTaskRunner[Any](threads) as tasks:
            # The job goes as a bound method, because Prefect would search a dataclass for futures.
            yield lambda job: tasks.submit(prefect_task(name), {"job": job.__call__})
    else:
        with ThreadPoolExecutor(threads) as pool:
            # A job needs the run's context, as a task has it, to note a promotion for the run's alert.
            yield lambda job: pool.submit(copy_context().run, _run_with_retries, job, stopping)


def _results(futures: list[Any]) -> list[Any]:
    """Return the results in order, or raise the first failure as soon as it happens."""
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    for _ in futures:
        future = None
        while future is None:
            # Once Polars is imported, Ctrl-C no longer interrupts a wait that has no timeout.
            with suppress(Empty):
                future = finished.get(timeout=0.1)
        future.result()
    return [future.result() for future in futures]


def run_jobs(
    name: str, jobs: Sequence[Job], threads: int, in_prefect: bool, cluster: str | None, stopping: threading.Event
) -> list[tuple[Any, bool]]:
    """Run the jobs. The first failure sets `stopping`, which ends the others at their next report of progress."""
    with _submitter(name, threads, in_prefect, cluster, stopping) as submit:
        try:
            return _results([submit(job) for job in jobs])
        except BaseException:
            stopping.set()
            raise
