"""Wikipedia's two layouts: WikiExtractor's <doc> files, and MediaWiki's XML dumps."""

import re
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from lexloom.corpus.readers.stream import (
    MAX_RECORD,
    UNDECODED,
    BadRecord,
    Record,
    Records,
    Skipped,
    Text,
    Unreadable,
    too_long,
    undecoded,
)
from lexloom.settings.sections import CorpusSettings

if TYPE_CHECKING:
    from lexloom.corpus.readers.wikitext import Wiki

DOC_START = re.compile(r'<doc(?:\s+id="([^"]*)"[^\n]*)?>[^\S\n]*$', re.MULTILINE)
_REDIRECT = re.compile(r"\s*#(?:redirect|重定向)[\s:]*\[\[", re.IGNORECASE)  # older dumps do not mark them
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


def _namespaces(listed: ElementTree.Element) -> dict[str, int]:
    keys = {each.text: each.get("key", "") for each in listed if each.text}
    return {name: int(key) for name, key in keys.items() if key.removeprefix("-").isdecimal()}


def _article(page: ElementTree.Element, line: int, wiki: "Wiki") -> Record | BadRecord | Skipped:
    from lexloom.corpus.readers.wikitext import TooTangled

    revisions = page.findall("{*}revision")
    if page.findtext("{*}ns", "0") != "0" or not revisions:
        return Skipped("not_an_article")
    title, source = page.findtext("{*}title", ""), revisions[-1].findtext("{*}text", "")
    if page.find("{*}redirect") is not None or _REDIRECT.match(source):
        return Skipped("redirect")
    if revisions[-1].findtext("{*}model", "wikitext") not in ("wikitext", "text"):  # Wikidata's JSON, say
        return Skipped("not_an_article")
    try:
        body = wiki.prose(source)
    except TooTangled as error:
        return BadRecord(line, f"the page {title!r} cannot be read, because {error}. Mend it")
    return Record(f"{title}\n\n{body}", line, page.findtext("{*}id"), markup=max(0, len(source) - len(body)))


def read_mediawiki(text: Text, settings: CorpusSettings) -> Records:
    """Read each article's last revision, and skip redirects, talk pages and templates."""
    from lexloom.corpus.readers.wikitext import Wiki  # only a dump needs its parser

    wiki = Wiki({})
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
                elif tag == "namespaces" and event == "end":
                    wiki = Wiki(_namespaces(element))
                elif tag == "page" and event == "start":
                    first = number
                elif tag == "page":
                    yield _article(element, first, wiki)
                    root.clear()
                    first, size = number + 1, 0
        parser.close()
    except ElementTree.ParseError as error:
        raise Unreadable(error.position[0], f"the XML is broken or cut short ({error}). Fetch it again") from None
