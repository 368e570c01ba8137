"""A web page is one document: the text of its body."""

import html
import re

from selectolax.lexbor import LexborHTMLParser

from lexloom.corpus.readers.stream import MAX_RECORD, UNDECODED, Record, Records, Text, too_long, undecoded
from lexloom.settings.sections import CorpusSettings

# <noscript> is not here, because some sites give a crawler their whole text in it.
NOT_TEXT = ["script", "style", "title", "template", "svg", "iframe", "noembed", "noframes", "select", "datalist"]
# These repeat their neighbour in another notation, in the middle of a word or formula.
_GLOSSES = ["rt", "rp", "annotation"]
_BLOCKS = (
    "address, article, aside, blockquote, br, button, caption, center, dd, details, dialog, dir, div, dl, dt, "
    "fieldset, figcaption, figure, footer, form, h1, h2, h3, h4, h5, h6, header, hgroup, hr, legend, li, listing, "
    "main, menu, nav, noscript, ol, p, pre, search, section, summary, table, tbody, td, textarea, tfoot, th, thead, "
    "tr, ul, xmp"
)
_GAPS = "img, input, svg, iframe, select, math"
_BREAK = "\u2029"

# Left open, each of these takes in the rest of the page.
_SWALLOWING = "|".join([*NOT_TEXT, "nav", "textarea", "xmp", "plaintext"])
_ATTRIBUTES = r"""(?=[\s/>])(?:[^<>"']|"[^<"]*"|'[^<']*')*+"""
_XML_SYNTAX = re.compile(
    rf"""
      <!--.*?(?:-->|\Z)
    | <(?P<code>script|style){_ATTRIBUTES}(?<!/)>.*?(?:</(?P=code)|\Z)
    | <!\[CDATA\[(?P<cdata>.*?)(?:]]>|\Z)
    | <(?P<tag>{_SWALLOWING}){_ATTRIBUTES}>
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_END_TAG = re.compile(rf"</({_SWALLOWING})[\s>]", re.IGNORECASE)
_WRAPPED_CHINESE = re.compile(r"(?<=[\u3400-\u9fff])[ \t]*\n[ \t]*(?=[\u3400-\u9fff])")


def _as_html(source: str) -> str:
    """HTML's parser knows neither XHTML's <title/> nor CDATA, and an XML parser refuses most real pages."""
    last_end = {match[1].lower(): match.start() for match in _END_TAG.finditer(source)}

    def rewrite(match: re.Match[str]) -> str:
        if match["cdata"] is not None:
            return html.escape(match["cdata"])
        if not match["tag"]:  # what only looks like a tag, in a comment or a script, stays as it is
            return match[0]
        is_empty = match[0].endswith("/>") or last_end.get(match["tag"].lower(), -1) < match.start()
        return " " if is_empty else match[0]

    return _XML_SYNTAX.sub(rewrite, source)


def _body_text(source: str) -> str:
    page = LexborHTMLParser(_as_html(source))
    # A power or a footnote's number is no part of the word before it, unlike the end of "1st".
    raised = [node for node in page.css("sup") if node.text(deep=False)[:1].isdigit()]
    for nodes, gap in ((page.css(_BLOCKS), _BREAK), (page.css(_GAPS) + raised, " ")):
        for node in nodes:
            node.insert_before(gap)
            node.insert_after(gap)
    page.strip_tags(NOT_TEXT + _GLOSSES)
    # The innermost go first. One that holds the content has lost its end tag.
    for menu in reversed(page.css("nav")):
        if not menu.css_first("main, article"):
            menu.decompose()
    return page.body.text() if page.body else ""


def read_html(text: Text, settings: CorpusSettings) -> Records:
    source = text.read(MAX_RECORD + 1)
    if len(source) > MAX_RECORD:
        raise too_long(1)
    if UNDECODED in source:
        yield undecoded(1 + source.count("\n", 0, source.index(UNDECODED)), text.encoding)
        return
    # A line break in the source is only a space, and inside Chinese not even that.
    blocks = _WRAPPED_CHINESE.sub("", _body_text(source)).split(_BREAK)
    body = "\n\n".join(" ".join(words) for block in blocks if (words := block.split()))
    yield Record(body, 1, markup=max(len(source) - len(body), 0))
