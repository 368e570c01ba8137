"""A file that states its encoding is read in it."""

from types import SimpleNamespace

import pytest

from lexloom.errors import InputError
from lexloom.settings import check_settings
from lexloom.versions.catalog import inherited_settings

from support.corpora import save

DUMP = "<mediawiki><page><ns>0</ns><revision><text>{}</text></revision></page></mediawiki>"
LAYOUTS = {"a.txt": "{}\r\n", "a.csv.gz": "id,text\r\n1,{}\r\n", "a.html": '<meta charset="big5"><p>{}', "a.xml": DUMP}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_byte_order_mark_wins(tmp_path, tokenize, name, encoding):
    file = save(tmp_path / name, ("\ufeff" + LAYOUTS[name].format("Café 苹果")).encode(encoding))
    assert tokenize(file) == tokenize(file, {"corpus.encoding": "gb18030"}) == ["café 苹果"]


@pytest.mark.parametrize(
    ("name", "layout", "encoding"),
    [
        ("a.html", '<meta charset="gb2312"><p>{}', "gb18030"),
        ("a.htm", '<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=Big5"><p>{}', "big5"),
        ("a.html", f"<head><style>{' ' * 9000}</style><!-- <meta charset=big5> --><meta charset=gbk><p>{{}}", "gbk"),
        ("a.html", "<meta charset=utf-16><p>{}", "utf-8"),
        ("page", "<!-- saved -->\n<!DOCTYPE html><meta charset=gbk><p>{}", "gbk"),
        ("a.xhtml", "<?xml version='1.0' encoding='GBK'?><html><body>{}</body></html>", "gbk"),
        ("a.xml.bz2", f'<?xml version="1.0" encoding="GB18030"?>\n{DUMP}', "gb18030"),
        ("dump", f'<?xml version="1.0" encoding="UTF-16"?>\n{DUMP}', "utf-16-be"),
    ],
    ids=range(8),
)
def test_a_declaration_wins(tmp_path, tokenize, name, layout, encoding):
    file = save(tmp_path / name, layout.format("中文").encode(encoding))
    assert tokenize(file) == tokenize(file, {"corpus.encoding": "cp1252"}) == ["中文"]


@pytest.mark.parametrize("setting", ["utf-8", "UTF8"])
@pytest.mark.parametrize("stale", ["iso-8859-1", "gb2312", "hz-gb-2312"])
def test_utf_8_overrules_a_declaration_but_not_a_mark(tmp_path, tokenize, stale, setting):
    page = f"<meta charset={stale}><p>Café 苹果"
    for encoding in ["utf-8", "utf-16"]:
        file = save(tmp_path / f"{encoding}.html", page.encode(encoding))
        assert tokenize(file, {"corpus.encoding": setting}) == ["café 苹果"]


@pytest.mark.parametrize("stale", ["iso-8859-1", "gb2312", "hz-gb-2312"])
def test_a_page_that_was_converted_to_utf_8_needs_no_setting(tmp_path, tokenize, stale):
    assert tokenize(save(tmp_path / "a.html", f"<meta charset={stale}><p>Café 苹果".encode())) == ["café 苹果"]


@pytest.mark.parametrize("name", ["a.html", "a.html.gz"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("ascii_bytes", [65_535, 65_536, 300_000])
def test_that_holds_however_much_ascii_comes_first(tmp_path, tokenize, ascii_bytes, encoding, name):
    page = "<meta charset=iso-8859-1><p>".ljust(ascii_bytes - 3) + "Café au lait"
    assert tokenize(save(tmp_path / name, page.encode(encoding))) == ["café au lait"]


@pytest.mark.parametrize(
    ("format_", "stored", "inherited"), [(1, "utf-8", None), (1, "big5", "big5"), (2, "utf-8", "utf-8")]
)
def test_the_default_of_format_1_is_not_inherited(format_, stored, inherited):
    manifest = SimpleNamespace(format=format_, settings={"corpus": {"encoding": stored}})
    assert check_settings({}, inherited_settings(manifest)).corpus.encoding == inherited


def test_the_setting_serves_the_files_that_state_nothing(tmp_path, tokenize):
    save(tmp_path / "in/a.html", "<p>苹果".encode("gb18030"))
    save(tmp_path / "in/b.txt", "香蕉".encode("utf-8-sig"))
    assert tokenize(tmp_path / "in", {"corpus.encoding": "gb18030"}) == ["苹果", "香蕉"]


def test_text_that_quotes_a_declaration_states_nothing(tmp_path, tokenize):
    assert tokenize(save(tmp_path / "a.md", 'Write <meta charset="latin1"> there\n\nCafé\n'))[-1] == "café"


def test_latin_1_keeps_the_characters_of_windows(tmp_path, tokenize):
    text = "It’s Škoda—really"
    right = tokenize(save(tmp_path / "right.txt", text))
    file = save(tmp_path / "a.txt", text.encode("cp1252"))
    assert tokenize(file, {"corpus.encoding": "latin-1"}) == right == ["it's škoda really"]
    assert tokenize(save(tmp_path / "a.html", f"<meta charset=iso-8859-1>{text}".encode("cp1252"))) == right
    with pytest.raises(InputError, match="cp1252") as refusal:
        tokenize(file)
    assert "latin-1" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            b"<meta charset=gbk>\n<p>\xff\xff",
            "line 2: these bytes are not gb18030.*declaration chose.*encoding to utf-8",
        ),
        (b"<meta charset=utf-8>\n<p>\xff", "line 2: these bytes are not utf-8.*declaration chose. Correct the"),
        (b"\xef\xbb\xbf<p>\xff", "line 1: these bytes are not utf-8.*byte order mark chose"),
        (b"<p>\nno\x81thing", "line 2: these bytes are not cp1252"),
        (b"<meta charset=hz-gb-2312><p>~{VPND~}", "line 1: it declares an encoding.*UTF-8"),
    ],
)
def test_bytes_that_do_not_fit_stop_the_run(tmp_path, tokenize, content, message):
    with pytest.raises(InputError, match=message):
        tokenize(save(tmp_path / "a.html", content), {"corpus.encoding": "latin-1"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_word_list_may_have_a_byte_order_mark(tmp_path, encoding):
    file = save(tmp_path / "terms.txt", "T恤\r\nNew York\r\n".encode(encoding))
    assert check_settings({"text.protected_terms": str(file)}).text.protected_terms == ("T恤", "New York")
