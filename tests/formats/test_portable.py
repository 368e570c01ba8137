"""The model2vec export, read by the libraries that it is for."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model2vec import StaticModel

import lexloom
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.formats.portable import Portable
from lexloom.formats.portable_tokenizer import END, UNKNOWN, stand_in, steps_of
from lexloom.formats.rows import Wanted
from lexloom.model.transformer_files import names_transformer
from lexloom.operations.importing import import_vectors
from lexloom.settings.sections import TextSettings

from support.corpora import plant, save, sentences

TEXTS = sentences(40, seed=99)
CHINESE = [
    ["苹果", "香蕉", "水果", "新鲜", "好吃", "葡萄", "发货", "便宜"],
    ["电脑", "手机", "屏幕", "电池", "软件", "键盘", "显卡", "内存"],
]


def cosines(first, second):
    return (first * second).sum(axis=1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def assert_same_words(text, **settings):
    own = Tokenizer(TextSettings(**settings))
    tokens = own.tokenize(text)
    steps = steps_of(own, tokens, own.settings.lowercase and not own.settings.pretokenized)
    found = steps.tokenizer({UNKNOWN: 0}).normalizer.normalize_str(text).split()
    assert found == [(stand_in(token) if token in steps.whole else token) + END for token in tokens]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("The Ｃ++ coder’s iPhone-15 can't play 3.5mm café, says the U.S. <b>well-known</b> R&amp;D 👍🏽", {}),
        ("C# or F#, .NET and ASP.NET, node.js; snake_case t-shirt covid19-like 1,000.50 and 1,2", {}),
        ("Write to ann@example.com or https://example.com/a?b=1 from 10.2.3.4", {}),
        ("a soft\u00adhyphen,\ta tab\nand 苹果iPhone，手机", {}),
        ("Keep Case 2024", {"lowercase": False, "fold_digits": True}),
        ("New  York SK-II T恤 in newyork", {"protected_terms": ["New York", "SK-II", "T恤"], "mask_private": False}),
        ("Top up, stop upon TCK-1234", {"replace": [["top up", "topup"]], "mask_patterns": [r"TCK-\d+"]}),
        ("Left as-it is , 苹果手机", {"pretokenized": True}),
    ],
)
def test_words_end_where_ours_do(text, settings):
    assert_same_words(text, **settings)


@given(st.lists(st.tuples(st.sampled_from(["a", "Ab", "word", "7", "100", "x2", "js"]), st.sampled_from("-.,'_& /"))))
def test_joiners_bind_as_ours_do(parts):
    assert_same_words("".join(word + joiner for word, joiner in parts), mask_private=False)


def test_a_replacement_that_cannot_be_carried_over_is_named():
    own = Tokenizer(TextSettings(replace=[["top up", "topup"], [r"(\d+) gb", r"\1gb"]]))
    assert steps_of(own, (), True).left_out == ["pair 2 of text.replace"]


@pytest.mark.parametrize(("options", "least"), [([], 0.99999), (["--int8"], 0.9999), (["--float16"], 0.9999)])
def test_both_libraries_give_our_vectors_without_lexloom(published, tmp_path, options, least):
    summary = published.json("export", "model", "--format", "model2vec", "-o", tmp_path / "out", *options)
    texts = [*TEXTS, " ".join(sentences(100, 1) + ["metal"] * 2000)]  # The last is longer than model2vec's usual limit.
    ours = published.load().encode(texts)
    theirs = StaticModel.from_pretrained(tmp_path / "out").encode([*texts, "", "?!"])
    assert cosines(ours, theirs[:-2].astype(np.float32)).min() > least and not theirs[-2:].any()
    assert 0.9 < summary["agreement"]["mean"] < 1 and summary["agreement"]["made_up"]
    if options == ["--int8"]:
        script = (
            "import sys, json; sys.modules['lexloom'] = None; from sentence_transformers import SentenceTransformer;"
            "print(json.dumps(SentenceTransformer(sys.argv[1]).encode(json.load(sys.stdin)).tolist()))"
        )
        command = [sys.executable, "-c", script, tmp_path / "out"]
        output = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True, check=True).stdout
        np.testing.assert_allclose(json.loads(output), theirs[:-2], atol=1e-4)


def test_an_unseen_word_is_cut_into_pieces_that_point_our_way(published):
    model, unseen = published.load(), ["fruitful", "metallic", "musical", "riverside"]
    assert not any(word in model for word in unseen)
    assert cosines(model.encode(unseen), Portable(model).static.encode(unseen)).min() > 0.8


def test_the_agreement_is_that_of_the_written_folder_on_the_given_texts(published, tmp_path):
    texts = [*TEXTS[:3], "fruitful metals", "riverside"]
    options = ["--format", "model2vec", "--dim", 5, "--top", 50, "--texts", save(tmp_path / "t", "\r\n".join(texts))]
    found = published.json("export", "model", "-o", tmp_path / "out", *options)["agreement"]
    model, theirs = published.load(), StaticModel.from_pretrained(tmp_path / "out").encode(texts)
    assert found["mean"] == pytest.approx(cosines(model.encode(texts) @ model.projection(5), theirs).mean(), abs=1e-5)
    assert found["texts"] == 5 and f"{found['mean']:.3f}" in (tmp_path / "out/README.md").read_text()


def test_chinese_is_segmented_in_either_script(project):
    rng = random.Random(0)
    lines = ["".join(rng.choices(rng.choice(CHINESE), k=10)) + "。" for _ in range(800)]
    project.train(corpus=save(project.root / "zh.txt", "\n".join(lines)))
    model, texts = project.load(), ["新鲜葡萄好吃", "電腦鍵盤，顯卡", "蘋果發貨"]
    for precision in "float32", "int8":
        assert cosines(model.encode(texts), Portable(model, precision).static.encode(texts)).min() > 0.999


def test_a_version_holds_its_export_without_blocked_words(trained):
    plant(trained.corpus, "kowalczyk", 30)
    trained.train({"export.formats": "model2vec-int8", "vocabulary.block": ["kowalczyk"]})
    model = trained.load("model@2")
    static = StaticModel.from_pretrained(model.folder)
    assert static.embedding.dtype == np.int8 and cosines(model.encode(TEXTS), static.encode(TEXTS)).min() > 0.9999
    assert "walcz" not in (model.folder / "tokenizer.json").read_text(encoding="utf-8")
    assert not names_transformer(model.folder)
    with pytest.raises(lexloom.InputError, match="choose one"):
        trained.train({"export.formats": "model2vec,model2vec-int8"})


def test_a_space_with_no_text_table_is_exported_with_its_own_pooling():
    [folder, *_] = sorted((Path(__file__).parents[1] / "stored/format-1").glob("**/versions/*"))
    model = lexloom.load(folder)
    texts = [" ".join(model.words[start:60:7]) for start in range(7)]
    assert cosines(model.encode(texts), Portable(model).static.encode(texts)).min() > 0.999


@pytest.mark.filterwarnings("ignore:.*has no frequencies")
@pytest.mark.parametrize("keys", ["Paris rome Rome Oslo OSLO", "paris rome milan oslo bergen"])
def test_an_import_is_found_in_another_case(project, keys):
    rows = ["1 0 0", "0 2 0", "0 0 3", "0 1 1", "5 0 1"]
    file = save(project.root / "vectors.txt", "".join(map("{} {}\n".format, keys.split(), rows)))
    import_vectors(file, "model", project.store, project.work, {}, None, Wanted(None, None, "utf-8", False), False)
    model, texts = project.load(), ["paris", "Rome", "oslo Paris", "OSLO"]
    np.testing.assert_allclose(Portable(model).static.encode(texts), model.encode(texts), atol=1e-6)


def test_only_an_earlier_export_is_overwritten(published, tmp_path):
    readme = save(tmp_path / "own/README.md", "Our own notes")
    refused = published.cli("export", "model", "--format", "model2vec", "-o", readme.parent)
    assert refused.returncode == 2 and "would be overwritten" in refused.stderr
    assert list(readme.parent.iterdir()) == [readme] and readme.read_text() == "Our own notes"
    for _ in range(2):
        assert published.cli("export", "model", "--format", "model2vec", "-o", tmp_path / "out").returncode == 0
