"""Would a model that was built on a space's first version still work on this one, without being fitted again?"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexloom._utils.arrays import Floats, Integers
from lexloom.corpus.tokenizer import Tokenized
from lexloom.evaluate.extrinsic import accuracy, folds_of
from lexloom.evaluate.scores import standard_error
from lexloom.evaluate.sets import AnySet, Classification, Labelled
from lexloom.model.embeddings import Embeddings, text_batches
from lexloom.model.sentences import Pooling

CLASSES, EXAMPLES, KEYWORDS = 100, 60, 3  # of the probes; each example has two of its class's keywords
PROBE_TOKENS = 50_000
WINDOW = 9  # tokens of real text around them
KEYWORD_RANKS = 10, 20_000
RIDGE = 0.01
MOST_MARGIN = 0.6  # points
MOST_EXAMPLES = 20_000  # of an owner's set


@dataclass(frozen=True)
class Loss:
    """The accuracy of one classifier, out of 100, on the first version and on a later one."""

    name: str
    before: float
    after: float
    error: float  # the standard error of the difference

    @property
    def points(self) -> float:
        return self.before - self.after

    @property
    def at_worst(self) -> float:
        """With a margin for luck. It is bounded, or one wrong answer in a small set would stop all learning."""
        return self.points + min(2 * self.error, MOST_MARGIN)


class _Texts:
    """These are encoded for every pooling and pace, so they are tokenised once for each tokeniser."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._tokenized: dict[object, list[Tokenized]] = {}

    def encode(self, model: Embeddings, pooling: Pooling | None) -> Floats:
        # A model's words count too, since a Chinese one is never cut.
        key = model.tokenizer.settings, model.tokenizer.revision, tuple(model.words)
        if key not in self._tokenized:
            self._tokenized[key] = list(map(model.tokenizer.encode_texts, text_batches(self._texts)))
        return np.concatenate([model.pool(batch, pooling) for batch in self._tokenized[key]])


class Consumer(NamedTuple):
    name: str
    predict: Callable[[Floats], np.ndarray]
    texts: _Texts  # to test on
    labels: Sequence[Any]
    pooling: Pooling | None

    def points(self, model: Embeddings) -> Floats:
        return accuracy(self.predict(self.texts.encode(model, self.pooling)).tolist(), self.labels).points


def _ridge_classifier(vectors: Floats, labels: Integers) -> Callable[[Floats], np.ndarray]:
    """It leans on weak directions much as logistic regression does, and is fitted in milliseconds."""
    centre = vectors.mean(axis=0)
    centred = vectors - centre
    scatter = centred.T @ centred
    penalty = (RIDGE * np.trace(scatter) / len(scatter) + 1e-9) * np.eye(len(scatter))
    weights = np.linalg.solve(scatter + penalty, centred.T @ np.eye(CLASSES, dtype=np.float32)[labels])
    return lambda others: ((others - centre) @ weights).argmax(axis=1)


def _probes(first: Embeddings, text: Sequence[str]) -> Iterator[Consumer]:
    """Like intents, these classes turn on a few keywords, common or rare, that stand in ordinary text."""
    # Consumers were built for the first version's kind of text, and not for whatever has been added since.
    known = set(first.words)
    text, random = [token for token in text if token in known], np.random.default_rng(0)
    low, high = min(KEYWORD_RANKS[0], len(first) / 10), min(KEYWORD_RANKS[1], len(first))
    keywords = np.exp(random.uniform(np.log(low), np.log(high), (CLASSES, KEYWORDS))).astype(int)
    labels = np.tile(np.arange(CLASSES), EXAMPLES)
    starts = random.integers(max(len(text) - WINDOW, 1), size=len(labels))
    chosen = random.permuted(keywords[labels], axis=1)[:, :2]
    texts = [
        " ".join([*text[start : start + WINDOW], *(first.words[row] for row in rows)])
        for start, rows in zip(starts.tolist(), chosen.tolist(), strict=True)
    ]
    half = len(texts) // 2
    train, test = _Texts(texts[:half]), _Texts(texts[half:])
    poolings: list[Pooling | None] = ["weighted", "common"] if first.manifest.tokens else ["mean"]
    for pooling in poolings if first.text_table is None else [None, *poolings]:
        predict = _ridge_classifier(train.encode(first, pooling), labels[:half])
        name = f"probes with {pooling or 'the default'} pooling"
        yield Consumer(name, predict, test, labels[half:].tolist(), pooling)


def _some(examples: Labelled, rows: Integers) -> Labelled:
    rows = np.random.default_rng(0).permutation(rows)[:MOST_EXAMPLES]
    return Labelled([examples.texts[row] for row in rows], [examples.labels[row] for row in rows])


def _owners(first: Embeddings, labelled: Classification) -> Iterator[Consumer]:
    from sklearn.linear_model import LogisticRegression  # slow to import

    pooling = labelled.pooling if first.manifest.tokens else "mean"
    for name, examples in labelled.tests.items():
        if labelled.train:
            train = _some(labelled.train, np.arange(len(labelled.train.texts)))
            test = _some(examples, np.arange(len(examples.texts)))
        else:
            is_test = folds_of(examples.labels) < 2
            train, test = _some(examples, np.flatnonzero(~is_test)), _some(examples, np.flatnonzero(is_test))
        if len(set(train.labels)) > 1:
            classifier = LogisticRegression(alpha=0.1, max_iter=1000).fit(
                first.encode(train.texts, pooling), train.labels
            )
            yield Consumer(name, classifier.predict, _Texts(test.texts), test.labels, pooling)


class Consumers:
    """Classifiers on the first version: one for each of the owner's labelled sets, and probes made from `text`."""

    def __init__(self, first: Embeddings, sets: Sequence[AnySet], text: Sequence[str]) -> None:
        owners = (
            each for labelled in sets if isinstance(labelled, Classification) for each in _owners(first, labelled)
        )
        self._consumers = [*owners, *_probes(first, text)]
        self._points = [consumer.points(first) for consumer in self._consumers]

    def losses(self, model: Embeddings) -> list[Loss]:
        found = []
        for consumer, before in zip(self._consumers, self._points, strict=True):
            after = consumer.points(model)
            error = standard_error(after - before, np.arange(len(after)))
            found.append(Loss(consumer.name, float(before.mean()), float(after.mean()), error))
        return found
