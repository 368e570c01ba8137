"""What reading and cleaning did to a corpus's files, for its summary and its report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, get_args

from lexloom.errors import InputError

LARGE_SHARE = 0.1
# What `vocabulary.min_documents` counts, smallest first. A corpus of stretches or files may have records too.
Unit = Literal["passage", "record", "stretch", "file"]
UNITS = get_args(Unit)


@dataclass(frozen=True)
class Documents:
    read: int
    kept: int
    removed: dict[str, int]  # by reason


@dataclass(frozen=True)
class SourceAccount:
    name: str
    weight: float
    documents: int  # that were kept
    tokens: int  # of those, before the weight
    characters: int  # that were read, before cleaning
    first_day: str | None = None  # of its window, as YYYY-MM-DD
    days: dict[str, int] = field(default_factory=dict)  # its characters, by their day in the window
    too_old: int = 0  # the characters that the window left out
    undated: int = 0  # and those that were left out for having no date


def aged_share(before: Sequence[SourceAccount], now: Sequence[SourceAccount]) -> float:
    """Give the share of an earlier version's text that the present windows leave out, even if it is gone by now."""
    earlier, aged = {source.name: source for source in before}, 0
    for source in now:
        if source.first_day and (then := earlier.get(source.name)) and then.first_day:
            aged += sum(size for day, size in then.days.items() if day < source.first_day)
        elif source.name in earlier or not any(each.first_day for each in before):  # The window is new.
            aged += source.too_old
    whole = sum(source.characters for source in before) or aged + sum(source.characters for source in now)
    return min(aged / max(whole, 1), 1)


@dataclass(frozen=True)
class CleanedFile:
    file: str
    share: float  # of its characters
    mostly: str  # the step that took most


@dataclass(frozen=True)
class Cleaning:
    characters: int  # that were read
    removed: dict[str, int]  # characters, by step
    files: list[CleanedFile]  # that lost a large share, the largest first
    more_files: int = 0  # that did too, but are not listed

    def first(self, count: int) -> Self:
        return replace(self, files=self.files[:count], more_files=self.more_files + len(self.files[count:]))

    def renamed(self, rename: Callable[[list[str]], list[str]]) -> Self:
        names = rename([each.file for each in self.files])
        return replace(self, files=[replace(each, file=name) for each, name in zip(self.files, names, strict=True)])


def cleaning_of(names: Sequence[str], read: Sequence[int], removed: Mapping[str, Sequence[int]]) -> Cleaning:
    """Summarise cleaning from each file's number of characters, and how many each step removed from it."""
    files = []
    for number, (name, characters) in enumerate(zip(names, read, strict=True)):
        steps = {step: counts[number] for step, counts in removed.items()}
        if (share := min(sum(steps.values()) / max(characters, 1), 1)) >= LARGE_SHARE:
            files.append(CleanedFile(file=name, share=round(share, 3), mostly=max(steps, key=steps.__getitem__)))
    files.sort(key=lambda file: -file.share)
    return Cleaning(characters=sum(read), removed={step: sum(counts) for step, counts in removed.items()}, files=files)


def check_same_columns(columns: Mapping[str, Sequence[str]], before: Sequence[str], label: str) -> None:
    """Refuse a file whose text was found in a column that the version `label` never read."""
    usual = {name.strip().casefold() for name in before}
    for file, names in columns.items():
        if usual and (new := [name for name in names if name.strip().casefold() not in usual]):
            either = "|".join([*before, new[0]])
            raise InputError(
                f"{file}: its text seems to be in {new[0]!r}, but {label} was trained on "
                f"{', '.join(map(repr, before))}. Mend the file, or say which columns to read: with "
                f'corpus.text_columns=["{either}"], each file gives the first of those that it has.'
            )
