"""Weights hold outside training too: a source with the weight 3 acts as three copies of it would."""

import numpy as np
import pytest

from lexloom.formats.rows import Wanted
from lexloom.operations.extending import extend
from lexloom.operations.importing import import_vectors

from support.corpora import WORDS, save, sentences

NO_DEDUP = {"dedup.exact": False, "dedup.near": False, "dedup.templates": False, "threads": 1}


def on_topic(topic, word):
    return "\n".join(f"{line} {word}" for line in sentences(1200, 8) if set(line.split()) & set(WORDS[topic]))


def weighted_and_repeated(project):
    """Give the settings and the corpus of each."""
    copies = [save(project.root / f"own-{number}.txt", on_topic("fruit", "zorp")) for number in range(3)]
    other = save(project.root / "other.txt", on_topic("metal", "zorp"))
    weighted = NO_DEDUP | {"sources": [{"path": str(copies[0]), "weight": 3}]}
    return {"weighted": (weighted, [other]), "repeated": (NO_DEDUP, [*copies, other])}


@pytest.mark.parametrize(("weight", "is_warm"), [(1, True), (30, False)])
def test_a_heavy_source_that_is_replaced_makes_a_refresh_train_from_scratch(project, weight, is_warm):
    own = save(project.root / "own.txt", "\n".join(sentences(60, 8)))
    project.train({"sources": [{"path": str(own), "weight": weight}], "train.epochs": 1, "recipe": "cbow"})
    save(own, "\n".join(sentences(60, 9)))
    summary = project.refresh()
    assert summary.warm == is_warm and (is_warm or "max_change" in summary.why_cold)


def test_an_import_weights_its_frequencies_and_contexts(trained):
    trained.load().to_gensim().save_word2vec_format(file := str(trained.root / "vectors.txt"))
    for name, (settings, corpus) in weighted_and_repeated(trained).items():
        import_vectors(
            file, name, trained.store, trained.work, settings, corpus, Wanted(None, None, "utf-8", False), False
        )
    weighted, repeated = trained.load("weighted"), trained.load("repeated")
    assert weighted.frequencies == pytest.approx(repeated.frequencies)
    np.testing.assert_allclose(weighted.encode(sentences(5)), repeated.encode(sentences(5)), atol=1e-5)
    row = weighted.index("fruit")
    assert 3 * weighted.vocabulary["count"][row] == repeated.vocabulary["count"][row]


def test_so_does_an_extension(trained):
    for name, (settings, corpus) in weighted_and_repeated(trained).items():
        extend("model", corpus, name, 0.9, trained.store, trained.work, settings)
    weighted, repeated = trained.load("weighted@latest"), trained.load("repeated@latest")
    assert weighted.words == repeated.words and weighted.words[-1] == "zorp"
    assert weighted.frequencies == pytest.approx(repeated.frequencies)
    np.testing.assert_allclose(weighted.vectors, repeated.vectors, atol=1e-4)
