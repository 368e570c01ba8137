"""Scores and their intervals, against other libraries and against resampling."""

import random

import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.stats import spearmanr
from seqeval.metrics import classification_report, f1_score
from sklearn.metrics import normalized_mutual_info_score

from lexloom._utils.arrays import unit_rows
from lexloom.evaluate import extrinsic
from lexloom.evaluate.intrinsic import Scorer, rank_correlation
from lexloom.evaluate.scores import LOW, TOO_LITTLE, Outcomes
from lexloom.evaluate.sets import Analogies
from lexloom.evaluate.standard import ANALOGIES, gensim_file, standard_sets
from lexloom.evaluate.sweeps import knee


def standard_scores(scorer):
    return {each.name: each.score(scorer)[each.name].score for each in standard_sets()}


def test_scores_agree_with_gensims():
    random, vectors = np.random.default_rng(0), {}
    analogies, wordsim, _ = standard_sets()
    for questions in analogies.sections.values():
        relation = random.normal(size=20)
        for a, b in sorted({(a.lower(), b.lower()) for a, b, *_ in questions})[:16]:
            vectors[b] = vectors.setdefault(a, random.normal(size=20)) + relation + random.normal(0, 0.7, 20)
    for a, b, _ in wordsim.pairs[:200]:
        vectors.update({word.lower(): random.normal(size=20) for word in (a, b)})
    theirs = KeyedVectors(20)
    theirs.add_vectors(list(vectors), list(vectors.values()))

    ours = standard_scores(Scorer(theirs.index_to_key, theirs.vectors))

    accuracy, sections = theirs.evaluate_word_analogies(str(gensim_file(ANALOGIES)))
    assert 0.2 < accuracy < 0.95
    assert ours["analogy"].value == pytest.approx(100 * accuracy)
    for section in sections[:-1]:
        part, asked = ours["analogy"].parts[section["section"]], len(section["correct"] + section["incorrect"])
        assert part.known == asked and part.value in (None, pytest.approx(100 * len(section["correct"]) / asked))
    _, spearman, unknown = theirs.evaluate_word_pairs(str(gensim_file("wordsim353.tsv")))
    assert ours["wordsim353"].value == pytest.approx(100 * spearman.statistic, abs=0.01)
    assert 100 * ours["wordsim353"].coverage == pytest.approx(100 - unknown)


@pytest.mark.parametrize("noise", [0.3, 1])
def test_analogies_match_scoring_every_word(noise):
    random = np.random.default_rng(0)
    vectors, pairs = random.normal(size=(3000, 12)).astype(np.float32), random.permutation(3000)[:400].reshape(-1, 2)
    vectors[pairs[:, 1]] = vectors[pairs[:, 0]] + 1 + random.normal(0, noise, (200, 12))
    vectors[7], vectors[10:2990:100] = 0, 3 * vectors[pairs[:30, 1]]
    questions = pairs[random.integers(0, 200, (1500, 2))].reshape(-1, 4)
    unit = unit_rows(vectors)
    scores = (unit[questions[:, 1]] - unit[questions[:, 0]] + unit[questions[:, 2]]) @ unit.T
    np.put_along_axis(scores, questions[:, :3], -np.inf, 1)
    expected = (scores >= scores.max(axis=1, keepdims=True) - 1e-6).argmax(axis=1) == questions[:, 3]
    found = Scorer(list(map(str, range(3000))), vectors).analogies(questions.astype(str).tolist())
    assert expected.any() and not expected.all() and (found.points == 100 * expected).all()


def test_a_vector_that_is_not_finite_solves_nothing():
    vectors = np.random.default_rng(0).normal(size=(900, 12))
    vectors[5], questions = np.nan, [list(map(str, range(at, at + 4))) for at in range(60)]
    assert Scorer(list(map(str, range(900))), vectors).analogies(questions).points.mean() < 10


def test_little_coverage_is_marked_and_not_scored_as_zero():
    scores = standard_scores(Scorer(["qq", "zz"], np.eye(2)))
    assert {(score.value, score.known, score.notes) for score in scores.values()} == {(None, 0, (TOO_LITTLE,))}
    thin, partial = (Outcomes(np.full(30, 100.0), np.arange(30), 30, items).score for items in (1000, 100))
    assert (thin.value, thin.notes, partial.value, partial.notes) == (None, (TOO_LITTLE,), 100, (LOW,))


