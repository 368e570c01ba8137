import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import TokenShard
from lexloom.learn import clauses
from lexloom.learn.clauses import Part, gather_clauses
from lexloom.learn.phrase_finding import find_candidates
from lexloom.model.phrases import spelled
from lexloom.settings import Settings

from support.corpora import TOPIC_OF

TOKENIZER = Tokenizer(Settings().text)


def scattered(text, count):
    """Put the text among words that differ each time."""
    rng = random.Random(text)
    return [" ".join([*rng.sample(list(TOPIC_OF), 6), text, *rng.sample(list(TOPIC_OF), 6)]) for _ in range(count)]


def found_in(documents):
    """Give each phrase's count and documents."""
    tokenized, breaks = TOKENIZER.encode_with_breaks(pl.Series(documents))
    part, words = Part(TokenShard.of(tokenized), np.diff(tokenized.offsets), breaks, 1), tokenized.words
    table = find_candidates(gather_clauses([part], words, len(breaks)), words, 5, 3).table
    rows = table.select("tokens", "count", "documents").rows()
    return {spelled(words.gather(tokens).to_list()): tuple(numbers) for tokens, *numbers in rows}


@pytest.mark.parametrize(
    "marked",
    [
        ("a b, c (d) - e. f", "a b |c |d |e |f"),
        ("epstein-barr virus.it and/or 3.5 mm,so", "epstein barr virus |it and |or 3.5 mm |so"),
        ("质量很好，不错 喜欢u盘", "质量 很 好 |不错 |喜欢 u 盘"),
    ],
)
def test_punctuation_is_noted_between_tokens(marked):
    (words, tokens, _), breaks = TOKENIZER.encode_with_breaks(pl.Series(marked[:1]))
    assert (
        " ".join("|" * int(flag) + word for word, flag in zip(words.gather(tokens), breaks, strict=True)) == marked[1]
    )


def test_terms_are_found_whole_and_counted_as_a_plain_search_counts_them():
    terms = ["heart attack", "quality of life", "in vitro", "non small cell lung cancer", "windows 7", "快递小哥"]
    documents = [text for number, term in enumerate(terms) for text in scattered(term, 20 + number)]
    documents += [" ".join(scattered("heart attack", 3)), *scattered("in", 300), *scattered("of", 300)]
    counts = {term: Counter(text.count(term) for text in documents if term in text) for term in terms}
    expected = {term: (sum(times * n for times, n in seen.items()), seen.total()) for term, seen in counts.items()}
    assert found_in(documents) == expected


@pytest.mark.parametrize(
    "documents",
    [
        scattered("heart, attack", 30),
        scattered("call <phone>", 30),
        scattered("the heart", 30),
        scattered("4417 1234", 30),
        [" ".join(scattered("heart attack", 30)), *scattered("heart attack", 1)],
        scattered(". kindly delete unwanted mail straight away, dear customer.", 30),
        scattered("kindly delete unwanted mail from the company server straight away", 30),
        [text for number in range(30) for text in scattered(f". parcel {number} left central depot {number}.", 1)],
        [f"customer {name} opened support ticket {name} yesterday" for name in list(TOPIC_OF)[:30]],
    ],
    ids=["punctuation", "masked", "article", "numbers", "two documents", "template", "unpunctuated", "slots", "names"],
)
def test_what_is_no_phrase(documents):
    assert found_in([*documents, *scattered("", 300)]) == {}


def test_a_large_corpus_is_sampled(monkeypatch):
    monkeypatch.setattr(clauses, "MOST_TOKENS", 2000)
    count, documents = found_in(scattered("heart attack", 400))["heart attack"]
    assert 100 < count == documents < 200


def test_a_block_list_finds_its_entries_inside_phrases():
    blocked = BlockList(["Ann", "Epstein-Barr", "johnsmith", "如家", "李"], Settings().text)
    held = ["dear ann", "ann's shop", "epstein barr virus", "john smith", "如家酒店", "李先生"]
    assert blocked.inside([*held, "annual fee", "barr body", "这家酒店"]).tolist() == [True] * 6 + [False] * 3


def test_a_blocked_name_is_found_without_its_punctuation():
    blocked = BlockList(["Acme, Inc.", "J. Smith", "ann.lee", "约翰·史密斯", "?!"], Settings().text)
    held = ["acme inc", "j smith's shop", "dear ann lee", "约翰史密斯先生"]
    assert blocked.inside([*held, "acme anvil", "smith street"]).tolist() == [True] * 4 + [False] * 2
