"""Threads for kernels that release the GIL. Numba's own `parallel=True` can abort when tasks overlap."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def in_threads[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """`map(work, jobs)`, with few jobs in flight so that memory is bounded and stopping is prompt."""
    if threads == 1:
        yield from map(work, jobs)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        remaining = iter(jobs)
        while True:
            try:
                pending.append(pool.submit(work, next(remaining)))
            except StopIteration:
                break
            except Exception:  # an earlier job's fault comes first, as on one thread
                yield from (future.result() for future in pending)
                raise
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def for_each[Job](work: Callable[[Job], None], jobs: Iterable[Job], threads: int) -> None:
    deque(in_threads(work, jobs, threads), maxlen=0)
