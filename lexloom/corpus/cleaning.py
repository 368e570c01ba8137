"""Make text uniform. Each function takes and gives a column of strings."""

import html
import re
from html.entities import html5

import polars as pl

from lexloom.corpus.columns import HAN, rewrite_matching
from lexloom.corpus.privacy import mask_patterns
from lexloom.corpus.revisions import Rules
from lexloom.settings.sections import TextSettings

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
LOOK_ALIKES = {"™": " ", "℠": " ", "’": "'", "ʼ": "'", "´": "'", "‐": "-", "‑": "-"}


def _decode_entity(match: re.Match[str]) -> str:
    entity = match[0]
    if entity[1] == "#":
        return html.unescape(entity)
    return html5.get(entity[1:]) or html5.get(entity[1:].lower(), entity)


def _rows_matching(texts: pl.Series, pattern: str) -> pl.Series:
    return texts.str.contains(pattern).arg_true()


def normalize_characters(texts: pl.Series, rules: Rules) -> pl.Series:
    """Apply NFKC and drop invisible characters. Only lines with an unusual character are worked on, for speed."""
    if not len(unusual := _rows_matching(texts, _UNUSUAL)):
        return texts
    lines = texts.gather(unusual).str.split("\n").to_frame("text").with_row_index("row").explode("text")
    rows = _rows_matching(lines["text"], _UNUSUAL)
    visible = (
        lines["text"]
        .gather(rows)
        .str.replace_many(LOOK_ALIKES)
        .str.strip_suffix("\r")
        .str.replace_all(r"[\r\x{85}\x{2028}\x{2029}]", "\n")
        .str.replace_all(_INVISIBLE, "${1}${2}")
    )
    normal = rules.separate_numbers(visible).str.normalize("NFKC")
    lines = lines.with_columns(text=lines["text"].scatter(rows, normal)).set_sorted("row")
    joined = lines.group_by("row", maintain_order=True).agg(pl.col("text").str.join("\n"))["text"]
    return joined if len(joined) == len(texts) else texts.clone().scatter(unusual, joined)


def _unescape(text: str) -> str:
    return re.sub(_ENTITY, _decode_entity, text)


def strip_markup(texts: pl.Series, rules: Rules) -> pl.Series:
    """Remove tags and decode entities in normalised text, and again in what that uncovers."""
    rows = _rows_matching(texts, _MAY_BE_MARKUP)
    texts, before, rounds = texts.clone(), texts.gather(rows), 0
    while len(rows):
        after = normalize_characters(rewrite_matching(rules.strip_tags(before), _ENTITY, _unescape), rules)
        rounds += 1
        goes_on = (after != before) & after.str.contains(_MAY_BE_MARKUP) & (rounds != rules.markup_rounds)
        # A column keeps every string that was ever put in it, so it gets only the finished ones.
        texts = texts.scatter(rows.filter(~goes_on), after.filter(~goes_on))
        rows, before = rows.filter(goes_on), after.filter(goes_on)
    return texts


def may_be_markup(text: str, rules: Rules) -> bool:
    """This is false only for a text that `strip_markup` would leave alone."""
    if ("<" not in text and "&" not in text) or not re.search(_MAY_BE_MARKUP, text):
        return False
    return bool(re.search(_ENTITY, text)) or rules.may_have_tags(text)


def _lowercase(segments: pl.Series) -> pl.Series:
    segments = segments.str.to_lowercase()
    # A small letter may compose with a mark where its capital does not.
    rows = _rows_matching(segments, r"\p{M}")
    return segments.scatter(rows, segments.gather(rows).str.normalize("NFKC"))


def mask(segments: pl.Series, settings: TextSettings, rules: Rules) -> pl.Series:
    return mask_patterns(rules.mask_private(segments) if settings.mask_private else segments, settings.mask_patterns)


def single_spaced(segments: pl.Series) -> pl.Series:
    return segments.str.replace_all(r"[\s\x1c-\x1f]{2,}|[\s\x1c-\x1f--\x20]", " ").str.strip_chars()


def fold(segments: pl.Series, settings: TextSettings, rules: Rules) -> pl.Series:
    """Remove from single-spaced segments what is private, and the differences that tokens should not show."""
    segments = mask(segments, settings, rules)
    if settings.pretokenized:
        return segments
    if settings.simplify:
        segments = rewrite_matching(segments, HAN, rules.simplify)
    if settings.lowercase:
        segments = _lowercase(segments)
    if settings.fold_digits:
        segments = segments.str.replace_all(r"\d", "0")
    # A pattern may be written for the folded text.
    return mask(segments, settings, rules) if settings.mask_patterns or settings.fold_digits else segments
