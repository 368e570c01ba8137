"""Cleaning, paragraphs and tokens."""

import random
import textwrap

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lexloom.corpus.tokenizer import Tokenizer
from lexloom.settings.sections import TextSettings

from support.corpora import save, sentences


def tokens(text, **changes):
    return " ".join(Tokenizer(TextSettings(**changes)).tokenize(text))


def paragraphs(text, line_breaks="auto", **changes):
    return Tokenizer(TextSettings(**changes)).segments(pl.Series([text]), line_breaks)["text"].to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++, C#, C++11, iPhone-15, 3.5mm, can’t, Node.js.", "c++ c# c++11 iphone-15 3.5mm can't node.js"),
        ("AT&T's U.S. self-made T-shirt: $1,000.50,or a+b.Next", "at&t's u.s self made t-shirt 1,000.50 or a b next"),
        ("ok👍🏽👨‍👩‍👧🇨🇳❤️ Acme™©", "ok 👍🏽 👨‍👩‍👧 🇨🇳 ❤ acme"),
        ("Cafe\u0301 naïve हिन्दी Tiếng مُحَمَّد", "café naïve हिन्दी tiếng مُحَمَّد"),
        ("Ｆｕｌｌ\u3000ｗｉｄｔｈ１２ ﬁne", "full width12 fine"),
        ("ze\u200bro\u00adwi\ufeffdth con\x00trol\ttab\u00a0nbsp\x1fend", "zerowidth control tab nbsp end"),
        ('<p class="a">Tom&nbsp;&amp;amp; <b>Jer</b>ry<br/>caf&#233;<!-- no --><x-y a="b"></x-y>', "tom jerry café"),
        ("&lt;script&gt;no()&lt;/script&gt;a<b and c>d <IBM> R&D", "a b and c d ibm r&d"),
        ("\x1b[1;32mgreen\x1b[0m", "green"),
        ("蘋果發布了iPhone-15，很好！", "苹果 发布 了 iphone-15 很 好"),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected


@pytest.mark.parametrize("text", ["这个苹果坏了", "萧乾写过乾隆年间的著名故事", "什么宫商角徵羽调", "坏"])
def test_simplified_text_stays_as_it_is(text):
    assert paragraphs(text) == [text]


def test_text_settings():
    assert tokens("由於 乾燥 頭髮") == "由于 干燥 头发"
    assert tokens("King 蘋果 42", lowercase=False, simplify=False, fold_digits=True) == "King 蘋果 00"
    assert tokens("买iPhone手机", chinese="characters") == "买 iphone 手 机"
    assert tokens("Hello , <b> 蘋果手機\u3000a@b.com", pretokenized=True) == "Hello , <b> 蘋果手機 <email>"
    assert (
        tokens("我爱云原生和小红书的A股", dictionary=["雲原生", "小红书 5000 nz", "A股"])
        == "我 爱 云原生 和 小红书 的 a股"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我买了SK-II和两件T恤，还有维生素C片", "我 买 了 sk-ii 和 两件 t恤 还有 维生素c 片"),
        ("NEW  YORK, New York Times and Yahoo!", "new_york new_york_times and yahoo!"),
        ("renew yorkshire, SK-III, éSK-II, 维生素CD", "renew yorkshire sk iii ésk ii 维生素 cd"),
        ("url www.example.com", "url <url>"),
    ],
)
def test_protected_terms(text, expected):
    terms = ["SK-II", "T恤", "維生素C", "New York", "New York Times", "Yahoo!", "url"]
    assert tokens(text, protected_terms=terms) == expected


@pytest.mark.parametrize(
    ("placeholder", "secrets"),
    [
        ("<url>", ["https://example.com/a_(b)?c=1&d=2#e", "WWW.example.org", "example.com/users/jo"]),
        ("<email>", ["Jo.Smith+tag@mail.example.co.uk", "josé@example.com", "ｊｏ＠example.com", "12345678@qq.com"]),
        ("<phone>", ["+44 20 7946 0958", "(415) 555-0132", "415.555.0132", "13812345678", "138-1234-5678"]),
        ("<phone>", ["010-12345678", "4155550132", "+8613812345678", "020 7946 0958", "400-820-8820"]),
        ("<phone>", ["0912-345-678", "07700-900-123"]),
        ("<card>", ["4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005"]),
        ("<id>", ["11010519491231002X", "078-05-1120", "A123456(7)", "GB82 WEST 1234 5698 7654 32"]),
    ],
)
def test_private_strings_become_placeholders(placeholder, secrets):
    for secret in secrets:
        assert tokens(f"Use {secret}, please.") == f"use {placeholder} please"
        assert tokens(f"联系{secret}谢谢") == f"联系 {placeholder} 谢谢"
        assert placeholder not in tokens(secret, mask_private=False)


