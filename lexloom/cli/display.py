"""What a person sees of a run: progress, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TaskProgressColumn, TimeRemainingColumn
from rich.text import Text

from lexloom._utils.progress import reporting_to
from lexloom.cli.process import last_steps
from lexloom.runtime.watching import Size, Watcher, watcher
from lexloom.versions.manifest import StageSummary


class _RateColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        if not task.speed:
            return Text()
        scale, prefix = next((s, p) for s, p in [(1e6, "M"), (1e3, "k"), (1, "")] if task.speed >= s or s == 1)
        return Text(f"{task.speed / scale:.1f}{prefix} {task.fields['unit']}/s")


class _Bars(Watcher):
    """A bar for the stage at work, and a line for each finished one. Off a terminal, only the lines."""

    def __init__(self) -> None:
        console = Console(stderr=True, highlight=False, markup=False)
        columns = BarColumn(), TaskProgressColumn(), _RateColumn(), TimeRemainingColumn()
        self.progress = Progress(
            "{task.description:<12}",
            *columns,
            console=console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self._has_waited = False
        self._task = self.progress.add_task("starting", total=None)

    def waiting(self) -> None:
        if not self._has_waited:
            self.progress.console.print("Waiting for another run in this work folder to end.")
        self._has_waited = True

    def trying(self, what: str) -> None:
        self.progress.console.print(f"\nWith {what}")

    def started(self, stage: str, size: Size) -> None:
        self.progress.remove_task(self._task)
        self._task = self.progress.add_task(stage, total=size.amount, unit=size.unit)

    def advanced(self, amount: float) -> None:
        self.progress.advance(self._task, amount)

    def finished(self, stage: str, summary: StageSummary) -> None:
        partly = f"  ({summary.cached} of {summary.tasks} Cached)" if summary.cached else ""
        state = "Cached" if summary.cached == summary.tasks else f"{summary.seconds:.1f} s{partly}"
        self.progress.console.print(f"{stage:<12} {state}")


@contextmanager
def progress_bars() -> Iterator[None]:
    bars = _Bars()
    watcher.set(bars)
    last_steps.append(bars.progress.live.stop)  # gives the terminal its cursor back
    with bars.progress:
        yield


@contextmanager
def progress_bar(name: str) -> Iterator[None]:
    """For work that has no stages."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
        last_steps.append(bar.live.stop)
        task = bar.add_task(name, total=1)
        with reporting_to(lambda share: bar.update(task, completed=share)):
            yield
