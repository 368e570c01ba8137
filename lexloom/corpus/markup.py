"""Remove HTML from text that is mostly not HTML.

People also write about tags ("How to center a <div>"), and leave them broken. So a tag goes only where it is
unmistakably markup, and nothing that goes reaches over the end of a paragraph.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from lexloom.corpus.columns import rewrite_matching
from lexloom.corpus.placeholders import PLACEHOLDER

_BLOCKS = (
    "address article aside blockquote body br caption dd details div dl dt figcaption figure footer form h1 h2 h3 "
    "h4 h5 h6 head header hr html li main nav ol p poem pre section summary table tbody td tfoot th thead title tr ul"
)
_INLINE = (
    "a abbr b big center cite code del dfn em font i ins kbd link mark meta nowiki onlyinclude q s samp small span "
    "strike strong sub sup templatestyles time tt u var wbr"
)
_SPACING = "button chem iframe img input label math o:p ref"
BLOCK_TAGS = _BLOCKS.split()
# What each known tag leaves behind. Any other leaves a space.
_GAPS = dict.fromkeys(BLOCK_TAGS, "\n\n") | dict.fromkeys(_INLINE.split(), "") | dict.fromkeys(_SPACING.split(), " ")
_NEVER_CLOSED = {"br", "hr", "li", "p", "wbr"}

_WORDS = r"(?: ++[\w:-]++(?! ?=)){0,2}+"  # attributes with no value, or the rest of a value that lacks its quotes
_VALUE = r"""(?:"[^"<\n]*+"|'[^'<\n]*+'|[^\s"'<>]++)"""
_ATTRIBUTE = rf"[ \t]*+\n?[ \t]*+[\w:@.-]++ ?= ?{_VALUE}"
_TAG_OR_CODE = re.compile(
    r"`(?<![\w`]`)[^`\s][^`\n]{0,200}+`"  # Markdown's code, in which a tag is text
    rf"|<(?P<closing>/)?(?P<name>[A-Za-z][\w:.-]*+)(?P<words>{_WORDS})(?P<attributes>(?:{_ATTRIBUTE}{_WORDS})*+)"
    r" *+(?P<empty>/)?>",
    re.ASCII,
)
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_BEFORE_A_WORD, _AFTER_A_WORD = re.compile(r"""(?m)(?:^|\w |["'(])\Z"""), re.compile(r""" [a-z]|[?"')]""")

_ESCAPED_AGAIN = "&(?:amp;|#0*38;|#[xX]0*26;){2,}"  # in one step, where each would take a round of cleaning
_PAGE = r"(?i)\A\s*(?:<\?xml[^<>]*>\s*)?<(?:!doctype html|html)[^<>]*>\s*<"
# Each has a pass of its own. As alternatives of one pattern, unclosed ones would take quadratic time.
_HIDDEN_IN_PAGE = r"(?is)<script[\s>].*?</script\s*>", r"(?is)<style[\s>].*?</style\s*>", r"(?s)<!--.*?-->"
_NO_BREAK = r"(?:[^<\n]|<[^bBpP/\n]|</[^pP\n]|<[bB][^rR\n])"  # anything but a line's end, <br> or <p>
_HIDDEN = rf"<!--{_NO_BREAK}*?-->", r"(?i)<!doctype [^<>\n]*>|<\?xml [^<>\n]*>"
# A script or style sheet is known by how it ends. One of several lines has its opening tag on a line of its own.
_CODE_LINE = r"(?:[^<\n]|<[^s/\n])"
_OPEN_CODE, _CLOSE_CODE = r"<(?:script|style)(?: [^<>\n]*)?>", "</(?:script|style)>"
_CODE_IN_LINE = rf"(?i){_OPEN_CODE}(?:{_CODE_LINE}*(?:[;}}]|\w\([^ ()\n]*\)))? *{_CLOSE_CODE}"
_CODE_BLOCK = rf"(?im)(^|>)[ \t]*{_OPEN_CODE}[ \t]*(?:\n[ \t]*(?:[^<\s]|<!){_CODE_LINE}*)+\n?[ \t]*{_CLOSE_CODE}"


def _is_unmistakable(tag: re.Match[str]) -> bool:
    """Tell whether a tag has a form that prose never has. The one in "If a<b and c=d>e" does not."""
    if tag["empty"] or '"' in tag["attributes"] or "'" in tag["attributes"]:
        return True
    return bool(tag["attributes"]) and not tag["words"] and tag["name"].lower() in _GAPS


