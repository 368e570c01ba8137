"""`text.replace`."""

import time

import pytest

from lexloom.corpus.blocking import BlockList, without_blocked
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.errors import InputError
from lexloom.model.probes import CheckedTokenizer, TokenizerChanged, describe
from lexloom.settings import check_settings

from support.corpora import save_records, sentences
from support.projects import decoded

TOP_UP = [["top up", "topup"]]


def tokens(text, pairs, **changes):
    return " ".join(Tokenizer(check_settings({"text": {"replace": pairs, **changes}}).text).tokenize(text))


@pytest.mark.parametrize(
    ("pairs", "text", "expected"),
    [
        (TOP_UP, "Top  Up, TOP UP top up", "topup topup topup"),
        (TOP_UP, "laptop update, top update, étop up", "laptop update top update étop up"),
        (TOP_UP, "我要top up一下 laptop up étop up", "我要 topup 一下 laptop up étop up"),
        ([["Top Up", "TopUp"]], "top up", "topup"),
        ([["儲值", "充值"]], "储值，儲值儲值", "充值 充值 充值"),
        ([["手机", "電話"]], "iphone手机", "iphone 电话"),
        ([["（株）", "公司"]], "(株)", "公司"),
        ([["кот|коты", "cat"]], "Коты котик", "cat котик"),
        ([["a a", "x"]], "ba a a", "ba x"),
        ([["%", " percent"]], "50%", "50 percent"),
        ([[r"(\d+) ?gb", "$1gb"], [r"(log) (in)", r"\1${2}"]], "64 GB log in", "64gb login"),
        ([["a", "b"], ["b", "c"], ["a", "d"]], "a b", "c c"),
        ([["um", ""], *TOP_UP], "top um up\n\num", "topup"),
    ],
)
def test_whole_words_are_replaced_in_order_however_they_are_written(pairs, text, expected):
    assert tokens(text, pairs) == expected


def test_it_follows_the_other_settings():
    assert tokens("TOP UP Card", [["top up", "TopUp"]], lowercase=False) == "TopUp Card"
    assert tokens("Win 10", [[r"win {1,2}10", "win10"]], fold_digits=True) == "win00"
    assert tokens("Top up now!", [["top up", "$$UP"]], pretokenized=True) == "$UP now!"
    pairs = [["nyc", "New York"], ["new", "fresh"]]
    assert tokens("new york, new nyc", pairs[::-1], protected_terms=["New York"]) == "new_york fresh new_york"


def test_it_neither_undoes_masking_nor_assembles_a_secret():
    assert tokens("Email ann@example.com", [["email", "mail"], ["ann", "bob"], ["[<>]", ""]]) == "mail <email>"
    assert tokens("ann at example.com", [[" at ", "@"]]) == "<email>"
    assert tokens("case 17", [[r"case (\d+)", "c$1"]], mask_patterns=[r"c\d+"]) == "<private>"


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([["a)(b", ""]], "regular expression"),
        ([["(?<=a)b", ""]], "look-around"),
        *(([[pattern, "x"]], "empty text") for pattern in ("", "a*", r"\b", "a|$")),
        ([["a", "$1"]], "group 1"),
        ([["a", "$"]], "lone"),
        *((pairs, "list of pairs") for pairs in (["ab", "cd"], [["a"]], "top up")),
    ],
)
def test_bad_pairs_are_refused(pairs, message):
    with pytest.raises(InputError, match=f"text.replace.*{message}"):
        check_settings({"text.replace": pairs})


def test_no_pattern_takes_quadratic_time():
    started = time.process_time()
    assert tokens("a" * 5000, [["(a+)+b", "x"]]) == "a" * 5000
    assert tokens("a " * 100_000, [["a.*b|a", "x"]]) == ("x " * 100_000).strip()
    assert time.process_time() - started < 10


def test_a_release_that_ignores_the_pairs_warns_and_a_version_without_them_is_unchanged():
    record = describe(check_settings({"text.replace": TOP_UP}).text)
    del record.settings["replace"]
    with pytest.warns(TokenizerChanged):
        assert CheckedTokenizer(record).tokenize("top up") == ["top", "up"]


def test_pairs_that_name_a_blocked_word_are_dropped():
    naming = ["Acme", r"\bacme\b", "[Aa]c-?me", r"the\sacme", r"(jon|john)\s+smith", "張三"]
    harmless = [*TOP_UP, ["[a-z]+", "word"], ["smith", "smyth"]]
    pairs = [*([pattern, "x"] for pattern in naming), ["x", "ACME"], ["(x)", r"\1acme"], *harmless]
    settings = check_settings({"text.replace": pairs, "vocabulary.block": ["acme", "John Smith", "张三"]})
    assert without_blocked(settings).published()["text"]["replace"] == harmless


def test_a_blocked_word_stays_blocked_when_a_pair_respells_it():
    text = check_settings({"text.replace": [[r"(\w+)son", "$1sen"]]}).text
    assert BlockList(["Jackson"], text).covers(["jacksen", "olsen"]).tolist() == [True, False]


def test_a_version_learns_the_replacement_and_gives_it_to_queries(project):
    save_records(project.corpus / "own.jsonl", [f"Top up {line} Zorblat corp" for line in sentences(30, 7)])
    pairs = [*TOP_UP, ["corp", "company"], ["zorblat corp", "them"]]
    project.train({"text.replace": pairs, "vocabulary.block": ["Zorblat Corp"]})
    model = project.load()
    assert "topup" in model.words and "top" not in model.words
    assert model.index("Top Up") == model.index("topup") and (model.encode("top up") == model.encode("topup")).all()
    assert b"zorblat" not in decoded(project.store).lower()
