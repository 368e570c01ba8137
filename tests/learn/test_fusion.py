from bisect import bisect_left

import numpy as np
import polars as pl
import pytest

from lexloom._utils.arrays import unit_rows
from lexloom.corpus.columns import HAN, has_han
from lexloom.learn import fusion, subwords
from lexloom.model.ngrams import Ngrams, NgramTable, ngrams_of
from lexloom.model.quantized import load_table
from lexloom.model.stems import Stems

from support.corpora import TOPIC_OF


def slow_ngrams(word, sizes):
    marked = f"<{word}>"
    return {marked[at : at + size] for size in sizes for at in range(len(marked) - size + 1)} - {"<", ">"}


def ngrams_by_word(words):
    ngrams = Ngrams(pl.Series(words))
    return [ngrams.spelled(ngrams.numbers[ngrams.owners == place]).to_list() for place in range(len(words))]


def test_ngrams_match_slicing():
    words = ["a", "banana", "naïve", "苹果公司", "t恤"]
    found = ngrams_by_word(words)
    for place, word in enumerate(words):
        assert sorted(found[place]) == sorted(slow_ngrams(word, range(1, 4) if place > 2 else range(3, 9)))


def test_a_chinese_negation_shares_no_ngram_with_what_it_negates():
    found = ngrams_by_word(["满意", "不满意", "没满意", "很不满意"])
    assert not any({*found[0]} & {*found[place]} for place in (1, 2, 3))
    assert "¬满意" in {*found[1]} & {*found[2]} & {*found[3]}


def test_one_words_ngrams_are_those_that_hashing_finds():
    random = np.random.default_rng(0)
    words = ["".join(random.choice([*letters], size)) for letters in ("abé<>", "a不没满々>") for size in range(40)]
    assert [set(ngrams_of(word)) for word in words] == list(map(set, ngrams_by_word(words)))


def test_python_and_polars_agree_on_what_is_han():
    characters = [chr(code) for code in (*range(0xD800), *range(0xE000, 0x10000), 0x1F600, 0x20000, 0x30000)]
    assert list(map(has_han, characters)) == pl.Series(characters).str.contains(HAN).to_list()


@pytest.mark.parametrize("few", [0, 100])
def test_a_table_finds_a_words_ngrams_by_their_spelling(monkeypatch, few):
    monkeypatch.setattr("lexloom.model.ngrams.FEW_WORDS", few)
    words = ["banana", "bandana", "很不满意", "满意", "t恤", "", "😀a"]
    listed = sorted({ngram for found in ngrams_by_word(words[1:]) for ngram in found})
    expected = np.array([np.isin(listed, found) for found in ngrams_by_word(words)], np.float32)
    table = NgramTable(pl.Series(listed), np.eye(len(listed), dtype=np.float16))
    np.testing.assert_allclose(table.embed(pl.Series(words)), unit_rows(expected), atol=1e-6)
    shared = NgramTable(table.ngrams, table.vectors[:3], np.arange(len(listed)) % 3)
    np.testing.assert_allclose(shared.embed(words), unit_rows(expected @ shared.vectors_of(slice(None))), atol=1e-6)


def test_stems_match_comparing_neighbours_in_the_alphabet():
    known = ["cycle", "read", "readable", "reader", "unicycle", "unicorn", "zebra", "苹果公司"]
    unseen = ["unicycles", "unreadable", "reads", "zeb", "qqqqqq", "", "苹果公司们"]
    expected = np.zeros((len(unseen), len(known)))
    for row, word in enumerate(unseen[:-1]):
        for rest in (word[skipped:] for skipped in range(6)):
            at = bisect_left(sorted(known), rest)
            bare = {word[:-cut] for cut in range(1, 5) if rest == word} & {*known}
            for other in {*sorted(known)[max(at - 2, 0) : at + 2], *bare}:
                if (stem := sum(other.startswith(rest[: end + 1]) for end in range(len(rest)))) >= 4:
                    expected[row, known.index(other)] += (stem / len(word)) ** 3 * (stem / len(other)) ** 2
    found = Stems(known, np.eye(len(known), dtype=np.float32)).embed(unseen)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert [known[row.argmax()] for row in found[:3]] == ["unicycle", "readable", "read"]


def test_calibration_keeps_unrelated_forms_apart(monkeypatch):
    random = np.random.default_rng(0)
    words = pl.Series(sorted({"".join(random.choice(list("abcdef"), 7)) for _ in range(2200)})).shuffle(0)
    vectors = random.standard_normal((len(words), 16), np.float32)
    vectors[:, 0] += 4 * words.str.starts_with("a").to_numpy()  # the one thing that form says

    def crowding():
        unseen = subwords.fit_table(words[200:], unit_rows(vectors[200:]), 1).embed(words[:200])
        return np.square(unseen @ unseen.T).mean()

    calibrated = crowding()
    monkeypatch.setattr(subwords, "CALIBRATION", 0)
    assert calibrated < 0.9 * crowding()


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


def test_context_view_matches_weighted_least_squares(stored_counts):
    random = np.random.default_rng(0)
    counts = random.poisson(1, (200, 200)).astype(np.float32)
    vectors, emphasis = random.standard_normal((200, 6), np.float32), random.uniform(1, 9, 200).astype(np.float32)

    def centred(matrix):
        return unit_rows(matrix - matrix.mean(axis=0))

    contexts, root = centred(counts @ vectors), np.sqrt(emphasis)[:, None]
    expected = centred(contexts @ np.linalg.lstsq(contexts * root, vectors * root)[0])
    folder = stored_counts(counts)
    np.testing.assert_allclose(fusion.context_view(folder, vectors, emphasis, 1, rounded=False), expected, atol=0.005)

    # The rounded path meets the same tolerance, against least squares on contexts that are rounded to 8 bits.
    fractions, exponents = np.frexp(vectors)
    contexts = centred(counts @ np.ldexp(np.round(fractions * 2**8) / 2**8, exponents))
    expected = centred(contexts @ np.linalg.lstsq(contexts * root, vectors * root)[0])
    np.testing.assert_allclose(fusion.context_view(folder, vectors, emphasis, 1), expected, atol=0.005)


def test_ngrams_with_one_vector_share_a_stored_row(tmp_path):
    ngrams, vectors = pl.Series(["<ab", "<cd", "ab>", "abc"]), 7 * np.eye(3, dtype=np.float16)[[2, 0, 2, 1]]
    (table := NgramTable(ngrams, vectors)).save(tmp_path)
    stored = NgramTable.load(tmp_path, load_table(tmp_path / "ngram_vectors.npy", 3))
    assert len(stored.vectors) == 3 and np.array_equal(stored.vectors_of(slice(None)), vectors)
    words = pl.Series(["ab", "abc", "cd"])
    assert np.array_equal(stored.embed(words), table.embed(words))
    stored.filter(np.array([True, False, True, False])).save(tmp_path)
    assert load_table(tmp_path / "ngram_vectors.npy", 3)[:].tolist() == [[0, 0, 7]]
