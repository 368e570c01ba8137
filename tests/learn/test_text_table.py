import numpy as np
import polars as pl
import pytest
from scipy import sparse

from lexloom._utils.arrays import unit_rows
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import TokenShard
from lexloom.learn import bags, text_table
from lexloom.settings.sections import TextSettings

from support.corpora import TOPIC_OF, WORDS, sentences


def bags_of(documents, words):
    """Each document is a list of segments."""
    shard = TokenShard.of(Tokenizer(TextSettings()).encode(pl.Series([part for each in documents for part in each])))
    lengths = np.array([len(" ".join(each).split()) for each in documents])
    return bags.gather_bags([(shard, lengths)], pl.Series(words), lengths.sum())


def test_a_passage_is_a_document_or_an_equal_part_of_a_long_one():
    found = bags_of([["card lost", "cards"], ["pin " * 200, "card " * 200], ["other"]], ["card", "cards", "pin"])
    assert sorted(found.counts.toarray().tolist()) == [[0, 0, 200], [1, 1, 0], [200, 0, 0]]
    having = {"card": 2, "cards": 1, "pin": 1, " card": 2, " pin": 1}
    rarity = dict(zip(found.features.names, found.rarity, strict=True))
    assert rarity == pytest.approx({name: np.log(5 / (count + 0.5)) for name, count in having.items()})


def test_chinese_words_share_their_characters():
    names, of_words = bags.features_of(pl.Series(["合同", "合同法", "婚姻"]))
    assert {names[at] for at in np.flatnonzero(of_words.toarray()[:2].all(axis=0))} == {" 合", " 同"}


def test_the_refit_is_ridge_regression(monkeypatch):
    monkeypatch.setattr(text_table, "STEPS", 30)
    random = np.random.default_rng(0)
    counts, table = random.poisson(0.5, (60, 20)).astype("f4"), random.normal(size=(20, 4)).astype("f4")
    targets, lengths = unit_rows(random.normal(size=(60, 4)).astype("f4")), np.linalg.norm(table, axis=1)
    shares = counts * lengths / np.linalg.norm(counts @ table, axis=1, keepdims=True)
    slow = np.linalg.solve(shares.T @ shares + 0.3 * np.eye(20), shares.T @ (targets - unit_rows(counts @ table)))
    fast = text_table.refitted(sparse.csr_array(counts), table, targets, 1, 0.3)
    assert fast == pytest.approx(table + lengths[:, None] * slow, abs=1e-3)


def test_passages_teach_subjects_that_the_word_vectors_lack():
    words = [*TOPIC_OF, "the", "of", "and", "unused"]
    noise = unit_rows(np.random.default_rng(0).normal(size=(len(words), 12)).astype("f4"))
    found = bags_of([[line.lower()[:-1]] for line in sentences(600)], words)
    table = text_table.learn_text_table(found, noise, 1, 1)
    topics, lengths = np.array(list(TOPIC_OF.values())), np.linalg.norm(table, axis=1)

    def purity(rows):
        unit = unit_rows(rows[: len(topics)])
        return (topics[(unit @ unit.T - 2 * np.eye(len(unit))).argmax(axis=1)] == topics).mean()

    assert purity(table) > 0.5 > 2 * purity(noise)
    assert lengths[words.index("the")] < 0.3 * np.median(lengths) and np.isfinite(table).all()


@pytest.mark.parametrize("documents", [[["a b c d e f g h"]], [["a b c d"], ["e f g h"]], [["a b"]] * 3])
def test_fewer_passages_than_dimensions_still_give_every_word_a_row(documents):
    vectors = unit_rows(np.random.default_rng(0).normal(size=(8, 6)).astype("f4"))
    table = text_table.learn_text_table(bags_of(documents, list("abcdefgh")), vectors, 1, 1).astype(np.float16)
    assert np.isfinite(table).all() and table.any(axis=1).all()


def test_encode_is_the_normalised_sum_of_the_rows_and_lies_among_its_words(published):
    model, text = published.load(), "The " + " ".join(WORDS["metal"][:5] * 80) + " metallic"
    rows = (model.text_vectors[model.index(t)] if t in model else model.embed(t) for t in model.tokenize(text))
    total = sum(row.astype(float) for row in rows)
    assert model.encode(text) == pytest.approx(total / np.linalg.norm(total), abs=1e-5)
    assert {TOPIC_OF[word] for word, _ in model.nearest(model.encode(text), 5)} == {"metal"}
