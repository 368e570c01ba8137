"""Evaluation files in the layouts that people have."""

import json

import polars as pl
import pytest

from lexloom.errors import InputError
from lexloom.evaluate.set_files import read_sets
from lexloom.evaluate.sets import Labelled, SensePairs, Use
from lexloom.settings import check_settings
from lexloom.settings.sections import EvaluateSettings

from support.corpora import save


@pytest.fixture
def read(tmp_path):
    def sets(kind, files, encoding="utf-8"):
        for name, content in (files if isinstance(files, dict) else {"set.txt": files}).items():
            save(tmp_path / "sets" / name, content)
        return read_sets(EvaluateSettings(**{kind: [{"path": str(tmp_path / "sets"), "encoding": encoding}]}))

    return sets


PAIRS = [("cat", "dog", 7.5), ("sun", "2000", 1.0), ("高兴", "悲伤", 2.25), *[("a", "b", 3.0)] * 3]


def rows(template):
    return "".join(template.format(*pair, n=n, comma=str(pair[2]).replace(".", ",")) for n, pair in enumerate(PAIRS))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", rows("{} {} {}\n")),
        ("a.txt.gz", "\ufeff# By us\r\n# Word 1\tWord 2\tHuman\r\n\r\n" + rows("{}\t{}\t{}\r\n") + "# the end\r\n"),
        ("a.txt", "word1\tword2\tPOS\tSimLex999\tconc(w1)\n" + rows("{}\t{}\tN\t{}\t4.4\n")),
        ("a.csv", "Our pairs;;\n;;\nWord 1;Word 2;Score\n" + rows("{};{};{comma}\n") + ";;\n"),
        ("a.csv", "A title\n,word1,word2,similarity\n" + rows('{n}, "{}", "{}", {}\n')),
        ("a.csv", "simlex_id,pos,word1,pos1,word2,rating\n" + rows("{n},noun{n},{},N,{},{}\n")),
        ("a.csv", ",0,1,2\n" + rows("{n},{},{},{}\n")),
        ("a.csv", "Word 1,Word 2,Human (mean),1,2\n" + rows("{},{},{},3,4\n")),
        ("a.jsonl", rows('{{"id": "p{n}", "a": "{}", "b": "{}", "score": {}}}\n')),
        ("a.json", json.dumps([dict(zip("abc", pair, strict=True)) for pair in PAIRS], indent=1)),
    ],
)
def test_word_pairs(read, name, content):
    [found] = read("similarity", {name: content, "README.md": "About these"})
    assert (found.name, found.pairs) == ("similarity/a", PAIRS)


def test_a_total_and_units_are_no_pairs_but_the_word_total_is(read):
    rows = "word1,word2,score\n,,(0-10)\ncat,dog,7.5\ntotal,sum,9\n"
    for content in rows, f"{rows}Total,,16.5\n":
        assert read("similarity", content)[0].pairs == [("cat", "dog", 7.5), ("total", "sum", 9)]


def test_parquet(read, tmp_path):
    pl.DataFrame(PAIRS, orient="row").write_parquet(tmp_path / "a")
    assert read("similarity", {"a.parquet": (tmp_path / "a").read_bytes()})[0].pairs == PAIRS


SENTENCES = [("One, two.", '"Three" four', 1.0), ("#five is six", "Seven eight", 0.0), ("Nine ten", "Ten nine", 1.0)]


@pytest.mark.parametrize(
    "content",
    [
        '"One, two.","""Three"" four",1\n#five is six,Seven eight,0\nNine ten,Ten nine,1\n',
        "".join(f"{a}\t{b}\t{score:.0f}\n" for a, b, score in SENTENCES),
        "index\tgenre\tyear\tsentence1\tsentence2\tscore\n"
        + "".join(f"{n}\tnews\t2012\t{a}\t{b}\t{score}\n" for n, (a, b, score) in enumerate(SENTENCES)),
    ],
)
def test_sentence_pairs(read, content):
    assert read("matching", content)[0].pairs == SENTENCES


EXAMPLES = Labelled(["good , very good", "fine", "", "bad stuff"], ["1", "1", "0", "0"])


@pytest.mark.parametrize(
    "content",
    [
        "1 good , very good\n1 fine\n0\n0 bad stuff\n",
        "__label__1 good , very good\r\n__label__1 fine\r\n__label__0 \r\n__label__0 bad stuff",
        'label,review\n1,"good , very good"\n1,fine\n0,\n0,bad stuff\n',
        "Survey\t\t\nid\tWhat they said\tmood\n7\tgood , very good\t1.0\n8\tfine\t1.0\n9\t\t0.0\n10\tbad stuff\t0.0\n",
        'Details,Values\ntext,label\n,-\n"good , very good",1\nfine,1\n,0\nbad stuff,0\nTotal,2\n',
        "good , very good\t1\nfine\t1\n\t0\nbad stuff\t0\n",
    ],
)
def test_labelled_texts(read, content):
    [found] = read("classification", content)
    assert (found.train, found.tests) == (None, {"classification/set": EXAMPLES})


