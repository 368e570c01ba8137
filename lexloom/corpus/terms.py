"""Protected terms: find them before anything is split, and fence each in as one token."""

import unicodedata
from collections.abc import Collection
from itertools import repeat

import polars as pl

# Cleaned text has no control characters, so these cannot be mistaken for text.
OPEN, CLOSE = "\x01", "\x02"


def _is_unspaced(character: str) -> bool:
    """Tell whether a character's script puts no spaces between words, as Han, kana, Thai and Lao do."""
    return unicodedata.east_asian_width(character) == "W" or "\u0e00" <= character <= "\u0eff"


def is_inside_word(edge: str, beyond: str) -> bool:
    continues = bool(beyond) and unicodedata.category(beyond)[0] in "LNM"
    return continues and not _is_unspaced(edge) and not _is_unspaced(beyond)


def _fenced(text: str, starts: list[int], terms: list[str], placeholders: Collection[str]) -> str:
    pieces: list[str] = []
    done = 0
    for start, term in sorted(zip(starts, terms, strict=True), key=lambda match: (match[0], -len(match[1]))):
        end = start + len(term)
        before, after = text[max(start - 1, 0) : start], text[end : end + 1]
        is_inside = is_inside_word(term[0], before) or is_inside_word(term[-1], after)
        if start >= done and (term in placeholders or not is_inside):
            pieces += text[done:start], OPEN, term.replace(" ", "_"), CLOSE
            done = end
    return "".join(pieces) + text[done:]


def fence_terms(segments: pl.Series, terms: Collection[str], placeholders: Collection[str]) -> pl.Series:
    """Mark each term as one token, with underscores for spaces. The leftmost term wins, then the longest."""
    rows = segments.str.contains_any(list(terms)).arg_true()
    texts, patterns = segments.gather(rows), [*terms, *placeholders]
    starts, found = texts.str.find_many(patterns, overlapping=True), texts.str.extract_many(patterns, overlapping=True)
    fenced = list(map(_fenced, texts, starts.to_list(), found.to_list(), repeat(placeholders)))
    return segments.clone().scatter(rows, pl.Series(fenced, dtype=pl.String))
