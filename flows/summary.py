"""What a run reports, as data and for a person."""

from collections.abc import Iterable, Iterator, Mapping

from pydantic import BaseModel
from rich.filesize import decimal

from lexloom.evaluate.gates import Gate
from lexloom.evaluate.intrinsic import Score

LISTED = 10


def some(items: Iterable[object]) -> str:
    names = list(map(str, items))
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED:,} more" if len(names) > LISTED else "")


def describe_scores(metrics: Mapping[str, Score]) -> str:
    if not any(score.applicable for score in metrics.values()):
        return "not applicable: the test sets are English"
    scores = [
        f"{name} {score.value:.1f} ({score.known / score.items:.0%} known)"
        for name, score in metrics.items()
        if score.value is not None and not name.startswith("analogy_")
    ]
    return ", ".join(scores) or "none: the test sets' words are unknown"


def gate_lines(gates: Iterable[Gate]) -> Iterator[str]:
    return (f"  {gate.status:<9}{gate.name}: {gate.reason}" for gate in gates)


class StageSummary(BaseModel):
    tasks: int
    cached: int
    seconds: float
    cpu_seconds: float


class Documents(BaseModel):
    read: int
    kept: int
    removed: dict[str, int]  # by reason


class CorpusSummary(BaseModel):
    documents: Documents
    tokens: int
    template_lines: int  # distinct ones
    removed_path: str  # a Parquet file of the removed documents, with templates.parquet beside it
    skipped_files: list[str]
    stages: dict[str, StageSummary]

    def corpus_lines(self) -> Iterator[str]:
        documents = self.documents
        reasons = documents.removed | {"template_lines": self.template_lines}
        yield f"  corpus   {self.tokens:,} tokens in {documents.kept:,} of {documents.read:,} documents"
        if removed := [f"{reason.replace('_', ' ')} {count:,}" for reason, count in reasons.items() if count]:
            yield f"  removed  {', '.join(removed)}\n           {self.removed_path}"
        if self.skipped_files:
            yield f"  skipped  {some(self.skipped_files)}: of no known format"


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
    dim: int
    bytes: int
    metrics: dict[str, Score]
    gates: list[Gate]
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
        yield f"  scores   {describe_scores(self.metrics)}"
        yield from gate_lines(self.gates if every_gate or self.held_back else [])
        yield f"  version  {self.path}"
        if self.held_back:
            yield f"To put it in production all the same: lexloom promote {self.name}@{self.version}"
        if self.older_versions:
            yield f"Versions {', '.join(map(str, self.older_versions))} may still hold words of the forgotten text."
            yield f"Once this one is in production, delete them with: lexloom gc {self.name} --keep 0"
