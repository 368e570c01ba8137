"""The most memory that this process holds while a stage runs."""

import threading
from typing import Self

import psutil

INTERVAL_SECONDS = 0.05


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
