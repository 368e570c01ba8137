"""Run stages one after another, each on all threads, so that time and memory belong to one stage at once."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from lexloom.runtime.cluster import RemoteJob
from lexloom.runtime.discovery import is_inside_run
from lexloom.runtime.jobs import Job, run_jobs
from lexloom.runtime.memory import PeakMemory, room_for_counts
from lexloom.runtime.watching import Size, Watcher, watcher
from lexloom.settings import Resources, Settings
from lexloom.storage.cache import Cache
from lexloom.storage.lease import Lease, lease
from lexloom.storage.place import Address, Place, work_address
from lexloom.storage.runlog import NO_MODEL, RunLog
from lexloom.versions.manifest import StageSummary

_runner: ContextVar["Runner"] = ContextVar("runner")
_cache: ContextVar[Cache] = ContextVar("cache")


class Runner:
    def __init__(self, cache: Cache, log: RunLog, resources: Resources, in_flow: bool, held: Lease) -> None:
        self.cache, self.log, self.lease = cache, log, held
        self._resources = resources
        self._in_prefect = in_flow and is_inside_run()
        self._cluster = resources.dask_scheduler if in_flow else None
        self.threads = resources.thread_count
        self.room = 0.0  # the bytes of counts that may stay in memory
        self.stages: dict[str, StageSummary] = {}
        self._stopping = threading.Event()

    def record_settings(self, settings: Settings) -> None:
        self.log.update(settings=settings.published() | self._resources.model_dump())

    def reserve_memory(self, words: int, tokens: int, dim: int) -> None:
        """Refuse a vocabulary that cannot fit, and leave the rest of the memory to the counts."""
        self.room = room_for_counts(words, tokens, dim, self._resources)

    def run_uncached[Result](self, name: str, size: Size, *works: Callable[[], Result]) -> list[Result]:
        """Run work that has no output in the cache as a stage, with its task, its retries and its timing."""
        return self._run(name, [(size, partial(self._uncached, work)) for work in works])

    def _uncached[Result](self, work: Callable[[], Result]) -> tuple[Result, bool]:
        with using_cache(self.cache):
            return work(), False

    def run_cached[Result](
        self, name: str, calls: Sequence[tuple[Size, Callable[[Cache], tuple[Result, bool]]]], per_shard: bool
    ) -> list[Result]:
        """Each call is given the cache, and returns its result and whether that was there already."""
        if not (per_shard and self._cluster):
            return self._run(name, [(size, partial(call, self.cache)) for size, call in calls])
        (self.log.marks / ".probe").touch()  # by which a worker knows that it sees the same folder
        shared = self.cache.work, self.cache.owner, self.log.marks
        return self._run(name, [(size, RemoteJob(call, *shared).run) for size, call in calls], self._cluster)

    def _run[Result](
        self, name: str, calls: Sequence[tuple[Size, Callable[[], tuple[Result, bool]]]], cluster: str | None = None
    ) -> list[Result]:
        watching = watcher.get()
        watching.started(name, Size.total(size for size, _ in calls))
        started, cpu = time.perf_counter(), time.process_time()
        jobs = [Job(call, self._listener(watching, size)) for size, call in calls]
        with PeakMemory() as peak:
            outcomes = run_jobs(name, jobs, self.threads, self._in_prefect, cluster, self._stopping)
        seconds, cpu = round(time.perf_counter() - started, 3), round(time.process_time() - cpu, 3)
        summary = StageSummary(len(jobs), sum(cached for _, cached in outcomes), seconds, cpu, peak.megabytes)
        self.stages[name] = self.stages[name] + summary if name in self.stages else summary
        self.log.record["stages"] = {name: asdict(stage) for name, stage in self.stages.items()}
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


def current_runner() -> Runner:
    """The one that `running` made. Like a Prefect task, a stage finds its run by itself."""
    return _runner.get()


def current_cache() -> Cache:
    return _cache.get()


@contextmanager
def using_cache(cache: Cache) -> Iterator[None]:
    """Inside a task, whose thread or machine does not have the run's context."""
    token = _cache.set(cache)
    try:
        yield
    finally:
        _cache.reset(token)


@contextmanager
def running(
    work: Address | None, resources: Resources, name: str = NO_MODEL, command: str | None = None, in_flow: bool = False
) -> Iterator[Runner]:
    """Wait for the model's lease, and let stages run. Only a flow's stages may be Prefect tasks or use a cluster."""
    place = Place.at(work_address(work))
    place.prepare("--work")
    with (
        lease(place, name, watcher.get().waiting) as held,
        (log := RunLog(place, name, command)).recording(),
        TemporaryDirectory(prefix="lexloom-") as scratch,
        threadpool_limits(1, "blas"),  # the library spreads BLAS calls over its own threads
        using_cache(cache := Cache(place, Path(scratch), name, log.note)),
    ):
        cache.clear_drafts()
        token = _runner.set(runner := Runner(cache, log, resources, in_flow, held))
        try:
            yield runner
        finally:
            _runner.reset(token)
