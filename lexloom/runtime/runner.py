"""Run stages one after another, each on all threads, so that time and memory belong to one stage at once."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from lexloom.operations.summary import StageSummary
from lexloom.runtime.cluster import RemoteJob
from lexloom.runtime.jobs import Job, run_jobs
from lexloom.runtime.memory import PeakMemory
from lexloom.runtime.stage import Stage
from lexloom.settings import Settings
from lexloom.storage.cache import Cache, Ref
from lexloom.storage.lease import lease
from lexloom.storage.place import Address, Place, work_address
from lexloom.storage.runlog import NO_MODEL, RunLog

Result = TypeVar("Result")


class Size(NamedTuple):
    """How much work a job is, for a progress bar."""

    amount: float
    unit: str


class Watcher:
    """Is told how the stages go. This one does nothing with it."""

    def waiting(self) -> None: ...
    def trying(self, what: str) -> None: ...
    def started(self, stage: str, size: Size) -> None: ...
    def advanced(self, amount: float) -> None: ...
    def finished(self, stage: str, summary: StageSummary) -> None: ...


watcher: ContextVar[Watcher] = ContextVar("watcher", default=Watcher())  # noqa: B039


class Runner:
    def __init__(self, cache: Cache, log: RunLog, threads: int, in_prefect: bool) -> None:
        self.cache, self.log, self.threads, self._in_prefect = cache, log, threads, in_prefect
        self.stages: dict[str, StageSummary] = {}
        self.versions: list[tuple[str, int]] = []
        self._stopping = threading.Event()
        self._cluster: str | None = None

    def use(self, settings: Settings) -> None:
        self.threads, self._cluster = settings.thread_count, settings.dask_scheduler if self._in_prefect else None
        self.log.update(settings=settings.published())

    def one(self, stage: Stage, size: Size, /, **arguments: Any) -> Ref:
        return self.each(stage, [(size, arguments)])[0]

    def each(self, stage: Stage, calls: Sequence[tuple[Size, Mapping[str, Any]]]) -> list[Ref]:
        return self.calls(stage, [(size, partial(stage.run, given)) for size, given in calls])

    def calls(self, stage: Stage, calls: Sequence[tuple[Size, Callable[[Cache], tuple[Ref, bool]]]]) -> list[Ref]:
        self.versions.append((stage.name, stage.version))
        if not (stage.per_shard and self._cluster):
            return self.run(stage.name, [(size, partial(call, self.cache)) for size, call in calls])
        (self.log.marks / ".probe").touch()  # by which a worker knows that it sees the same folder
        remote = [
            (size, RemoteJob(call, self.cache.work, self.cache.owner, self.log.marks).run) for size, call in calls
        ]
        outputs = self.run(stage.name, remote, self._cluster)
        for output in outputs:
            self.log.note(output.entry)
        return outputs

    def run(
        self, name: str, calls: Sequence[tuple[Size, Callable[[], tuple[Result, bool]]]], cluster: str | None = None
    ) -> list[Result]:
        watching = watcher.get()
        watching.started(name, Size(sum(size.amount for size, _ in calls), calls[0][0].unit))
        started, cpu = time.perf_counter(), time.process_time()
        jobs = [Job(call, self._listener(watching, size)) for size, call in calls]
        with PeakMemory() as peak:
            outcomes = run_jobs(name, jobs, self.threads, self._in_prefect, cluster, self._stopping)
        seconds, cpu = round(time.perf_counter() - started, 3), round(time.process_time() - cpu, 3)
        cached = sum(cached for _, cached in outcomes)
        summary = StageSummary(tasks=len(jobs), cached=cached, seconds=seconds, cpu_seconds=cpu, peak_mb=peak.megabytes)
        self.stages[name] = self.stages[name] + summary if name in self.stages else summary
        self.log.record["stages"] = {name: stage.model_dump() for name, stage in self.stages.items()}
        watching.finished(name, summary)
        return [result for result, _ in outcomes]

    def _listener(self, watching: Watcher, size: Size) -> Callable[[float], None]:
        reported = 0.0

        def listen(share: float) -> None:
            nonlocal reported
            if self._stopping.is_set():
                raise CancelledError
            watching.advanced((share - reported) * size.amount)
            reported = share

        return listen


@contextmanager
def running(
    work: Address | None, name: str = NO_MODEL, threads: int = 1, command: str | None = None, in_prefect: bool = False
) -> Iterator[Runner]:
    """Wait for the model's lease. Stages share the cache whether or not they are Prefect tasks."""
    place = Place.at(work_address(work))
    place.prepare("--work")
    with (
        lease(place, name, watcher.get().waiting),
        (log := RunLog(place, name, command)).recording(),
        TemporaryDirectory(prefix="lexloom-") as scratch,
        threadpool_limits(1, "blas"),  # the library spreads BLAS calls over its own threads
    ):
        cache = Cache(place, Path(scratch), name, log.note)
        cache.clear_drafts()
        yield Runner(cache, log, threads, in_prefect)
