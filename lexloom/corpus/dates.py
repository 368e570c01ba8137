"""Dates and times as people store them. A spelling that has two readings is refused."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

EPOCH_FORMAT = "%s"  # for seconds since 1970, which `strptime` lacks

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d\d)|\d{8}T")
_NUMBER = re.compile(r"(\d+)(?:\.\d+)?")
# By the number of digits, which puts a time since 1970 between 1973 and 2286.
_PER_SECOND = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 15: 10**6, 16: 10**6, 18: 10**9, 19: 10**9}
_PACKED = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_CLOCK = re.compile(
    r"""(?:(?<=\d)t|(?<!\d))(?P<before>上午|下午)?\s*(?P<hour>(?<!\d)\d\d?)[:时時点點](?P<minute>\d\d?)分?
    (?::?(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?秒?)?\s*(?P<after>[ap]\.?m\b\.?)?
    \s*(?P<zone>(?:z|utc?|gmt|[ecmp][sd]t)\b)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?
    (?:\s*(?:\([^)]*\)|\[[^]]*\]|utc\b))?""",
    re.VERBOSE,
)
# These are the zones of RFC 2822, except for CST, which is China's time as well as Chicago's.
_ZONES = {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_MONTHS = {name.lower(): at for names in (calendar.month_name, calendar.month_abbr) for at, name in enumerate(names)}
_MONTHS["sept"] = 9
_FILLERS = {*map(str.lower, [*calendar.day_name, *calendar.day_abbr]), "st", "nd", "rd", "th", "of", "at"}
_HAN_FILLERS = re.compile(r"(?:星期|周|週)[一二三四五六日天]|[年月日号號]")


class AmbiguousDate(ValueError):
    """The message completes a sentence about the value. It quotes that, since it is known to be a date."""

    def __init__(self, text: str, doubt: str, example: str | None) -> None:
        fix = f"Set corpus.date_format, such as to {example!r}" if example else "Save the column as dates"
        super().__init__(f"is the ambiguous date {text!r}: {doubt}. {fix}")


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _since_1970(text: str, per_second: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(Decimal(text) * 10**6 / per_second))


def _from_number(text: str, digits: str) -> datetime:
    per_second, packed = _PER_SECOND.get(len(digits)), _PACKED.get(len(digits))
    if packed and digits.startswith("20" if per_second else ("19", "20")):
        try:
            moment = _in_utc(datetime.strptime(digits, packed))
        except ValueError:
            pass
        else:
            if per_second:
                raise AmbiguousDate(text, "it may also count the time since 1970", packed)
            return moment
    if per_second:
        return _since_1970(text, per_second)
    if len(digits) == 5:
        raise AmbiguousDate(text, "it may count the days since 1900, 1904 or 1970", None)
    if len(digits) == 6:
        raise AmbiguousDate(text, "its year may have two digits", "%y%m%d")
    raise ValueError


def _time_of_day(clock: re.Match[str], text: str) -> timedelta:
    """Give the time since the day's midnight in UTC."""
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if half := clock["before"] or clock["after"]:
        hour = hour % 12 + (12 if half[0] in "p下" else 0)
    if hour > 24 or minute > 59 or second > 60:
        raise ValueError
    if clock["sign"]:
        ahead = int(f"{clock['sign']}1") * (60 * int(clock["hours"]) + int(clock["minutes"] or 0))
    elif clock["zone"] == "cst":
        raise AmbiguousDate(text, "CST is a zone in both China and America", "%Y-%m-%d %H:%M:%S CST")
    else:
        ahead = 60 * _ZONES.get(clock["zone"], 0)
    return timedelta(hours=hour, minutes=minute - ahead, seconds=second + float(f"0.{clock['fraction'] or 0}"))


def _day(words: str, text: str, has_format: bool) -> datetime:
    parts = [part for part in re.findall(r"\d+|[^\W\d]+", _HAN_FILLERS.sub(" ", words)) if part not in _FILLERS]
    numbers, months = [part for part in parts if part.isdigit()], [_MONTHS[part] for part in parts if part in _MONTHS]
    widths = sorted(map(len, numbers))
    if len(parts) != 3 or len(numbers) + len(months) != 3 or len(months) > 1 or widths[-2] > 2:
        raise ValueError
    if widths[-1] == 2 and not has_format:
        raise AmbiguousDate(text, "its year has two digits", "%d-%b-%y" if months else "%d/%m/%y")
    if widths[-1] != 4:
        raise ValueError
    year = max(numbers, key=len)
    rest = [int(number) for number in numbers if number != year]
    if not months and year != numbers[0]:
        if has_format or year != numbers[-1]:  # A format has said which comes first, and this does not fit it.
            raise ValueError
        if rest[0] != rest[1] and max(rest) <= 12:
            mark = re.findall(r"\d(\D+)\d", words)[0]
            raise AmbiguousDate(text, "either its day or its month may come first", f"%d{mark}%m{mark}%Y")
        rest.sort()
    month, day = *months, *rest
    return datetime(int(year), month, day, tzinfo=UTC)


@lru_cache(maxsize=4096)
def _from_text(text: str, spelling: str | None) -> datetime:
    if spelling:
        with suppress(ValueError, ArithmeticError):
            return _since_1970(text, 1) if spelling == EPOCH_FORMAT else _in_utc(datetime.strptime(text, spelling))
    if _ISO.match(text):
        with suppress(ValueError):
            return _in_utc(datetime.fromisoformat(text))
    if number := _NUMBER.fullmatch(text):
        return _from_number(text, number[1])
    if len(text) > 100:
        raise ValueError
    words = unicodedata.normalize("NFKC", text).lower()
    if clock := _CLOCK.search(words):
        rest = f"{words[: clock.start()]} {words[clock.end() :]}"
        return _day(rest, text, bool(spelling)) + _time_of_day(clock, text)
    return _day(words, text, bool(spelling))


def as_time(value: Any, spelling: str | None = None) -> datetime:
    """Give a value's moment in UTC, which is also its zone if it names none. `spelling` is tried first."""
    try:
        if isinstance(value, datetime):
            return _in_utc(value)
        if isinstance(value, date):
            return datetime(value.year, value.month, value.day, tzinfo=UTC)
        if isinstance(value, list | dict):
            raise ValueError
        return _from_text(value if isinstance(value, str) else str(value).removesuffix(".0"), spelling)
    except AmbiguousDate:
        raise
    except (ValueError, OverflowError):
        advice = f"as corpus.date_format ({spelling}) spells one" if spelling else "in a known spelling"
        raise ValueError(f"is not a date {advice}. Mend it, or set corpus.date_format") from None
    except re.error:
        raise ValueError("cannot be read by corpus.date_format, which has a code twice. Mend that") from None
