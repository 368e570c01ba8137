"""The first revision of the tokeniser's rules, with which format 1 versions and indexes still read their queries.

Consumers' models depend on these tokens, faults and all, so nothing here may change what it gives.
"""

import re
from collections.abc import Callable

import polars as pl

from lexloom.corpus.chinese import converter
from lexloom.corpus.columns import HAN, rewrite_matching
from lexloom.corpus.dictionary import Entries

_BLOCKS = (
    "address|article|aside|blockquote|body|br|caption|dd|details|div|dl|dt|figcaption|figure|footer|form|h1|h2|h3|"
    "h4|h5|h6|head|header|hr|html|li|main|nav|ol|p|pre|section|summary|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_INLINE_TAGS = (
    "a|abbr|b|big|button|center|cite|code|del|em|font|i|iframe|img|input|ins|kbd|label|link|mark|meta|nowiki|"
    "onlyinclude|q|ref|s|small|span|strike|strong|sub|sup|templatestyles|time|tt|u|var|wbr"
)
# A tag has a known name or a form that prose never has, so that "a<b and c>d" and the ticker <IBM> stay text.
_ATTRIBUTES = r"(?:\s+[\w:-]+(?:\s*=[^<>]*)?)?\s*/?>"
_OTHER_TAG = r"""</[a-z][\w:-]*>|<[a-z][\w:-]*\s*/>|<\w+:\w+>|<[a-z][\w:-]*\s+[\w:-]+=["'][^<>]*>|<\?xml[^<>]*>"""
_HIDDEN = r"(?is)<!--.*?-->|<!doctype[^<>]*>|<script[\s>].*?</script\s*>|<style[\s>].*?</style\s*>"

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
    "<id>": [
        r"[1-9]\d{5}[ -]?(?:19|20)\d\d[01]\d[0-3]\d[ -]?\d{3}[\dXx]",  # China's resident number
        r"\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}",  # the US social security number
        r"[A-Za-z]{2}\d\d(?: ?[A-Za-z]{4})?(?: ?\d{4}){3,7}(?: ?\d{1,3})?",  # an IBAN
        r"[A-Za-z][12]\d{8}|[A-Za-z]{1,2}\d{6}\([\dAa]\)|[EGeg]\d{8}",  # Taiwan's, Hong Kong's, a Chinese passport
    ],
    "<card>": [r"\d{13,19}", r"[3-6]\d{3}(?:[ .-]\d{4}){3}(?:[ -]\d{3})?", r"3\d{3}[ -]\d{6}[ -]\d{4,5}"],
    "<phone>": [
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
_NOT_HAN = re.compile(r"[^\u3400-\u9fff]+")


def strip_tags(texts: pl.Series) -> pl.Series:
    return (
        texts.str.replace_all(_HIDDEN, " ")
        .str.replace_all(rf"(?i)</?(?:{_BLOCKS}){_ATTRIBUTES}", "\n\n")
        .str.replace_all(rf"(?i)</?(?:{_INLINE_TAGS}){_ATTRIBUTES}", "")
        .str.replace_all(f"(?i){_OTHER_TAG}", " ")
    )


def _mask_numbers(text: str) -> str:
    return _ANY_NUMBER.sub(lambda match: f"<{match.lastgroup}>", _CARD_LIKE.sub("<card>", text))


def may_be_private(text: str) -> bool:
    return bool(re.search(rf"[@/]|(?i:www)\.|{_MANY_DIGITS}", text))


def mask_private(segments: pl.Series) -> pl.Series:
    segments = segments.str.replace_all(_URLS[0], "<url>").str.replace_all(_EMAIL, "<email>")
    for pattern, sign in zip(_URLS[1:], (r"(?i-u:www)\.", r"\.[A-Za-z]{2,3}/"), strict=True):
        rows = segments.str.contains(sign).arg_true()
        segments = segments.scatter(rows, segments.gather(rows).str.replace_all(pattern, "<url>"))
    return rewrite_matching(segments, _MANY_DIGITS, _mask_numbers)


def _is_simplified(text: str) -> bool:
    """Every character is in the mainland's character set, and one at least is not in Taiwan's."""
    han = _NOT_HAN.sub("", text)
    return b"?" not in han.encode("gb2312", "replace") and len(han.encode("big5", "ignore")) < 2 * len(han)


def simplify(text: str) -> str:
    """A few characters, such as 乾 and 徵, belong to both scripts. In simplified text they stay."""
    converted: str = converter().convert(text)
    if converted == text or _is_simplified(text):
        return text
    return converted.replace("苧", "苎")  # the one result that OpenCC would convert again


def _dictionary_entry(line: str) -> tuple[str, int | None]:
    """jieba's layout: a word, then perhaps its frequency, then perhaps its part of speech."""
    match = re.fullmatch(r"(.+?)\s+(\d+)(?:\s+[a-z]+)?|([^\x00-\x7f]+)\s+[a-z]+", line)
    return (match[1] or match[3], int(match[2]) if match[2] else None) if match else (line, None)


def read_dictionary(lines: list[str], clean: Callable[[pl.Series], pl.Series]) -> Entries:
    entries = list(map(_dictionary_entry, lines))
    words = clean(pl.Series([word for word, _ in entries], dtype=pl.String))
    is_han = words.str.contains(f"^{HAN}+$")
    segmented = tuple((word, entry[1]) for word, entry, han in zip(words, entries, is_han, strict=True) if han)
    return Entries(segmented, words.filter(~is_han).to_list(), [])
