"""Indexes and search."""

import json
import math
import random
import shutil
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

import lexloom
from lexloom._utils.arrays import unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.search import ranking
from lexloom.search.index import MAX_STUCK
from lexloom.search.passages import cut

from support.corpora import TOPIC_OF, WORDS, save, save_records, sentences

TEXTS = [*sentences(400, 21), "<b>Order</b> XQ-77, café!", "?!"]


@pytest.fixture(scope="module")
def index(published, tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    return lexloom.build_index("model", save_records(folder / "docs.jsonl", TEXTS), folder / "index", published.store)


def topics(text):
    return {TOPIC_OF[word] for word in text.lower().strip(".").split() if word in TOPIC_OF}


@given(st.integers(1, 9), st.integers(0, 60), st.integers(0, 70))
def test_largest_products_match_sorting(queries, rows, k):
    random = np.random.default_rng(0)
    a, b = (random.integers(-4, 5, (size, 3)).astype(np.float32) for size in (queries, rows))  # with many ties
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lexloom._utils.nearest.PRODUCTS_AT_ONCE", 20)
        patch.setattr("lexloom._utils.nearest.QUERIES_AT_ONCE", 3)
        found, values = largest_products(a, b, k)
    assert np.array_equal(found, np.argsort(-(a @ b.T), axis=1, kind="stable")[:, :k])
    np.testing.assert_allclose(values, np.take_along_axis(a @ b.T, found, 1), atol=1e-6)


def test_two_commands_give_ids_and_original_text_by_the_version_that_built_the_index(trained):
    save(trained.root / "docs/a.txt", f"First, a Title\n\n{TEXTS[0]}\n")
    save_records(trained.root / "docs/b.jsonl", TEXTS[1:])
    built = trained.json("index", "model", "docs", "-o", "docs/index")
    assert (built["passages"], built["exact"], built["version"]) == (len(TEXTS) + 1, True, 1)
    assert trained.train({"seed": 2}).promoted
    found = trained.json("search", "docs/index", TEXTS[0].upper())
    assert (found["version"], found["method"], found["fallback"], len(found["results"])) == (1, "hybrid", None, 10)
    assert {key: found["results"][0][key] for key in ("id", "text")} == {"id": "a.txt:3", "text": TEXTS[0]}
    assert trained.json("index", "model", "docs", "-o", "docs/index")["passages"] == built["passages"]
    refused = trained.cli("index", "model", "docs/a.txt", "-o", "docs")
    assert refused.returncode == 2 and (trained.root / "docs/b.jsonl").exists()


def test_meaning_is_found_with_no_shared_word(index):
    assert all(topics(hit.text) == {"metal"} for hit in index.search("metalish metalworks").results)
    assert index.search("metalish metalworks", method="keywords").results == []


def slow_parts(model, query):
    """Give the cosine, BM25 and late interaction of every passage that has words."""
    asked, passages = model.tokenize(query), model.tokenizer.tokenize_all(TEXTS)
    stems = Stemmer.Stemmer("english").stemWords
    having = Counter(stem for tokens in passages for stem in set(stems(tokens)))
    usual, keywords = np.mean(list(map(len, passages))), [word for word in asked if word != "the"]

    def rarity(tokens):
        counts = np.array([having[stem] for stem in stems(tokens)])
        return np.log(1 + (len(TEXTS) - counts + 0.5) / (counts + 0.5))

    for text, tokens in zip(TEXTS[:-1], passages, strict=False):
        counts = np.array([stems(tokens).count(stem) for stem in stems(keywords)])
        bm25 = rarity(keywords) @ (counts / (counts + 1.5 * (0.25 + 0.75 * len(tokens) / usual)))
        cosines = unit_rows(model.embed(asked)) @ unit_rows(model.embed(tokens)).T
        sides = [np.average(cosines.max(axis), weights=rarity(words)) for axis, words in [(1, asked), (0, tokens)]]
        yield model.encode(query) @ model.encode(text), bm25, sides[0] + ranking.PASSAGE_SIDE * (sides[1] - sides[0])


def test_scores_match_their_definitions(index):
    query, weights = " ".join([*WORDS["river"][:3], "the", "fruits", "the", "fruitful", "fruitless"]), ranking.WEIGHTS
    cosines, bm25, late = np.array(list(slow_parts(index.encoder, query))).T
    vectors, first = index.encoder.encode(TEXTS[:-1]), cosines + weights.keywords * bm25 / bm25.max()
    best = np.argsort(-first)[: ranking.FEEDBACK_PASSAGES]
    feedback = np.average(vectors @ vectors[best].T, 1, np.exp(first[best] / ranking.FEEDBACK_TEMPERATURE))
    expected = {
        "vectors": cosines,
        "keywords": bm25,
        "reranked": cosines + late,
        "hybrid": first + weights.feedback * feedback + weights.tokens * late,
    }
    for method, scores in expected.items():
        hits = index.search(query, 5, method).results
        assert [hit.score for hit in hits] == pytest.approx([scores[TEXTS.index(hit.text)] for hit in hits], abs=1e-4)
        assert hits[0].score == pytest.approx(scores.max(), abs=1e-4)


def test_keywords_find_other_forms_and_pass_over_function_words(published, tmp_path):
    texts = ["She connected it", "How it is", "Model x20", "离婚的条件", "天气"]
    index = lexloom.build_index(published.load(), save_records(tmp_path / "docs.jsonl", texts), tmp_path / "index")
    queries = ["How is it connecting?", "how is", "x20s", "结婚"]
    found = [[hit.text for hit in answer.results] for answer in index.search_all(queries, method="keywords")]
    assert found == [["She connected it"], ["How it is"], [], ["离婚的条件"]]


def test_an_index_of_the_first_release_answers_as_it_did():
    """That release built the index and gave the answers."""
    released = Path(__file__).parent / "released"
    index = lexloom.Index(released / "index", Path(__file__).parents[1] / "stored/format-1")
    for then in map(json.loads, (released / "answers.jsonl").read_text(encoding="utf-8").splitlines()):
        hits = index.search(then["query"], 5, then["method"]).results
        assert [[hit.id, pytest.approx(hit.score, abs=1e-4)] for hit in hits] == then["hits"]


def test_approximate_search_agrees_with_exact_and_finds_copies(published, index, tmp_path):
    corpus = save_records(tmp_path / "docs.jsonl", TEXTS + TEXTS[:1] * 300)
    graph = lexloom.build_index(published.load(), corpus, tmp_path / "index", exact=False)
    queries = [text for text in sentences(30, 5) if topics(text) != topics(TEXTS[0])]
    for ours, exact in zip(*(each.search_all(queries, method="vectors") for each in (graph, index)), strict=True):
        assert [hit.id for hit in ours.results] == [hit.id for hit in exact.results]
    assert [hit.text for hit in graph.search(TEXTS[0], 20).results] == TEXTS[:1] * 20


def test_a_graph_that_is_built_on_threads_finds_nearly_the_same(published, index, tmp_path, monkeypatch):
    monkeypatch.setattr("lexloom.search.building.GRAPH_STEP", 100)
    corpus = save_records(tmp_path / "docs.jsonl", TEXTS)
    graph = lexloom.build_index(published.load(), corpus, tmp_path / "index", settings={"threads": 2}, exact=False)
    answers = (each.search_all(sentences(30, 5), method="vectors") for each in (graph, index))
    ours, exact = ({(at, hit.id) for at, answer in enumerate(each) for hit in answer.results} for each in answers)
    assert len(ours & exact) >= 0.95 * len(exact) > 200


def test_a_query_may_have_half_an_emoji(index):
    assert index.search("fruits\ud83d metal").results == index.search("fruits metal").results


def test_keywords_answer_and_say_why(index, monkeypatch):
    answer = index.search("xq-77")
    assert (answer.method, answer.fallback) == ("keywords", "the query has no usable vector")
    assert [(hit.id, hit.text) for hit in answer.results] == [("d400", TEXTS[400])]
    assert index.search("").results == []
    monkeypatch.setattr(index.encoder, "pool", lambda *_, **__: 1 / 0)
    assert (
        "encoder failed" in (answer := index.search("fruits")).fallback and "fruits" in answer.results[0].text.lower()
    )
    released = threading.Event()
    monkeypatch.setattr(index.encoder, "pool", lambda *_, **__: released.wait())
    assert all("took over" in index.search("fruits", timeout=0.01).fallback for _ in range(MAX_STUCK + 2))
    released.set()


def test_private_numbers_are_found_and_every_record_has_its_own_id(published, tmp_path):
    texts = ["fruit bob@example.com 4155552671", "fruit alice@example.org 2125550199"]
    save(tmp_path / "docs/a.json", json.dumps(texts)), save(tmp_path / "docs/b.csv", "id,text\n,the river\n")
    for name in "docs/one", "two":  # the first is no part of the second's corpus
        index = lexloom.build_index(published.load(), tmp_path / "docs", tmp_path / name)
    queries = ["bob@example.com", "qqq " * 400 + "2125550199", "river"]
    assert [a.results[0].id for a in index.search_all(queries, method="keywords")] == [
        "a.json:1",
        "a.json:1#2",
        "b.csv:2",
    ]
    assert index.search("river \ud800", timeout=math.inf).fallback is None
    with pytest.raises(lexloom.InputError, match="would be lost"):
        lexloom.build_index(published.load(), tmp_path / "docs", save(tmp_path / "two/keywords_mine.txt", "a").parent)


def test_an_index_outlives_its_model_and_takes_no_other_of_that_name(trained):
    folder = lexloom.build_index("model", trained.corpus, trained.root / "index", trained.store).folder
    moved = shutil.move(trained.store, trained.root / "moved")
    assert lexloom.Index(folder, moved).search("fruit").method == "hybrid"
    trained.train({"seed": 3})
    answer = lexloom.Index(folder, trained.store).search("fruit")
    assert "another version" in answer.fallback and len(answer.results) == 10
    (folder / "lexloom-index.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(lexloom.LexloomError, match="Upgrade"):
        lexloom.Index(folder)


@pytest.mark.parametrize("unit", ["word ", "word word end. ", "苹果很甜。", "x"])
@pytest.mark.parametrize("seed", range(3))
def test_a_long_text_is_cut_into_passages_and_nothing_is_lost(unit, seed):
    text = (unit * random.Random(seed).randint(301, 40_000)).strip()
    passages = cut(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert max(len(passage.split()) for passage in passages) <= 300 and max(map(len, passages)) <= 30_000
    assert all(passage.endswith(unit.strip()[-1]) for passage in passages)
