"""Counts, PPMI and SVD against slow, obvious versions."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from lexloom.corpus.hashing import random_signs
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import TokenShard
from lexloom.learn import cells, counting, linalg, merging, sparse_products, svd
from lexloom.learn.shelf import Shelf
from lexloom.settings.sections import TextSettings

segments = st.lists(st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=14), min_size=1, max_size=12)
weightings = st.builds(
    counting.distance_weights,
    st.integers(1, 6),
    st.sampled_from(["harmonic", "linear", "flat"]),
    st.sampled_from(["both", "left"]),
)


def shard_of(texts):
    return TokenShard.of(Tokenizer(TextSettings()).encode(pl.Series([" ".join(text) for text in texts])))


def count_shards(groups, stopwords, weights, root):
    folders = [root / str(number) for number in range(len(groups))]
    for group, folder in zip(groups, folders, strict=True):
        folder.mkdir()
        counting.count_shard(shard_of(group), stopwords, weights, folder)
    return folders


def merged(folders, words, keep=None, tfidf=False, room=0, unit=1):
    vocabulary, keep = pl.DataFrame({"word": list(words), "count": 1}), np.ones(len(words)) if keep is None else keep
    found = merging.merge_counts(folders, vocabulary, unit, keep, tfidf, Shelf(room, folders[0]), threads=2)
    matrix = sparse.vstack([cells.as_matrix(rows, len(words)) for rows in found], "csr")
    assert matrix.has_sorted_indices
    return matrix.toarray()


def double_loop(texts, stopwords, weights):
    cells = Counter()
    for text in texts:
        for at, word in enumerate(text):
            for side, neighbours in enumerate([text[:at][::-1], text[at + 1 :]]):
                contexts = [other for other in neighbours if other not in stopwords]
                for context, weight in zip(contexts, weights[side], strict=False):
                    cells[word, context] += weight
    return +cells


@given(segments, st.sets(st.sampled_from("abc")), weightings, st.integers(1, 12))
def test_any_sharding_gives_the_double_loops_counts(tmp_path_factory, texts, stopwords, weights, shard_size):
    groups = [texts[start : start + shard_size] for start in range(0, len(texts), shard_size)]
    folders = count_shards(groups, stopwords, weights, tmp_path_factory.mktemp("counts"))
    vocabulary = list("gfedcba")  # h is too rare for it, but still takes up a position

    found = merged(folders, vocabulary, room=100 * shard_size)

    counted = [text for text, held in zip(texts, shard_of(texts).held_out, strict=True) if not held]
    expected = double_loop(counted, stopwords, weights)
    assert np.array_equal(found, np.float32([[expected[a, b] for b in vocabulary] for a in vocabulary]))


def test_a_shards_words_are_commonest_first_and_its_cells_are_sorted(tmp_path):
    random = np.random.default_rng(0)
    texts = [[f"w{word}" for word in random.zipf(1.1, 500) % 20_000] for _ in range(60)]
    [folder] = count_shards([texts], [], counting.distance_weights(5), tmp_path)
    counted = Counter(
        word for text, held in zip(texts, shard_of(texts).held_out, strict=True) if not held for word in text
    )
    counts = [counted[word] for word in pl.read_parquet(folder / cells.WORDS)["word"]]
    assert counts == sorted(counts, reverse=True) and len(counts) > 64 * 64
    pairs = pl.read_parquet(folder / cells.FILE).select("word", "context").rows()
    assert pairs == sorted(set(pairs)) and len(pairs) > len(counts)


def test_rows_are_the_same_in_many_blocks(monkeypatch):
    random = np.random.default_rng(0)
    texts = [[f"w{word}" for word in random.zipf(1.5, 60) % 200] for _ in range(50)]
    shard, weights = shard_of(texts), counting.distance_weights(5)
    monkeypatch.setattr(counting, "BLOCK_TOKENS", 100)
    rows = [
        dict(zip(block.contexts[start:end].tolist(), block.weights[start:end].tolist(), strict=True))
        for block in counting.count_rows(shard.segments, np.zeros(len(shard.words), bool), weights)
        for start, end in zip(block.offsets, block.offsets[1:], strict=False)
    ]
    found = {(shard.words[i], shard.words[j]): weight for i, row in enumerate(rows) for j, weight in row.items()}
    assert found == double_loop(texts, set(), weights)


def test_a_large_vocabulary_is_merged_in_many_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "BLOCK_TOKENS", 500)
    texts = [[f"w{word}" for word in text] for text in np.random.default_rng(0).integers(0, 4200, (90, 60))]
    texts = [text for text, held in zip(texts, shard_of(texts).held_out, strict=True) if not held]
    folders = count_shards([texts[:40], texts[40:]], set(), weights := counting.distance_weights(2), tmp_path)
    found = sparse.coo_array(merged(folders, [f"w{word}" for word in range(4200)]))
    pairs = {(f"w{i}", f"w{j}"): weight for i, j, weight in zip(*found.coords, found.data, strict=True)}
    assert pairs == double_loop(texts, set(), weights)


def test_merge_weighs_by_distance_and_scales_both_ways(tmp_path):
    folders = count_shards([[list("abc")]], set(), counting.distance_weights(2), tmp_path)
    found = merged(folders, "abc", np.array([0.1, 1, 0.5]), unit=2)
    np.testing.assert_allclose(found, [[0, 0.1, 0.025], [0.1, 0, 0.5], [0.025, 0.5, 0]], rtol=1e-6)


def test_sums_that_outgrow_32_bits_stay_exact(tmp_path):
    groups, weights = (
        [[list("ab" * 900)], [list("ab")], [list("a" * 10)], [list("a" * 9)]],
        np.full((2, 1), 10**8, "i4"),
    )
    expected = double_loop([text for group in groups for text in group], set(), weights.tolist())
    found = merged(count_shards(groups, set(), weights, tmp_path), "ab")
    assert np.array_equal(found, np.float32([[expected[a, b] for b in "ab"] for a in "ab"]))


def test_tfidf_favours_contexts_that_few_words_have(tmp_path):
    folders = count_shards([[list("abc")]], set(), counting.distance_weights(1), tmp_path)
    rare, common = np.log(1 + 3 / 1), np.log(1 + 3 / 2)
    np.testing.assert_allclose(
        merged(folders, "abc", tfidf=True), [[0, common, 0], [rare, 0, rare], [0, common, 0]], rtol=1e-6
    )


def test_distance_weights():
    assert counting.distance_weights(4, "linear").tolist() == [[4, 3, 2, 1]] * 2
    assert counting.distance_weights(2, "flat", "left").tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize("room", [0, 1e9])
def test_ppmi_matches_its_definition(stored_counts, tmp_path, room):
    counts = np.random.default_rng(0).poisson(0.7, (30, 30)).astype(np.float32)
    counts[:7] = counts[29] = counts[:, 5] = 0
    contexts = counts.sum(axis=0) ** 0.75
    with np.errstate(all="ignore"):
        pmi = np.log(counts / counts.sum(axis=1, keepdims=True) / (contexts / contexts.sum()))
    matrix, expected = svd.Ppmi(stored_counts(counts), Shelf(room, tmp_path), threads=2), np.where(pmi > 0, pmi, 0)
    np.testing.assert_allclose(matrix.times(np.eye(30)), expected, atol=1e-5)
    np.testing.assert_allclose(matrix.transposed_times(np.eye(30)), expected.T, atol=1e-5)


@pytest.mark.parametrize("columns", [1, 17, 63, 64, 130])
def test_sparse_product_matches_scipy(columns, monkeypatch):
    monkeypatch.setattr(sparse_products, "FEW_CELLS", 0)
    monkeypatch.setattr(sparse_products, "BLOCK_CELLS", 200)
    random = np.random.default_rng(0)
    matrix = sparse.random_array((150, 90), density=0.05, format="csr", dtype=np.float32, rng=random)
    dense = random.standard_normal((90, columns), np.float32)
    np.testing.assert_allclose(sparse_products.sparse_product(matrix, dense, 2), matrix @ dense, atol=1e-5)
    errors = sparse_products.sparse_product(matrix, dense, 2, rounded=True) - matrix @ dense
    assert (np.abs(errors) <= 2**-8 * (matrix @ np.abs(dense)) + 1e-6).all()


@pytest.mark.parametrize(("size", "rank"), [(400, 400), (25, 25), (200, 4)])
def test_svd_matches_a_dense_one(size, rank, monkeypatch):
    monkeypatch.setattr(linalg, "BLOCK_ROWS", 64)
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.standard_normal((size, rank)))[0] for _ in range(2))
    dense = (left / np.arange(1, rank + 1) @ right.T).astype(np.float32)
    u, values, _ = np.linalg.svd(dense)
    expected = u[:, :10] * np.sqrt(values[:10])

    words, matrix = list(map(str, range(size))), SimpleNamespace(times=dense.dot, transposed_times=dense.T.dot)
    basis, found = svd.truncated_svd(matrix, words, 10, seed=1, threads=2)
    vectors, found = basis[:, :10], found[:10]
    warm = svd.truncated_svd(matrix, words, 10, seed=2, threads=1, start=basis)[0][:, :10]

    np.testing.assert_allclose(found, values[:10], atol=1e-3)
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-4)
    np.testing.assert_allclose(warm @ warm.T, expected @ expected.T, atol=1e-4)
    assert basis.tobytes() == svd.truncated_svd(matrix, words, 10, seed=1, threads=1)[0].tobytes()


def test_a_words_random_start_depends_on_nothing_but_it_and_the_seed():
    signs = random_signs(["a", "b", "c"], 1, 1000)
    assert np.array_equal(signs[::-2], random_signs(["c", "a"], 1, 1000))
    both = np.vstack([signs, random_signs(["a"], 2, 1000)])
    np.testing.assert_allclose(both @ both.T / 1000, np.eye(4), atol=0.12)
