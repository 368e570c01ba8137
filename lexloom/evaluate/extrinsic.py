"""Scores on tasks. Each takes vectors, so that any model or peer can be scored.

scikit-learn is imported where it is used, since that is slow.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import log, log2
from typing import Any

import numpy as np

from lexloom._utils.arrays import Floats, Integers, row_slices, unit_rows
from lexloom.evaluate.scores import RANK, Outcomes, Ranks, linearized_ratio

FOLDS = 5
PLENTY = 100  # examples for each dimension, from which a classifier's penalty no longer matters
RANKED_AT_ONCE = 256
DEPTH = 10  # results that count in a ranking's score
Predict = Callable[[Any, Sequence[str], Any], list[str]]  # from examples and their labels, the labels of others


def cosines(first: Floats, second: Floats) -> Floats:
    result: Floats = np.einsum("ij,ij->i", unit_rows(first), unit_rows(second))
    return result


def accuracy(predicted: Sequence[object], labels: Sequence[object]) -> Outcomes:
    return Outcomes.independent(np.where(np.array(predicted) == np.array(labels), 100.0, 0.0))


def nearest_senses(train: Floats, senses: Sequence[str], test: Floats) -> list[str]:
    """Each occurrence takes the sense whose training centroid is nearest by cosine."""
    names, numbers = np.unique(senses, return_inverse=True)
    centroids = unit_rows(np.array([unit_rows(train[numbers == at]).mean(axis=0) for at in range(len(names))]))
    return list(names[(test @ centroids.T).argmax(axis=1)])


def balanced(parts: dict[str, Outcomes]) -> Outcomes:
    """The mean of the parts' scores, whatever their sizes."""
    whole = Outcomes.joined(parts)
    scales = [len(whole.points) / len(parts) / len(part.points) for part in parts.values()]
    mean = np.mean([part.points.mean() for part in parts.values()])
    points = [mean + (part.points - part.points.mean()) * s for part, s in zip(parts.values(), scales, strict=True)]
    return replace(Outcomes.independent(np.concatenate(points)), parts=parts)


def ranks(induced: Floats, rows: Integers, vectors: Floats) -> Ranks:
    """Rank each word's own vector among the neighbours of the vector induced for it. A tie takes the worse rank."""
    unit, found = unit_rows(vectors), np.zeros(len(rows))
    for some in row_slices(len(rows), RANKED_AT_ONCE):
        products = induced[some] @ unit.T
        found[some] = (products >= np.take_along_axis(products, rows[some, None], 1)).sum(axis=1)
    return Ranks.independent(found, RANK)


def predicted_labels(train: Floats, labels: Sequence[str], test: Floats) -> list[str]:
    """Predict labels by logistic regression. Standardising makes its penalty the same for vectors of any length."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if len(set(labels)) == 1:
        return [labels[0]] * len(test)
    centre = train.mean(axis=0)
    centred = train - centre
    scale = np.diag(1 / (centred.std(axis=0) + 1e-9))
    if len(train) > PLENTY * len(centre):  # whitened, it converges many times sooner
        variances, axes = np.linalg.eigh(centred.T @ centred / len(train))
        scale = axes / np.sqrt(variances.clip(min=0) + 1e-3 * variances.mean() + 1e-18)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier = LogisticRegression(max_iter=500).fit(centred @ scale, labels)
    return list(classifier.predict((test - centre) @ scale))


def folds_of(labels: Sequence[str]) -> Integers:
    """Assign each example a fold, stratified and at random, since files are often sorted by label."""
    order = np.lexsort([np.random.default_rng(0).permutation(len(labels)), np.array(labels)])
    return np.argsort(order) % FOLDS


def cross_validated(examples: np.ndarray, labels: Sequence[str], predict: Predict = predicted_labels) -> list[str]:
    folds, truth = folds_of(labels), np.array(labels)
    predicted = truth.copy()
    for held in (folds == fold for fold in np.unique(folds)):
        predicted[held] = predict(examples[~held], list(truth[~held]), examples[held])
    return list(predicted)


def ndcg(rankings: Sequence[Integers], grades: Sequence[Mapping[int, float]]) -> Outcomes:
    """Score each query's ranked documents. A document's gain is its grade, as in trec_eval and BEIR."""

    def discounted(gains: Sequence[float]) -> float:
        return sum(gain / log2(rank + 1) for rank, gain in enumerate(gains[:DEPTH], 1))

    points = [
        100 * discounted([wanted.get(row, 0) for row in rows.tolist()]) / discounted(sorted(wanted.values())[::-1])
        for rows, wanted in zip(rankings, grades, strict=True)
    ]
    return Outcomes.independent(np.array(points), f"nDCG@{DEPTH}")


def clustering(vectors: Floats, labels: Sequence[str]) -> Outcomes:
    """The normalised mutual information of the labels and as many k-means clusters."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(len(set(labels)), n_init=5, random_state=0).fit_predict(unit_rows(vectors))
    return mutual_information(clusters.tolist(), labels)


def mutual_information(first: Sequence[object], second: Sequence[object]) -> Outcomes:
    def surprise(values: Sequence[object]) -> Floats:
        counts = Counter(values)
        return np.array([log(len(values) / counts[value]) for value in values])

    apart, together = surprise(first) + surprise(second), surprise(list(zip(first, second, strict=True)))
    return Outcomes.independent(linearized_ratio(apart - together, apart / 2), "NMI")


_OPENS, _CLOSES = "BSU", "ESLU"


def _phrases(tags: Sequence[str]) -> set[tuple[str, int, int]]:
    """Return each phrase's type, start and end, in any IOB scheme. A plain tag such as NN is a phrase by itself."""
    found, start, kind, is_closed = set(), 0, "", True
    for at, tag in enumerate([*tags, "O"]):
        mark, new = ("O", "") if tag == "O" else (tag[0], tag[2:] or tag) if tag[1:2] == "-" else ("S", tag)
        if new != kind or mark in _OPENS or is_closed:
            if kind:
                found.add((kind, start, at))
            start, kind = at, new
        is_closed = mark in _CLOSES
    return found


def phrase_f1(predicted: Sequence[Sequence[str]], tags: Sequence[Sequence[str]]) -> Outcomes:
    """CoNLL's F1 over sentences, with a part for each type of phrase."""
    sentences = [(_phrases(ours), _phrases(theirs)) for ours, theirs in zip(predicted, tags, strict=True)]

    def f1(kinds: set[str]) -> Outcomes:
        counts = [[sum(phrase[0] in kinds for phrase in part) for part in (a & b, a, b)] for a, b in sentences]
        right, found, wanted = np.array(counts, float).reshape(-1, 3).T
        return Outcomes.independent(linearized_ratio(2 * right, found + wanted), "F1")

    kinds = {phrase[0] for ours, theirs in sentences for phrase in ours | theirs}
    return replace(f1(kinds), parts={kind: f1({kind}) for kind in sorted(kinds)})
