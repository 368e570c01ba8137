"""Wikipedia's two layouts: WikiExtractor's <doc> files, and MediaWiki's XML dumps."""

import re
from xml.etree import ElementTree

from lexloom.corpus.readers.stream import (
    MAX_RECORD,
    UNDECODED,
    BadRecord,
    Record,
    Records,
    Text,
    Unreadable,
    too_long,
    undecoded,
)
from lexloom.settings.sections import CorpusSettings

DOC_START = re.compile(r'<doc(?:\s+id="([^"]*)"[^\n]*)?>[^\S\n]*$', re.MULTILINE)
_UNCLOSED = "this <doc> has no </doc>, so the file may be cut short. Mend it"


def read_wikiextractor(text: Text, settings: CorpusSettings) -> Records:
    start: re.Match[str] | None = None
    lines: list[str] = []
    first = size = 0
    for number, line in text.lines():
        if line.startswith("<doc") and (opening := DOC_START.match(line)):
            if start:
                yield BadRecord(first, _UNCLOSED)
            start, first, lines, size = opening, number, [], 0
        elif not start:
            if line.strip():
                yield BadRecord(number, "this text is outside any <doc>. Mend it, or set corpus.format to text")
        elif line.startswith("</doc>"):
            body = start.string + "".join(lines)
            if UNDECODED in body:
                yield undecoded(first + body.count("\n", 0, body.index(UNDECODED)), text.encoding)
            else:
                yield Record(body[len(start.string) :], first, start[1])
            start = None
        else:
            lines.append(line)
            size += len(line)
            if size > MAX_RECORD:
                raise too_long(first)
    if start:
        yield BadRecord(first, _UNCLOSED)


def _article(page: ElementTree.Element, line: int) -> Record | None:
    from gensim.corpora.wikicorpus import filter_wiki  # gensim takes over a second to import

    revisions = page.findall("{*}revision")
    if page.findtext("{*}ns", "0") != "0" or page.find("{*}redirect") is not None or not revisions:
        return None
    body = filter_wiki(revisions[-1].findtext("{*}text", ""))
    return Record(f"{page.findtext('{*}title', '')}\n\n{body}", line, page.findtext("{*}id"))


def read_mediawiki(text: Text, settings: CorpusSettings) -> Records:
    """Articles only, at their last revision: no redirects, talk pages or templates."""
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["start", "end"])
    root = None
    first, size = 1, 0
    try:
        for number, line in text.lines():
            if UNDECODED in line:
                raise Unreadable(*undecoded(number, text.encoding))
            size += len(line)
            if size > MAX_RECORD:
                raise too_long(first)
            parser.feed(line)
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, ElementTree.Element)
                tag = element.tag.rpartition("}")[2]
                if root is None:
                    root = element
                    if tag != "mediawiki":
                        raise Unreadable(number, "this XML is not a MediaWiki dump. Move it out, or extract its text")
                elif tag == "page" and event == "end":
                    if article := _article(element, first):
                        yield article
                    root.clear()
                    first, size = number + 1, 0
        parser.close()
    except ElementTree.ParseError as error:
        raise Unreadable(error.position[0], f"the XML is broken or cut short ({error}). Fetch it again") from None
