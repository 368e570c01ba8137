"""The evaluation that every run gets: the English sets that gensim ships."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from lexloom.arrays import Floats
from lexloom.corpus.columns import HAN
from lexloom.evaluate.intrinsic import Outcomes, Score, Scorer, read_analogies, read_pairs

ANALOGIES = "questions-words.txt"
SIMILARITIES = {"wordsim353": "wordsim353.tsv", "simlex999": "simlex999.txt"}


def gensim_file(name: str) -> Path:
    """A data file that gensim ships, found without the slow import of gensim."""
    spec = find_spec("gensim")
    assert spec and spec.origin
    return Path(spec.origin).parent / "test" / "test_data" / name


def is_chinese(vocabulary: pl.DataFrame) -> bool:
    return bool(vocabulary.filter(pl.col("word").str.contains(HAN))["count"].sum() * 2 > vocabulary["count"].sum())


def standard_outcomes(scorer: Scorer, with_parts: bool = False) -> dict[str, Outcomes]:
    sections = read_analogies(gensim_file(ANALOGIES))
    semantic, syntactic = (
        scorer.analogies([row for name, rows in sections.items() if name.startswith("gram") == grammar for row in rows])
        for grammar in (False, True)
    )
    return {
        "analogy": Outcomes.joined([semantic, syntactic]),
        **({"analogy_semantic": semantic, "analogy_syntactic": syntactic} if with_parts else {}),
        **{name: scorer.similarity(read_pairs(gensim_file(file))) for name, file in SIMILARITIES.items()},
    }


def standard_scores(scorer: Scorer) -> dict[str, Score]:
    return {name: outcomes.score for name, outcomes in standard_outcomes(scorer, with_parts=True).items()}


def score_model(vocabulary: pl.DataFrame, vectors: Floats) -> dict[str, Score]:
    """The few English words of a Chinese corpus would give scores, but not of the model."""
    if not is_chinese(vocabulary):
        return standard_scores(Scorer(vocabulary["word"].to_list(), vectors))
    return {name: replace(score, applicable=False) for name, score in standard_scores(Scorer([], vectors[:0])).items()}
