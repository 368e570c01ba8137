"""Files to records of raw text."""

from collections.abc import Callable, Iterator
from typing import IO

from lexloom.corpus.files import FORMATS, CorpusFile
from lexloom.corpus.readers.plain import read_plain
from lexloom.corpus.readers.records import read_json_lines
from lexloom.corpus.readers.stream import (
    UNDECODED,
    BadRecord,
    Record,
    Records,
    Text,
    Unreadable,
    decompressed,
    naming,
    undecoded,
)
from lexloom.corpus.readers.wiki import DOC_START, read_mediawiki, read_wikiextractor
from lexloom.settings import CorpusSettings

READERS: dict[str, Callable[[Text, CorpusSettings], Records]] = {
    "text": read_plain,
    "jsonl": read_json_lines,
    "wikiextractor": read_wikiextractor,
    "mediawiki": read_mediawiki,
}


def _format_of(file: CorpusFile, head: str) -> str:
    head = head.lstrip()
    if DOC_START.match(head.partition("\n")[0]):
        return "wikiextractor"
    if head.startswith(("<mediawiki", "<?xml")):
        return "mediawiki"
    return FORMATS.get(file.extension) or ("jsonl" if head.startswith('{"') else "text")


def read_records(file: CorpusFile, raw: IO[bytes], settings: CorpusSettings) -> Iterator[Record]:
    with naming(file.path):
        text = Text(decompressed(raw, file.compression), settings.encoding)
        for record in READERS[_format_of(file, text.head)](text, settings):
            if isinstance(record, Record) and (at := record.text.find(UNDECODED)) >= 0:
                record = undecoded(record.line + record.text.count("\n", 0, at), settings.encoding)
            if isinstance(record, BadRecord):
                raise Unreadable(*record)
            yield record
