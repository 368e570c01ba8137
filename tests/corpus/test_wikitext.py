import bz2
import io
import re
from xml.sax.saxutils import escape

import pytest
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

from lexloom.corpus.readers.stream import BadRecord, Record, Skipped, Text
from lexloom.corpus.readers.wiki import read_mediawiki
from lexloom.corpus.readers.wikitext import Wiki
from lexloom.settings.sections import CorpusSettings

DEMO = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"


def prose(source):
    return " ".join(Wiki({}).prose(source).split())


def page(source, title="Title", extra="<ns>0</ns>"):
    return f"<page><title>{title}</title>{extra}<revision><text>{escape(source)}</text></revision></page>\n"


def read(*parts):
    dump = f"<mediawiki>\n{''.join(parts)}</mediawiki>".encode()
    return list(read_mediawiki(Text(io.BytesIO(dump), "utf-8"), CorpusSettings()))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("under <10 ppm.\n\nMore<ref>no</ref> at >5", "under <10 ppm. More at >5"),
        ("under &lt;10 ppm, a<b and c>d &gt; e", "under <10 ppm, a<b and c>d > e"),
        ("one<ref>two three<ref>no</ref> four", "onetwo three four"),
        ("one<ref name=a/> two<ref name='b/c'>no</ref> three</ref>", "one two three"),
        ("one <!-- two <!-- no --> three", "one <!-- two three"),
        ("one ''two<ref>''no</ref>\n'''three [[four]]", "one two three four"),
        ("the ''Iliad'''s end\n'''ant'''s", "the Iliad's end ants"),
        ("one {{two\n\nthree {{no}} [[four five", "one two three four five"),
        ("one {{box|[[no}} two", "one two"),
        ("<div><small>one <b>two</div> three<br>four", "one two three four"),
        ("<nowiki>[[one]] {{two}} <ref></nowiki> three", "[[one]] {{two}} <ref> three"),
        ("[[Paris|the city]] [[bus]]es [[CSI: Miami]] [[:fr:Lyon]]", "the city buses CSI: Miami Lyon"),
        ("[[wikt:word]] [[:Category:Birds]] [https://example.com a site][https://example.com]", "word Birds a site"),
        ("[[File:a.jpg|thumb|200px|A [[cat|kitten]] asleep|alt=No|upright=1.2]]", "A kitten asleep"),
        ("<gallery mode=packed>\nFile:a.jpg|One [[cat]]\nb.jpg\nc.jpg|alt=No|Two\n</gallery>", "One cat Two"),
        ("{{Infobox cat|image=a.jpg|caption=A cat|legs=4}}", "A cat"),
        ("{{lang|fr|oui}} {{nowrap|1=a = b}} {{lang-de|ja}} {{quote|To be|Hamlet}}", "oui a = b ja To be"),
        ("{{quote|text=To be}}{{cite book|quote=No}}", "To be"),
        ("{{convert|5|km|mi|0}}, {{convert|5|to|9|kg|abbr=on}}", "5 km, 5 to 9 kg"),
        ("one{{snd}}two{{nbsp}}three H<sub>2</sub>O", "one – two three H2O"),
    ],
)
def test_no_prose_is_lost(source, expected):
    assert prose(source) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "__TOC__ __NOEDITSECTION__",
        "[[Category:Birds|Key]] [[category : Birds]] [[de:Vögel]] [[zh-min-nan:Chiáu]]",
        "[[Image:a.png|left|x20px]] [[File:a.png]]",
        r"<math display=block>\frac{{a}}{b<c}</math> <syntaxhighlight lang=c>int a;</syntaxhighlight>",
        "<references>\n<ref name=a>No</ref>\n</references> <references />",
        "{{Infobox|a={{b|[[c]]}}\n|d=e\n}} {{#if:a|b}} {{DEFAULTSORT:A}} {{{1}}}",
        "[[分类:鸟]] [[分類:鳥]] [[文件:a.jpg|缩略图|右|200像素]] [[檔案:a.jpg|縮圖]]",
        "{{noteTA|G1=IT|1=zh-cn:软件;zh-tw:軟體}} -{H|zh-cn:软件;zh-tw:軟體}- -{T|标题}- -{}-",
    ],
)
def test_no_markup_is_left(markup):
    assert prose(f"one {markup} two") == "one two"


