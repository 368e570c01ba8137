"""A Chinese model, and what its version stores of the text."""

import random
import shutil

import polars as pl
import pytest

import lexloom
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.evaluate.scores import ENGLISH_ONLY
from lexloom.model.probes import TokenizerChanged

from support.corpora import save_records
from support.projects import Project, edit_manifest

FRUIT = ["蘋果", "香蕉", "葡萄", "西瓜", "草莓", "菠萝", "樱桃", "柠檬"]
COMPUTING = ["电脑", "软件", "芯片", "键盘", "云原生", "数据库", "New York", "Python"]


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    project, rng = Project(tmp_path_factory.mktemp("chinese")), random.Random(0)
    texts = ["、".join(rng.choices(rng.choice([FRUIT, COMPUTING]), k=12)) + "，电话13812345678" for _ in range(600)]
    (project.root / "dictionary.txt").write_text("云原生\n")
    lists = {"text.dictionary": project.root / "dictionary.txt", "text.protected_terms": ["New York"]}
    project.summary = project.train({"dim": 4, **lists}, save_records(project.root / "zh.jsonl", texts))
    (project.root / "dictionary.txt").unlink()
    return project


def test_queries_are_treated_as_the_corpus_was(chinese):
    embeddings = chinese.load()
    assert embeddings.tokenize("蘋果的云原生在NEW YORK") == ["苹果", "的", "云原生", "在", "new_york"]
    assert "蘋果" in embeddings and "New York" in embeddings
    assert {word for word, _ in embeddings.neighbors("蘋果", 5)} <= set(FRUIT)


def test_english_sets_do_not_apply(chinese):
    assert {chinese.summary.metrics[name].notes for name in ("analogy", "simlex999")} == {(ENGLISH_ONLY,)}


def test_nothing_private_is_stored(chinese):
    files = [*chinese.work.rglob("*.parquet"), *chinese.store.rglob("*.parquet")]
    stored = "".join(str(pl.read_parquet(file).to_dict(as_series=False)) for file in files)
    assert "<phone>" in stored and "13812345678" not in stored


def test_a_changed_segmenter_is_noticed(chinese, tmp_path):
    copy = shutil.copytree(chinese.summary.path, tmp_path / "copy")

    def change(manifest):
        list(manifest["tokenizer"]["probes"].values())[-1][:2] = ["他来", "到"]

    edit_manifest(copy, change)
    with pytest.warns(TokenizerChanged, match="installed libraries give"):
        lexloom.load(copy).tokenize("苹果")


def test_a_known_word_that_the_segmenter_would_cut_has_its_own_row_in_a_query(project):
    save_records(project.corpus / "hotels.jsonl", [f"我在如家上班{number}" for number in range(30)])
    project.train()
    model = project.load()
    assert Tokenizer(model.tokenizer.settings).tokenize("如家") == ["如", "家"]
    for texts in ["如家"], ["如家！"] * 20:
        assert model.encode(texts, "mean")[0] == pytest.approx(model.vectors[model.words.index("如家")], abs=1e-6)
    assert model.origins([" 如家"]) == ["known"]
    index = lexloom.build_index(model, project.corpus, project.root / "index")
    assert "如家" in index.search("如家").results[0].text