def test_only_chinese_analogies_are_advisory():
    scorer = Scorer(["a"], np.eye(1))
    found = [Analogies("", {"": [list(words)]}).score(scorer)[""].is_advisory for words in ("abcd", "男女王后")]
    assert found == [False, True]


def tagged(marks, seed):
    rng = random.Random(seed)
    tags = ["O"] * 4 + [f"{mark}-{kind}" for mark in marks for kind in ("PER", "LOC")]
    truth = [rng.choices(tags, k=rng.randint(1, 9)) for _ in range(300)]
    return [[tag if rng.random() < 0.8 else rng.choice(tags) for tag in tags_] for tags_ in truth], truth


@pytest.mark.parametrize("marks", ["I", "BI", "BIES"])
def test_tagging_agrees_with_seqeval(marks):
    predicted, truth = tagged(marks, 0)
    ours, theirs = (
        extrinsic.phrase_f1(predicted, truth).score,
        classification_report(truth, predicted, output_dict=True),
    )
    assert ours.value == pytest.approx(100 * f1_score(truth, predicted))
    assert [part.value for part in ours.parts.values()] == pytest.approx(
        [100 * theirs[k]["f1-score"] for k in ("LOC", "PER")]
    )


def samples():
    random = np.random.default_rng(0)
    x, labels = random.normal(size=300), random.integers(0, 4, 300)
    guesses = np.where(random.random(300) < 0.7, labels, random.integers(0, 4, 300))
    yield rank_correlation, lambda a, b: spearmanr(a, b).statistic, x, x + random.normal(0, 0.7, 300)
    yield extrinsic.mutual_information, normalized_mutual_info_score, guesses, labels
    yield extrinsic.accuracy, lambda a, b: np.mean(a == b), guesses, labels
    yield extrinsic.phrase_f1, lambda a, b: f1_score(list(b), list(a)), *(np.array(t, object) for t in tagged("BI", 1))


@pytest.mark.parametrize(("ours", "theirs", "a", "b"), list(samples()))
def test_an_interval_is_as_wide_as_the_bootstraps(ours, theirs, a, b):
    score = ours(a, b).score
    assert score.value == pytest.approx(100 * theirs(a, b))
    spread = np.std([100 * theirs(a[rows], b[rows]) for rows in np.random.default_rng(0).integers(0, 300, (200, 300))])
    assert score.low < score.value < score.high and score.high - score.low == pytest.approx(3.92 * spread, rel=0.25)


def test_an_interval_has_a_width_when_every_answer_is_wrong_and_widens_with_groups():
    assert Outcomes.independent(np.zeros(20)).score.high == pytest.approx(16.1, abs=0.1)  # Wilson's
    points = np.repeat([0.0, 100] * 5, 10)
    assert Outcomes(points, np.arange(100) // 10, 100, 100).score.low < Outcomes.independent(points).score.low - 10


def test_task_scores():
    axes = np.eye(3)
    assert extrinsic.ranks(np.array([[1, 2, 3], [1, 2, 3], [0, 0, 0]]), np.array([2, 1, 0]), axes).points.tolist() == [
        1,
        2,
        3,
    ]
    assert extrinsic.nearest_senses(axes, list("aab"), axes[[0, 2]]) == list("ab")
    assert extrinsic.predicted_labels(axes, list("abc"), axes) == list("abc")
    parts = {"few": Outcomes.independent(np.zeros(10)), "many": Outcomes.independent(np.full(90, 100.0))}
    assert extrinsic.balanced(parts).score.value == 50


def test_cross_validation_copes_with_sorted_labels_and_never_sees_what_it_predicts():
    labels, noise = ["a"] * 50 + ["b"] * 50, np.random.default_rng(0).normal(size=(100, 200))
    assert extrinsic.accuracy(extrinsic.cross_validated(noise, labels), labels).score.value < 70
    assert extrinsic.cross_validated(np.arange(100.0)[:, None] // 50, labels) == labels


@pytest.mark.parametrize(
    ("qualities", "expected"),
    [([30, 45, 55, 57, 57.5], 100), ([30, 45, 55, 50, 40], 100), ([50, 49, 48, 47, 46], 25), ([1, 2, 4, 8, 16], None)],
)
def test_the_knee(qualities, expected):
    assert knee({dim: [quality] for dim, quality in zip([25, 50, 100, 200, 400], qualities, strict=True)}) == expected
