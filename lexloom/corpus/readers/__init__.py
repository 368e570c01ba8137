"""Files to records of raw text."""

import re
import shutil
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import IO

from lexloom.corpus.files import FORMATS, CorpusFile
from lexloom.corpus.readers.delimited import read_delimited
from lexloom.corpus.readers.html import read_html
from lexloom.corpus.readers.json_values import read_json, read_json_lines
from lexloom.corpus.readers.plain import read_plain
from lexloom.corpus.readers.stream import Records, Text, Unreadable, decompressed
from lexloom.corpus.readers.wiki import DOC_START, read_mediawiki, read_wikiextractor
from lexloom.settings.sections import CorpusSettings

READERS: dict[str, Callable[[Text, CorpusSettings], Records]] = {
    "text": read_plain,
    "jsonl": read_json_lines,
    "json": read_json,
    "csv": read_delimited,
    "html": read_html,
    "wikiextractor": read_wikiextractor,
    "mediawiki": read_mediawiki,
}
# For a file whose extension leaves its format open.
_OPENINGS = {
    "wikiextractor": DOC_START,
    "html": re.compile(r"(?i)(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)"),
    "mediawiki": re.compile(r"<mediawiki|<\?xml"),
    "jsonl": re.compile(r'\{ *"[^"\n]*" *:'),
    "json": re.compile(r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:'),
}


def _format_of(file: CorpusFile, head: str) -> str:
    head, by_name = head.lstrip(), FORMATS.get(file.extension)
    if by_name in ("json", "jsonl"):  # people use either extension for either
        is_lines = re.match(r"\{.*\}[^\S\n]*\n\s*\S", head) or (by_name == "jsonl" and not re.match(r"\[|\{\n", head))
        return "jsonl" if is_lines else "json"
    return by_name or next((name for name, opening in _OPENINGS.items() if opening.match(head)), "text")


def read_records(file: CorpusFile, raw: IO[bytes], settings: CorpusSettings) -> Records:
    if (settings.format or FORMATS.get(file.extension)) != "parquet":
        text = Text(decompressed(raw, file.compression), settings.encoding)
        if not settings.format and file.extension not in FORMATS and text.head.startswith(("PK\x03", "%PDF")):
            raise Unreadable(None, "it is an archive, a PDF or an Office file. Unpack it, or save it as text or CSV")
        yield from READERS[settings.format or _format_of(file, text.head)](text, settings)
        return
    from lexloom.corpus.readers.parquet import read_parquet  # its library is large

    if not file.is_streamed and not file.compression:
        yield from read_parquet(raw, file.size, settings)
    else:
        with TemporaryFile() as copy, file.open() as again:
            is_bare = again.read(4) == b"PAR1"  # .parquet.gz often names the codec inside
            shutil.copyfileobj(decompressed(raw, None if is_bare else file.compression), copy)
            yield from read_parquet(copy, file.size or copy.tell(), settings)
