"""How much memory a run may take, and how much it does."""

import threading
from math import ceil
from typing import Self

import psutil

from lexloom.errors import InputError
from lexloom.settings.resources import Resources, control_groups

INTERVAL_SECONDS = 0.05
# Bytes that a run needs whatever its corpus, as measured by benchmarks/scaling.py.
FIXED, PER_THREAD, PER_WORD, PER_VALUE = 0.7e9, 0.15e9, 2500, 26
USUAL_ROOM, THREAD_TOKENS = 0.6e9, 4_000_000
_LIMITS = "memory.max", "memory.limit_in_bytes"  # a container's


def _machines_memory() -> int:
    files = (folder / name for folder in control_groups("memory") for name in _LIMITS)
    limits = (file.read_text().strip() for file in files if file.exists())
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdecimal())])


def room_for_counts(words: int, tokens: int, dim: int, resources: Resources) -> float:
    """The bytes left for them once the vocabulary has its share. A run that cannot fit is refused."""
    busy = min(resources.thread_count, ceil(tokens / THREAD_TOKENS))  # a small corpus has work for few
    fixed, each = FIXED + PER_THREAD * busy, PER_WORD + PER_VALUE * dim
    limit, needed = resources.memory_gb * 1e9 if resources.memory_gb else _machines_memory(), fixed + words * each
    if needed <= limit:
        return limit - needed if resources.memory_gb else min(limit - needed, USUAL_ROOM)
    advice = ["Raise memory_gb" if resources.memory_gb else "Use a larger machine"]
    if (most := int((limit - fixed) / each)) > dim:
        advice += [f"set vocabulary.max_size={most}", "lower dim"]
    if busy > 1:
        advice.append("lower threads")
    problem = f"{words:,} words of {dim} dimensions need about {needed / 1e9:.1f} GB"
    source = "memory_gb is" if resources.memory_gb else "this machine has"
    raise InputError(f"{problem}, and {source} {limit / 1e9:.1f}. {', or '.join(advice)}.")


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
