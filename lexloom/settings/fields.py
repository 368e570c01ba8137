"""The kinds of value that settings have, and the forms in which each may be given."""

import codecs
import io
import os
import re
from enum import Enum, auto
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from lexloom._utils.charsets import bom_encoding
from lexloom.settings.replacements import check_pair


def read_lines(file: str | Path) -> list[str]:
    """Other kinds of space may be part of a word."""
    data = Path(file).expanduser().read_bytes()
    text = io.TextIOWrapper(io.BytesIO(data), bom_encoding(data) or "utf-8").read().removeprefix("\ufeff")
    lines = (line.strip(" \t") for line in text.split("\n"))
    return [line for line in lines if line.strip()]


def _read_list(value: object) -> object:
    try:
        return read_lines(value) if isinstance(value, str | Path) else value
    except (OSError, UnicodeDecodeError) as error:
        raise ValueError(f'give a list such as ["a", "b"], or a UTF-8 file of one a line ({error})') from None


# A file is read at once, so that cache keys and versions hold its entries and not its path.
WordList = Annotated[tuple[str, ...], BeforeValidator(_read_list)]


Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [str(value)] if isinstance(value, str | int) else value)
]


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("no such text encoding; try utf-8, gb18030, big5, utf-16 or cp1252") from None
    return codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


def _usable_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            if re.search(pattern, ""):
                raise ValueError(f"{pattern!r} matches empty text; use + for *")
        except re.error as error:
            raise ValueError(f"{pattern!r} is not a regular expression ({error})") from None
    return patterns


Patterns = Annotated[Names, AfterValidator(_usable_patterns)]


class Effect(Enum):
    """What changing a setting does to a model."""

    TEXT = auto()  # It counts only through the text and the words that it leaves.
    WORDS = auto()  # It adds or removes words, which a warm refresh does anyway.
    RETRAINING = auto()  # The vectors must be trained from scratch, but their words are kept in place.
    LEARNING = auto()  # It asks for different vectors, so no word is kept in place.
    REFRESH = auto()  # It decides how a warm refresh trains.
    RELEASE = auto()  # It changes the scores, gates, report or exports, and no vector.
    NONE = auto()  # It changes no output.


class Reaches:
    """Declares, in a field's annotation, a setting's effect and the stages that may read it."""

    def __init__(self, effect: Effect, *stages: str) -> None:
        self.effect, self.stages = effect, stages


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class SetPath(Section):
    path: str = Field(min_length=1)
    encoding: Encoding = "utf-8"


def _set_paths(value: object) -> object:
    entries = value if isinstance(value, list | tuple) else [value]
    return [{"path": os.fspath(entry)} if isinstance(entry, str | Path) else entry for entry in entries]


def _word_pairs(value: object) -> object:
    entries = _read_list(value)
    if not isinstance(entries, list | tuple):
        return entries
    pairs = [
        [word.strip() for word in re.split("[\t,;，；、]", entry) if word.strip()] if isinstance(entry, str) else entry
        for entry in entries
    ]
    pairs = [pair[0].split() if isinstance(pair, list) and len(pair) == 1 else pair for pair in pairs if pair]
    if wrong := [pair for pair in pairs if not isinstance(pair, list | tuple) or len(pair) != 2]:
        raise ValueError(f'{wrong[0]} is not two words, as in ["hot cold", "高兴 悲伤"]')
    return pairs


SetPaths = Annotated[tuple[SetPath, ...], BeforeValidator(_set_paths)]
WordPairs = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_word_pairs)]


def _usable_pairs(value: object) -> object:
    for pair in value if isinstance(value, list | tuple) else [None]:
        match pair:
            case [str(pattern), str(replacement)]:
                check_pair(pattern, replacement)
            case _:
                raise ValueError('give a list of pairs of a pattern and its replacement, as in [["top up", "topup"]]')
    return value


Replacements = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_usable_pairs)]
