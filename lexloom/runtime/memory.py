"""How much memory a run may take, and how much it does."""

import threading
from pathlib import Path
from typing import Self

import psutil

from lexloom.errors import InputError
from lexloom.settings import Settings

INTERVAL_SECONDS = 0.05
# Bytes that a run needs whatever its corpus, as measured by benchmarks/scaling.py.
FIXED, PER_THREAD, PER_WORD, PER_VALUE = 0.7e9, 0.15e9, 2500, 26
USUAL_ROOM, THREAD_TOKENS = 0.6e9, 4_000_000
_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"  # a container's


def _machines_memory() -> int:
    limits = (Path(file).read_text().strip() for file in _LIMITS if Path(file).exists())
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdecimal())])


def room_for_counts(words: int, tokens: int, settings: Settings) -> float:
    """The bytes left for them once the vocabulary has its share. A run that cannot fit is refused."""
    busy = min(settings.thread_count, -(-tokens // THREAD_TOKENS))  # a small corpus has work for few
    fixed, each = FIXED + PER_THREAD * busy, PER_WORD + PER_VALUE * settings.dim
    limit, needed = settings.memory_gb * 1e9 if settings.memory_gb else _machines_memory(), fixed + words * each
    if needed > limit:
        most, source = int((limit - fixed) / each), "memory_gb is" if settings.memory_gb else "this machine has"
        problem = f"{words:,} words of {settings.dim} dimensions need about {needed / 1e9:.1f} GB"
        advice = ["Raise memory_gb" if settings.memory_gb else "Use a larger machine"]
        advice += [f"set vocabulary.max_size={most}", "lower dim"] * (most > settings.dim) + ["lower threads"] * (
            busy > 1
        )
        raise InputError(f"{problem}, and {source} {limit / 1e9:.1f}. {', or '.join(advice)}.")
    return limit - needed if settings.memory_gb else min(limit - needed, USUAL_ROOM)


class PeakMemory:
    """Sampled, since the system keeps only the peak of the whole process."""

    def __enter__(self) -> Self:
        self.megabytes, self._process, self._ended = 0, psutil.Process(), threading.Event()
        self._sample()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._ended.set()
        self._sample()

    def _sample(self) -> None:
        self.megabytes = max(self.megabytes, self._process.memory_info().rss // 10**6)

    def _watch(self) -> None:
        while not self._ended.wait(INTERVAL_SECONDS):
            self._sample()
