"""What a person sees of a run: progress on standard error, then a summary."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TaskProgressColumn, TimeRemainingColumn
from rich.text import Text

from lexloom.cli.process import last_steps
from lexloom.flows.runner import Size, Watcher, watcher
from lexloom.flows.summary import CorpusSummary, RunSummary, StageSummary

LISTED_FILES = 10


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
        self._task = self.progress.add_task("starting", total=None)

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


def corpus_lines(summary: CorpusSummary) -> Iterator[str]:
    documents = summary.documents
    reasons = documents.removed | {"template_lines": summary.template_lines}
    removed = ", ".join(f"{reason.replace('_', ' ')} {count:,}" for reason, count in reasons.items() if count)
    yield f"  corpus   {summary.tokens:,} tokens in {documents.kept:,} of {documents.read:,} documents"
    if removed:
        yield f"  removed  {removed}\n           {summary.removed_path}"
    if skipped := summary.skipped_files:
        more = f" and {len(skipped) - LISTED_FILES:,} more (see --json)" if len(skipped) > LISTED_FILES else ""
        yield f"  skipped  {', '.join(skipped[:LISTED_FILES])}{more}: of no known format"


def run_lines(summary: RunSummary, work: str) -> Iterator[str]:
    model = f"{summary.name}@{summary.version}"
    state = "in production" if summary.promoted else "not in production"
    yield f"Published {model}, now {state}" if summary.published else f"Nothing new: this is {model}, {state}"
    yield f"  size     {summary.words:,} words × {summary.dim} dimensions, {decimal(summary.bytes)}"
    yield from corpus_lines(summary)
    scores = [
        f"{name} {score.value:.1f} ({score.known / score.items:.0%} known)"
        for name, score in summary.metrics.items()
        if score.value is not None and "_" not in name
    ]
    applies = any(score.applicable for score in summary.metrics.values())
    why_none = "none: the test sets' words are unknown" if applies else "not applicable: the test sets are English"
    yield f"  scores   {', '.join(scores) or why_none}"
    yield f"  version  {summary.path}"
    yield f"  work     {work}"
