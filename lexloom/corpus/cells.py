"""A cell's value as a number, a truth or text, so that the format which stored it makes no difference.

A `ValueError` completes a sentence about the value. It never quotes that, since it may name a customer.
"""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

# CSV cannot tell an empty text from a missing one, and exports write the latter as these words.
_MISSING = {"", "NULL", "\\N", "NaN"}
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,4})?")
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True)
_TRUTHS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False)


def tidied(value: Any) -> Any:
    """Give None for a missing value, and text without the spaces around it."""
    if isinstance(value, str):
        return None if (value := value.strip()) in _MISSING else value
    return None if value != value else value  # pandas writes a missing value as NaN


def as_number(value: Any) -> int | Decimal:
    """Numbers are exact, so that a long id keeps its last digits and 4.1 equals 4.1."""
    if isinstance(value, int | Decimal):
        return value
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, str):
        if value.isdecimal() or _NUMBER.fullmatch(value):
            return Decimal(value)
        if value.lower() in ("true", "false"):
            return _TRUTHS[value.lower()]
    raise ValueError("is not a number. Mend it, or compare it with text in single quotes")


def as_truth(value: Any) -> bool:
    if (truth := _TRUTHS.get(str(value).lower())) is None:
        raise ValueError("is neither true nor false. Mend it, or compare it with a value")
    return truth


def as_string(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        raise ValueError("is a list or an object. Name one value, by a path such as customer.id")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):  # A column of ids becomes one of floats once it has a gap.
        digits = format(as_number(value), "f")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return value.isoformat() if isinstance(value, datetime) else str(value)


def spellings(text: str) -> set[str]:
    """Give the ways in which CSV may spell the value that a typed format would give as this text."""
    text = text.strip()
    if text.lower() in ("true", "false"):
        return {text, text.lower(), text.title(), text.upper()}
    whole = text.removesuffix(".0")
    return {whole, f"{whole}.0"} if whole.removeprefix("-").isdecimal() else {text}
