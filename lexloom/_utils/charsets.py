"""The encodings that files state."""

import codecs

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030"}


def bom_encoding(head: bytes) -> str | None:
    """Return the encoding that a byte order mark states. Decoding with it leaves the mark in the text."""
    return next((encoding for mark, encoding in _MARKS.items() if head.startswith(mark)), None)


def declared_encoding(head: bytes) -> str | None:
    """What an XML declaration or HTML's meta charset says, as a browser reads it."""
    from w3lib.encoding import html_body_declared_encoding, read_bom  # loading a model does not need it

    # The first call knows an XML declaration in UTF-16 that has no mark.
    return read_bom(head)[0] or html_body_declared_encoding(head.lstrip())


def is_evidently_utf_8(head: bytes) -> bool:
    """Other encodings hardly ever give valid UTF-8, except for ASCII. `head` may end inside a character."""
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(head).isascii()
    except UnicodeDecodeError:
        return False


def superset(encoding: str) -> str:
    """The codec that browsers use for this name. In latin-1, Windows's quotes and dashes are control characters."""
    return _SUPERSETS.get(codecs.lookup(encoding).name, encoding)
