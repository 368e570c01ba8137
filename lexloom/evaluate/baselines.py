"""What an owner would score without the model: by counting words, or with the base alone."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from lexloom._utils import progress
from lexloom._utils.bm25 import Bm25
from lexloom._utils.nearest import highest
from lexloom.corpus.stemming import stems_of
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.evaluate import extrinsic
from lexloom.evaluate.sets import AnySet, Classification, Encode, Retrieval, Scored
from lexloom.versions.manifest import Score

TFIDF, BM25, BASE = "TF-IDF", "BM25", "base"
MOST_WORDS = 30_000  # for TF-IDF, since the classifier's memory grows with words times classes
Baselines = dict[str, dict[str, float]]  # by the score's name, and then the baseline's


def _labels_by_tfidf(train: Any, labels: Sequence[str], test: Any) -> list[str]:
    """Predict the labels of lists of tokens, by logistic regression on their sublinear TF-IDF."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    if len(set(labels)) == 1 or not any(train):
        return [labels[0]] * len(test)
    counting = TfidfVectorizer(analyzer=list, sublinear_tf=True, max_features=MOST_WORDS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return list(
            make_pipeline(counting, LogisticRegression(alpha=0.1, max_iter=500)).fit(train, labels).predict(test)
        )


def _by_tfidf(labelled: Classification, tokenizer: Tokenizer) -> Scored:
    def tokens(texts: list[str]) -> np.ndarray:
        return np.fromiter(tokenizer.tokenize_all(texts), object, len(texts))

    return labelled.outcomes(tokens, _labels_by_tfidf)


def _by_bm25(retrieval: Retrieval, tokenizer: Tokenizer) -> Scored:
    words, tokens, offsets = tokenizer.encode_texts(retrieval.documents + retrieval.queries)
    stems, numbers = np.unique(np.array(stems_of(words.to_list()), object), return_inverse=True)
    terms, first_query = numbers[tokens], len(retrieval.documents)
    keywords = Bm25.of_passages(terms, offsets[: first_query + 1], len(stems))
    matches = (keywords.matches(terms[start:end]) for start, end in pairwise(offsets[first_query:]))
    rankings = [rows[highest(scores, extrinsic.DEPTH)] for rows, scores in matches]
    return {retrieval.name: extrinsic.ndcg(rankings, retrieval.grades)}


def having_baselines(sets: Sequence[AnySet]) -> list[Classification | Retrieval]:
    return [each for each in sets if isinstance(each, Classification | Retrieval)]


def score_baselines(sets: Sequence[AnySet], tokenizer: Tokenizer, base: Encode | None = None) -> Baselines:
    """Score the baselines of the classification and retrieval sets, on the items and folds that a model gets."""
    found, compared = Baselines(), having_baselines(sets)
    for done, each in enumerate(compared):
        progress.report(done / len(compared))
        if isinstance(each, Classification):
            rivals = {TFIDF: _by_tfidf(each, tokenizer)}
        else:
            rivals = {BM25: _by_bm25(each, tokenizer)}
        if base is not None:
            rivals[BASE] = each.outcomes(base)
        for rival, scored in rivals.items():
            for name, outcomes in scored.items():
                if (value := outcomes.score.value) is not None:
                    found.setdefault(name, {})[rival] = value
    return found


def with_baselines(scores: Mapping[str, Score], baselines: Baselines) -> dict[str, Score]:
    return {name: replace(score, baselines=baselines.get(name, score.baselines)) for name, score in scores.items()}
