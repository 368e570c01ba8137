"""A parsed condition as a function of a row's cells, with SQL's three-valued logic. None stands for NULL.

CSV has no types and JSON may mix them, so a SQL engine would have to guess a column's type, and could guess another in
the next batch. Here what a cell is compared with decides how it is read. Only the syntax listed here can run.
"""

import fnmatch
import glob
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from sqlglot import exp

from lexloom.corpus.cells import as_number, as_string, as_truth, spellings, tidied
from lexloom.corpus.conditions import BadCondition, Node, column_name
from lexloom.corpus.dates import AmbiguousDate, as_time

Cells = Mapping[str, Any]
Getter = Callable[[Cells], Any]  # It raises a `ValueError` that names the column if a cell cannot be read.


class Kind(Enum):
    """Where two kinds meet, the earlier one decides how both are read."""

    TIME = auto()
    TRUTH = auto()
    NUMBER = auto()
    TEXT = auto()
    CELL = auto()  # as it was stored


class Term(NamedTuple):
    kind: Kind
    get: Getter
    column: str | None = None  # the first that it reads, or None if it is a constant


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def _substring(text: str, start: Decimal, length: Decimal | None = None) -> str:
    return text[max(int(start) - 1, 0) : None if length is None else max(int(start + length) - 1, 0)]


_ORDERS = {exp.LT: operator.lt, exp.LTE: operator.le, exp.GT: operator.gt, exp.GTE: operator.ge}
_NUMBERS, _TEXTS = {"this": Kind.NUMBER, "expression": Kind.NUMBER}, {"this": Kind.TEXT, "expression": Kind.TEXT}
# Each has its result's kind, its function, and the kinds of its arguments. It is NULL if any argument is.
_FUNCTIONS: dict[type[Node], tuple[Kind, Callable[..., Any], dict[str, Kind]]] = {
    exp.Not: (Kind.TRUTH, operator.not_, {"this": Kind.TRUTH}),
    exp.Neg: (Kind.NUMBER, lambda a: Decimal(a).copy_negate(), _NUMBERS),
    exp.Abs: (Kind.NUMBER, abs, _NUMBERS),
    exp.Add: (Kind.NUMBER, operator.add, _NUMBERS),
    exp.Sub: (Kind.NUMBER, operator.sub, _NUMBERS),
    exp.Mul: (Kind.NUMBER, operator.mul, _NUMBERS),
    exp.Div: (Kind.NUMBER, lambda a, b: Decimal(a) / b if b else None, _NUMBERS),
    exp.Mod: (Kind.NUMBER, lambda a, b: Decimal(a) % b if b else None, _NUMBERS),
    exp.Lower: (Kind.TEXT, str.lower, _TEXTS),
    exp.Upper: (Kind.TEXT, str.upper, _TEXTS),
    exp.Trim: (Kind.TEXT, str.strip, _TEXTS),
    exp.DPipe: (Kind.TEXT, operator.add, _TEXTS),
    exp.Length: (Kind.NUMBER, len, _TEXTS),
    exp.StartsWith: (Kind.TRUTH, str.startswith, _TEXTS),
    exp.EndsWith: (Kind.TRUTH, str.endswith, _TEXTS),
    exp.Substring: (Kind.TEXT, _substring, {"this": Kind.TEXT, "start": Kind.NUMBER, "length": Kind.NUMBER}),
    exp.Date: (Kind.TIME, _midnight, {"this": Kind.TIME}),
    exp.Year: (Kind.NUMBER, operator.attrgetter("year"), {"this": Kind.TIME}),
    exp.Month: (Kind.NUMBER, operator.attrgetter("month"), {"this": Kind.TIME}),
}


def _constant(kind: Kind, value: Any) -> Term:
    return Term(kind, lambda _: value)


def _column_of(terms: Iterable[Term]) -> str | None:
    return next((term.column for term in terms if term.column), None)


def _applied(kind: Kind, function: Callable[..., Any], *terms: Term) -> Term:
    """Apply a function that is NULL if any of its arguments is."""
    column, (first, *others) = _column_of(terms), (term.get for term in terms)

    def get(cells: Cells) -> Any:
        if (value := first(cells)) is None:
            return None
        values = [value]
        for each in others:
            if (value := each(cells)) is None:
                return None
            values.append(value)
        try:
            return function(*values)
        except ValueError as error:
            raise ValueError(f"the value of {column!r} {error}") from error
        except ArithmeticError:
            raise ValueError(f"the value of {column!r} is too large to compute with. Mend it") from None

    if column:
        return Term(kind, get, column)
    with suppress(ValueError):
        return _constant(kind, get({}))
    raise BadCondition("has a value that does not suit what it is compared with. Write dates as '2027-01-31'")


def _connected(decisive: bool, terms: Sequence[Term]) -> Term:
    """Give OR if `decisive` is true, and else AND. A cell that cannot be read matters only if no other part decides."""
    getters = [term.get for term in terms]

    def get(cells: Cells) -> bool | None:
        result: bool | None = not decisive
        failure = None
        for each in getters:
            try:
                value: object = each(cells)
            except ValueError as error:
                failure = failure or error
                continue
            if value is decisive:
                return decisive
            if value is None:
                result = None
        if failure:
            raise failure
        return result

    return terms[0] if len(terms) == 1 else Term(Kind.TRUTH, get, _column_of(terms))


