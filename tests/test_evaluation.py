import numpy as np
import pytest
from gensim.models import KeyedVectors

from lexloom.evaluate.intrinsic import Scorer, read_analogies, read_pairs
from lexloom.evaluate.standard import ANALOGIES, gensim_file, standard_scores


def test_scores_agree_with_gensims():
    random = np.random.default_rng(0)
    vectors = {}
    for questions in read_analogies(gensim_file(ANALOGIES)).values():
        relation = random.normal(size=20)
        for a, b in sorted({(a.lower(), b.lower()) for a, b, *_ in questions})[:12]:
            vectors[b] = vectors.setdefault(a, random.normal(size=20)) + relation + random.normal(0, 0.7, 20)
    for a, b, _ in read_pairs(gensim_file("wordsim353.tsv"))[:200]:
        vectors.update({word.lower(): random.normal(size=20) for word in (a, b)})
    theirs = KeyedVectors(20)
    theirs.add_vectors(list(vectors), list(vectors.values()))

    ours = standard_scores(Scorer(theirs.index_to_key, theirs.vectors))

    accuracy, sections = theirs.evaluate_word_analogies(str(gensim_file(ANALOGIES)))
    assert 0.2 < accuracy < 0.95
    assert ours["analogy"].value == pytest.approx(100 * accuracy)
    assert ours["analogy"].known == len(sections[-1]["correct"] + sections[-1]["incorrect"])
    _, spearman, _ = theirs.evaluate_word_pairs(str(gensim_file("wordsim353.tsv")))
    assert ours["wordsim353"].value == pytest.approx(100 * spearman.statistic, abs=0.01)


def test_a_set_with_no_known_words_has_no_score():
    scores = standard_scores(Scorer(["qq", "zz"], np.eye(2)))
    assert {(score.value, score.known) for score in scores.values()} == {(None, 0)}
