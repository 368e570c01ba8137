"""Text to tokens, for a corpus and for a query alike.

One regular expression finds candidates at full speed. The few distinct candidates that need a closer look
are then split in Python, once each.
"""

import re
import unicodedata
from collections.abc import Collection, Container
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Integers, offsets_of
from lexloom.corpus.breaks import Pieces, breaks_of
from lexloom.corpus.chinese import segmenter, with_spaces
from lexloom.corpus.cleaning import (
    LOOK_ALIKES,
    fold,
    mask,
    may_be_markup,
    normalize_characters,
    single_spaced,
    strip_markup,
)
from lexloom.corpus.columns import HAN, has_han, numbered, take_runs, text_column
from lexloom.corpus.dictionary import Entries
from lexloom.corpus.layout import LineBreaks, may_be_wrapped, paragraphs
from lexloom.corpus.replacing import Replacer
from lexloom.corpus.revisions import REVISION, rules_of
from lexloom.corpus.terms import CLOSE, OPEN, fence_terms
from lexloom.settings.sections import TextSettings

MAX_TOKEN = 10_000  # characters
_JOINERS = r"['.,&+#_\-]"
_PICTURE = r"[\p{Extended_Pictographic}--©®]\p{Emoji_Modifier}?"
_EMOJI = rf"\p{{Regional_Indicator}}{{2}}|{_PICTURE}(?:\x{{200D}}{_PICTURE})*"
_FENCED = f"{OPEN}[^{CLOSE}]+{CLOSE}"
_GAP = re.compile("[ \u3400-\u9fff]")
_JOINER = re.compile(rf"(\+\+|{_JOINERS})")
_DIGIT = re.compile(r"\d")
# Polars takes milliseconds to compile its patterns at each call, in which Python can tokenise so many characters.
FEW_CHARACTERS = 20_000
_LATIN, _COMMON_HAN = "0-9A-Za-zÀ-ÖØ-öø-ÿ", "\u4e00-\u9fff"
# A query with only these characters, and nothing to mask or strip, needs little of the cleaning.
_PLAIN = re.compile(f"[ -~\t\n{_LATIN}{_COMMON_HAN}\xa0£¥€°×÷‘’…–—“”，。？！、；：（）《》]*")
_LOOK_ALIKES = str.maketrans(LOOK_ALIKES)
DOTTED_ENDINGS = {"js", "net", "com", "org", "io"}
_DOT_NET = re.compile(r"(?i)\.net(?:core|\d[\d.]*)?(?:'s)?")  # which would otherwise be the ordinary word


def _binds(left: str, joiner: str, right: str) -> bool:
    """Whether a joiner is inside a word. `right` is empty after the last part."""
    match joiner:
        case "-":  # iphone-15 and t-shirt, but not self-governed
            return len(left) == 1 or len(right) == 1 or bool(_DIGIT.search(left + right))
        case ".":  # 3.5mm, u.s and node.js, but not a full stop that lacks its space
            numeric = left[-1].isdigit() and right[0].isdigit()
            return numeric or len(left) == len(right) == 1 or right.lower() in DOTTED_ENDINGS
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
    if candidate[0] == ".":
        first, *others = _split_at_joiners(candidate.lstrip("."))
        is_dotted = candidate[1] != "." and _DOT_NET.fullmatch(f".{first}")
        return [f".{first}" if is_dotted else first, *others]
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
    tokens: Integers  # rows of `words`
    offsets: Integers  # where each text's tokens start, then where the last ends

    def listed(self) -> list[list[str]]:
        """Give each text's tokens as strings."""
        flat = np.array(self.words.to_list(), object)[self.tokens].tolist()
        return [flat[start:end] for start, end in pairwise(self.offsets.tolist())]


class Cleaned(NamedTuple):
    segments: pl.DataFrame  # with the columns of `layout.paragraphs`
    removed: pl.DataFrame  # for each text, the characters that it lost as `invisible`, `markup` and `private`


def _sizes(texts: pl.Series) -> Integers:
    return texts.str.len_chars().cast(pl.Int64).to_numpy()


