"""Text to tokens, for a corpus and for a query alike.

One regular expression finds candidates at full speed. The few distinct candidates that need a closer look
are then split in Python, once each.
"""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom.arrays import Integers, offsets_of, ranges
from lexloom.corpus.cleaning import fold, plain_text
from lexloom.corpus.layout import paragraphs
from lexloom.settings import TextSettings

_JOINERS = r"['.,&+#_\-]"
_PART = r"[\p{L}\p{N}--\p{Han}][\p{L}\p{N}\p{M}--\p{Han}]*"
_PICTURE = r"[\p{Extended_Pictographic}--©®]\p{Emoji_Modifier}?"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|{_PICTURE}(?:\x{{200D}}{_PICTURE})*"
_CANDIDATE = rf"{_PART}(?:(?:{_JOINERS}|\+\+){_PART})*(?:\+\+?|#)?|\p{{Han}}+|{_EMOJI}"
_JOINER = re.compile(rf"(\+\+|{_JOINERS})")
_DIGIT = re.compile(r"\d")
_DOTTED_ENDINGS = {"js", "net", "com", "org", "io"}


def _binds(left: str, joiner: str, right: str) -> bool:
    """Whether a joiner is inside a word. `right` is empty after the last part."""
    match joiner:
        case "-":  # iphone-15 and t-shirt, but not self-governed
            return len(left) == 1 or len(right) == 1 or bool(_DIGIT.search(left + right))
        case ".":  # 3.5mm, u.s and node.js, but not a full stop that lacks its space
            numeric = left[-1].isdigit() and right[0].isdigit()
            return numeric or len(left) == len(right) == 1 or right.lower() in _DOTTED_ENDINGS
        case ",":
            return left[-1].isdigit() and len(right) >= 3 and right[:3].isdigit() and not right[3:4].isdigit()
        case "&":
            return len(left) <= 2 and len(right) <= 2
        case "+":
            return not right
        case "#":
            return not right and len(left) == 1 and left.isalpha()
    return True


def _split_at_joiners(candidate: str) -> list[str]:
    pieces = _JOINER.split(candidate)
    words = [[pieces[0]]]
    for left, joiner, right in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        if _binds(left, joiner, right):
            words[-1] += joiner, right
        elif right:
            words.append([right])
    return ["".join(word) for word in words]


class Tokenized(NamedTuple):
    words: pl.Series  # distinct, in no useful order
    tokens: Integers  # places in `words`
    offsets: Integers  # where each text's tokens start, then where the last ends


def _numbered(strings: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct strings in order of appearance, and each string's place among them."""
    import pyarrow.compute

    encoded = pyarrow.compute.dictionary_encode(strings.to_arrow(compat_level=pl.CompatLevel.oldest()))
    return pl.Series("word", encoded.dictionary), encoded.indices.to_numpy()


class Tokenizer:
    def __init__(self, settings: TextSettings) -> None:
        self.settings = settings

    def segments(self, texts: pl.Series) -> pl.DataFrame:
        """The cleaned paragraphs of the texts, with the columns of `layout.paragraphs`."""
        found = paragraphs(plain_text(texts))
        return found.with_columns(text=fold(found["text"], self.settings))

    def _split(self, candidate: str) -> list[str]:
        return _split_at_joiners(candidate)

    def encode(self, segments: pl.Series) -> Tokenized:
        """Tokenise cleaned segments."""
        found = segments.str.extract_all(_CANDIDATE)
        candidates, places = _numbered(found.explode(empty_as_null=False))
        doubtful = candidates.str.contains(_JOINERS).to_numpy()
        parts = [self._split(candidate) for candidate in candidates.filter(doubtful)]
        flat = pl.Series([word for words in parts for word in words], dtype=pl.String)
        words, numbers = _numbered(pl.concat([candidates.filter(~doubtful), flat]))
        # `numbers` has the words of each plain candidate, and then those of each doubtful one.
        order = np.argsort(doubtful, kind="stable")
        sizes, starts = np.ones(len(candidates), np.int64), np.zeros(len(candidates), np.int64)
        sizes[doubtful] = [len(words) for words in parts]
        starts[order] = offsets_of(sizes[order])[:-1]
        lengths = sizes[places]
        offsets = offsets_of(lengths)[offsets_of(found.list.len().to_numpy())]
        return Tokenized(words, numbers[ranges(starts[places], lengths)], offsets)

    def tokenize_all(self, texts: list[str]) -> list[list[str]]:
        segments = self.segments(pl.Series(texts, dtype=pl.String))
        words, tokens, offsets = self.encode(segments["text"])
        flat = words.gather(tokens).to_list()
        edges = offsets[np.searchsorted(segments["row"].to_numpy(), np.arange(len(texts) + 1))].tolist()
        return [flat[start:end] for start, end in pairwise(edges)]

    def tokenize(self, text: str) -> list[str]:
        return self.tokenize_all([text])[0]

    def as_word(self, text: str) -> str | None:
        """The token that `text` is in a corpus, if it is exactly one."""
        tokens = self.tokenize(text)
        return tokens[0] if len(tokens) == 1 else None
