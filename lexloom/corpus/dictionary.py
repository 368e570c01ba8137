"""`text.dictionary`, in jieba's format: a word, then perhaps its frequency, then perhaps its part of speech."""

import re
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from lexloom.corpus.chinese import HAN_RUN, Dictionary, segmenter
from lexloom.corpus.privacy import PLACEHOLDERS

_LINE = re.compile(r"(?s)(?P<word>.*?)(?:\s+(?P<frequency>[0-9]+))?(?:\s+(?P<tag>[a-z]+))?")
# The parts of speech in jieba's own dictionary and guide.
_TAG = re.compile(r"[a-fh-uw-z]|[abdmnrtvz]g|[av][dn]|df|eng|mq|nr(?:fg|t)?|n[stwz]|r[rz]|u[dgjlvz]|v[iq]?|xc|g")
_STRAY_FIELD = re.compile(r"[\s,;](?:[0-9.]+|[A-Za-z]{1,4})$")
_SEGMENTED = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]+")  # the characters that the segmenter joins into words
MAX_FREQUENCY = 10**12


class Entries(NamedTuple):
    """These are a dictionary's entries, spelled as cleaned text is."""

    words: Dictionary  # for the segmenter
    terms: list[str]  # with characters that the segmenter never sees, so they are protected instead
    faults: list[str]  # a sentence on each line that may not do what was meant


def _fields(line: str) -> tuple[str, int | None]:
    match = _LINE.fullmatch(line.strip())
    assert match
    if match["tag"] and not match["frequency"] and line.isascii() and not _TAG.fullmatch(match["tag"]):
        return line, None  # a phrase, such as "machine learning"
    return match["word"], min(int(match["frequency"]), MAX_FREQUENCY) if match["frequency"] else None


def _kept_whole(words: Dictionary) -> Dictionary:
    """A frequency too low to keep its word whole is left for the segmenter to choose. One of 0 asks for a cut."""
    if not any(frequency for _, frequency in words):
        return words
    cut = segmenter(words)
    return tuple((word, None if frequency and len(cut(word)) > 1 else frequency) for word, frequency in words)


def read_dictionary(lines: list[str], clean: Callable[[pl.Series], pl.Series]) -> Entries:
    fields = list(map(_fields, lines))
    cleaned = clean(pl.Series([word for word, _ in fields], dtype=pl.String))
    words, terms, faults = [], [], []
    for line, (written, frequency), word in zip(lines, fields, cleaned, strict=True):
        if _SEGMENTED.fullmatch(word):
            words.append((word, frequency))
        elif not word or any(placeholder in word for placeholder in PLACEHOLDERS):
            faults.append(f"{line!r} is not used, since cleaning removes or masks it.")
        elif frequency == 0:
            faults.append(f"{line!r} is not used, since a frequency of 0 can only cut a word of Han characters.")
        else:
            terms.append(word)
            if HAN_RUN.search(word) and _STRAY_FIELD.search(written):
                faults.append(f"{line!r} was read as the word {written!r}. The order is word, frequency, tag.")
    return Entries(_kept_whole(tuple(words)), terms, faults)
