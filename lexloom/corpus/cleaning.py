"""Make text uniform. Each function takes and gives a column of strings."""

import html
import re
from html.entities import html5

import polars as pl

from lexloom.corpus.chinese import simplify
from lexloom.corpus.columns import HAN, rewrite_matching
from lexloom.corpus.privacy import mask_patterns, mask_private
from lexloom.settings.sections import TextSettings

_BLOCKS = (
    "address|article|aside|blockquote|body|br|caption|dd|details|div|dl|dt|figcaption|figure|footer|form|h1|h2|h3|"
    "h4|h5|h6|head|header|hr|html|li|main|nav|ol|p|pre|section|summary|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
BLOCK_TAGS = _BLOCKS.split("|")
_INLINE_TAGS = (
    "a|abbr|b|big|button|center|cite|code|del|em|font|i|iframe|img|input|ins|kbd|label|link|mark|meta|nowiki|"
    "onlyinclude|q|ref|s|small|span|strike|strong|sub|sup|templatestyles|time|tt|u|var|wbr"
)
# A tag has a known name or a form that prose never has, so that "a<b and c>d" and the ticker <IBM> stay text.
_ATTRIBUTES = r"(?:\s+[\w:-]+(?:\s*=[^<>]*)?)?\s*/?>"
_OTHER_TAG = r"""</[a-z][\w:-]*>|<[a-z][\w:-]*\s*/>|<\w+:\w+>|<[a-z][\w:-]*\s+[\w:-]+=["'][^<>]*>|<\?xml[^<>]*>"""
_HIDDEN = r"(?is)<!--.*?-->|<!doctype[^<>]*>|<script[\s>].*?</script\s*>|<style[\s>].*?</style\s*>"
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
_MAY_BE_MARKUP = rf"<[A-Za-z/!?]|{_ENTITY}"
# A joiner after an emoji is part of it. Elsewhere these characters are unseen and would split words.
_INVISIBLE = (
    r"(\p{Extended_Pictographic}\p{Emoji_Modifier}?)\x{FE0F}?(\x{200D})"
    r"|\x1b\[[0-9;]*[A-Za-z]"  # a terminal's colour code
    r"|[\p{Cf}\p{Cc}\p{Variation_Selector}\x{34F}--\s\x1c-\x1f]"
)
_UNUSUAL = r"[^\n\t -~À-ÿ–—“”\x{4E00}-\x{9FFF}]"
# NFKC would glue these to the word before as letters, or turn an apostrophe into an accent.
_LOOK_ALIKES = {"™": " ", "℠": " ", "’": "'", "ʼ": "'", "´": "'", "‐": "-", "‑": "-"}


def _decode_entity(match: re.Match[str]) -> str:
    entity = match[0]
    if entity[1] == "#":
        return html.unescape(entity)
    return html5.get(entity[1:]) or html5.get(entity[1:].lower(), entity)


def _rows_matching(texts: pl.Series, pattern: str) -> pl.Series:
    return texts.str.contains(pattern).arg_true()


def _normalize_characters(texts: pl.Series) -> pl.Series:
    """Only lines with an unusual character are worked on: in English, few."""
    if not len(_rows_matching(texts, _UNUSUAL)):
        return texts
    lines = texts.str.split("\n").to_frame("text").with_row_index("row").explode("text")
    rows = _rows_matching(lines["text"], _UNUSUAL)
    normal = (
        lines["text"]
        .gather(rows)
        .str.replace_many(_LOOK_ALIKES)
        .str.strip_suffix("\r")
        .str.replace_all(r"[\r\x{85}\x{2028}\x{2029}]", "\n")
        .str.replace_all(_INVISIBLE, "${1}${2}")
        .str.normalize("NFKC")
    )
    lines = lines.with_columns(text=lines["text"].scatter(rows, normal)).set_sorted("row")
    return lines.group_by("row", maintain_order=True).agg(pl.col("text").str.join("\n"))["text"]


def _strip_markup(texts: pl.Series) -> pl.Series:
    stripped = (
        texts.str.replace_all(_HIDDEN, " ")
        .str.replace_all(rf"(?i)</?(?:{_BLOCKS}){_ATTRIBUTES}", "\n\n")
        .str.replace_all(rf"(?i)</?(?:{_INLINE_TAGS}){_ATTRIBUTES}", "")
        .str.replace_all(f"(?i){_OTHER_TAG}", " ")
    )
    return rewrite_matching(stripped, _ENTITY, lambda text: re.sub(_ENTITY, _decode_entity, text))


def plain_text(texts: pl.Series) -> pl.Series:
    """Normalise characters and remove markup, however many times it was escaped. Lines stay as they are."""
    texts = _normalize_characters(texts).clone()
    rows = _rows_matching(texts, _MAY_BE_MARKUP)
    while len(rows):
        before = texts.gather(rows)
        after = _normalize_characters(_strip_markup(before))
        texts = texts.scatter(rows, after)
        rows = rows.filter((after != before) & after.str.contains(_MAY_BE_MARKUP))
    return texts


def _lowercase(segments: pl.Series) -> pl.Series:
    segments = segments.str.to_lowercase()
    # A small letter may compose with a mark where its capital does not.
    rows = _rows_matching(segments, r"\p{M}")
    return segments.scatter(rows, segments.gather(rows).str.normalize("NFKC"))


def _mask(segments: pl.Series, settings: TextSettings) -> pl.Series:
    return mask_patterns(mask_private(segments) if settings.mask_private else segments, settings.mask_patterns)


def fold(segments: pl.Series, settings: TextSettings) -> pl.Series:
    """Remove from segments of plain text what is private, and the differences that tokens should not show."""
    segments = _mask(
        segments.str.replace_all(r"[\s\x1c-\x1f]{2,}|[\s\x1c-\x1f--\x20]", " ").str.strip_chars(), settings
    )
    if settings.pretokenized:
        return segments
    if settings.simplify:
        segments = rewrite_matching(segments, HAN, simplify)
    if settings.lowercase:
        segments = _lowercase(segments)
    if settings.fold_digits:
        segments = segments.str.replace_all(r"\d", "0")
    # A pattern may be written for the folded text.
    return _mask(segments, settings) if settings.mask_patterns or settings.fold_digits else segments
