"""Text to tokens, for a corpus and for a query alike.

One regular expression finds candidates at full speed. The few distinct candidates that need a closer look
are then split in Python, once each.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom.arrays import Integers, offsets_of
from lexloom.corpus.chinese import Dictionary, segmenter, simplify, with_spaces
from lexloom.corpus.cleaning import fold, plain_text
from lexloom.corpus.columns import HAN, numbered, take_runs, whole_characters
from lexloom.corpus.layout import LineBreaks, paragraphs
from lexloom.corpus.privacy import PLACEHOLDERS, may_be_private
from lexloom.corpus.terms import CLOSE, OPEN, fence_terms
from lexloom.settings.sections import TextSettings

MAX_TOKEN = 10_000  # characters
_JOINERS = r"['.,&+#_\-]"
_PART = r"[\p{L}\p{N}--\p{Han}][\p{L}\p{N}\p{M}--\p{Han}]*"
_PICTURE = r"[\p{Extended_Pictographic}--©®]\p{Emoji_Modifier}?"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|{_PICTURE}(?:\x{{200D}}{_PICTURE})*"
_WORD = rf"{_PART}(?:(?:{_JOINERS}|\+\+){_PART})*(?:\+\+?|#)?"
_GAP = re.compile("[ \u3400-\u9fff]")
_JOINER = re.compile(rf"(\+\+|{_JOINERS})")
_DIGIT = re.compile(r"\d")
# A query with only these characters, and nothing to mask, needs little of the cleaning.
FEW_TEXTS = 8
_LATIN, _COMMON_HAN = "0-9A-Za-zÀ-ÖØ-öø-ÿ", "\u4e00-\u9fff"
_PLAIN = re.compile(rf"""[{_LATIN}{_COMMON_HAN} !"$%'()*,\-.:;=?\[\]–—“”，。？！、；：（）《》]{{0,2000}}""")
_PLAIN_CANDIDATE = rf"[{_LATIN}]+(?:['.,\-][{_LATIN}]+)*|[{_COMMON_HAN}]"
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


def _dictionary_entry(line: str) -> tuple[str, int | None]:
    """jieba's layout: a word, then perhaps its frequency, then perhaps its part of speech."""
    match = re.fullmatch(r"(.+?)\s+(\d+)(?:\s+[a-z]+)?|([^\x00-\x7f]+)\s+[a-z]+", line)
    return (match[1] or match[3], int(match[2]) if match[2] else None) if match else (line, None)


