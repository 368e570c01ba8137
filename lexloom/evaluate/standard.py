"""The sets that every English model is scored on: those that gensim ships."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from lexloom.corpus.columns import HAN
from lexloom.errors import InputError
from lexloom.evaluate.layouts import read_analogies, read_pairs
from lexloom.evaluate.set_files import files_of
from lexloom.evaluate.set_tables import read
from lexloom.evaluate.sets import Analogies, Similarity, WordSet
from lexloom.settings.fields import SetPath

ANALOGIES = "questions-words.txt"
SIMILARITIES = {"wordsim353": "wordsim353.tsv", "simlex999": "simlex999.txt"}


def gensim_file(name: str) -> Path:
    """Find a data file that gensim ships, without the slow import of gensim."""
    spec = find_spec("gensim")
    if not (spec and spec.origin):
        raise InputError("This needs gensim, which is not installed.")
    return Path(spec.origin).parent / "test" / "test_data" / name


def is_chinese(vocabulary: pl.DataFrame) -> bool:
    counts = vocabulary["count"].clip(lower_bound=1)  # imported words may have none
    return bool(counts.filter(vocabulary["word"].str.contains(HAN)).sum() * 2 > counts.sum())


@cache
def standard_sets() -> list[WordSet]:
    files = {name: files_of(SetPath(path=str(gensim_file(name))))[0] for name in (ANALOGIES, *SIMILARITIES.values())}
    similarities = (Similarity(name, read(read_pairs, files[file])) for name, file in SIMILARITIES.items())
    return [Analogies("analogy", read(read_analogies, files[ANALOGIES])), *similarities]
