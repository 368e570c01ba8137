"""A weight against the slow and obvious way, which is to repeat the text."""

import numpy as np
import polars as pl
import pytest

from lexloom._utils.arrays import offsets_of, unit_rows
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.excerpts import sample_excerpts
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import Segments, TokenShard
from lexloom.learn import bags, counting, merging, text_table, warm
from lexloom.learn.repeats import Repeats
from lexloom.learn.shelf import Shelf
from lexloom.learn.word2vec import Training, initial_weights, train_word2vec
from lexloom.settings import check_settings
from lexloom.settings.sections import TextSettings

from support.corpora import TOPIC_OF, sentences

WORDS = pl.Series("word", [*TOPIC_OF, "the", "of", "and", "own"])


def shard_of(lines):
    return TokenShard.of(Tokenizer(TextSettings()).encode(pl.Series(lines).str.to_lowercase()))


@pytest.fixture(scope="module")
def shards():
    return shard_of([f"own {line}" for line in sentences(600, 1)]), shard_of(sentences(600, 2))


def test_merged_counts_are_those_of_the_repeated_text(shards, tmp_path):
    distances, folders = counting.distance_weights(3), [tmp_path / "own", tmp_path / "other"]
    for shard, folder in zip(shards, folders, strict=True):
        folder.mkdir()
        counting.count_shard(shard, [], distances, folder)

    def merged(folders, weights=()):
        vocabulary, keep = WORDS.to_frame().with_columns(count=1), np.ones(len(WORDS))
        [rows] = merging.merge_counts(folders, vocabulary, 6, keep, False, Shelf(1e9, tmp_path), 1, weights)
        return rows.weights

    repeated = merged(folders[:1] * 3 + folders[1:])
    assert (merged(folders, [3, 1]) == repeated).all()
    assert merged(folders, [0.75, 0.25]) == pytest.approx(repeated / 4)


def test_repeats_add_up_and_are_spread_through_an_epoch():
    weights = np.repeat([3, 1, 2.5, 0.1], 500)
    orders = [Repeats(weights, 1).order(epoch, np.random.default_rng(epoch)) for epoch in range(10)]
    assert (np.bincount(np.concatenate(orders)) == 10 * weights).all()
    for third in np.array_split(orders[0], 3):
        assert (np.bincount(third, minlength=500)[:500] == 1).mean() > 0.9


@pytest.mark.parametrize("engine", ["native", "gensim"])
@pytest.mark.parametrize("skipgram", [False, True])
def test_the_heavier_source_predicts_a_word_as_much_better_as_with_repeats(engine, skipgram, tmp_path):
    """Word 0 stands among words 1 to 20 in one source, and among 21 to 40 in another. A third has the rest."""
    random = np.random.default_rng(0)
    own, other = (random.integers(first, first + 20, (300, 8)) for first in (1, 21))
    own[:, 4] = other[:, 4] = 0
    rest = random.integers(1, 21, (3000, 8)) + 20 * random.integers(2, size=(3000, 1))
    schedule = check_settings({"train": {"engine": engine, "epochs": 5, "sample": 0}, "recipe": "skipgram"}).schedule(1)

    def lean(parts, weights):
        rows, weights = np.concatenate([rest, *parts]), np.repeat([1, *weights], [len(rest), *map(len, parts)])
        order = random.permutation(len(rows))
        text = Segments(rows[order].ravel().astype(np.int32), offsets_of([8] * len(rows)))
        counts = np.bincount(text.tokens, np.repeat(weights[order], 8))
        training = Training(text, counts, schedule, 1, 1, tmp_path, skipgram, weights[order])
        inputs, outputs, _ = train_word2vec(training, initial_weights(41, 16, schedule.window, 1), text)[0]
        return (inputs[1:21].mean(axis=0) - inputs[21:].mean(axis=0)) @ outputs[0]  # the log of an odds ratio

    plain, repeated = lean([own, other], [1, 1]), lean([own, own, own, other], [1] * 4)
    assert abs(lean([own, other], [3, 1]) - repeated) < (repeated - plain) / 2


def test_a_refresh_replays_and_keeps_by_weight():
    text, is_new = Segments(np.zeros(200, np.int32), offsets_of([2] * 100)), np.arange(100) < 10
    weights, is_new_word = np.where(is_new, 3.0, 1), np.array([False])
    assert len(warm.choose_segments(text, weights, is_new, is_new_word, 2, 1)) == 10 + 60
    assert warm.steps_to_keep(text, weights, is_new, np.array([240.0]), is_new_word) == pytest.approx(0.3 + 0.7 / 4)


def gathered(shards, weights):
    tokens = sum(weight * len(shard.segments.tokens) for shard, weight in zip(shards, weights, strict=True))
    return bags.gather_bags([(shard, np.diff(shard.segments.offsets)) for shard in shards], WORDS, tokens, weights)


def test_the_text_table_is_that_of_the_repeated_text(shards, monkeypatch):
    monkeypatch.setattr(text_table, "NEIGHBOUR_WEIGHT", (0, 0))  # A copy would be its passage's nearest neighbour.
    vectors = unit_rows(np.random.default_rng(0).normal(size=(len(WORDS), 12)).astype("f4"))
    plain, weighted, repeated = (
        text_table.learn_text_table(found, vectors, 1, 1)
        for found in (gathered(shards, [1, 1]), gathered(shards, [3, 1]), gathered(shards[:1] * 2 + shards, [1] * 4))
    )
    assert np.abs(weighted - repeated).max() < np.abs(plain - repeated).max() / 50


@pytest.mark.parametrize("most", [200, 800, None])
def test_a_sample_of_any_size_has_the_sources_in_proportion(shards, most):
    counts, emphasis = gathered(shards, [3, 1]).sample(most)
    assert np.average(counts.toarray()[:, -1], weights=emphasis) == pytest.approx(0.75, abs=0.06)


def test_a_base_reads_more_of_the_heavier_source_but_nothing_twice(shards):
    passages = sample_excerpts(shards, [3, 1], BlockList([], TextSettings()), 5000)
    assert passages.list.contains("own").mean() == pytest.approx(0.75, abs=0.06)
    assert passages.n_unique() == len(passages)