class Tokenizer:
    def __init__(self, settings: TextSettings) -> None:
        self.settings = settings
        han = HAN if settings.chinese == "characters" else f"{HAN}+"
        tokens = [f"{OPEN}[^{CLOSE}]+{CLOSE}", *PLACEHOLDERS, _WORD, han, _EMOJI]
        self._candidate = r"\S+" if settings.pretokenized else "|".join(tokens)

    def segments(self, texts: pl.Series, line_breaks: LineBreaks = "auto") -> pl.DataFrame:
        """The cleaned paragraphs of the texts, with the columns of `layout.paragraphs`."""
        found = paragraphs(texts, "keep") if self.settings.pretokenized else paragraphs(plain_text(texts), line_breaks)
        return found.with_columns(text=fold(found["text"], self.settings)).filter(pl.col("text") != "")

    def _cleaned(self, entries: Iterable[str]) -> pl.Series:
        return fold(plain_text(pl.Series(list(entries), dtype=pl.String)), self.settings)

    @cached_property
    def _lists(self) -> tuple[list[str], Dictionary]:
        """The protected terms and the segmenter's entries, spelled as cleaned text is."""
        if self.settings.pretokenized or not (self.settings.protected_terms or self.settings.dictionary):
            return [], ()
        entries = [_dictionary_entry(line) for line in self.settings.dictionary]
        words = self._cleaned(word for word, _ in entries)
        # The segmenter sees only Han characters, so an entry with any others is protected instead.
        is_han = words.str.contains(f"^{HAN}+$")
        terms = {*self._cleaned(self.settings.protected_terms), *words.filter(~is_han)} - {""}
        return sorted(terms), tuple((w, entry[1]) for w, entry, han in zip(words, entries, is_han, strict=True) if han)

    def _split(self, candidates: pl.Series) -> pl.Series:
        """A list of words for each."""
        is_han, parts = candidates.str.contains(f"^{HAN}").to_numpy(), candidates.clone()
        others = candidates.filter(~is_han).to_list()
        spaced = [each[1:-1] if each[0] == OPEN else " ".join(_split_at_joiners(each)) for each in others]
        parts.scatter(np.flatnonzero(~is_han), pl.Series(spaced, dtype=pl.String))
        if is_han.any():
            parts.scatter(np.flatnonzero(is_han), with_spaces(candidates.filter(is_han), self._lists[1]))
        return parts.str.split(" ")

    def overlong(self, segments: pl.Series) -> list[int]:
        """Which cleaned segments have a token of over MAX_TOKEN characters."""
        rows, half = [], MAX_TOKEN // 2
        for row in (segments.str.len_bytes() > MAX_TOKEN).arg_true():
            text = segments[row]
            # Such a token covers one of these stretches, so nearly every segment is cleared at a glance.
            if not all(_GAP.search(text, start, start + half) for start in range(0, len(text) - half + 1, half)):
                words = self.encode(segments[row : row + 1]).words
                rows += [row] if (words.str.len_chars() > MAX_TOKEN).any() else []
        return rows

    def encode(self, segments: pl.Series) -> Tokenized:
        """Tokenise cleaned segments."""
        if terms := self._lists[0]:
            segments = fence_terms(segments, terms)
        # No token has a space in it, and most of what lies between spaces recurs.
        spaced = segments.str.split(" ")
        pieces, places = numbered(spaced.explode(empty_as_null=False))
        words, tokens, offsets = self._encode_pieces(pieces)
        tokens, offsets = take_runs(tokens, offsets, places)
        return Tokenized(words, tokens, offsets[offsets_of(spaced.list.len().to_numpy())])

    def _encode_pieces(self, pieces: pl.Series) -> Tokenized:
        found = pieces.str.extract_all(self._candidate)
        candidates, places = numbered(found.explode(empty_as_null=False))
        doubtful = candidates.str.contains(f"{_JOINERS}|{OPEN}|{HAN}{{2}}").to_numpy() & (
            not self.settings.pretokenized
        )
        parts = self._split(candidates.filter(doubtful))
        flat = parts.explode(empty_as_null=False)
        words, numbers = numbered(pl.concat([candidates.filter(~doubtful), flat]))
        # `numbers` has the word of each plain candidate, and then the words of each doubtful one.
        sizes = np.concatenate([np.ones(len(candidates) - len(parts)), parts.list.len()]).astype(np.int32)
        rank = np.argsort(np.argsort(doubtful, kind="stable")).astype(np.int32)
        tokens, offsets = take_runs(numbers, offsets_of(sizes), rank[places])
        return Tokenized(words, tokens, offsets[offsets_of(found.list.len().to_numpy())])

    def _plain_tokens(self, text: str) -> list[str] | None:
        """None unless the text is plain. Polars takes milliseconds to get going, and this microseconds."""
        settings = self.settings
        if settings.pretokenized or settings.fold_digits or settings.mask_patterns or self._lists[0]:
            return None
        if not _PLAIN.fullmatch(text) or may_be_private(text := " ".join(unicodedata.normalize("NFKC", text).split())):
            return None
        text = simplify(text) if settings.simplify and max(text, default="") >= "\u4e00" else text
        if not _PLAIN.fullmatch(text):  # a rare character came of it
            return None
        pattern = _PLAIN_CANDIDATE + "+" * (settings.chinese == "words")
        return [
            token
            for found in re.findall(pattern, text.lower() if settings.lowercase else text)
            for token in (segmenter(self._lists[1]) if found >= "\u4e00" else _split_at_joiners)(found)
        ]

    def encode_texts(self, texts: list[str]) -> Tokenized:
        """Clean and tokenise raw texts."""
        plain = [found for text in texts[:FEW_TEXTS] if (found := self._plain_tokens(text)) is not None]
        if len(plain) == len(texts):
            places: dict[str, int] = {}
            numbers = np.array([places.setdefault(token, len(places)) for text in plain for token in text], np.int32)
            return Tokenized(pl.Series("word", list(places), pl.String), numbers, offsets_of(list(map(len, plain))))
        segments = self.segments(pl.Series(list(map(whole_characters, texts)), dtype=pl.String))
        words, tokens, offsets = self.encode(segments["text"])
        return Tokenized(words, tokens, offsets[np.searchsorted(segments["row"].to_numpy(), np.arange(len(texts) + 1))])

    def tokenize_all(self, texts: list[str]) -> list[list[str]]:
        words, tokens, offsets = self.encode_texts(texts)
        flat = np.array(words.to_list(), object)[tokens].tolist()
        return [flat[start:end] for start, end in pairwise(offsets.tolist())]

    def tokenize(self, text: str) -> list[str]:
        return self.tokenize_all([text])[0]