def _like(pattern: str, escape: str | None, flags: int) -> re.Pattern[str]:
    """`fnmatch` writes an expression that never backtracks far."""
    parts = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    wild = "".join({"%": "*", "_": "?"}.get(part) or glob.escape(part[-1]) for part in parts)
    return re.compile(fnmatch.translate(wild), flags)


def _unsupported(node: Node) -> BadCondition:
    if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp | exp.Interval) or node.name.lower() == "now":
        return BadCondition("depends on today's date. Use corpus.date_column and corpus.window_days for that")
    what = "a subquery" if node.find(exp.Query) else "a function" if isinstance(node, exp.Func) else "an operator"
    return BadCondition(
        f"has {what} that lexloom does not run. It has comparisons, AND, OR, NOT, IN, BETWEEN, LIKE, ILIKE, IS NULL, "
        "arithmetic, CAST, coalesce, lower, upper, trim, length, substring, starts_with, ends_with, abs, date, year "
        "and month"
    )


def _only(node: Node, *arguments: str) -> None:
    """An option that is not implemented must not be ignored."""
    if any(value and key not in (*arguments, "negate", "safe") for key, value in node.args.items()):
        raise _unsupported(node)


class _Compiler:
    def __init__(self, date_format: str | None) -> None:
        self._as_time = partial(as_time, spelling=date_format)
        self._readers: dict[Kind, Callable[[Any], Any]] = {
            Kind.TIME: self._as_time,
            Kind.TRUTH: as_truth,
            Kind.NUMBER: as_number,
            Kind.TEXT: as_string,
        }

    def _read(self, term: Term, kind: Kind) -> Term:
        return term if kind in (term.kind, Kind.CELL) else _applied(kind, self._readers[kind], term)

    def _alike(self, *values: Any) -> list[Any]:
        """Read cells as numbers if all are, or else as dates if all are, or else as text."""
        with suppress(ValueError):
            return list(map(as_number, values))
        times, doubt = [], None
        for value in values:
            try:
                times.append(self._as_time(value))
            except AmbiguousDate as error:
                doubt = error
            except ValueError:
                return list(map(as_string, values))
        if doubt:
            raise doubt
        return times

    def _kind_between(self, left: Term, right: Term, is_order: bool) -> Kind:
        kind = min(left.kind, right.kind, key=lambda kind: kind.value)
        literal, other = (right, left) if left.column else (left, right)
        if kind is not Kind.TEXT or literal.column or other.kind is not Kind.CELL or (text := literal.get({})) is None:
            return kind
        with suppress(ValueError):
            as_number(text)
            return Kind.CELL if is_order else kind  # '017' is not 17, but '10' comes after '4'.
        try:
            year = self._as_time(text).year
        except AmbiguousDate:
            return Kind.TIME if is_order else kind  # Reading it as one then refuses it.
        except ValueError:
            return kind
        return Kind.TIME if is_order or 1900 <= year < 2100 else kind  # '1001-01-02' is rather an account.

    def _compared(self, test: Callable[[Any, Any], bool], left: Term, right: Term) -> Term:
        kind = self._kind_between(left, right, test is not operator.eq)
        if kind is Kind.CELL:
            return _applied(Kind.TRUTH, lambda a, b: test(*self._alike(a, b)), left, right)
        return _applied(Kind.TRUTH, test, self._read(left, kind), self._read(right, kind))

    def _any_equal(self, pairs: Iterable[tuple[Node, Node]]) -> list[Term]:
        """Constants that one term may equal become a set, so a thousand forgotten customers cost no more than one."""
        terms, sets = list[Term](), defaultdict[tuple[Node, Kind], set[Any]](set)
        for pair in pairs:
            (node, left), (_, right) = sorted(((each, self.term(each)) for each in pair), key=lambda x: not x[1].column)
            kind = self._kind_between(left, right, is_order=False)
            if right.column or (value := self._read(right, kind).get({})) is None:
                terms.append(self._compared(operator.eq, left, right))
            else:
                sets[node, kind] |= spellings(value) if (left.kind, kind) == (Kind.CELL, Kind.TEXT) else {value}
        for (node, kind), values in sets.items():
            terms.append(_applied(Kind.TRUTH, values.__contains__, self._read(self.term(node), kind)))
        return terms

    def any_of(self, nodes: Iterable[Node]) -> Term:
        pairs, others = list[tuple[Node, Node]](), list[Term]()
        for node in nodes:
            for part in node.flatten() if isinstance(node, exp.Or) else [node]:
                if isinstance(part, exp.EQ | exp.In):
                    _only(part, "this", "expression", "expressions")
                    values = [part.expression] if isinstance(part, exp.EQ) else part.expressions
                    if column_name(part.this) and any(each.is_string and not tidied(each.name) for each in values):
                        raise BadCondition("looks for a text that stands for NULL, as an empty one does. Write IS NULL")
                    pairs += [(part.this, value) for value in values]
                else:
                    others.append(self._read(self.term(part), Kind.TRUTH))
        return _connected(True, [*self._any_equal(pairs), *others])

    def _equal(self, node: Node) -> Term:
        return self._any_equal([(node.this, node.expression)])[0]

    def _matches(self, node: Node, escape: str | None = None) -> Term:
        if not isinstance(node, exp.Like | exp.ILike) or not node.expression.is_string:
            raise BadCondition("needs a pattern in single quotes after LIKE")
        pattern = _like(node.expression.name, escape, re.IGNORECASE if isinstance(node, exp.ILike) else 0)
        wanted, text = not node.args.get("negate"), self._read(self.term(node.this), Kind.TEXT)
        return _applied(Kind.TRUTH, lambda value: bool(pattern.match(value)) is wanted, text)

    def _is(self, node: Node) -> Term:
        term, wanted = self.term(node.this), not node.args.get("negate")
        if not isinstance(node.expression, exp.Null | exp.Boolean):
            raise _unsupported(node)
        value = node.expression.to_py()
        get = (term if value is None else self._read(term, Kind.TRUTH)).get
        return Term(Kind.TRUTH, lambda cells: (get(cells) is value) is wanted, term.column)

    def _is_same(self, node: Node) -> Term:
        equal, left, right = self._equal(node), self.term(node.this).get, self.term(node.expression).get
        wanted = isinstance(node, exp.NullSafeEQ)
        return equal._replace(
            get=lambda cells: (equal.get(cells) or (left(cells) is None and right(cells) is None)) is wanted
        )

    def _cast(self, node: exp.Cast) -> Term:
        _only(node, "this", "to")
        term, to = self.term(node.this), node.to
        if isinstance(node, exp.TryCast) or to.expressions:
            raise _unsupported(node)
        if to.is_type("date"):
            return _applied(Kind.TIME, _midnight, self._read(term, Kind.TIME))
        if to.is_type(*exp.DataType.INTEGER_TYPES):
            return _applied(Kind.NUMBER, int, self._read(term, Kind.NUMBER))
        for kind, types in (
            (Kind.TIME, ["timestamp", "timestamptz", "datetime"]),
            (Kind.TRUTH, ["boolean"]),
            (Kind.NUMBER, exp.DataType.REAL_TYPES),
            (Kind.TEXT, exp.DataType.TEXT_TYPES),
        ):
            if to.is_type(*types):
                return self._read(term, kind)
        raise _unsupported(node)

    def _first_known(self, nodes: Sequence[Node]) -> Term:
        terms = list(map(self.term, nodes))
        return Term(
            Kind.CELL,
            lambda cells: next((value for term in terms if (value := term.get(cells)) is not None), None),
            _column_of(terms),
        )

    def term(self, node: Node) -> Term:
        if name := column_name(node):
            return Term(Kind.CELL, operator.itemgetter(name), name)
        match node:
            case exp.Paren():
                return self.term(node.this)
            case exp.Null():
                return _constant(Kind.CELL, None)
            case exp.Boolean():
                return _constant(Kind.TRUTH, node.this)
            case exp.Literal():
                return self._read(_constant(Kind.TEXT, node.name), Kind.TEXT if node.is_string else Kind.NUMBER)
            case exp.Or() | exp.EQ() | exp.In():
                return self.any_of([node])
            case exp.And():
                return _connected(False, [self._read(self.term(part), Kind.TRUTH) for part in node.flatten()])
            case exp.NEQ():
                return _applied(Kind.TRUTH, operator.not_, self._equal(node))
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE():
                return self._compared(_ORDERS[type(node)], self.term(node.this), self.term(node.expression))
            case exp.Between():
                _only(node, "this", "low", "high")
                term, low, high = (self.term(node.args[key]) for key in ("this", "low", "high"))
                ends = self._compared(operator.ge, term, low), self._compared(operator.le, term, high)
                return _connected(False, ends)
            case exp.Is():
                return self._is(node)
            case exp.NullSafeEQ() | exp.NullSafeNEQ():
                return self._is_same(node)
            case exp.Like() | exp.ILike():
                return self._matches(node)
            case exp.Escape() if len(node.expression.name) == 1:
                return self._matches(node.this, node.expression.name)
            case exp.Cast():
                return self._cast(node)
            case exp.Coalesce():
                return self._first_known([node.this, *node.expressions])
        if type(node) not in _FUNCTIONS:
            raise _unsupported(node)
        result, function, kinds = _FUNCTIONS[type(node)]
        _only(node, *kinds)
        arguments = [self._read(self.term(node.args[key]), kind) for key, kind in kinds.items() if node.args.get(key)]
        return _applied(result, function, *arguments)


def predicate(trees: Sequence[Node], date_format: str | None = None) -> Getter:
    """Make the function that tells whether a row meets any of the conditions: True, False or None."""
    try:
        return _Compiler(date_format).any_of(trees).get
    except RecursionError:
        raise BadCondition("is nested too deeply. Write a list of values with IN") from None
