"""How a run tells a progress bar how its stages go."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import NamedTuple

from lexloom.versions.manifest import StageSummary


class Size(NamedTuple):
    """How much work a job is."""

    amount: float
    unit: str

    @staticmethod
    def total(sizes: Iterable["Size"]) -> "Size":
        amounts, units = zip(*sizes, strict=True)
        return Size(sum(amounts), units[0])


class Watcher:
    """This one shows nothing. The command line has another."""

    def waiting(self) -> None: ...
    def trying(self, what: str) -> None: ...
    def started(self, stage: str, size: Size) -> None: ...
    def advanced(self, amount: float) -> None: ...
    def finished(self, stage: str, summary: StageSummary) -> None: ...


watcher: ContextVar[Watcher] = ContextVar("watcher", default=Watcher())  # noqa: B039
