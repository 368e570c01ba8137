"""Each kind of evaluation set, and the protocol by which it scores a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np

from lexloom._utils.arrays import Floats, unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.corpus.chinese import HAN_RUN
from lexloom.evaluate import extrinsic
from lexloom.evaluate.intrinsic import Scorer, rank_correlation
from lexloom.evaluate.scores import Outcomes
from lexloom.model.sentences import Pooling

MIN_TOKEN_COVERAGE = 0.3  # digits and names alone give a text of another language a tenth
Scored = dict[str, Outcomes]
Encode = Callable[[list[str]], np.ndarray]  # gives a row for each text


class Encoder(Protocol):
    """A model needs these methods to be scored on texts."""

    def encode(self, texts: list[str], pooling: Pooling | None = ...) -> Floats: ...
    def in_contexts(
        self, texts: Iterable[Sequence[str]], m: float | None = ..., pooled: bool = ...
    ) -> Iterator[Floats]: ...
    def known_tokens(self, texts: list[str]) -> tuple[int, int]: ...


class Inducer(Protocol):
    """A model needs these members to be scored on new words."""

    words: list[str]
    vectors: Floats

    def index(self, word: str) -> int | None: ...
    def induce(self, contexts: list[str]) -> Floats: ...


def _covering(outcomes: Outcomes, model: Encoder, texts: Iterable[str]) -> Outcomes:
    known, tokens = model.known_tokens(list(texts))
    coverage: dict[str, Any] = {"known": known, "items": max(tokens, 1), "least_coverage": MIN_TOKEN_COVERAGE}
    return replace(
        outcomes, **coverage, parts={name: replace(part, **coverage) for name, part in outcomes.parts.items()}
    )


@dataclass(frozen=True)
class Similarity:
    name: str
    pairs: list[tuple[str, str, float]]

    def score(self, scorer: Scorer) -> Scored:
        return {self.name: scorer.similarity(self.pairs)}


@dataclass(frozen=True)
class Analogies:
    name: str
    sections: dict[str, list[list[str]]]

    def score(self, scorer: Scorer) -> Scored:
        whole = Outcomes.joined({name: scorer.analogies(questions) for name, questions in self.sections.items()})
        # In Chinese, shared characters answer many of them, so they rise and fall with little else.
        is_han = [bool(HAN_RUN.search(question[0])) for questions in self.sections.values() for question in questions]
        parts = whole.parts if len(whole.parts) > 1 else {}
        return {self.name: replace(whole, is_advisory=2 * sum(is_han) > len(is_han), parts=parts)}


@dataclass(frozen=True)
class Matching:
    name: str
    pairs: list[tuple[str, str, float]]

    def score(self, model: Encoder) -> Scored:
        first, second, scores = (list(column) for column in zip(*self.pairs, strict=True))
        ours = extrinsic.cosines(model.encode(first), model.encode(second)).round(6)  # or noise would break ties
        return {self.name: _covering(rank_correlation(ours, np.array(scores)), model, first + second)}


class Labelled(NamedTuple):
    texts: list[str]
    labels: list[str]


@dataclass(frozen=True)
class Classification:
    train: Labelled | None  # None: cross-validate
    tests: dict[str, Labelled]
    pooling: Pooling | None = None  # None: the space's default

    def outcomes(self, encode: Encode, predict: extrinsic.Predict = extrinsic.predicted_labels) -> Scored:
        tested = np.concatenate([encode(test.texts) for test in self.tests.values()])
        if self.train:
            predicted = iter(predict(encode(self.train.texts), self.train.labels, tested))
        else:
            labels = [label for test in self.tests.values() for label in test.labels]
            predicted = iter(extrinsic.cross_validated(tested, labels, predict))
        return {
            name: extrinsic.accuracy(list(islice(predicted, len(test.labels))), test.labels)
            for name, test in self.tests.items()
        }

    def score(self, model: Encoder) -> Scored:
        scored = self.outcomes(lambda texts: model.encode(texts, self.pooling))
        return {name: _covering(outcomes, model, self.tests[name].texts) for name, outcomes in scored.items()}


@dataclass(frozen=True)
class Retrieval:
    """Every document is ranked for each query, by the cosine of their vectors."""

    name: str
    documents: list[str]
    queries: list[str]
    grades: list[dict[int, float]]  # for each query, of its relevant documents by their rows
    left_out: dict[str, int]

    def outcomes(self, encode: Encode) -> Scored:
        queries, documents = (unit_rows(encode(texts)) for texts in (self.queries, self.documents))
        nearest = largest_products(queries, documents, extrinsic.DEPTH)[0]
        # A query with no vector finds nothing. It would otherwise get the first documents, and score by luck.
        rankings = [rows if query.any() else rows[:0] for rows, query in zip(nearest, queries, strict=True)]
        return {self.name: replace(extrinsic.ndcg(rankings, self.grades), left_out=self.left_out)}

    def score(self, model: Encoder) -> Scored:
        return {self.name: _covering(self.outcomes(model.encode)[self.name], model, self.queries)}


@dataclass(frozen=True)
class Clustering:
    name: str
    examples: Labelled

    def score(self, model: Encoder) -> Scored:
        texts, labels = self.examples
        outcomes = replace(extrinsic.clustering(model.encode(texts), labels), is_advisory=True)  # k-means is erratic
        return {self.name: _covering(outcomes, model, texts)}


Document = list[Labelled]  # each sentence's tokens and tags


@dataclass(frozen=True)
class Tagging:
    """Tags are predicted by logistic regression on a token's vector, with its contexts pooled over the document."""

    train: list[Document]
    tests: dict[str, list[Document]]
    m: float = 0.6

    def score(self, model: Encoder) -> Scored:
        def vectors(documents: list[Document]) -> Floats:
            texts = ([token for sentence in document for token in sentence.texts] for document in documents)
            return np.concatenate(list(model.in_contexts(texts, self.m, True)))

        tags = [tag for document in self.train for sentence in document for tag in sentence.labels]
        tested = vectors([document for test in self.tests.values() for document in test])
        predicted, scored = iter(extrinsic.predicted_labels(vectors(self.train), tags, tested)), {}
        for name, test in self.tests.items():
            texts, truth = zip(*(sentence for document in test for sentence in document), strict=True)
            outcomes = extrinsic.phrase_f1([list(islice(predicted, len(tags))) for tags in truth], truth)
            scored[name] = _covering(outcomes, model, map(" ".join, texts))
        return scored