def _line_numbers(tags: list[re.Match[str]], text: str) -> dict[re.Match[str], int]:
    """Give each tag's line. A blank line counts as more lines than the text has, which tells paragraphs apart."""
    numbers, line, position = {}, 0, 0
    for tag in tags:
        line += (
            len(text) if _BLANK_LINE.search(text, position, tag.start()) else text.count("\n", position, tag.start())
        )
        numbers[tag], position = line, tag.start()
    return numbers


def _paired(lines: dict[re.Match[str], int], text: str) -> Iterator[re.Match[str]]:
    """Yield the tags that open and close in one line, or in one paragraph if the first touches what it opens."""
    waiting = defaultdict[str, list[re.Match[str]]](list)
    for tag in lines:
        openings = waiting[tag["name"].lower()]
        if not tag["closing"]:
            openings.append(tag)
        elif openings:
            opening = openings.pop()
            reach = 1 if text[opening.end()].isspace() else len(text)
            if lines[tag] - lines[opening] < reach:
                yield opening
                yield tag


def _is_markup_by_place(tag: re.Match[str], text: str, is_repeated: bool) -> bool:
    """Judge a known tag with no attributes and no partner. It is markup unless it stands where a word would."""
    before, after = text[max(tag.start() - 40, 0) : tag.start()], text[tag.end() : tag.end() + 40]
    # A placeholder stands for a word, so its brackets must not pass for those of a neighbouring tag.
    before = PLACEHOLDER.sub("x", before)
    after = "?" if PLACEHOLDER.match(after) else PLACEHOLDER.sub("x", after)
    if before.rstrip(" \t")[-1:] in ("", "\n", ">") and after.lstrip(" \t")[:1] in ("", "\n", "<"):
        return bool(before or after)  # a tag that is the whole text is a query for that word
    if before.endswith(">") or after.startswith("<"):
        return True
    if tag["closing"] or tag["name"].lower() in _NEVER_CLOSED:
        return is_repeated or not (_BEFORE_A_WORD.search(before) and _AFTER_A_WORD.match(after))
    first = after[:1].lower()[:1]  # İ counts as the i that it will become.
    follows_word = bool(before) and unicodedata.category(before[-1])[0] in "LNM"
    return not follows_word and first.isascii() and first.isalnum()


def _gap(tag: re.Match[str], text: str) -> str:
    name = tag["name"].lower()
    is_power = name == "sup" and text[tag.start() - 1 : tag.start()].isdigit()  # 10<sup>2</sup> is not 102
    return " " if is_power else _GAPS.get(name, " ")


def _without_tags(text: str, is_page: bool = False) -> str:
    tags = [found for found in _TAG_OR_CODE.finditer(text) if found["name"]]
    lines = _line_numbers(tags, text)
    paired, repeats = set(_paired(lines, text)), Counter((tag[0], line) for tag, line in lines.items())
    pieces, done = [], 0
    for tag in tags:
        is_bare = tag["name"].lower() in _GAPS and not tag["words"]
        if (
            is_page
            or tag in paired
            or _is_unmistakable(tag)
            or (is_bare and _is_markup_by_place(tag, text, repeats[tag[0], lines[tag]] > 1))
        ):
            pieces += [text[done : tag.start()], _gap(tag, text)]
            done = tag.end()
    return "".join(pieces) + text[done:]


def _blanked(texts: pl.Series, patterns: Iterable[str]) -> pl.Series:
    for pattern in patterns:
        texts = texts.str.replace_all(pattern, " ")
    return texts


def may_have_tags(text: str) -> bool:
    """This is false only for a text that `strip_tags` would leave alone, if it has no entity."""
    return bool(re.search(rf"(?i)<[!?]|<html|/>|{_CLOSE_CODE}", text)) or _without_tags(text) != text


def strip_tags(texts: pl.Series) -> pl.Series:
    """Remove what is clearly markup. A text that is a whole web page loses every tag, script and comment."""
    pages = texts.str.contains(_PAGE).arg_true()
    if len(pages):
        visible = _blanked(texts.gather(pages), _HIDDEN_IN_PAGE)
        texts = texts.clone().scatter(pages, [_without_tags(page, is_page=True) for page in visible])
    # The commonest tag by far is removed here, so that most texts need no Python.
    texts = texts.str.replace_all(_ESCAPED_AGAIN, "&amp;").str.replace_all(r"([^`])(?:<br ?/>)+", "${1}\n\n")
    if texts.str.contains(f"(?i){_CLOSE_CODE}").any():
        texts = texts.str.replace_all(_CODE_IN_LINE, " ").str.replace_all(_CODE_BLOCK, "${1} ")
    texts = _blanked(texts, _HIDDEN)
    return rewrite_matching(texts, "</?[A-Za-z][^<]*>", _without_tags)
