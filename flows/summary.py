"""What a run reports."""

from pydantic import BaseModel

from lexloom.evaluate.intrinsic import Score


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


class RunSummary(CorpusSummary):
    name: str
    version: int
    path: str
    published: bool  # False if this corpus and these settings already had a version
    promoted: bool  # whether the version is in production
    warm: bool = False
    words: int
    dim: int
    bytes: int
    metrics: dict[str, Score]
