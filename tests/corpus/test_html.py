"""The text that the HTML reader hands on."""

import io

import pytest

from lexloom.corpus.readers.html import NOT_TEXT, read_html
from lexloom.corpus.readers.stream import Text
from lexloom.settings.sections import CorpusSettings

from support.corpora import save


def read(source):
    [record] = read_html(Text(io.BytesIO(source.encode()), "utf-8"), CorpusSettings())
    return record


@pytest.mark.parametrize("form", ["<{}/>", "<{} />", "<{}\n src='a/b.js' title=\"a > b\"/>"])
@pytest.mark.parametrize("tag", [*NOT_TEXT, "TITLE", "nav", "textarea", "xmp", "noscript"])
def test_an_empty_element_swallows_nothing(tag, form):
    empty = form.format(tag)
    assert read(f"<head>{empty}</head><p>One</p>{empty}<p>Two</p><{tag}></{tag}>").text == "One\n\nTwo"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<p>One <![CDATA[a > b & <c>]]> two", "One a > b & <c> two"),
        ("<script>/*<![CDATA[*/ $('<script/>', '<title/>'); no() /*]]>*/</script>One", "One"),
        ("<!-- <![CDATA[ <script> -->One<title/><p>Two", "One\n\nTwo"),
        ("<p>One<iframe src=a><p>Two", "One\n\nTwo"),
        ("<p>One<select><p>Two", "One\n\nTwo"),
        ("<nav><main>One</main><nav>No</nav>", "One"),
        ("One<nav>No<nav>No</nav></nav>Two", "One\n\nTwo"),
        ("<noscript><article>One</article></noscript>", "One"),
        ("<head><img src=pixel><title>No</title></head>One", "One"),
        ("<center>One</center><button>Two</button><legend>Three</legend>Four", "One\n\nTwo\n\nThree\n\nFour"),
        ("One<img src=a>two<svg><title>No</title></svg>three", "One two three"),
        ("10<sup>2</sup> on the 1<sup>st</sup>", "10 2 on the 1st"),
        ("<ruby>汉<rp>(</rp><rt>hàn</rt><rp>)</rp></ruby>字和苹\n  果", "汉字和苹果"),
        ("<p>One</p></body></html><p>Two", "One\n\nTwo"),
        ("<title-bar>One</title-bar> &lt;div&gt;", "One <div>"),
    ],
)
def test_no_text_is_lost_or_run_together(source, text):
    assert read(source).text == text


def test_what_is_left_out_is_counted():
    assert read("<script>no()</script><p>Some words</p>").markup == len("<script>no()</script><p></p>")


def test_an_xhtml_file_with_an_empty_title(tmp_path, tokenize):
    page = '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body><p>Some words</p></body></html>'
    assert tokenize(save(tmp_path / "a.xhtml", page)) == ["some words"]
