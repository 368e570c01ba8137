"""The evaluation that every run gets: the English sets that gensim ships."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from lexloom.arrays import Floats
from lexloom.corpus.columns import HAN
from lexloom.evaluate.intrinsic import Score, Scorer, pooled, read_analogies, read_pairs

ANALOGIES = "questions-words.txt"
SIMILARITIES = {"wordsim353": "wordsim353.tsv", "simlex999": "simlex999.txt"}


def gensim_file(name: str) -> Path:
    """A data file that gensim ships, found without the slow import of gensim."""
    spec = find_spec("gensim")
    assert spec and spec.origin
    return Path(spec.origin).parent / "test" / "test_data" / name


def score_model(vocabulary: pl.DataFrame, vectors: Floats) -> dict[str, Score]:
    """The few English words of a Chinese corpus would give scores, but not of the model."""
    han = vocabulary.filter(pl.col("word").str.contains(HAN))["count"].sum()
    if han * 2 <= vocabulary["count"].sum():
        return standard_scores(Scorer(vocabulary["word"].to_list(), vectors))
    unscored = standard_scores(Scorer([], vectors[:0]))
    return {name: replace(score, applicable=False) for name, score in unscored.items()}


def standard_scores(scorer: Scorer) -> dict[str, Score]:
    sections = scorer.analogies(read_analogies(gensim_file(ANALOGIES)))
    return {
        "analogy": pooled(list(sections.values())),
        "analogy_semantic": pooled([score for name, score in sections.items() if not name.startswith("gram")]),
        "analogy_syntactic": pooled([score for name, score in sections.items() if name.startswith("gram")]),
        **{name: scorer.similarity(read_pairs(gensim_file(file))) for name, file in SIMILARITIES.items()},
    }