def test_long_numbers_stay_different_labels_and_numbered_tokens_are_found(read):
    assert (
        read("classification", "10010001 one\n10010002 two\n" * 2)[0].tests["classification/set"].labels[1]
        == "10010002"
    )
    assert read("tagging", "1\tJo\tB_PER\n2\tRay\tI_PER\n\n" * 5)[0].train[0] == [(["Jo", "Ray"], ["B-PER", "I-PER"])]


def test_a_train_file_serves_the_tests_beside_it_and_latin_1_must_be_named(read):
    files = {
        "q/train.txt.zst": "a café\nb tea\n".encode("latin-1"),
        "q/dev.txt": "a one\nb two",
        "q/test.txt": "a one\nb two",
    }
    with pytest.raises(InputError, match=r"train\.txt\.zst, line 1: .* encoding"):
        read("classification", files)
    [found] = read("classification", files, "latin-1")
    assert (found.train.texts, list(found.tests)) == (
        ["café", "tea"],
        ["classification/q/dev", "classification/q/test"],
    )


def test_analogies_tags_senses_and_new_words(read, tmp_path):
    def alone(kind, files):
        for file in (tmp_path / "sets").rglob("*.*"):
            file.unlink()
        return read(kind, files)[0]

    assert alone("analogy", "# ours\n: one\r\na b c d\r\n\n: two\nnew york\tb\tc\td\n").sections == {
        "one": [list("abcd")],
        "two": [["new york", *"bcd"]],
    }
    conll = "-DOCSTART- -X- O\n\nEU NNP I-ORG\n# SYM O\n\nIt PRP O\n\n-DOCSTART- -X- O\n\nHi UH O\n"
    found = alone("tagging", {"eng.train": conll, "eng.testa": "a\tO\n\nb\tB-X\n"})
    assert found.train == [[(["EU", "#"], ["I-ORG", "O"]), (["It"], ["O"])], [(["Hi"], ["O"])]]
    assert found.tests == {"tagging/eng.testa": [[(["a"], ["O"])], [(["b"], ["B-X"])]]}
    files = {
        f"bank/{split}.{part}.txt": text
        for split in ("train", "test")
        for part, text in [("data", "1\ta bank\n"), ("gold", "3\n")]
    }
    assert alone("senses", files).words["bank"][1] == ([Use(1, ["a", "bank"])], ["3"])
    found = alone("senses", {name: text.replace("1\t", "bank\tN\t0-1\tbank on\t") for name, text in files.items()})
    assert isinstance(found, SensePairs) and found.test.uses == [Use(0, ["bank", "on"]), Use(1, ["a", "bank"])]
    definitions = "#About\n\nwren\ta ___ is a bird\nwren\tthe Wren sang , a wrench fell\n"
    assert alone("new_words", definitions).contexts == {"wren": ["a ___ is a bird", "the ___ sang , a wrench fell"]}


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("similarity", "", "it is empty"),
        ("similarity", rows("{}\t{}\t{}\n") * 3 + "a\tb\n", "line 19: this row has 2 cells"),
        ("similarity", rows("{}\t{}\t{}\n") + "a\tb\tNaN\n", "line 7: 'NaN' is not a score"),
        ("similarity", "just some words\nand more words\n", "two words and a number"),
        ("similarity", "a b 1\n".encode("utf-16-le"), "UTF-16"),
        ("matching", "a b\tc d\t1\t2\n" * 3, "which column is the score"),
        ("analogy", "a b c d\na b c\n", "line 2: a question must be four words"),
        ("classification", "x,a,text one\ny,b,text two\n" * 2, "which column is the label"),
        ("classification", "label,text\na,one\n,two\nb,three\n", "line 3: this row has no label"),
        ("classification", "".join(f"word{n} and text {n} label {n % 2}\n" for n in range(9)), "stand only once"),
        ("similarity", "a b 1\nc d 1\n", "same score"),
        ("tagging", "a O\nb O\nc\n", "line 3"),
        ("senses", "0\ta\n", "train.data.txt"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line(read, kind, content, message):
    with pytest.raises(InputError, match=message):
        read(kind, content)


def test_opposites_may_be_spelled_in_several_ways():
    given = ["hot cold", "高兴，悲伤", "very good, bad", ["a", "b"]]
    expected = ("hot", "cold"), ("高兴", "悲伤"), ("very good", "bad"), ("a", "b")
    assert check_settings({"evaluate.opposites": given}).evaluate.opposites == expected
    with pytest.raises(InputError, match="not two words"):
        check_settings({"evaluate.opposites": ["hot"]})
