import numpy as np
import polars as pl
from corpora import TOPIC_OF
from scipy import sparse

from lexloom.arrays import unit_rows
from lexloom.learn import fusion, subwords
from lexloom.model.ngrams import ngrams_of


def slow_ngrams(word, sizes):
    marked = f"<{word}>"
    return {marked[at : at + size] for size in sizes for at in range(len(marked) - size + 1)} - {"<", ">"}


def test_ngrams_match_slicing():
    words = ["a", "banana", "naïve", "苹果公司", "t恤"]
    found = dict(ngrams_of(pl.Series(words)).group_by("word").agg("ngram").iter_rows())
    for place, word in enumerate(words):
        assert sorted(found[place]) == sorted(slow_ngrams(word, range(1, 4) if place > 2 else range(3, 9)))


def test_form_ridge_matches_the_closed_form():
    words = list(TOPIC_OF)
    grams = [slow_ngrams(word, range(4, 9)) for word in words]
    kernel = np.array([[len(a & b) for b in grams] for a in grams], float)
    targets = np.random.default_rng(0).standard_normal((len(words), 5), np.float32)
    fitted = np.arange(len(words)) % 7 > 0

    ridge = subwords.FormRidge(pl.Series(words), range(4, 9), pl.lit(1), threads=2)
    predicted = ridge.predict(ridge.solve(targets, 3.0, fitted, steps=12))

    duals = np.linalg.solve(kernel[fitted][:, fitted] + 3 * np.eye(fitted.sum()), targets[fitted])
    np.testing.assert_allclose(predicted, kernel[:, fitted] @ duals, atol=0.01)


def test_context_view_matches_weighted_least_squares():
    random = np.random.default_rng(0)
    counts = random.poisson(1, (200, 200)).astype(np.float32)
    vectors, emphasis = random.standard_normal((200, 6), np.float32), random.uniform(1, 9, 200).astype(np.float32)

    def centred(matrix):
        return unit_rows(matrix - matrix.mean(axis=0))

    contexts, root = centred(counts @ vectors), np.sqrt(emphasis)[:, None]
    expected = centred(contexts @ np.linalg.lstsq(contexts * root, vectors * root)[0])
    np.testing.assert_allclose(fusion.context_view(sparse.csr_array(counts), vectors, emphasis, 1), expected, atol=5e-3)
