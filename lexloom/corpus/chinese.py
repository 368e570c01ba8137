"""Chinese script conversion and word segmentation. Their libraries load at the first Han character."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from lexloom.lazy import pl

Dictionary = tuple[tuple[str, int | None], ...]  # words, and perhaps their frequencies
RUNS_AT_ONCE = 5000
HAN_RUN = re.compile("[\u3400-\u9fff]+")
_NOT_HAN = re.compile(r"[^\u3400-\u9fff]+")


@cache
def converter() -> Any:
    import opencc

    # Not tw2s or hk2s: they read their input as regional variants, and so change simplified words too.
    return opencc.OpenCC("t2s")


def _is_simplified(text: str) -> bool:
    """Every character is in the mainland's character set, and one at least is not in Taiwan's."""
    han = _NOT_HAN.sub("", text)
    return b"?" not in han.encode("gb2312", "replace") and len(han.encode("big5", "ignore")) < 2 * len(han)


def simplify(text: str) -> str:
    """A few characters, such as 乾 and 徵, belong to both scripts. In simplified text they stay."""
    converted: str = converter().convert(text)
    if converted == text or _is_simplified(text):
        return text
    return converted.replace("苧", "苎")  # the one result that OpenCC would convert again


@lru_cache(maxsize=4)
def segmenter(dictionary: Dictionary) -> Callable[[str], list[str]]:
    """Cuts a run of Han characters into words. An entry with no frequency gets one that keeps it whole."""
    import rjieba

    if not dictionary:
        return rjieba.cut
    jieba = rjieba.Jieba()
    for word, frequency in dictionary:
        jieba.add_word(word, frequency, None)
    return jieba.cut


def with_spaces(runs: pl.Series, dictionary: Dictionary) -> pl.Series:
    """Between the words of each run. Many are cut at a time, since each call waits for the GIL when it returns."""
    cut = segmenter(dictionary)
    batches = (runs.slice(first, RUNS_AT_ONCE).str.join("\n").item() for first in range(0, len(runs), RUNS_AT_ONCE))
    return pl.Series([" ".join(cut(batch)) for batch in batches]).str.split(" \n ").explode()
