"""The task sets' protocols, for any source of vectors."""

from itertools import islice
from pathlib import Path
from statistics import mean

import numpy as np
import task_sets

from lexloom.evaluate import extrinsic
from lexloom.evaluate.intrinsic import Scorer, read_pairs


def all_rare_words(data: Path, embed) -> float:
    pairs = read_pairs(data / "similarity/en/rw-stanford.txt")
    words = sorted({word.lower() for pair in pairs for word in pair[:2]})
    return Scorer(words, embed(words)).similarity(pairs).score.value


def nonce_rank(data: Path, words, vectors, induce, split="test") -> float:
    places = {word: place for place, word in enumerate(words)}
    known = [(places[word], text) for word, text in task_sets.nonces(data, split) if word in places]
    induced = np.array([induce(text) for _, text in known])
    return extrinsic.median_rank(induced, np.array([place for place, _ in known]), vectors)


def word_senses(data: Path, at_position) -> float:
    def split(word, name):
        occurrences, senses = task_sets.senses(word, name)
        return np.array([at_position(tokens, at) for at, tokens in occurrences]), senses

    words = sorted((data / "context/coarsewsd-20").iterdir())
    return mean(extrinsic.sense_accuracy(*split(word, "train"), *split(word, "test")) for word in words)


def sentence_matching(data: Path, encode, language="en") -> float:
    first, second, scores = task_sets.sentence_pairs(data, language)
    return extrinsic.matching_correlation(encode(first), encode(second), scores)


def classification(train, test, encode) -> float:
    return extrinsic.accuracy(extrinsic.predicted_labels(encode(train[0]), train[1], encode(test[0])), test[1])


def write_tagging_corpus(data: Path, file: Path) -> dict[str, object]:
    """Gives the settings that take it as it is."""
    sentences = (" ".join(tokens) for document in task_sets.tagged(data, "train") for tokens, _ in document)
    file.write_text("\n".join(sentences), encoding="utf-8")
    off = dict.fromkeys(["dedup.exact", "dedup.near", "dedup.templates", "text.mask_private"], "false")
    return {"text.pretokenized": "true", "vocabulary.min_count": 1, **off}


def tagging(data: Path, of_document) -> list[dict[str, float]]:
    """CoNLL-2003's F1 on testa and testb, by unweighted logistic regression on one token's vector."""
    train, *tests = (task_sets.tagged(data, split) for split in ("train", "testa", "testb"))

    def vectors(documents):
        return np.concatenate([of_document([token for tokens, _ in doc for token in tokens]) for doc in documents])

    labels = [tag for document in train for _, tags in document for tag in tags]
    predicted = iter(extrinsic.predicted_labels(vectors(train), labels, vectors([*tests[0], *tests[1]])))
    truths = [[tags for document in test for _, tags in document] for test in tests]
    return [extrinsic.phrase_f1([list(islice(predicted, len(tags))) for tags in truth], truth) for truth in truths]


def rank_of_look_alikes(words, embed, pairs) -> float:
    """How far down the first word's neighbours the second comes. Near 1, the model has merged them."""
    places = {word: place for place, word in enumerate(words)}
    rows = np.array([places[second] for _, second in pairs])
    return extrinsic.median_rank(embed([first for first, _ in pairs]), rows, embed(words)) - 1
