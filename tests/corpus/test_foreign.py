"""Formats that lexloom does not read are named, and never read as text."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from lexloom.errors import InputError

from support.corpora import archive, save

MAIL = "Message-ID: <1@example.org>\nSubject: Hello\n\nSome words\n"
MBOX = f"From jo@example.org Mon Jan  4 10:00:00 2021\n{MAIL}"
RTF = r"{\rtf1\ansi Some words\par}"


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table reviews (text)")
        return connection.serialize()


OFFICE = archive("zip", member="[Content_Types].xml")
FILES = {
    "a.xlsx": (OFFICE, "Excel workbook.*as CSV"),
    "a.DOCX": (OFFICE, "Word document.*as plain text"),
    "a.csv": (OFFICE, "Office file"),
    "a.tar": (archive("tar"), "tar archive. Unpack"),
    "a.tar.gz": (archive("tar"), "tar archive. Unpack"),
    "a.tgz": (gzip.compress(archive("tar")), "tar archive. Unpack"),
    "a.zip": (archive("zip"), "zip archive. Unpack"),
    "a.rtf": (RTF, "RTF"),
    "a.txt": (RTF, "RTF"),
    "a.mbox": (MBOX, "mbox"),
    "a.eml": (MAIL, "EML"),
    "a.pdf": ("%PDF-1.7\n1 0 obj\n", "PDF"),
    "a.sqlite": (database(), "SQLite"),
    "a.parquet": (archive("zip"), "zip archive"),
    "backup": (archive("tar"), "tar archive"),
    "letter": (RTF, "RTF"),
    "Inbox": (MBOX, "mbox"),
    "message": (MAIL, "EML"),
    "reviews.data": (database(), "SQLite"),
    "download": (gzip.compress(b"Some words"), r"gzip. Add \.gz"),
    "000000_0": (b"ORC\x0a\x06\x00\x00", "ORC"),
}


@pytest.mark.parametrize("name", FILES)
def test_the_format_and_the_fix_are_named(tmp_path, tokenize, name):
    content, message = FILES[name]
    with pytest.raises(InputError, match=f"{name}: it is .*{message}"):
        tokenize(save(tmp_path / name, content), {"corpus.skip_bad_records": True})


@pytest.mark.parametrize("name", ["a.log", "notes"])
@pytest.mark.parametrize("start", ["From me to you", "PAR1 is a receptor", "ORC is a format", "Received with thanks"])
def test_text_that_starts_like_a_signature_is_read(tmp_path, tokenize, name, start):
    assert tokenize(save(tmp_path / name, start)) == [start.lower()]


def test_a_format_that_is_set_overrules_the_name_of_text_only(tmp_path, tokenize):
    assert tokenize(save(tmp_path / "a.txt", MAIL))[-1] == "some words"
    assert tokenize(save(tmp_path / "a.mbox", MBOX), {"corpus.format": "text"})[-1] == "some words"
    assert tokenize(save(tmp_path / "a.xls", "id\ttext\n1\tSome words\n"), {"corpus.format": "csv"}) == ["some words"]
    with pytest.raises(InputError, match="tar archive"):
        tokenize(save(tmp_path / "a.tar.gz", archive("tar")), {"corpus.format": "text"})


def test_a_folder_of_nothing_else_names_the_format(tmp_path, tokenize):
    with pytest.raises(InputError, match=r"a\.xlsx is an Excel workbook"):
        tokenize(save(tmp_path / "in/a.xlsx", OFFICE).parent)
