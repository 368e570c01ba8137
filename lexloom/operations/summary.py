"""What a run reports, as data and for a person."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from rich.filesize import decimal

from lexloom._utils.tables import aligned
from lexloom.corpus.accounts import Cleaning
from lexloom.corpus.blocking import BlockList
from lexloom.evaluate.evaluation import COVERAGE, HALVES, HELD_OUT
from lexloom.evaluate.gates import Gate
from lexloom.evaluate.scores import TOO_LITTLE, Score
from lexloom.evaluate.stability import stability_lines
from lexloom.evaluate.sweeps import Point, sweep_rows
from lexloom.model.folder import REPORT

LISTED = 10
CORPUS_KEYS = "documents", "tokens", "template_lines", "columns", "cleaning"  # of a manifest


def some(items: Iterable[object]) -> str:
    names = list(map(str, items))
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED:,} more" if len(names) > LISTED else "")


def describe_scores(metrics: Mapping[str, Score]) -> str:
    scores = [
        f"{name} {score.value:.1f}" + (f" ({score.coverage:.0%} known)" if name not in (COVERAGE, HELD_OUT) else "")
        for name, score in metrics.items()
        if score.value is not None and name not in HALVES
    ]
    unscored = [name for name, score in metrics.items() if TOO_LITTLE in score.notes and name not in HALVES]
    return (", ".join(scores) or "none") + (f"; {TOO_LITTLE} for {', '.join(unscored)}" if unscored else "")


def gate_lines(gates: Iterable[Gate]) -> Iterator[str]:
    return (f"  {gate.status:<9}{gate.name}: {gate.reason}" for gate in gates)


def file_lines(columns: Mapping[str, int], skipped: Sequence[str], ignored: Sequence[str]) -> Iterator[str]:
    """Which columns of a corpus's tables were read, and which of its files were not."""
    if counted := [f"{name!r} in {files:,} {'file' if files == 1 else 'files'}" for name, files in columns.items()]:
        yield f"  columns  {some(counted)}"
    if skipped:
        yield f"  skipped  {some(skipped)}: of no known format"
    if ignored:
        yield f"  skipped  {some(ignored)}: a name that starts with _ is read only if you give it"


class StageSummary(BaseModel):
    tasks: int
    cached: int
    seconds: float
    cpu_seconds: float
    peak_mb: int = 0

    def __add__(self, other: "StageSummary") -> "StageSummary":
        sums = {key: round(value + getattr(other, key), 3) for key, value in self}
        return StageSummary(**sums | {"peak_mb": max(self.peak_mb, other.peak_mb)})


class Documents(BaseModel):
    read: int
    kept: int
    removed: dict[str, int]  # by reason


class CorpusSummary(BaseModel):
    documents: Documents
    tokens: int
    template_lines: int  # distinct ones
    removed_path: str  # a Parquet file of the removed documents, with templates.parquet beside it
    columns: dict[str, int]  # how many tables gave their text from each
    cleaning: Cleaning
    skipped_records: dict[str, int]  # that are no documents, such as a wiki's redirects
    dictionary_faults: list[str]
    skipped_files: list[str]  # of no known format
    ignored_files: list[str]  # whose names start with an underscore
    stages: dict[str, StageSummary]

    def for_manifest(self, blocked: BlockList) -> dict[str, Any]:
        """What a manifest says of the corpus. It names only the few files that cleaning took most from."""
        facts = self.model_dump(include=set(CORPUS_KEYS))
        files = facts["cleaning"]["files"]
        facts["cleaning"] |= {"files": blocked.hide_files(files[:LISTED]), "more_files": len(files[LISTED:])}
        return facts

    def corpus_lines(self) -> Iterator[str]:
        documents = self.documents
        reasons = documents.removed | {"template_lines": self.template_lines}
        yield f"  corpus   {self.tokens:,} tokens in {documents.kept:,} of {documents.read:,} documents"
        yield from file_lines(self.columns, self.skipped_files, self.ignored_files)
        if cleaned := [f"{each.share:.0%} of {each.file} ({each.mostly})" for each in self.cleaning.files]:
            yield f"  cleaning removed {some(cleaned)}"
        if removed := [f"{reason.replace('_', ' ')} {count:,}" for reason, count in reasons.items() if count]:
            yield f"  removed  {', '.join(removed)}\n           {self.removed_path}"
        if skipped := [f"{reason.replace('_', ' ')} {count:,}" for reason, count in self.skipped_records.items()]:
            yield f"  skipped  {', '.join(skipped)}"
        yield from (f"  warning  text.dictionary: {fault}" for fault in self.dictionary_faults[:LISTED])
        if more := self.dictionary_faults[LISTED:]:
            yield f"  warning  text.dictionary has {len(more):,} more such lines, which --json lists."


