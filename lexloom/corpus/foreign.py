"""Formats that are not read, known so that a message can name them and the way out."""

import re
from typing import NamedTuple

_UNPACK = "Unpack it, and name what was in it"
_AS_TEXT = "Save it as plain text or HTML"
_AS_CSV = "Save it as CSV"
_AS_TABLE = "Export it as Parquet, CSV or JSON Lines"
_AS_URL = "Name it as sqlite:///PATH, and set corpus.query"
_AS_MESSAGES = "Export the messages' bodies as JSON Lines or plain text"
_RENAME = "Add {} to its name"
_NO_TEXT = "Move it out of the corpus, or extract its text"


class Foreign(NamedTuple):
    name: str
    fix: str
    extensions: str
    signature: bytes | None = None  # a pattern for its first bytes
    is_text: bool = False  # so that someone may mean to read it as it is
    is_packed: bool = False  # so that the fix holds whatever is inside

    def __str__(self) -> str:
        return f"{self.name}. {self.fix}"


_FORMATS = [
    Foreign("an Excel workbook, which is an Office file", _AS_CSV, ".xlsx .xlsm .xlsb .xls"),
    Foreign("a Word document, which is an Office file", _AS_TEXT, ".docx .docm .doc"),
    Foreign("a PowerPoint presentation, which is an Office file", _AS_TEXT, ".pptx .ppt"),
    Foreign("an OpenDocument or Numbers spreadsheet", _AS_CSV, ".ods .numbers"),
    Foreign("an OpenDocument, Pages or WPS document", _AS_TEXT, ".odt .odp .pages .wps"),
    Foreign("an Office file", f"{_AS_TEXT}, or as CSV", "", rb"\xd0\xcf\x11\xe0"),
    Foreign("an Office file", f"{_AS_TEXT}, or as CSV", "", rb"PK\x03\x04.{26}(?:\[Content_Types]|_rels/|docProps/)"),
    Foreign("an e-book", _AS_TEXT, ".epub .mobi .azw3"),
    Foreign("a PDF", "Extract its text, as with pdftotext", ".pdf", rb"%PDF-\d"),
    Foreign("an RTF document", _AS_TEXT, ".rtf", rb"\{\\rtf\d", is_text=True),
    Foreign("a web archive (MHTML)", _AS_TEXT, ".mht .mhtml", is_text=True),
    Foreign("a web archive (WARC)", _NO_TEXT, ".warc .wet", rb"WARC/\d\.\d+\r?\n", is_text=True),
    Foreign("an mbox mailbox", _AS_MESSAGES, ".mbox .mbx", rb"From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d", is_text=True),
    Foreign(
        "an e-mail message (EML)",
        _AS_MESSAGES,
        ".eml .emlx",
        rb"(?i)(?:Return-Path: <|Received: (?:from|by) |Delivered-To: |Message-ID: <|MIME-Version: 1)",
        is_text=True,
    ),
    Foreign("an Outlook message or mailbox", _AS_MESSAGES, ".msg .pst .ost"),
    Foreign("a Jupyter notebook", "Export it as Markdown", ".ipynb", is_text=True),
    Foreign("a zip archive", _UNPACK, ".zip", rb"PK(?:\x03\x04|\x05\x06)", is_packed=True),
    Foreign(
        "a tar archive", _UNPACK, ".tar .tgz .tbz .tbz2 .txz .tzst", rb".{257}ustar(?:\x00|  \x00)", is_packed=True
    ),
    Foreign("a 7z archive", _UNPACK, ".7z", rb"7z\xbc\xaf\x27\x1c", is_packed=True),
    Foreign("a RAR archive", _UNPACK, ".rar", rb"Rar!\x1a\x07", is_packed=True),
    Foreign(
        "compressed with a codec that lexloom lacks", _UNPACK, ".snappy .lz4 .lzo .lzma .deflate .br .z", is_packed=True
    ),
    Foreign("compressed with gzip", _RENAME.format(".gz"), "", rb"\x1f\x8b\x08", is_packed=True),
    Foreign("compressed with bzip2", _RENAME.format(".bz2"), "", rb"BZh\d1AY&SY", is_packed=True),
    Foreign("compressed with xz", _RENAME.format(".xz"), "", rb"\xfd7zXZ\x00", is_packed=True),
    Foreign("compressed with Zstandard", _RENAME.format(".zst"), "", rb"\x28\xb5\x2f\xfd", is_packed=True),
    Foreign("an SQLite database", _AS_URL, ".sqlite .sqlite3", rb"SQLite format 3\x00"),
    Foreign("a database", f"{_AS_TABLE}, or name an SQLite file as sqlite:///PATH", ".db"),
    Foreign("a database", _AS_TABLE, ".duckdb .mdb .accdb"),
    Foreign("an ORC table", _AS_TABLE, ".orc", rb"ORC(?=.{0,60}\x00)"),
    Foreign("an Avro table", _AS_TABLE, ".avro", rb"Obj\x01"),
    Foreign("an Arrow table", _AS_TABLE, ".arrow .feather", rb"ARROW1\x00"),
    Foreign("a Hadoop SequenceFile", _AS_TABLE, "", rb"SEQ[\x04-\x06]"),
    Foreign("a Python pickle", _AS_TABLE, ".pkl .pickle"),
    Foreign("an image", _NO_TEXT, ".png .jpg .jpeg .gif .tif .tiff .webp", rb"\x89PNG\r\n|\xff\xd8\xff"),
]
_BY_EXTENSION = {extension: kind for kind in _FORMATS for extension in kind.extensions.split()}
_BY_SIGNATURE = [(re.compile(kind.signature, re.DOTALL), kind) for kind in _FORMATS if kind.signature]


def by_extension(extension: str) -> Foreign | None:
    return _BY_EXTENSION.get(extension)


def by_signature(head: bytes) -> Foreign | None:
    return next((kind for signature, kind in _BY_SIGNATURE if signature.match(head)), None)
