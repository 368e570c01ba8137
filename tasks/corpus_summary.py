"""What became of a corpus's text, as data and for a person."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import BaseModel

from lexloom.corpus.accounts import Cleaning, Documents, SourceAccount
from lexloom.versions.manifest import StageSummary

LISTED = 10


def some(items: Iterable[object]) -> str:
    names = list(map(str, items))
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED:,} more" if len(names) > LISTED else "")


def file_lines(columns: Mapping[str, int], skipped: Sequence[str], ignored: Sequence[str]) -> Iterator[str]:
    """Which columns of a corpus's tables were read, and which of its files were not."""
    if counted := [f"{name!r} in {files:,} {'file' if files == 1 else 'files'}" for name, files in columns.items()]:
        yield f"  columns  {some(counted)}"
    if skipped:
        yield f"  skipped  {some(skipped)}: of no known format"
    if ignored:
        yield f"  skipped  {some(ignored)}: a name that starts with _ is read only if you give it"


class CorpusSummary(BaseModel):
    documents: Documents
    tokens: int
    template_lines: int  # distinct ones
    removed_path: str  # a Parquet file of the removed documents, with templates.parquet beside it
    columns: dict[str, int]  # how many tables gave their text from each
    cleaning: Cleaning
    sources: list[SourceAccount]
    skipped_records: dict[str, int]  # that are no documents, such as a wiki's redirects
    dictionary_faults: list[str]
    skipped_files: list[str]  # of no known format
    ignored_files: list[str]  # whose names start with an underscore
    stages: dict[str, StageSummary]

    def corpus_lines(self) -> Iterator[str]:
        documents = self.documents
        reasons = documents.removed | {"template_lines": self.template_lines}
        yield f"  corpus   {self.tokens:,} tokens in {documents.kept:,} of {documents.read:,} documents"
        for source in self.sources if len(self.sources) > 1 else []:
            weight = f", with the weight {source.weight:g}" if source.weight != 1 else ""
            yield f"  source   {source.name}: {source.tokens:,} tokens in {source.documents:,} documents{weight}"
        yield from file_lines(self.columns, self.skipped_files, self.ignored_files)
        if cleaned := [f"{each.share:.0%} of {each.file} ({each.mostly})" for each in self.cleaning.files]:
            yield f"  cleaning removed {some(cleaned)}"
        if removed := [
            f"{reason if ':' in reason else reason.replace('_', ' ')} {count:,}"
            for reason, count in reasons.items()
            if count
        ]:
            yield f"  removed  {', '.join(removed)}\n           listed in {self.removed_path}"
        if skipped := [f"{reason.replace('_', ' ')} {count:,}" for reason, count in self.skipped_records.items()]:
            yield f"  skipped  {', '.join(skipped)}"
        yield from (f"  warning  text.dictionary: {fault}" for fault in self.dictionary_faults[:LISTED])
        if more := self.dictionary_faults[LISTED:]:
            yield f"  warning  text.dictionary has {len(more):,} more such lines, which --json lists."
