"""One query takes a shorter path than a batch, and gets the same answer."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from lexloom._utils.arrays import FEW_RUNS, listed_sums
from lexloom.model.folder import TEXT_VECTORS

from support.corpora import WORDS, sentences

KNOWN = [word for words in WORDS.values() for word in words]
UNSEEN = [form for word in KNOWN for form in (word[:3] + word[2:], f"un{word}s", f"{word}_2")]
TEXTS = [f"{text} {word}" for text, word in zip(sentences(len(UNSEEN), 3), UNSEEN, strict=True)]
TEXTS += ["", "?!", "qqq", "<b>Order</b> at a@example.com", "a b " * 149 + " ".join(KNOWN), "苹果公司"]


@pytest.mark.parametrize("has_table", [True, False])
def test_one_text_gets_its_row_of_a_batch(published, has_table):
    model = published.load()
    files = {name: file for name, file in model.manifest.files.items() if has_table or name != TEXT_VECTORS}
    model = model.with_manifest(replace(model.manifest, files=files))
    with ThreadPoolExecutor(4) as pool:  # They race for the tables that are read at their first use.
        alone = np.array(list(pool.map(model.encode, TEXTS)))
    assert alone.dtype == np.float32
    np.testing.assert_allclose(alone, model.encode(TEXTS), atol=1e-6)


def test_one_word_gets_its_row_of_a_batch_as_a_copy(published):
    model, words = published.load(), KNOWN + UNSEEN
    np.testing.assert_allclose(list(map(model.embed, words)), model.embed(words), atol=1e-6)
    model.embed(model.words[0])[:] = 0
    assert model.embed(model.words[0]).any()


def test_one_word_has_the_neighbours_that_it_has_in_a_batch(published):
    model, words = published.load(), [*KNOWN[:20], *UNSEEN[:20], "?!"]
    for word, expected in zip(words, model.neighbors_of(words, 3), strict=True):
        assert dict(model.neighbors(word, 3)) == pytest.approx(dict(expected), abs=1e-5)


@pytest.mark.parametrize("count", [0, 3, FEW_RUNS + 1])
def test_listed_sums_match_a_loop(count):
    random = np.random.default_rng(0)
    table, runs = random.random((9, 4), np.float32), [random.integers(9, size=at % 4).tolist() for at in range(count)]
    weights = [random.random(len(run)).tolist() for run in runs]
    weighted = [np.dot(factors, table[run]) for factors, run in zip(weights, runs, strict=True)]
    np.testing.assert_allclose(listed_sums(table, runs, weights), np.reshape(weighted, (-1, 4)), atol=1e-6)
