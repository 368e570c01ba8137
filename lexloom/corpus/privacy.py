"""Replace what could identify a person with a placeholder, since the vocabulary gets published."""

import re
from collections.abc import Sequence

import polars as pl

from lexloom.corpus.columns import rewrite_matching

URL, EMAIL, PHONE, CARD, ID, PRIVATE = PLACEHOLDERS = "<url>", "<email>", "<phone>", "<card>", "<id>", "<private>"

# Chinese runs up to an address with no space, so Han characters end one.
_LETTER = r"[\p{L}\p{N}\p{M}--\p{Han}\p{Hiragana}\p{Katakana}]"
_EMAIL = rf"(?:{_LETTER}|[_%+])(?:{_LETTER}|[._%+'\-])*@(?:(?:{_LETTER}|-)+\.)+[A-Za-z]{{2,}}"
# A comma or the like is inside an address only if more of the address follows it.
_PATH = rf"(?:[.,;:!?'()\[\]]*(?:{_LETTER}|[/_~#@$&*+=%|\-]))+"
_URLS = [
    rf"(?i-u:https?|s?ftps?|file|wss?)://{_PATH}",
    rf"(?-u:\b)(?i-u:www)\.{_PATH}",
    rf"(?:[A-Za-z0-9\-]+\.)+(?i-u:com|org|net|edu|gov|io|cn|uk|de|co|ly|me)/{_PATH}",
]
_DIGIT = r"(?:[0-9][ ().\-]{0,3})"
# Every number below has one of these, and a range of years has none.
_MANY_DIGITS = rf"{_DIGIT}{{9}}|[+EGeg]{_DIGIT}{{8}}|0{_DIGIT}{{7}}|[0-9]{{6}}\("
_NUMBERS = {
    ID: [
        r"[1-9]\d{5}[ -]?(?:19|20)\d\d[01]\d[0-3]\d[ -]?\d{3}[\dXx]",  # China's resident number
        r"\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}",  # the US social security number
        r"[A-Za-z]{2}\d\d(?: ?[A-Za-z]{4})?(?: ?\d{4}){3,7}(?: ?\d{1,3})?",  # an IBAN
        r"[A-Za-z][12]\d{8}|[A-Za-z]{1,2}\d{6}\([\dAa]\)|[EGeg]\d{8}",  # Taiwan's, Hong Kong's, a Chinese passport
    ],
    CARD: [r"\d{13,19}", r"[3-6]\d{3}(?:[ .-]\d{4}){3}(?:[ -]\d{3})?", r"3\d{3}[ -]\d{6}[ -]\d{4,5}"],
    PHONE: [
        r"\+\d(?:[ ().-]{0,2}\d){7,14}",
        r"(?:(?:00)?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}",
        r"(?:1[ .-]?)?(?:\(\d{3}\)[ -]?|\d{3}[ .-])\d{3}[ .-]\d{4}",
        r"(?:\(0\d{1,4}\) ?|0[1-9]\d{0,3}[ -])(?:\d{3,4}[ -]?\d{4}|\d{3}[ -]?\d{3})",
        r"0[1-9](?:[ .-]\d\d){4}",
        r"(?!\d+0{6})\d{10,12}",  # but not a round amount
    ],
}
_ANY_NUMBER = re.compile(
    # Not inside a product code or a decimal, unless it is unmistakable.
    r"(?:(?<![A-Za-z\d])(?<!\d\.)|(?=\d{10}|\+\d{8}|\d{3,4}-\d{3,4}-\d{3})(?<!\d)(?<!\d\.)|(?=1[3-9]\d{9}(?!\d))(?<=\.))(?:"
    + "|".join(f"(?P{name}{'|'.join(patterns)})" for name, patterns in _NUMBERS.items())
    + r")(?!\d)",
    re.ASCII,
)
_CARD_LIKE = re.compile(r"(?<![\d.])(?:\d{4}-){3}\d{4}(?!\d)", re.ASCII)


def _mask_numbers(text: str) -> str:
    return _ANY_NUMBER.sub(lambda match: f"<{match.lastgroup}>", _CARD_LIKE.sub(CARD, text))


def may_be_private(text: str) -> bool:
    return bool(re.search(rf"[@/]|(?i:www)\.|{_MANY_DIGITS}", text))


def mask_private(segments: pl.Series) -> pl.Series:
    segments = segments.str.replace_all(_URLS[0], URL).str.replace_all(_EMAIL, EMAIL)
    for pattern, sign in zip(_URLS[1:], (r"(?i-u:www)\.", r"\.[A-Za-z]{2,3}/"), strict=True):
        rows = segments.str.contains(sign).arg_true()
        segments = segments.scatter(rows, segments.gather(rows).str.replace_all(pattern, URL))
    return rewrite_matching(segments, _MANY_DIGITS, _mask_numbers)


def mask_patterns(segments: pl.Series, patterns: Sequence[str]) -> pl.Series:
    """The user's own regular expressions, in any letter case."""
    placeholder = re.compile(f"({'|'.join(PLACEHOLDERS)})")
    compiled = [re.compile(pattern, re.IGNORECASE) for pattern in patterns]

    def mask(text: str) -> str:
        for pattern in compiled:
            if pattern.search(text):
                parts = placeholder.split(text)
                parts[::2] = [pattern.sub(PRIVATE, part) for part in parts[::2]]
                text = "".join(parts)
        return text

    return rewrite_matching(segments, "", mask) if patterns else segments