@pytest.mark.parametrize("start", ['{| class="wikitable"', ":{| border=1", "{{table start}}"])
@pytest.mark.parametrize("end", ["|}", ""])
def test_a_table_gives_its_cells_even_if_it_is_not_opened_or_closed(start, end):
    rows = (
        '|+ Pets\n|- style="a"\n! scope=col | Kind !! Name\n|-\n| align=left | [[Cat|A cat]] || Tom\n|colspan=2 {{n/a}}'
    )
    assert prose(f"{start}\n{rows}\n{end}\nAfter") == "Pets Kind Name A cat Tom After"


def test_headings_and_items_are_paragraphs():
    found = Wiki({}).prose("One\nline\n== Two ==\n* three\n*# four\n; five : six")
    assert found.split("\n\n") == ["One\nline", "Two", "three", "four", "five", "six"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("这个-{zh-tw:軟體; zh-cn:软件;}-很好", "这个软件很好"),
        ("-{A|zh-hant:滑鼠;zh-hans:[[鼠标]]}-和-{zh-hk:巴士;zh-tw:公車}-", "鼠标和巴士"),
        ("王-{乾}-和-{R|A:B}-", "王乾和A:B"),
        ("-{{{lang|en|Go}}}-和1-{{nowrap|2}}-3", "Go和1-2-3"),
        ("-{zh-cn:王-{乾}-;zh-tw:別}-", "王乾"),
        ("{{link-en|甲|A}}、{{le|乙|B}}、{{tsl|en|C|丙}}、{{tsl|en|D|丁 (地名)|丁}}", "甲、乙、丙、丁"),
        ("[[File:a.jpg|缩略图|-{zh-cn:鼠标;zh-tw:滑鼠}-|左]]", "鼠标"),
    ],
)
def test_chinese_markup(source, expected):
    assert prose(source) == expected


def test_a_dump_names_its_own_namespaces():
    names = '<namespace key="0"/><namespace key="6">Datei</namespace><namespace key="14">Kategorie</namespace>'
    source = "Text [[Kategorie:Tier]][[Datei:a.jpg|thumb|Katze]]"
    [record] = read(f"<siteinfo><namespaces>{names}</namespaces></siteinfo>\n", page(source))
    assert (record.text.split(), record.line) == (["Title", "Text", "Katze"], 3)


def test_what_is_left_out_is_counted():
    assert read(
        page("One [[two]]<ref>no</ref>"),
        page("Moved", extra="<ns>0</ns><redirect/>"),
        page("#REDIRECT [[A]]"),
        page("Talk", extra="<ns>1</ns>"),
        page("{}").replace("<text>", "<model>wikibase-item</model><text>"),
    ) == [Record("Title\n\nOne two", 2, markup=17), *[Skipped("redirect")] * 2, *[Skipped("not_an_article")] * 2]


@pytest.mark.parametrize("opening", ["{{a|", "[[a|", "<ref>", "<b>", '<a b="', "<!--", "-{", "\n{|\n|", "<nowiki>"])
def test_thousands_of_unclosed_constructs_lose_no_words(opening):
    assert prose(f"{opening} word " * 20_000).count("word") == 20_000


@pytest.mark.parametrize("source", ["{{a|" * 5000 + "}}" * 5000, "[http://a b " * 50_000], ids=["deep", "wide"])
def test_a_tangled_page_is_named_and_the_next_is_read(source):
    bad, good = read(page(source, "Knot"), page("Fine"))
    assert isinstance(bad, BadRecord)
    assert "'Knot' cannot be read" in bad.problem
    assert good.text == "Title\n\nFine"


MARKS = "{{ }} [[ ]] [ ] | = : ; * ' '' < > <ref> </ref> -{ }- {| |} ! &#0; &#xd800; File: convert tsl http://a b"


@given(st.lists(st.sampled_from([*MARKS.split(), "\n", " "]), max_size=30).map("".join))
def test_any_markup_gives_text(source):
    Wiki({}).prose(source).encode()


def test_the_demo_dump():
    with bz2.open(datapath(DEMO)) as file:
        found = list(read_mediawiki(Text(file, "utf-8"), CorpusSettings()))
    articles = {each.text.partition("\n")[0]: each.text for each in found if isinstance(each, Record)}
    assert len(articles) == 106
    assert len(articles["Asphalt"].split()) > 5800
    leftovers = r"\{\{|</?ref|\dpx|\.jpg|thumb\||Category:|colspan|bgcolor|wikitable|__TOC__|\\frac|&nbsp;|''"
    assert not re.findall(leftovers, "\n".join(articles.values()))