def _ranks(is_last: Flags) -> Integers:
    """Give each item's place once the flagged ones are moved to the end."""
    return np.argsort(np.argsort(is_last, kind="stable"), kind="stable").astype(np.int32)


class Tokenizer:
    def __init__(self, settings: TextSettings, revision: int = REVISION, known: Container[str] = ()) -> None:
        """`known` has a model's words, which a query's tokens should find."""
        self.settings, self.revision, self.rules = settings, revision, rules_of(revision)
        self._known = known if self.rules.known_runs else ()

    def _candidates_of(self, letter: str, later_letter: str, han: str, *others: str) -> str:
        """Give the pattern of a candidate for an alphabet. A `later_letter` may be a mark, which starts no word."""
        rest = rf"{later_letter}*(?:(?:{_JOINERS}|\+\+){letter}{later_letter}*)*(?:\+\+?|#)?"
        dotted = [rf"\.+[Nn][Ee][Tt]{rest}"] if self.rules.leading_dots else []
        run = han if self.settings.chinese == "characters" else f"{han}+"
        return "|".join([_FENCED, *self.rules.placeholders, letter + rest, *dotted, run, *others])

    @cached_property
    def _candidate(self) -> str:
        if self.settings.pretokenized:
            return r"\S+"
        return self._candidates_of(r"[\p{L}\p{N}--\p{Han}]", r"[\p{L}\p{N}\p{M}--\p{Han}]", HAN, _EMOJI)

    @cached_property
    def _plain_candidate(self) -> re.Pattern[str]:
        """In plain text this finds the same as `_candidate`. Python can read it, and Polars is far faster with it."""
        return re.compile(self._candidates_of(f"[{_LATIN}]", f"[{_LATIN}]", f"[{_COMMON_HAN}]"))

    def _steps(self, texts: pl.Series, line_breaks: LineBreaks) -> tuple[pl.Series, pl.Series, pl.DataFrame, pl.Series]:
        """Return each cleaning step's result: normalised texts, texts without markup, paragraphs, folded paragraphs."""
        if self.settings.pretokenized:
            normal, plain, line_breaks = texts, texts, "keep"
        else:
            normal = normalize_characters(texts, self.rules)
            plain = strip_markup(normal, self.rules)
        found = paragraphs(plain, line_breaks)
        found = found.with_columns(text=single_spaced(found["text"]))
        return normal, plain, found, fold(found["text"], self.settings, self.rules)

    def segments(self, texts: pl.Series, line_breaks: LineBreaks = "auto") -> pl.DataFrame:
        """The cleaned paragraphs of the texts, with the columns of `layout.paragraphs`."""
        *_, found, folded = self._steps(texts, line_breaks)
        return found.with_columns(text=folded).filter(pl.col("text") != "")

    def clean(self, texts: pl.Series, line_breaks: LineBreaks) -> Cleaned:
        """`segments`, with a count of what each step took away."""
        normal, plain, found, folded = self._steps(texts, line_breaks)
        unmasked = folded.str.replace_all("|".join(self.rules.placeholders), "")
        masked = (_sizes(found["text"]) - _sizes(unmasked)).clip(min=0)
        removed = {
            "invisible": (_sizes(texts) - _sizes(normal)).clip(min=0),
            "markup": (_sizes(normal) - _sizes(plain)).clip(min=0),
            "private": np.bincount(found["row"], masked, len(texts)).astype(np.int64),
        }
        return Cleaned(found.with_columns(text=folded).filter(pl.col("text") != ""), pl.DataFrame(removed))

    def spelled(self, entries: pl.Series) -> pl.Series:
        """Clean the entries of a word list as text is cleaned, so that they match it."""
        plain = strip_markup(normalize_characters(entries, self.rules), self.rules)
        return fold(single_spaced(plain), self.settings, self.rules)

    @cached_property
    def dictionary(self) -> Entries:
        if self.settings.pretokenized or not self.settings.dictionary:
            return Entries((), [], [])
        return self.rules.read_dictionary(list(self.settings.dictionary), self.spelled)

    @cached_property
    def terms(self) -> Collection[str]:
        if self.settings.pretokenized or not self.settings.protected_terms:
            return sorted(set(self.dictionary.terms) - {""})
        return sorted({*self.spelled(pl.Series(self.settings.protected_terms)), *self.dictionary.terms} - {""})

    @cached_property
    def replacer(self) -> Replacer:
        # What a replacement leaves is masked afterwards, as a whole.
        settings = self.settings.model_copy(update={"mask_private": False, "mask_patterns": ()})

        def folded(texts: pl.Series) -> pl.Series:
            return (
                texts if settings.pretokenized else fold(normalize_characters(texts, self.rules), settings, self.rules)
            )

        return Replacer(self.settings.replace, folded)

    def _fenced(self, segments: pl.Series) -> pl.Series:
        return fence_terms(segments, self.terms, self.rules.placeholders) if self.terms else segments

    def _replaced(self, fenced: pl.Series) -> pl.Series:
        """Placeholders and protected terms stay as they are. A replacement may make new ones, as by joining digits."""
        fixed = [*([_FENCED] if self.terms else []), *self.rules.placeholders]
        return self.replacer(fenced, fixed, lambda changed: self._fenced(mask(changed, self.settings, self.rules)))

    def _split(self, candidates: pl.Series) -> pl.Series:
        """Split each candidate into a list of words."""
        is_han, parts = candidates.str.contains(f"^{HAN}").to_numpy(), candidates.clone()
        others = candidates.filter(~is_han).to_list()
        spaced = [each[1:-1] if each[0] == OPEN else " ".join(_split_at_joiners(each)) for each in others]
        parts.scatter(np.flatnonzero(~is_han), pl.Series(spaced, dtype=pl.String))
        is_cut = is_han & np.array([run not in self._known for run in candidates], bool) if self._known else is_han
        if is_cut.any():
            parts.scatter(np.flatnonzero(is_cut), with_spaces(candidates.filter(is_cut), self.dictionary.words))
        return parts.str.split(" ")

    def overlong(self, segments: pl.Series) -> list[int]:
        """Which cleaned segments have a token of over MAX_TOKEN characters."""
        rows, half = [], MAX_TOKEN // 2
        for row in (segments.str.len_bytes() > MAX_TOKEN).arg_true():
            text = segments[row]
            # Such a token covers one of these stretches, so nearly every segment is cleared at a glance.
            if not all(_GAP.search(text, start, start + half) for start in range(0, len(text) - half + 1, half)):
                words = self.encode(segments[row : row + 1]).words
                if (words.str.len_chars() > MAX_TOKEN).any():
                    rows.append(row)
        return rows

    def encode(self, segments: pl.Series) -> Tokenized:
        """Tokenise cleaned segments."""
        return self._encode(segments)[0]

    def encode_with_breaks(self, segments: pl.Series) -> tuple[Tokenized, Flags]:
        """`encode`, with a flag for each token that follows punctuation. In pretokenised text that is a token too."""
        tokenized, pieces, text = self._encode(segments)
        is_unknowable = self.settings.pretokenized or not len(tokenized.tokens)
        return tokenized, np.zeros(len(tokenized.tokens), bool) if is_unknowable else breaks_of(pieces, text)

    def _encode(self, segments: pl.Series) -> tuple[Tokenized, Pieces, Integers]:
        segments = self._fenced(segments)
        if self.settings.replace:
            segments = self._replaced(segments)
        # No token has a space in it, and most of what lies between spaces recurs.
        spaced = segments.str.split(" ")
        strings, ids = numbered(spaced.explode(empty_as_null=False))
        words, tokens, pieces = self._encode_pieces(strings)
        tokens, offsets = take_runs(tokens, pieces.offsets, ids)
        return Tokenized(words, tokens, offsets[offsets_of(spaced.list.len().to_numpy())]), pieces, ids

    def _candidates_in(self, pieces: pl.Series) -> pl.Series:
        if self.settings.pretokenized:
            return pieces.str.extract_all(self._candidate)
        is_plain = pieces.str.contains(f"^{_PLAIN.pattern}$").to_numpy()
        found = pieces.filter(is_plain).str.extract_all(self._plain_candidate.pattern)
        if is_plain.all():
            return found
        return pl.concat([found, pieces.filter(~is_plain).str.extract_all(self._candidate)]).gather(_ranks(~is_plain))

    def _encode_pieces(self, pieces: pl.Series) -> tuple[pl.Series, Integers, Pieces]:
        found = self._candidates_in(pieces)
        candidates, ids = numbered(found.explode(empty_as_null=False))
        if self.settings.pretokenized:
            doubtful = np.zeros(len(candidates), bool)
        else:
            doubtful = candidates.str.contains(f"{_JOINERS}|{OPEN}|{HAN}{{2}}").to_numpy()
        parts = self._split(candidates.filter(doubtful))
        flat = parts.explode(empty_as_null=False)
        words, numbers = numbered(pl.concat([candidates.filter(~doubtful), flat]))
        # `numbers` has the word of each plain candidate, and then the words of each doubtful one.
        sizes = np.concatenate([np.ones(len(candidates) - len(parts)), parts.list.len()]).astype(np.int32)
        tokens, offsets = take_runs(numbers, offsets_of(sizes), _ranks(doubtful)[ids])
        starts = offsets[offsets_of(found.list.len().to_numpy())]
        return words, tokens, Pieces(pieces, self._candidate, candidates, ids, np.diff(offsets), starts)

    @cached_property
    def _has_own_rules(self) -> bool:
        settings = self.settings
        return any((settings.pretokenized, settings.fold_digits, settings.mask_patterns, settings.replace, self.terms))

    def _plain_tokens(self, text: str) -> list[str] | None:
        """Tokenise a plain text in Python, which spares a short query Polars's overhead. Return None for any other."""
        if self._has_own_rules or not _PLAIN.fullmatch(text):
            return None
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text.translate(_LOOK_ALIKES))
        lines, tokens = text.split("\n"), list[str]()
        if may_be_markup(text, self.rules) or (len(lines) > 1 and may_be_wrapped(lines)):
            return None
        for line in lines:
            if self.rules.may_be_private(line := " ".join(line.split())):
                return None
            if self.settings.simplify and has_han(line) and not _PLAIN.fullmatch(line := self.rules.simplify(line)):
                return None  # A rare character came of it.
            for found in self._plain_candidate.findall(line.lower() if self.settings.lowercase else line):
                if found >= "\u4e00":
                    tokens += [found] if found in self._known else segmenter(self.dictionary.words)(found)
                elif found.isalnum():
                    tokens.append(found)
                else:
                    tokens += _split_at_joiners(found)
        return tokens

    def _few_plain_texts(self, texts: list[str]) -> list[list[str]] | None:
        """Give each text's tokens if they are few and all plain."""
        if len(texts) + sum(map(len, texts)) > FEW_CHARACTERS:
            return None
        found = []
        for text in texts:
            if (tokens := self._plain_tokens(text)) is None:
                return None
            found.append(tokens)
        return found

    def _encode_as_corpus(self, texts: list[str]) -> Tokenized:
        segments = self.segments(text_column(texts))
        words, tokens, offsets = self.encode(segments["text"])
        return Tokenized(words, tokens, offsets[np.searchsorted(segments["row"].to_numpy(), np.arange(len(texts) + 1))])

    def encode_texts(self, texts: list[str]) -> Tokenized:
        """Clean and tokenise raw texts."""
        if (plain := self._few_plain_texts(texts)) is None:
            return self._encode_as_corpus(texts)
        ids: dict[str, int] = {}
        numbers = np.array([ids.setdefault(token, len(ids)) for token in chain.from_iterable(plain)], np.int32)
        return Tokenized(pl.Series("word", list(ids), pl.String), numbers, offsets_of(list(map(len, plain))))

    def tokenize_all(self, texts: list[str]) -> list[list[str]]:
        return self._few_plain_texts(texts) or self._encode_as_corpus(texts).listed()

    def tokenize(self, text: str) -> list[str]:
        return self.tokenize_all([text])[0]
