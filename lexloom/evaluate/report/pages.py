"""The templates, and how each kind of page keeps text as text."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~#!$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def markdown_text(value: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(str(value).split()))


def _number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:,.{0 if isinstance(value, int) else digits}f}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=lambda name: ".html" in (name or ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "md": markdown_text,
        "number": _number,
        "share": lambda value, digits=0: f"{value:.{digits}%}",
        "literal": lambda value: json.dumps(value, ensure_ascii=False),
    }
    return environment


def render(name: str, facts: Mapping[str, Any]) -> str:
    return _environment().get_template(f"{name}.jinja").render(facts)