def test_a_number_that_touches_other_text_is_masked():
    assert tokens("Tel415-555-2671 1.13812345678") == "tel <phone> 1 <phone>"


def test_ordinary_numbers_stay():
    text = "1990-1995 2024-01-05 3.14159265358979 1,234,567,890 1000000000 1998 1999 2000 2001"
    assert tokens(text) == text


def test_the_users_patterns():
    assert tokens("See ORD-123, 王小明 and a@b.com", mask_patterns=[r"ord-\d+", "王小明", "mail"]) == (
        "see <private> <private> and <email>"
    )


PIECES = [
    "<b>",
    "</p>",
    "&amp;",
    "&lt;",
    "&",
    "lt;",
    "<",
    ">",
    "b",
    "＜",
    "\u200b",
    "\u0301",
    "İ",
    "J\u030c",
    " ",
    "\n",
]
PIECES += ["ß", "Σ", "蘋", "薴", "乾", "a@b.com", "www.", "138", "1234", "-", "5678", "👍", "\u200d", "™", "\r", "Ǆ"]
dirty = st.lists(st.sampled_from(PIECES) | st.characters(exclude_categories=["Cs"]), max_size=14).map("".join)


@settings(max_examples=300)
@given(dirty, st.booleans())
@example("www.&amp;<b>", False)
@example("<b>İ İ<b>b", False)
@example("see www.a.com <b> www.b.com", False)
def test_cleaning_is_idempotent_and_no_token_holds_whitespace(text, fold_digits):
    once = paragraphs(text, fold_digits=fold_digits)
    assert paragraphs("\n\n".join(once), fold_digits=fold_digits) == once
    assert all(token.split() == [token] for token in Tokenizer(TextSettings()).tokenize(text))


PROSE = [" ".join(sentences(4, seed)) for seed in range(20)]


@pytest.mark.parametrize("width", [50, 72, 100])
@pytest.mark.parametrize(("between", "indent"), [("\n\n", ""), ("\n", "    ")])
def test_hard_wraps_are_undone(width, between, indent):
    wrapped = between.join(textwrap.fill(paragraph, width, initial_indent=indent) for paragraph in PROSE)
    assert paragraphs(wrapped) == [paragraph.lower() for paragraph in PROSE]


def test_chinese_hard_wraps_are_undone_with_no_space():
    text = "我们在城市里修建了很多新的道路和桥梁，市民出行更加方便。" * 4
    assert paragraphs(textwrap.fill(text, 25)) == paragraphs(text)


@pytest.mark.parametrize(
    "lines",
    [
        sentences(200),
        [sentence[:-1].lower() for sentence in sentences(200)],
        [f"Acme Phone {model} Pro, 128 GB, unlocked, with charger and case" for model in range(100, 200)],
        [f"{number}号的外卖很好吃，送得也快，下次还会再点这家店的菜" for number in range(100, 200)],
    ],
)
def test_one_document_a_line_stays_so(tmp_path, tokenize, lines):
    assert len(tokenize(save(tmp_path / "a.txt", "\n".join(lines)))) == len(lines)
    assert tokenize.summary.documents.kept == len(lines)


def test_the_line_breaks_setting():
    assert paragraphs("a\nb\n\nc", "join") == ["a b", "c"]
    wrapped = textwrap.fill(PROSE[0], 60)
    assert paragraphs(wrapped, "keep") == wrapped.lower().splitlines()


