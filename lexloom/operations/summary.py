"""What a run reports, as data and for a person."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel
from rich.filesize import decimal

from lexloom._utils.tables import aligned
from lexloom.evaluate.stability import stability_lines
from lexloom.evaluate.sweeps import Point, sweep_rows
from lexloom.model.folder import REPORT
from lexloom.operations.describing import describe_size, gate_lines, score_lines
from lexloom.tasks.corpus_summary import CorpusSummary
from lexloom.versions.manifest import Gate, Score

SMALL_CORPUS = 5_000_000  # tokens
BASE_TIP = (
    "A corpus this small gains from starting with a pretrained model. To try one, run again with",
    "--new-space --set base=sentence-transformers/all-MiniLM-L6-v2",
    "For Chinese, use sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2.",
)


class Forgotten(BaseModel):
    """The work files that a request to forget deleted."""

    folders: int
    bytes: int
    remains: list[str]  # a sentence for each thing that may still hold the text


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
    phrases: int
    words_in_too_few_documents: int  # which were common enough, but are not published
    dim: int
    bytes: int
    metrics: dict[str, Score]
    gates: list[Gate]
    stability: dict[str, Any] | None  # across seeds, if that was asked for
    warnings: list[str]
    older_versions: list[int] | None  # after a request to forget: those that may still hold the text
    forgotten: Forgotten | None = None
    base: str | None = None  # the model that it started from

    def _headline(self, reason: str | None) -> str:
        state = "in production" if self.promoted else "held back" if self.held_back else "not in production"
        start = "Published" if self.published else "Nothing new: this is"
        return f"{start} {self.name}@{self.version}, {state}" + (f": {reason}" if reason else "")

    @property
    def headline(self) -> str:
        return self._headline(self.reason)

    def lines(self, every_gate: bool = False) -> Iterator[str]:
        failed = [gate for gate in self.gates if gate.status == "fail" and self.held_back]
        yield self._headline(f"it failed {', '.join(gate.name for gate in failed)}") if failed else self.headline
        yield from gate_lines(failed)
        if self.why_cold:
            yield f"  trained  from scratch, because {self.why_cold}"
        elif self.warm:
            yield "  trained  by continuing from the version that was in production"
        yield f"  size     {describe_size(self.words, self.phrases, self.dim)}, {decimal(self.bytes)}"
        if self.base:
            yield f"  base     {self.base}"
        yield from self.corpus_lines()
        if count := self.words_in_too_few_documents:
            words = "1 word that occurs" if count == 1 else f"{count:,} words that occur"
            yield f"  withheld {words} in too few documents to be published (vocabulary.min_documents)"
        yield from score_lines(self.metrics)
        if every_gate:
            yield from gate_lines(gate for gate in self.gates if gate not in failed)
        yield from (f"  {line}" for line in (stability_lines(self.stability) if self.stability else []))
        yield from (f"  warning  {warning}" for warning in self.warnings)
        # Only a first version gets the tip, since a later change of base means a new space.
        if self.version == 1 and self.promoted and not self.base and self.tokens < SMALL_CORPUS:
            yield "  tip      " + "\n           ".join(BASE_TIP)
        yield f"  version  {self.path}"
        yield f"  report   {self.path}/{REPORT}"
        if self.held_back:
            yield f"To put it in production all the same: lexloom promote {self.name}@{self.version}"
        if self.older_versions:
            yield f"Versions {', '.join(map(str, self.older_versions))} may still hold words of the forgotten text."
            yield f"Once this one is in production, delete them with: lexloom gc {self.name} --keep 0"


class UntrainedSummary(BaseModel):
    """Of an import or an extension. The fields mean what they do in `RunSummary`."""

    name: str
    version: int
    space: str
    words: int
    dim: int
    promoted: bool
    held_back: bool
    reason: str | None
    published: bool
    path: str
    warnings: list[str]
    corpus: CorpusSummary | None

    def lines(self, what: str) -> Iterator[str]:
        """`what` says which words it has."""
        start = "Published" if self.published else "Nothing new: this is"
        yield f"{start} {self.name}@{self.version}, with {what}: {self.reason or 'in production'}"
        yield from self.corpus.corpus_lines() if self.corpus else []
        yield from (f"  warning  {warning}" for warning in self.warnings)
        yield f"  version  {self.path}"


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
            yield f"More dimensions than dim={self.knee} add little quality."
        yield from stability_lines(self.stability) if self.stability else []
        yield f"  plots    {self.report}\n  table    {self.table}"
