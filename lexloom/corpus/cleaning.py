"""Make text uniform. Each function takes and gives a column of strings."""

import html
import re
from html.entities import html5

import polars as pl

from lexloom.settings import TextSettings

_BLOCK_TAGS = (
    "address|article|aside|blockquote|body|br|caption|dd|div|dl|dt|figcaption|figure|footer|form|h[1-6]|head|"
    "header|hr|html|li|main|nav|ol|p|pre|section|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_INLINE_TAGS = (
    "a|abbr|b|big|button|center|cite|code|del|em|font|i|iframe|img|input|ins|kbd|label|link|mark|meta|nowiki|"
    "onlyinclude|q|ref|s|small|span|strike|strong|sub|sup|templatestyles|time|tt|u|var|wbr"
)
# Only known tags with real attributes are markup, so that "a<b and c>d" and the ticker <IBM> stay text.
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>"
_HIDDEN = r"(?is)<!--.*?-->|<!doctype[^<>]*>|<script[\s>].*?</script\s*>|<style[\s>].*?</style\s*>"
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
_MAY_BE_MARKUP = rf"<[A-Za-z/!]|{_ENTITY}"
# A joiner after an emoji is part of it. Elsewhere these characters are unseen and would split words.
_INVISIBLE = (
    r"(\p{Extended_Pictographic}\p{Emoji_Modifier}?)\x{FE0F}?(\x{200D})"
    r"|[\p{Cf}\p{Cc}\p{Variation_Selector}\x{34F}--\s]"
)
# NFKC would glue these to the word before as letters, or turn an apostrophe into an accent.
_LOOK_ALIKES = {"™": " ", "℠": " ", "’": "'", "ʼ": "'", "´": "'", "‐": "-", "‑": "-"}


def _decode_entity(match: re.Match[str]) -> str:
    entity = match[0]
    if entity[1] == "#":
        return html.unescape(entity)
    return html5.get(entity[1:]) or html5.get(entity[1:].lower(), entity)


def rows_matching(texts: pl.Series, pattern: str) -> pl.Series:
    return texts.str.contains(pattern).arg_true()


def _normalize_characters(texts: pl.Series) -> pl.Series:
    return (
        texts.str.replace_many(_LOOK_ALIKES)
        .str.replace_all(r"\r\n?|[\x{85}\x{2028}\x{2029}]", "\n")
        .str.replace_all(_INVISIBLE, "${1}${2}")
        .str.normalize("NFKC")
    )


def _strip_markup(texts: pl.Series) -> pl.Series:
    stripped = (
        texts.str.replace_all(_HIDDEN, " ")
        .str.replace_all(rf"(?i)</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}", "\n")
        .str.replace_all(rf"(?i)</?(?:{_INLINE_TAGS}){_ATTRIBUTES}", "")
    )
    return pl.Series([re.sub(_ENTITY, _decode_entity, text) for text in stripped], dtype=pl.String)


def plain_text(texts: pl.Series) -> pl.Series:
    """Normalise characters and remove markup, however many times it was escaped. Lines stay as they are."""
    texts = _normalize_characters(texts)
    rows = rows_matching(texts, _MAY_BE_MARKUP)
    while len(rows):
        before = texts.gather(rows)
        after = _normalize_characters(_strip_markup(before))
        texts = texts.scatter(rows, after)
        rows = rows.filter((after != before) & after.str.contains(_MAY_BE_MARKUP))
    return texts


def fold(segments: pl.Series, settings: TextSettings) -> pl.Series:
    """Remove the differences within a segment of plain text that tokens should not show."""
    segments = segments.str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
    if settings.lowercase:
        segments = segments.str.to_lowercase()
        # A small letter may compose with a mark where its capital does not.
        rows = rows_matching(segments, r"\p{M}")
        segments = segments.scatter(rows, segments.gather(rows).str.normalize("NFKC"))
    return segments
