"""Answer concurrent requests together."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

BATCH_CHARACTERS = 200_000
Work = Callable[[Any, list[Any]], list[Any]]


class _Job(NamedTuple):
    key: Hashable
    item: Any
    size: int
    done: "asyncio.Future[Any]"


class Batcher:
    """A batch is the requests that arrived while the one before was at work, so none waits for a batch to fill."""

    def __init__(self, work: Work, most: int) -> None:
        """`work` takes a key and the items that share it, and gives a result for each."""
        self._work, self._most, self._waiting = work, most, deque[_Job]()
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, key: Hashable, item: Any, size: int) -> Any:
        self._waiting.append(job := _Job(key, item, size, asyncio.get_running_loop().create_future()))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await job.done

    async def _drain(self) -> None:
        while self._waiting:
            batches, taken, size = dict[Hashable, list[_Job]](), 0, 0
            while self._waiting and taken < self._most and size < BATCH_CHARACTERS:
                job = self._waiting.popleft()
                batches.setdefault(job.key, []).append(job)
                taken, size = taken + 1, size + job.size
            for jobs in batches.values():
                await self._run(jobs)

    async def _run(self, jobs: list[_Job]) -> None:
        try:
            results = await asyncio.to_thread(self._work, jobs[0].key, [job.item for job in jobs])
        except Exception as error:
            if len(jobs) > 1:  # one request's fault must not fail the others
                for job in jobs:
                    await self._run([job])
            elif not jobs[0].done.done():
                jobs[0].done.set_exception(error)
            return
        for job, result in zip(jobs, results, strict=True):
            if not job.done.done():
                job.done.set_result(result)
