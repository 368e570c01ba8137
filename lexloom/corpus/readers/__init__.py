"""Files to records of raw text."""

import re
import shutil
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import IO

from lexloom.corpus import foreign
from lexloom.corpus.files import FORMATS, CorpusFile
from lexloom.corpus.readers.delimited import read_delimited
from lexloom.corpus.readers.html import read_html
from lexloom.corpus.readers.json_values import read_json, read_json_lines
from lexloom.corpus.readers.plain import read_plain
from lexloom.corpus.readers.stream import Record, Records, Text, Unreadable, decompressed, peek
from lexloom.corpus.readers.wiki import DOC_START, read_mediawiki, read_wikiextractor
from lexloom.corpus.selection import Selection
from lexloom.settings.sections import CorpusSettings

TABLE_READERS = {"jsonl": read_json_lines, "json": read_json, "csv": read_delimited}
READERS: dict[str, Callable[[Text, CorpusSettings], Records]] = {
    "text": read_plain,
    "html": read_html,
    "wikiextractor": read_wikiextractor,
    "mediawiki": read_mediawiki,
}
# For a file whose extension leaves its format open.
_OPENINGS = {
    "wikiextractor": DOC_START,
    "html": re.compile(r"(?is)(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html)"),
    "mediawiki": re.compile(r"<mediawiki|<\?xml"),
    "jsonl": re.compile(r'\{ *"[^"\n]*" *:'),
    "json": re.compile(r'(?:\[\s*)?\{\s*"[^"\n]*"\s*:'),
}
# A Thrift header follows the magic bytes, which tells them from a text about the protein PAR1.
_PARQUET = re.compile(rb"PAR1[\x00-\x08\x0e-\x1f]")


def _format_of(file: CorpusFile, head: str) -> str:
    head, by_name = head.lstrip(), FORMATS.get(file.extension)
    if by_name in ("json", "jsonl"):  # people use either extension for either
        is_lines = re.match(r"\{.*\}[^\S\n]*\n\s*\S", head) or (by_name == "jsonl" and not re.match(r"\[|\{\n", head))
        return "jsonl" if is_lines else "json"
    return by_name or next((name for name, opening in _OPENINGS.items() if opening.match(head)), "text")


def _refuse_foreign(file: CorpusFile, head: bytes, settings: CorpusSettings) -> None:
    """corpus.format overrules an extension, but binary data is never text."""
    named, found = foreign.by_extension(file.extension), foreign.by_signature(head)
    if found and not found.is_text:
        raise Unreadable(None, f"it is {named or found}")
    # A text file may well open with a quoted mail header, but hardly with RTF's.
    if file.extension and file.extension in FORMATS and not head.startswith(b"{\\rtf"):
        return
    if not settings.format and (kind := named or found):
        raise Unreadable(None, f"it is {kind}")


def _by_partitions(records: Records, selection: Selection) -> Records:
    """A file that is no table has only the columns that its folders give it."""
    for record in records:
        if isinstance(record, Record):
            judged = selection.judge(record.line, {}, record)
            selection.check_columns(lambda: "none, since it is not a table")
            yield judged
        else:
            yield record


def read_records(
    file: CorpusFile, raw: IO[bytes], settings: CorpusSettings, selection: Selection | None = None
) -> Records:
    head, binary = peek(raw)
    # .parquet.gz often names the codec inside.
    is_packed = file.compression and not _PARQUET.match(head)
    if is_packed:
        head, binary = peek(decompressed(binary, file.compression))
    if not _PARQUET.match(head):
        _refuse_foreign(file, head, settings)
        if (settings.format or FORMATS.get(file.extension)) != "parquet":
            # Markup opens in ASCII, so it is known before its encoding is.
            opening = head[:4096].replace(b"\0", b"").decode("ascii", "replace")
            is_markup = (settings.format or _format_of(file, opening)) in ("html", "mediawiki")
            text = Text(binary, settings.encoding, is_markup=is_markup)
            if (kind := settings.format or _format_of(file, text.head)) in TABLE_READERS:
                yield from TABLE_READERS[kind](text, settings, selection)
            else:
                records = READERS[kind](text, settings)
                yield from _by_partitions(records, selection) if selection else records
            return
    from lexloom.corpus.readers.parquet import read_parquet  # its library is large

    if not file.is_streamed and not is_packed:
        raw.seek(0)
        yield from read_parquet(raw, file.size, settings, selection)
    else:
        with TemporaryFile() as copy:
            shutil.copyfileobj(binary, copy)
            yield from read_parquet(copy, file.size or copy.tell(), settings, selection)
