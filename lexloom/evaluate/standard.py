"""The evaluation that every run gets: the English sets that gensim ships."""

from importlib.util import find_spec
from pathlib import Path

from lexloom.evaluate.intrinsic import Score, Scorer, pooled, read_analogies, read_pairs

ANALOGIES = "questions-words.txt"
SIMILARITIES = {"wordsim353": "wordsim353.tsv", "simlex999": "simlex999.txt"}


def gensim_file(name: str) -> Path:
    """A data file that gensim ships, found without the slow import of gensim."""
    spec = find_spec("gensim")
    assert spec and spec.origin
    return Path(spec.origin).parent / "test" / "test_data" / name


def standard_files() -> list[Path]:
    return [gensim_file(name) for name in (ANALOGIES, *SIMILARITIES.values())]


def standard_scores(scorer: Scorer) -> dict[str, Score]:
    sections = scorer.analogies(read_analogies(gensim_file(ANALOGIES)))
    return {
        "analogy": pooled(list(sections.values())),
        "analogy_semantic": pooled([score for name, score in sections.items() if not name.startswith("gram")]),
        "analogy_syntactic": pooled([score for name, score in sections.items() if name.startswith("gram")]),
        **{name: scorer.similarity(read_pairs(gensim_file(file))) for name, file in SIMILARITIES.items()},
    }