class Use(NamedTuple):
    """A use is the token at index `at` of a sentence."""

    at: int
    tokens: list[str]


def _vectors_of(uses: Sequence[Use], model: Encoder) -> Floats:
    found = model.in_contexts([use.tokens for use in uses])
    return np.array([rows[use.at].copy() for use, rows in zip(uses, found, strict=True)])


class Sensed(NamedTuple):
    uses: list[Use]  # in a set of pairs, two for each label
    labels: list[str]


@dataclass(frozen=True)
class Senses:
    """Each use takes the sense of the nearest training centroid. The score is the mean accuracy over words."""

    name: str
    words: dict[str, tuple[Sensed, Sensed]]  # to train on, and to test

    def score(self, model: Encoder) -> Scored:
        parts = {}
        for word, (train, test) in self.words.items():
            known, tested = _vectors_of(train.uses, model), _vectors_of(test.uses, model)
            parts[word] = extrinsic.accuracy(extrinsic.nearest_senses(known, train.labels, tested), test.labels)
        texts = (" ".join(use.tokens) for _, test in self.words.values() for use in test.uses)
        return {self.name: _covering(extrinsic.balanced(parts), model, texts)}


@dataclass(frozen=True)
class SensePairs:
    """A learned threshold on their cosine decides whether two uses of a word have the same sense."""

    name: str
    train: Sensed
    test: Sensed

    def score(self, model: Encoder) -> Scored:
        both = (_vectors_of(part.uses, model) for part in (self.train, self.test))
        known, tested = (extrinsic.cosines(rows[::2], rows[1::2])[:, None] for rows in both)
        outcomes = extrinsic.accuracy(extrinsic.predicted_labels(known, self.train.labels, tested), self.test.labels)
        return {self.name: _covering(outcomes, model, (" ".join(use.tokens) for use in self.test.uses))}


@dataclass(frozen=True)
class NewWords:
    """A known word is ranked by its nearness to the vector that is induced from its sentences alone."""

    name: str
    contexts: dict[str, list[str]]  # with ___ for the word

    def score(self, model: Inducer) -> Scored:
        known = {word: row for word in self.contexts if (row := model.index(word)) is not None}
        induced = np.array([model.induce(self.contexts[word]) for word in known])
        ranks = extrinsic.ranks(induced, np.array(list(known.values())), model.vectors)
        return {self.name: replace(ranks, items=len(self.contexts), is_advisory=True)}


WordSet = Similarity | Analogies
TextSet = Matching | Classification | Retrieval | Clustering | Tagging | Senses | SensePairs
AnySet = WordSet | TextSet | NewWords


def names_of(each: AnySet) -> list[str]:
    """Give the names of the scores that a set produces."""
    return list(each.tests) if isinstance(each, Classification | Tagging) else [each.name]
