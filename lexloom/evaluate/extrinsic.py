"""Scores on tasks: word senses, new words, sentence matching, classification and tagging.

Each takes vectors, so that any model or peer can be scored. All are out of 100, except ranks.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lexloom.arrays import Floats, Integers, unit_rows


def sense_accuracy(train: Floats, train_senses: Integers, test: Floats, test_senses: Integers) -> float:
    """Each occurrence takes the sense whose training centroid is nearest by cosine."""
    senses = np.unique(train_senses)
    centroids = unit_rows(np.array([unit_rows(train[train_senses == sense]).mean(axis=0) for sense in senses]))
    return 100 * float((senses[(test @ centroids.T).argmax(axis=1)] == test_senses).mean())


def median_rank(induced: Floats, rows: Integers, vectors: Floats) -> float:
    """Of each word's own vector, among all, as a neighbour of the vector that was induced for it. Ties lose."""
    cosines = induced @ unit_rows(vectors).T
    return float(np.median((cosines >= cosines[np.arange(len(rows)), rows][:, None]).sum(axis=1)))


def matching_correlation(first: Floats, second: Floats, scores: Sequence[float]) -> float:
    table = pl.DataFrame({"ours": np.einsum("ij,ij->i", unit_rows(first), unit_rows(second)), "theirs": scores})
    return 100 * float(table.select(pl.corr("ours", "theirs", method="spearman")).item())


def predicted_labels(train: Floats, labels: Sequence[str], test: Floats, standardize: bool = True) -> list[str]:
    """By logistic regression. Standardising makes its penalty the same for vectors of any length."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    centre, scale = (train.mean(axis=0), train.std(axis=0) + 1e-9) if standardize else (0, 1)
    classifier = LogisticRegression(max_iter=500).fit((train - centre) / scale, labels)
    return list(classifier.predict((test - centre) / scale))


def accuracy(predicted: Sequence[str], labels: Sequence[str]) -> float:
    return 100 * float(np.mean(np.array(predicted) == np.array(labels)))


def _phrases(sentences: Sequence[Sequence[str]]) -> set[tuple[str, int, int, int]]:
    """Type, sentence, start and end. A phrase starts at B-, or at an I- of another type than the tag before."""
    found = set()
    for number, tags in enumerate(sentences):
        start, kind = 0, ""
        for at, tag in enumerate([*tags, "O"]):
            if tag[2:] != kind or tag.startswith("B-"):
                found |= {(kind, number, start, at)} if kind else set()
                start, kind = at, tag[2:]
    return found


def phrase_f1(predicted: Sequence[Sequence[str]], tags: Sequence[Sequence[str]]) -> dict[str, float]:
    """CoNLL's F1 for each type of phrase, and for `all`."""
    ours, theirs = _phrases(predicted), _phrases(tags)

    def f1(kinds: set[str]) -> float:
        found, wanted, right = (sum(phrase[0] in kinds for phrase in part) for part in (ours, theirs, ours & theirs))
        return 200 * right / max(found + wanted, 1)

    kinds = {phrase[0] for phrase in ours | theirs}
    return {"all": f1(kinds), **{kind: f1({kind}) for kind in sorted(kinds)}}