class RunSummary(CorpusSummary):
    name: str
    version: int
    space: str
    path: str
    published: bool  # False if this corpus and these settings already had a version
    promoted: bool  # whether the version is in production
    held_back: bool
    reason: str | None  # why it is not in production
    warm: bool
    why_cold: str | None  # why a refresh trained from scratch
    words: int
    words_in_too_few_documents: int  # which were common enough, but are not published
    dim: int
    bytes: int
    metrics: dict[str, Score]
    gates: list[Gate]
    stability: dict[str, Any] | None  # across seeds, if that was asked for
    warnings: list[str]
    older_versions: list[int] | None  # after a request to forget: those that may still hold the text

    @property
    def headline(self) -> str:
        state = "in production" if self.promoted else "held back" if self.held_back else "not in production"
        start = "Published" if self.published else "Nothing new: this is"
        return f"{start} {self.name}@{self.version}, {state}" + (f": {self.reason}" if self.reason else "")

    def lines(self, every_gate: bool = False) -> Iterator[str]:
        yield self.headline
        if self.why_cold or self.warm:
            yield f"  trained  {f'from scratch, because {self.why_cold}' if self.why_cold else 'by a warm refresh'}"
        yield f"  size     {self.words:,} words × {self.dim} dimensions, {decimal(self.bytes)}"
        yield from self.corpus_lines()
        if self.words_in_too_few_documents:
            yield f"  withheld {self.words_in_too_few_documents:,} words, by vocabulary.min_documents"
        yield f"  scores   {describe_scores(self.metrics)}"
        yield from gate_lines(self.gates if every_gate or self.held_back else [])
        yield from (f"  {line}" for line in (stability_lines(self.stability) if self.stability else []))
        yield from (f"  warning  {warning}" for warning in self.warnings)
        yield f"  version  {self.path}"
        yield f"  report   {self.path}/{REPORT}"
        if self.held_back:
            yield f"To put it in production all the same: lexloom promote {self.name}@{self.version}"
        if self.older_versions:
            yield f"Versions {', '.join(map(str, self.older_versions))} may still hold words of the forgotten text."
            yield f"Once this one is in production, delete them with: lexloom gc {self.name} --keep 0"


class SweepSummary(BaseModel):
    points: list[Point]
    metrics: list[str]  # whose mean is a point's quality
    best: dict[str, Any] | None  # the values of the best point
    knee: int | None  # the `dim` beyond which quality gains little
    stability: dict[str, Any] | None  # across seeds, if nothing else varies
    report: str
    table: str

    @property
    def name(self) -> str:
        return "sweep"

    @property
    def headline(self) -> str:
        return f"Tried {len(self.points):,} combinations of settings"

    @property
    def held_back(self) -> bool:
        return False  # A sweep publishes nothing.

    def lines(self, every_gate: bool = False) -> Iterator[str]:
        header, *rows = sweep_rows(self.points)
        yield from aligned([header, *rows])
        if self.best is not None:
            best = ", ".join(f"{key}={value}" for key, value in self.best.items())
            yield f"Quality is the mean of {', '.join(self.metrics)}. It is best at {best}."
        if self.knee:
            yield f"The knee of the dimension curve is at dim={self.knee}."
        yield from stability_lines(self.stability) if self.stability else []
        yield f"  plots    {self.report}\n  table    {self.table}"
