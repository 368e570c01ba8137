"""A web page is one document: the text of its body."""

import re

from selectolax.lexbor import LexborHTMLParser

from lexloom.corpus.cleaning import BLOCK_TAGS
from lexloom.corpus.readers.stream import MAX_RECORD, UNDECODED, Record, Records, Text, too_long, undecoded
from lexloom.settings.sections import CorpusSettings

NOT_TEXT = ["script", "style", "noscript", "template", "svg", "iframe", "select", "nav"]
_BREAK = "\u2029"


def read_html(text: Text, settings: CorpusSettings) -> Records:
    source = text.read(MAX_RECORD + 1)
    if len(source) > MAX_RECORD:
        raise too_long(1)
    if UNDECODED in source:
        yield undecoded(1 + source.count("\n", 0, source.index(UNDECODED)), text.encoding)
        return
    page = LexborHTMLParser(source)
    page.strip_tags(NOT_TEXT)
    for block in page.css(", ".join(tag for tag in BLOCK_TAGS if tag not in ("html", "head", "body"))):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    # A line break in the source is only a space.
    flowing = re.sub(
        r"\s*\n\s*", lambda gap: _BREAK if _BREAK in gap[0] else " ", page.body.text() if page.body else ""
    )
    yield Record(flowing.replace(_BREAK, "\n\n"), 1)
