"""Words in context, new words and texts."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexloom
from lexloom._utils.arrays import offsets_of, unit_rows, weighted_sums
from lexloom.model import context, sentences
from lexloom.settings import Settings

from support.corpora import TOPIC_OF, TOPICS, WORDS, save_records


@pytest.fixture(scope="module")
def embeddings(published):
    return published.load()


def topics_near(embeddings, vector):
    return {TOPIC_OF.get(word) for word, _ in embeddings.nearest(vector, 5)}


def about(topic, word, start=0):
    words = WORDS[topic][start : start + 8]
    return " ".join([*words[:4], word, *words[4:]])


@given(st.lists(st.integers(0, 200), min_size=1, max_size=4), st.integers(1, 150), st.sampled_from([0, 0.3, 1]))
def test_neighbour_sums_match_a_double_loop(lengths, window, decay):
    offsets, rows = offsets_of(lengths), np.random.default_rng(0).standard_normal((sum(lengths), 2), np.float32)
    expected = np.zeros_like(rows)
    for start, end in pairwise(offsets):
        for at in range(start, end):
            near = [other for other in range(start, end) if 0 < abs(other - at) <= window]
            expected[at] = np.abs(np.array(near) - at) ** -float(decay) @ rows[near]
    np.testing.assert_allclose(context.neighbour_sums(rows, offsets, context.Reach(window, decay)), expected, atol=1e-4)
    wanted = np.flatnonzero(rows[:, 0] > 1)
    some = context.neighbour_sums(rows, offsets, context.Reach(window, decay), wanted)
    np.testing.assert_allclose(some, expected[wanted], atol=1e-4)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=5))
def test_a_context_stays_in_its_segment_and_turns_with_the_vectors(lengths):
    random, offsets = np.random.default_rng(0), offsets_of(lengths)
    vectors, table = random.standard_normal((9, 3), np.float32), random.standard_normal((10, 3), np.float32)
    vectors = unit_rows(vectors)
    tokens, shares, turn = random.integers(0, 9, offsets[-1]), np.zeros(9), np.linalg.qr(vectors[:3])[0]
    expected = np.zeros((len(tokens), 3))
    for start, end in pairwise(offsets):
        for at in range(start, end) if end - start > 1 else []:
            others = [other for other in range(start, end) if other != at]
            sentence = np.abs(np.array(others) - at) ** -0.3 @ vectors[tokens[others]]
            beside = [vectors[tokens[other]] if other in others else np.zeros(3) for other in (at - 1, at + 1)]
            expected[at] = np.hstack([sentence / np.linalg.norm(sentence), *beside, 1]) @ table
    views = context.context_views(vectors @ turn, shares, tokens, offsets)
    np.testing.assert_allclose(context.predicted(views, context.rotated_map(table, turn)), expected @ turn, atol=1e-4)
    views = context.context_views(vectors, shares, tokens, offsets, wanted := tokens % 2 == 0)
    np.testing.assert_allclose(context.predicted(views, table), expected[wanted], atol=1e-4)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=9))
def test_weighted_sums_match_a_loop(lengths):
    random, offsets = np.random.default_rng(0), offsets_of(lengths)
    table, rows, weights = random.random((5, 3)), random.integers(0, 5, offsets[-1]), random.random(offsets[-1])
    expected = [weights[start:end] @ table[rows[start:end]] for start, end in pairwise(offsets)]
    np.testing.assert_allclose(weighted_sums(table, rows, weights, offsets), expected)


@pytest.mark.parametrize("topic", TOPICS)
def test_a_new_word_lands_among_its_contexts(embeddings, topic):
    assert topics_near(embeddings, embeddings.induce([about(topic, "___")])) == {topic}
    assert topics_near(embeddings, embeddings.induce(about(topic, "Qqq"), word="qqq")) == {topic}
    assert topics_near(embeddings, embeddings.in_context(about(topic, "qqq").split())[4]) == {topic}


def test_induce_adds_the_form_and_can_do_without_either(embeddings):
    text, form = about("fruit", "___"), embeddings.embed("metalish")
    assert embeddings.induce(text, word="metalish") @ form > embeddings.induce(text) @ form + 0.1
    np.testing.assert_allclose(embeddings.induce([], word="metalish"), form, atol=1e-6)
    assert not embeddings.induce(["___"]).any()


def test_in_context_separates_uses_of_a_word(embeddings):
    uses = [embeddings.in_context(about(topic, "Fruit", start))[4] for topic in ("metal", "river") for start in (0, 8)]
    assert min(uses[0] @ uses[1], uses[2] @ uses[3]) > max(uses[0] @ uses[2], uses[1] @ uses[3]) + 0.1
    assert {TOPIC_OF[word] for word, _ in embeddings.neighbors("fruit", 3, about("metal", "Fruit"))} == {"metal"}


def test_in_context_shares_and_pooling(embeddings):
    tokens = (about("metal", "fruit") + " the" * 100 + " " + about("river", "fruit")).split()
    np.testing.assert_allclose(embeddings.in_context(tokens, m=1), embeddings.embed(tokens), atol=1e-5)
    apart, pooled = embeddings.in_context(tokens), embeddings.in_context(tokens, pooled=True)
    assert np.array_equal(pooled[4], pooled[-5]) and apart[4] @ apart[-5] < 0.9
    assert embeddings.in_context([]).shape == (0, 12) and not embeddings.in_context(["?"]).any()
    np.testing.assert_allclose(embeddings.in_context(["fruit"], m=0), embeddings.embed(["fruit"]), atol=1e-5)
    with pytest.raises(lexloom.InputError, match="from 0 to 1"):
        embeddings.in_context(tokens, m=2)


def test_encode_matches_pooling_by_hand(embeddings):
    text = "The fruit of the qqq river, fruit"
    rows = embeddings.embed(["the", "fruit", "of", "the", "river", "fruit"])
    np.testing.assert_allclose(embeddings.encode([text], "mean")[0], rows.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(embeddings.encode(text, "max"), rows.max(axis=0), atol=1e-6)
    the = embeddings.embed("the")
    weighted, mean, common = (unit_rows(embeddings.encode([text], way))[0] for way in ("weighted", "mean", "common"))
    assert weighted @ the < mean @ the < common @ the


@pytest.mark.parametrize("pooling", ["weighted", "common", "mean", "max"])
def test_encode_gives_zeros_for_nothing_and_the_same_in_any_batch(embeddings, pooling, monkeypatch):
    texts = ["", None, "?!", "fruit river", float("nan"), "metal " * 250 + "cloud " * 250]
    vectors = embeddings.encode(texts, pooling)
    assert (vectors.any(axis=1).tolist(), vectors.dtype) == ([False, False, False, True, False, True], np.float32)
    passages = unit_rows(embeddings.embed(["metal", "cloud"]).sum(axis=0, keepdims=True))
    np.testing.assert_allclose(unit_rows(vectors[-1:]), passages, atol=1e-5)
    monkeypatch.setattr("lexloom.model.embeddings.BATCH_CHARACTERS", 30)
    np.testing.assert_allclose(embeddings.encode(iter(texts), pooling), vectors, atol=1e-6)
    assert embeddings.encode([], pooling).shape == (0, 12)


def test_negations_keep_their_weight_however_common():
    weights = sentences.word_weights(["Not", "don't", "不", "没有", "the", "的"], np.full(6, 0.02))
    assert weights[:4].tolist() == [1] * 4 and (weights[4:] < 0.2).all()


def test_extend(embeddings):
    texts = [about("sport", "qqq", start) for start in range(6)] + [about("music", "fruit"), about("cloud", "xxx")]
    extended = embeddings.extend(texts)
    assert (extended.words[len(embeddings) :], extended.space) == (["qqq", "xxx"], embeddings.space)
    assert {TOPIC_OF[word] for word, _ in extended.neighbors("qqq", 5)} == {"sport"}
    assert np.array_equal(extended.vectors[: len(embeddings)], embeddings.vectors) and "qqq" not in embeddings
    shifted = embeddings.extend(texts, m=0.5, min_count=2)
    assert shifted.similarity("fruit", "music") > embeddings.similarity("fruit", "music") + 0.2 and "xxx" not in shifted


def test_extend_publishes_no_rare_or_blocked_word(trained):
    texts = [about("sport", word, start) for start in range(6) for word in ("qqq", "www")] + [about("cloud", "xxx")]
    command = ["extend", "model", save_records(trained.root / "new.jsonl", texts), "--name", "wider"]
    first, second = (trained.json(*command, "--set", 'vocabulary.block=["www"]') for _ in range(2))
    assert (first["added"], first["promoted"], second["published"]) == (1, True, False)
    wider = trained.load("wider")
    assert (wider.words[-1], wider.space) == ("qqq", trained.load().space)
    [found] = trained.json("neighbors", "wider", "qqq", "-k", "3", "--context", about("metal", "qqq"))
    assert {TOPIC_OF[near["word"]] for near in found["neighbors"]} == {"metal"}


def test_conec_follows_its_definition(project, tokenize):
    project.train({"recipe": "conec"})
    model = project.load()
    base = dict(zip(model.words, np.load(model.folder / "base_vectors.npy"), strict=True))

    def mean_context(texts, word, decay, own=False):
        near = [
            (max(abs(other - at), 1) ** -decay, base[text[other]])
            for text in texts
            for at in range(len(text))
            for other in range(max(at - 5, 0), min(at + 6, len(text)))
            if text[at] == word
            and text[other] in base
            and (other == at if own and text[other] == word else other != at)
        ]
        return sum(weight * vector for weight, vector in near) / sum(weight for weight, _ in near)

    everywhere = mean_context([line.split() for line in tokenize(project.corpus)], "fruit", 0, own=True)
    text = about("metal", "fruit qqq fruit").split()
    expected = np.array([0.6 * everywhere + 0.4 * mean_context([text], "fruit", 1), mean_context([text], "qqq", 1)])
    np.testing.assert_allclose(model.in_context(text)[4:6], unit_rows(expected), atol=0.01)  # 1% is held out


def test_defaults_adapt_to_the_corpus():
    schedules = [Settings().schedule(tokens) for tokens in (200_000, 16_000_000, 200_000_000)]
    assert [schedule.epochs for schedule in schedules] == sorted({s.epochs for s in schedules}, reverse=True)
    assert schedules[0].sample > schedules[1].sample == schedules[2].sample
    assert Settings(train={"epochs": 3, "sample": 0}).schedule(200_000).model_dump().items() >= {
        ("epochs", 3),
        ("sample", 0),
    }
