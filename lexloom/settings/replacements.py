"""The syntax of `text.replace`. Its patterns run in Polars, whose engine never backtracks."""

import re

from lexloom._utils.lazy import pl

# A group's number, as in $1, ${1} or \1; an escaped $ or \; or a $ or \ that is neither.
_REFERENCE = re.compile(r"[$\\]([0-9]+)|\$\{([0-9]+)\}|\$(\$)|\\(\\)|[$\\]")
# Between them, these have every kind of place at which a pattern could match nothing.
_PLACES = ["", "ʬʬ", "¤¤ʬ¤¤", "__\n\n__"]


def as_whole_words(pattern: str, is_ascii: bool = False) -> str:
    """Give a pattern that ignores case, and neither starts nor ends between two letters or digits."""
    flags = "-u" if is_ascii else ""
    return rf"(?i)(?{flags}:\b|\b{{start-half}})(?:{pattern})(?{flags}:\b|\b{{end-half}})"


def parts_of(replacement: str) -> list[str | int]:
    """Split a replacement into its own text and the numbers of the groups that it quotes."""
    parts: list[str | int] = []
    done = 0
    for found in _REFERENCE.finditer(replacement):
        number, escaped = found[1] or found[2], found[3] or found[4]
        if not (number or escaped):
            raise ValueError(f"{replacement!r} has a lone {found[0]}; write it twice, or quote a group as $1")
        parts += replacement[done : found.start()], int(number) if number else escaped
        done = found.end()
    return [*parts, replacement[done:]]


def check_pair(pattern: str, replacement: str) -> None:
    try:
        places = pl.Series(_PLACES)
        found, groups = places.str.extract_all(pattern), len(places.str.extract_groups(pattern).struct.fields)
        places.str.contains(as_whole_words(pattern))
    except pl.exceptions.ComputeError as error:
        reason = str(error).partition("\n\n")[0].rpartition("error: ")[2].rstrip(".")
        raise ValueError(f"{pattern!r} cannot be used as a regular expression ({reason})") from None
    if found.list.contains("").any():
        raise ValueError(f"{pattern!r} matches empty text; use + for *")
    if lacking := [part for part in parts_of(replacement) if isinstance(part, int) and part > groups]:
        raise ValueError(f"{replacement!r} quotes group {lacking[0]}, which {pattern!r} lacks; write $$ for a dollar")
