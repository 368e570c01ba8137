"""Which of a file's rows are read: those that are not forgotten, meet `corpus.where`, and lie in the window."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from lexloom.corpus.cells import as_string, tidied
from lexloom.corpus.dates import AmbiguousDate, as_time
from lexloom.corpus.files import CorpusFile
from lexloom.corpus.partitions import partitions_of
from lexloom.corpus.readers.paths import Absent, look_up, plain_name
from lexloom.corpus.readers.stream import BadRecord, Record, Skipped, Unreadable
from lexloom.errors import InputError

# These are the reasons for which rows are skipped, in the order in which they are judged.
FORGOTTEN, UNMET, UNDATED, TOO_OLD = "forgotten", "condition_not_met", "no_date", "before_window"
_EXCLUSION, _WHERE, _DATE = "a condition of `lexloom forget`", "corpus.where", "corpus.date_column"


class _Rule(NamedTuple):
    is_met: Callable[[Mapping[str, Any]], bool | None]
    columns: dict[str, bool]  # and whether each is safe to show


@lru_cache(maxsize=64)
def _rule(conditions: tuple[str, ...], date_format: str | None, owner: str) -> _Rule:
    from lexloom.corpus.conditions import BadCondition, columns_of, parse  # Its library is large.
    from lexloom.corpus.predicates import predicate

    try:
        trees = list(map(parse, conditions))
        is_met, columns = predicate(trees, date_format), dict[str, bool]()
    except BadCondition as error:
        raise InputError(f"{'The condition to forget' if owner == _EXCLUSION else owner} {error}.") from None
    for tree in trees:
        columns |= {name: is_safe or columns.get(name, False) for name, is_safe in columns_of(tree).items()}
    return _Rule(is_met, columns)


class Selection:
    """A selection judges one file's rows, and counts their characters. Making one checks the conditions."""

    def __init__(self, file: CorpusFile) -> None:
        source, settings = file.source, file.source.settings
        self._source, self._date_format = source, settings.date_format
        conditions = {_EXCLUSION: source.exclusions, _WHERE: (settings.where,) if settings.where else ()}
        rules = {owner: _rule(each, settings.date_format, owner) for owner, each in conditions.items() if each}
        self._exclusion, self._where = rules.get(_EXCLUSION), rules.get(_WHERE)
        date_column = settings.date_column if source.first_day else None
        # A lake may keep a date as three partitions.
        self._dates = [] if not date_column else [date_column]
        if date_column and date_column.count(",") == 2:
            self._dates = [part.strip() for part in date_column.split(",")]
        self._needs = {owner: rule.columns for owner, rule in rules.items()} | {_DATE: dict.fromkeys(self._dates, True)}
        self._loose = [_rule((each,), settings.date_format, _EXCLUSION) for each in source.loose_exclusions]
        wanted = [*self._needs.values(), *(rule.columns for rule in self._loose)]
        self.names = list(dict.fromkeys(name for columns in wanted for name in columns))
        self._folders = partitions_of(file)
        # These are the partition values that decide anything.
        self.partitions = {
            name: self._folders[key] for name in self.names if (key := plain_name(name)) in self._folders
        }
        self._defaults = {name: tidied(self.partitions.get(name)) for name in self.names}
        self._unseen: dict[str, set[Absent]] = {name: set() for name in self.names if name not in self.partitions}
        self.left_out, self.undated, self.days = 0, 0, Counter[str]()

    def _cells(self, row: Mapping[str, Any]) -> dict[str, Any]:
        cells = self._defaults.copy()
        for name in self.names:
            value = row[name] if name in row else look_up(row, name)
            if isinstance(value, Absent):
                if name in self._unseen:
                    self._unseen[name].add(value)
                continue
            self._unseen.pop(name, None)
            if (value := tidied(value)) is not None:
                cells[name] = value
        return cells

    def _day(self, cells: Mapping[str, Any]) -> str | None:
        parts = [cells[name] for name in self._dates]
        if None in parts or (isinstance(parts[0], str) and parts[0].startswith("0000-00-00")):  # MySQL's missing date
            return None
        try:
            value = parts[0] if len(parts) == 1 else "-".join(map(as_string, parts))
            return as_time(value, self._date_format).date().isoformat()
        except ValueError as error:
            raise ValueError(f"the value of {self._source.settings.date_column!r} {error}") from error

    def _meets_loosely(self, rule: _Rule, cells: Mapping[str, Any]) -> bool:
        """A table that lacks the columns, or has another kind of value in them, is not the one that was meant."""
        if all(name in self._unseen for name in rule.columns):
            return False
        try:
            return bool(rule.is_met(cells))
        except ValueError as error:
            if isinstance(error.__cause__, AmbiguousDate):  # The model may have had a format for it.
                raise
            return False

    def _is_forgotten(self, cells: Mapping[str, Any]) -> bool:
        if self._exclusion and self._exclusion.is_met(cells):
            return True
        return any(self._meets_loosely(rule, cells) for rule in self._loose)

    def judge(self, line: int, row: Mapping[str, Any], record: Record | BadRecord) -> Record | BadRecord | Skipped:
        """Give the row's record, or only the reason why it is left out."""
        cells, size = self._cells(row), len(record.text) + record.markup if isinstance(record, Record) else 0
        owner, reason = _EXCLUSION, None
        try:
            if self._is_forgotten(cells):
                reason = FORGOTTEN
            owner = _WHERE
            if not reason and self._where and not self._where.is_met(cells):
                reason = UNMET
            owner = _DATE
            if not reason and self._source.first_day:
                if day := self._day(cells):
                    self.days[day] += size
                    reason = TOO_OLD if day < self._source.first_day else None
                else:
                    self.undated += size
                    reason = UNDATED
        except ValueError as error:
            # Skipping such rows would silently drop the first twelve days of every month.
            if isinstance(error.__cause__, AmbiguousDate):
                raise Unreadable(line, f"for {owner}, {error}") from None
            return BadRecord(line, f"for {owner}, {error}")
        if reason is None:
            return record
        self.left_out += size
        return Skipped(reason)

    def check_columns(self, listed: Callable[[], str]) -> None:
        """Stop if no row so far had a column. `customer.id` cannot be seen while every `customer` is null."""
        if not self._unseen:
            return
        missing = {
            name for name, ways in self._unseen.items() if ways and ways - {Absent.WHOLLY} != {Absent.INSIDE_NULL}
        }
        for owner, columns in self._needs.items():
            if lacking := [name for name in columns if name in missing]:
                raise Unreadable(None, self._lack(owner, [name for name in lacking if columns[name]], listed()))

    def _lack(self, owner: str, shown: list[str], listed: str) -> str:
        if shown:
            problem = f"it has no column {shown[0]!r}, which {owner} names"
        else:
            problem = f"{owner} compares with a column that it lacks. If that is meant as text, put it in single quotes"
        problem += f". Its columns are: {listed}"
        if self._folders:
            problem += f". Its partitions are: {', '.join(map(repr, self._folders))}"
        if owner == _EXCLUSION:
            return (
                f"{problem}. If the source {self._source.name!r} holds no such text, "
                "declare that with exempt_from_forget = true on its [[sources]] entry in the config file"
            )
        return f"{problem}. A [[sources]] entry in the config file can have its own {owner.removeprefix('corpus.')}"


def selection_of(file: CorpusFile) -> Selection | None:
    """Give None if all of the file's rows are read."""
    source = file.source
    is_choosing = source.exclusions or source.loose_exclusions or source.settings.where or source.first_day
    return Selection(file) if is_choosing else None
