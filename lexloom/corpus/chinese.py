"""Chinese script conversion and word segmentation. Their libraries load at the first Han character."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from lexloom._utils.lazy import pl
from lexloom.corpus.columns import BASIC_HAN
from lexloom.corpus.simplifying import opencc_converter
from lexloom.corpus.simplifying import simplify as simplify

Dictionary = tuple[tuple[str, int | None], ...]  # words, and perhaps their frequencies
RUNS_AT_ONCE = 5000
HAN_RUN = re.compile(f"[{BASIC_HAN}]+")


def converter() -> Any:
    """Give OpenCC's plain t2s converter, which takes none of the care that `simplify` does."""
    return opencc_converter("t2s")


@lru_cache(maxsize=4)
def segmenter(dictionary: Dictionary) -> Callable[[str], list[str]]:
    """Give a function that cuts Han text into words. An entry with no frequency gets one that keeps it whole."""
    import rjieba

    if not dictionary:
        return rjieba.cut
    jieba = rjieba.Jieba()
    for word, frequency in dictionary:
        jieba.add_word(word, frequency, None)
    return jieba.cut


def with_spaces(runs: pl.Series, dictionary: Dictionary) -> pl.Series:
    """Put spaces between the words of each run of Han characters. Batches spare each run a wait for the GIL."""
    cut = segmenter(dictionary)
    batches = (runs.slice(first, RUNS_AT_ONCE).str.join("\n").item() for first in range(0, len(runs), RUNS_AT_ONCE))
    return pl.Series([" ".join(cut(batch)) for batch in batches]).str.split(" \n ").explode()
