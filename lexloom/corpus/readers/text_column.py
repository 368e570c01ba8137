"""Which column is the text, where no setting says. The answer is clear or there is none."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from lexloom.corpus.chinese import HAN_RUN
from lexloom.corpus.columns import BASIC_HAN
from lexloom.corpus.readers.column_names import Role, is_inside_text, role_of
from lexloom.corpus.readers.paths import EACH, Path, as_text, plain_name, spelled
from lexloom.corpus.readers.stream import UNDECODED

LONG, FEW, SHORT = 8, 4, 2  # words in a column's average cell
MEASURED_CELLS = 200
_WORD = re.compile(rf"[{BASIC_HAN}]{{1,2}}|(?<!\S)[^\s\w]*[^\W\d][^\s{BASIC_HAN}]*")
_CODE = re.compile(r"[!-~]*[\d_/@][!-~]*")
# Chinese sentences have these marks and particles, while names and addresses seldom do.
_CHINESE_SENTENCE = re.compile(r"[。\uff0c\uff01\uff1f,!?的了是很不吗呢吧我你]")


def word_count(value: Any) -> int:
    return len(_WORD.findall((as_text(value) or "")[:1000]))


def _has_words(text: str) -> bool:
    """Tell whether a cell has words, which numbers, dates, ids, URLs and bytes do not."""
    if UNDECODED in text or _CODE.fullmatch(text[:200]):
        return False
    return sum(map(str.isalpha, text[:200])) > sum(map(str.isdigit, text[:200]))


def _is_running(text: str) -> bool:
    """Names and addresses have capitals where running text has lower case."""
    if HAN_RUN.search(text):
        return bool(_CHINESE_SENTENCE.search(text))
    later = _WORD.findall(text)[1:]
    return 2 * sum(not word[0].isupper() for word in later) > len(later)


class Column:
    """A column holds the values at one path of the first records."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.values: list[Any] = []
        self.rows: list[int] = []  # of each value

    def add(self, row: int, value: Any) -> None:
        self.rows.append(row)
        self.values.append(value)

    @property
    def role(self) -> Role:
        return role_of(self.path)

    @cached_property
    def _cells(self) -> list[str]:
        """A list counts by its elements, or many tags would pass for a long text."""
        parts = (part for value in self.values for part in (value if isinstance(value, list) else [value]))
        return [text for part in parts if (text := (as_text(part) or "").strip()[:1000])]

    @cached_property
    def _worded(self) -> list[str]:
        spread = self._cells[:: len(self._cells) // MEASURED_CELLS + 1]
        worded = list(filter(_has_words, spread))
        return worded if FEW * len(worded) >= len(spread) else []

    @property
    def is_empty(self) -> bool:
        return not self._cells

    @property
    def is_textual(self) -> bool:
        return self.is_empty or any(isinstance(value, str | list) and as_text(value) for value in self.values)

    @property
    def is_list(self) -> bool:
        return any(isinstance(value, list) for value in self.values)

    @cached_property
    def words(self) -> float:
        return fmean(map(word_count, self._worded)) if self._worded else 0

    @cached_property
    def is_chinese(self) -> bool:
        return 2 * sum(bool(HAN_RUN.search(cell)) for cell in self._worded) > len(self._worded)

    @cached_property
    def is_running(self) -> bool:
        return 2 * sum(map(_is_running, self._worded)) >= len(self._worded) > 0

    @cached_property
    def is_repeated(self) -> bool:
        """Tell whether a few values recur, as labels and status messages do."""
        distinct = len(set(self._cells))
        return 0 < 2 * distinct <= len(self._cells) and (distinct <= 10 or self.words < LONG)

    @property
    def is_phrases(self) -> bool:
        """Two characters can be a whole review in Chinese."""
        return not self.is_repeated and (self.words >= SHORT or self.is_chinese)

    @property
    def is_sentences(self) -> bool:
        return not self.is_repeated and self.is_running and (self.words >= FEW or self.is_chinese)

    @property
    def is_prose(self) -> bool:
        return not self.is_repeated and self.words >= LONG and self.is_running

    @property
    def is_named_text(self) -> bool:
        return self.role in (Role.USUAL, Role.TEXT) and self.words > 0

    @property
    def may_be_text(self) -> bool:
        return self.role is not Role.METADATA and (self.is_empty or self.words > 0)


def _is_short_metadata(column: Column) -> bool:
    """Tell whether a nested column only annotates its record, as `meta.source` and `entities[].text` do."""
    if len(column.path) == 1 or column.words >= LONG or is_inside_text(column.path):
        return False
    return not (column.is_sentences and (column.is_named_text or EACH in column.path))


def is_lost_beside(other: Column, chosen: Path) -> bool:
    """Tell whether reading only the chosen path would drop text that its owner expects to be read."""
    if other.role in (Role.TITLE, Role.METADATA) or plain_name(spelled(other.path)) == plain_name(spelled(chosen)):
        return False
    if len(chosen) == 1 and role_of(chosen) is Role.USUAL and _is_short_metadata(other):
        return False
    if other.role is Role.USUAL:
        return other.words > 0
    is_flat = len(chosen) == len(other.path) == 1
    if is_flat and role_of(chosen) is Role.USUAL and not other.is_list:
        return False  # A flat table that calls one column `text` has said which it is.
    if other.is_prose or (other.is_named_text and not other.is_repeated):
        return True
    if len(chosen) > 1 and other.is_sentences:
        return True
    return len(other.path) > 1 and other.is_phrases and (other.is_running or other.is_chinese)


def _may_be_missing_text(column: Column) -> bool:
    """An empty column may be where the text belongs, unless it has no name or its name says otherwise."""
    if not column.is_empty:
        return False
    is_unnamed = spelled(column.path).isdigit()
    return column.role is Role.TEXT or (column.role is Role.UNKNOWN and not is_unnamed and not column.is_list)


def _is_rival(other: Column, best: Column) -> bool:
    if is_lost_beside(other, best.path):
        return True
    if best.role is Role.USUAL:
        if not best.words:
            return other.role is not Role.METADATA and (other.is_named_text or other.is_phrases)
        if other.role is Role.USUAL and other.words > best.words:
            return True
        # Text in a record without the column is reported with that record's line.
        is_slight = best.words < FEW or (best.is_repeated and best.words < LONG)
        is_beside = not set(best.rows).isdisjoint(other.rows)
        return is_slight and is_beside and other.role in (Role.TEXT, Role.UNKNOWN) and other.is_prose
    if best.role is Role.TEXT:
        return best.words < LONG and other.role is Role.UNKNOWN and other.is_phrases and other.words >= SHORT
    if other.role is Role.UNKNOWN and other.is_phrases and other.is_running:
        return True
    return other.is_prose or _may_be_missing_text(other)


def _likeliest(columns: Sequence[Column]) -> list[Column]:
    if usual := [column for column in columns if column.role is Role.USUAL]:
        return [column for column in usual if len(column.path) == 1] or usual
    possible = [column for column in columns if column.may_be_text]
    varied = [column for column in possible if not column.is_repeated]
    if named := [column for column in varied if column.is_named_text]:
        return named
    if prose := [column for column in varied if column.is_prose]:
        return prose
    # What is left could be names, and what repeats could be the text, unless the rest reads as sentences.
    if len(varied) == 1 and (varied[0].is_running or (varied[0].role is Role.TITLE and varied[0].words)):
        return varied
    phrases = [column for column in varied if column.is_phrases or column.is_empty]
    if len(phrases) == 1 and phrases[0].is_running and phrases[0].words >= FEW:
        return phrases
    return possible if any(column.words for column in possible) else []


def without_containers(columns: Iterable[Column]) -> list[Column]:
    """A null or an empty list is no column where other records have columns inside it."""
    columns = list(columns)
    parents = {column.path[:-1] for column in columns}
    containers: set[Path] = set()
    for path in parents:
        while path and path not in containers:
            containers.add(path)
            path = path[:-1]
    return [column for column in columns if not (column.path in containers and column.is_empty)]


def clear_choice(columns: Sequence[Column]) -> Column | None:
    likeliest = _likeliest(columns)
    if len({plain_name(spelled(column.path)) for column in likeliest}) != 1:
        return None
    best = likeliest[0]
    return None if any(_is_rival(other, best) for other in columns if other not in likeliest) else best
