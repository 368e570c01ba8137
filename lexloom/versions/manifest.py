"""What a version says of itself. `docs/store.md` describes each key."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from lexloom._utils.records import from_json
from lexloom.corpus.accounts import Cleaning, Documents, SourceAccount, Unit
from lexloom.errors import LexloomError
from lexloom.storage.versions import FORMAT


@dataclass(frozen=True)
class Score:
    value: float | None  # out of 100, except for a rank. None if too little is known
    known: int
    items: int  # pairs, questions or new words; or a text set's tokens
    low: float | None = None
    high: float | None = None
    unit: str = ""
    notes: tuple[str, ...] = ()
    parts: dict[str, "Score"] = field(default_factory=dict)
    baselines: dict[str, float] = field(default_factory=dict)  # what TF-IDF, BM25 or the base scores on the same set

    @property
    def coverage(self) -> float:
        return self.known / max(self.items, 1)

    @property
    def baselines_in_words(self) -> str:
        return ", ".join(f"{name} {value:.1f}" for name, value in self.baselines.items())


@dataclass(frozen=True)
class Gate:
    name: str
    status: Literal["pass", "fail", "skipped"]
    reason: str


@dataclass(frozen=True)
class StageSummary:
    tasks: int
    cached: int  # how many of the tasks found their output in the cache
    seconds: float
    cpu_seconds: float
    peak_mb: int = 0

    def __add__(self, other: "StageSummary") -> "StageSummary":
        return StageSummary(
            self.tasks + other.tasks,
            self.cached + other.cached,
            round(self.seconds + other.seconds, 3),
            round(self.cpu_seconds + other.cpu_seconds, 3),
            max(self.peak_mb, other.peak_mb),
        )


@dataclass(frozen=True)
class FileRecord:
    xxh3_128: str
    size: int = 0
    sha256: str = ""


@dataclass(frozen=True)
class TokenizerRecord:
    settings: dict[str, Any]
    probes: dict[str, list[str]]  # some strings and their tokens, to notice a library that changes them
    libraries: dict[str, str]
    revision: int = 1  # format 1 does not store it


@dataclass(frozen=True)
class Subwords:
    """How fastText cuts a word into n-grams."""

    shortest: int
    longest: int
    encoding: str  # of the bytes that it hashes


@dataclass(frozen=True)
class Imported:
    file: str
    format: str
    left_out: dict[str, int]  # words, by reason
    subwords: Subwords | None = None
    has_escapes: bool = False  # whether a query with a space may find a key such as new%20york


@dataclass(frozen=True)
class Held:
    """How a version's words were kept in place."""

    learning_pace: float
    change_pace: float
    is_forgetting: bool  # whether only words of many documents kept anything
    absent_words: int  # that kept their rows although their text has left the corpus
    changed_words: list[str]  # the commonest of those that moved because their meaning had changed


@dataclass(frozen=True, kw_only=True)
class Manifest:
    # Publishing fills these in.
    format: int = FORMAT
    name: str = ""
    version: int = 0
    created: str = ""
    lexloom: str = ""
    digest: str = ""
    exports: tuple[str, ...] = ()

    # The model.
    files: dict[str, FileRecord]
    space: str
    length: float
    corrects_spelling: bool = False  # It belongs to the space, and those of format 1 and of imports do not.
    words: int
    phrases: int = 0
    dim: int
    tokenizer: TokenizerRecord
    settings: dict[str, Any]
    chosen: tuple[str, ...] | None = None  # the settings that differ from its release's defaults
    block_list: str | None = None
    exclusions: str | None = None  # the id of the list of forgotten rows that it was made under

    # Its corpus, which an import may lack.
    tokens: int | None = None
    documents: Documents | None = None
    document_unit: Unit = "record"
    template_lines: int | None = None
    word_order: float | None = None
    columns: dict[str, int] | None = None
    cleaning: Cleaning | None = None
    sources: list[SourceAccount] = field(default_factory=list)

    # What it was made from.
    inputs: str = ""
    origin: str = ""
    fingerprint: str = ""
    parent: int | None = None
    compared_with: int | None = None
    held: Held | None = None
    extends: str | None = None
    imported: Imported | None = None

    # How it was judged.
    metrics: dict[str, Score] = field(default_factory=dict)
    learned_metrics: dict[str, Score] = field(default_factory=dict)  # before its words were kept in place
    gates: list[Gate] = field(default_factory=list)
    checks: dict[str, Any] = field(default_factory=dict)
    stability: dict[str, Any] | None = None
    stages: dict[str, StageSummary] = field(default_factory=dict)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Unknown keys are ignored. A version that a reader must not load without them has a higher `format`."""
        try:
            return from_json(cls, stored)
        except (TypeError, AttributeError) as error:
            label = f"{stored.get('name')}@{stored.get('version')}"
            raise LexloomError(f"The manifest.json of {label} is damaged ({error}). Restore it.") from None

    def to_json(self) -> dict[str, Any]:
        """Only an extension has the key `extends`, and only an import `imported`."""
        return {key: value for key, value in asdict(self).items() if value or key not in ("extends", "imported")}

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def base(self) -> str | None:
        """The model that it started from, whose ordinary words have rows with the count 0."""
        return self.settings.get("base")

    @property
    def own_files(self) -> list[str]:
        """Those that loading needs, which leaves out the exports for other tools."""
        return [name for name in self.files if name not in self.exports]

    @property
    def failed_gates(self) -> list[Gate]:
        return [gate for gate in self.gates if gate.status == "fail"]