PLAIN_PARTS = [*"aZé×ÿ159T -.,'():$—”，。：（）/&乾苧㐀僤", "  ", "www", "js", "555", "0000", "蘋果", "公司"]
CODE_PARTS = [
    *map(chr, range(32, 127)),
    *"\t\n\n\xa0£¥€°÷‘’…–、《？é果²😀",
    "++",
    "c#",
    ".NET",
    "&amp;",
    "pw=",
    "::",
    "1.2",
]
CODE_PARTS += [
    "<b>",
    "</b>",
    "<br/>",
    "<url>",
    "<a b='c'>",
    "<!--",
    "-->",
    "<html>",
    "</style>",
    "a@b.co",
    "and so on " * 7,
]
SETTINGS = [{}, {"lowercase": False, "chinese": "characters"}, {"dictionary": ["果公"]}]


def mixed_texts(parts):
    rng = random.Random(0)
    return ["".join(rng.choices(parts, k=rng.randint(0, 12))) for _ in range(5000)] + ["555-123-4567"]


@pytest.mark.parametrize("revision", [1, 2])
@pytest.mark.parametrize("parts", [PLAIN_PARTS, CODE_PARTS])
@pytest.mark.parametrize("changes", SETTINGS)
def test_a_plain_query_is_tokenised_as_in_a_corpus(changes, parts, revision):
    tokenizer, texts = Tokenizer(TextSettings(**changes), revision), mixed_texts(parts)
    plain, slow = list(map(tokenizer._plain_tokens, texts)), tokenizer._encode_as_corpus(texts).listed()
    assert 2000 < sum(found is not None for found in plain) < 5000
    assert [text for text, found, tokens in zip(texts, plain, slow, strict=True) if found not in (None, tokens)] == []


@pytest.mark.parametrize("changes", SETTINGS[:2])
def test_the_plain_pattern_finds_what_the_general_one_does(changes):
    tokenizer, pieces = Tokenizer(TextSettings(**changes)), pl.Series(mixed_texts(PLAIN_PARTS + CODE_PARTS))
    assert tokenizer._candidates_in(pieces).equals(pieces.str.extract_all(tokenizer._candidate))


def test_a_query_of_several_lines_is_unwrapped_as_in_a_corpus():
    tokenizer = Tokenizer(TextSettings())
    texts = [textwrap.fill(f"{text} Call 555 123 4567 now.", width) for text in PROSE for width in range(30, 200, 7)]
    assert list(map(tokenizer.tokenize, texts)) == tokenizer._encode_as_corpus(texts).listed()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10² 10⁻³ 10<sup>2</sup> 1½ ①iPhone", "10 2 10 3 10 2 1 1 2 1 iphone"),
        ("km² CO₂ a footnote¹", "km2 co2 a footnote 1"),
        (".NET, (.net4.5) C#.NET ASP.NET/C# 用.Net开发", ".net .net4.5 c# .net asp.net c# 用 .net 开发"),
        ("wait...net gain .network", "wait net gain network"),
        ("Use .NET or...net", "use .net or net"),
    ],
)
def test_symbols_that_change_a_word(text, expected):
    assert tokens(text) == expected


@pytest.mark.parametrize(
    ("line", "text", "token"),
    [
        ("T恤 n", "两件T恤衫", "t恤"),
        ("T恤\t20\tn", "两件T恤", "t恤"),
        ("SK-II nz", "买SK-II", "sk-ii"),
        ("Edu Trust认证 2000", "有Edu Trust认证", "edu_trust认证"),
        ("machine learning", "machine learning", "machine_learning"),
        ("如家 3 brand", "如家", "如家"),
        ("〇〇七", "看〇〇七", "〇〇七"),
        ("长江大桥 0", "长江大桥", "大桥"),
    ],
)
def test_a_dictionary_line_works(line, text, token):
    tokenizer = Tokenizer(TextSettings(dictionary=[line]))
    assert token in tokenizer.tokenize(text) and not tokenizer.dictionary.faults


@pytest.mark.parametrize("line", ["小红书,5000,nz", "小红书 nz 5000", "小红书 5.5", "T恤 0", "a@example.com", "<br/>"])
def test_a_dictionary_line_that_cannot_work_is_reported(tmp_path, tokenize, line):
    tokenize(save(tmp_path / "a.txt", "小红书"), {"text.dictionary": ["云原生", line]})
    [warning] = [each for each in tokenize.summary.corpus_lines() if "warning" in each]
    assert repr(line) in warning
