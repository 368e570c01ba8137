"""`text.replace`: a team's own rewriting of cleaned text."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice

import polars as pl

from lexloom.corpus.cleaning import single_spaced
from lexloom.corpus.revisions import Step
from lexloom.corpus.terms import is_inside_word
from lexloom.settings.replacements import as_whole_words, parts_of

# Each search is linear, but with an unbounded repeat each of many may read to the end. So that end is kept near.
REACH = 5000
_STRETCH = re.compile(
    rf"(?s).{{1,{REACH}}}\Z|.{{{REACH // 2},{REACH}}}(?:[.!?] |。)|.{{{REACH // 2},{REACH}}} |.{{{REACH}}}"
)
_SYNTAX = r"\\[pPxuUb]\{[^}]*\}|\\x..|\\u.{4}|\\U.{8}|\\.|\{[0-9, ]+\}|\(\?P?<\w+>"
_CLASS = r"\[\^?\]?(?:\\.|[^\]\\])*\]"
_SPELLED = re.compile(rf"{_SYNTAX}|{_CLASS}|([^\x00-\x7f]+|[0-9]+)")
_UNSPACED = r"[\x{E00}-\x{EFF}\x{1100}-\x{115F}\x{2E80}-\x{10FFFF}]"
# These count as spaces, so a single-spaced text has none of them.
_START, _NEW, _END = "\x1c", "\x1d", "\x1e"
_MARKED = re.compile(f"{_START}([^{_NEW}]*){_NEW}([^{_END}]*){_END}")


def _settled(marked: str) -> str:
    """Keep the replacements whose matches are whole words, in any script."""
    pieces = _MARKED.split(marked)
    text, start = _MARKED.sub(r"\1", marked), 0

    def is_cut(at: int) -> bool:
        return 0 < at < len(text) and is_inside_word(text[at - 1], text[at]) and is_inside_word(text[at], text[at - 1])

    result: list[str] = []
    for before, old, new in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        start += len(before)
        result += before, old if not old or is_cut(start) or is_cut(start + len(old)) else new
        start += len(old)
    return re.sub("  +", " ", "".join(result) + pieces[-1])


class Pair:
    def __init__(self, pattern: str, replacement: str, spell: Callable[[str], str]) -> None:
        """`spell` folds text as the corpus's was, so that a pair can be written in any script or width."""

        def respelled(found: re.Match[str]) -> str:
            return pl.escape_regex(spell(found[1])) if found[1] else found[0]

        self.pattern, parts = _SPELLED.sub(respelled, pattern), parts_of(replacement)
        self.quotes_text = any(isinstance(part, int) for part in parts)
        parts = [part if isinstance(part, int) else spell(part) for part in parts]
        self.fixed_text = "".join(part for part in parts if isinstance(part, str))
        new = (f"${{{part}}}" if isinstance(part, int) else part.replace("$", "$$") for part in parts)
        self._marking = f"{_START}${{0}}{_NEW}{''.join(new)}{_END}"
        self._is_unbounded = bool(re.search(r"[*+]|, *\}", re.sub(rf"\\.|{_CLASS}", "", pattern)))

    def _marked(self, texts: pl.Series) -> pl.Series:
        # To the engine a run of Han characters is one word, so beside those it may test only for ASCII words.
        has_unspaced, marked = texts.str.contains(_UNSPACED), texts.clone()
        for is_ascii in has_unspaced.unique():
            rows, pattern = (has_unspaced == is_ascii).arg_true(), as_whole_words(self.pattern, is_ascii)
            marked.scatter(rows, texts.gather(rows).str.replace_all(pattern, self._marking))
        return marked

    def __call__(self, texts: pl.Series) -> pl.Series:
        rows = texts.str.contains(f"(?i){self.pattern}").arg_true()
        if not len(rows):
            return texts
        cut = [_STRETCH.findall(text) if self._is_unbounded else [text] for text in texts.gather(rows)]
        marked = iter(self._marked(pl.Series([piece for pieces in cut for piece in pieces], dtype=pl.String)))
        settled = [_settled("".join(islice(marked, len(pieces)))) for pieces in cut]
        return texts.clone().scatter(rows, pl.Series(settled, dtype=pl.String))

    def names(self, word: str) -> bool:
        """Tell whether the pattern spells out this word, as `[Aa]c-?me` does `acme` but `[a-z]+` does not."""
        written: Iterator[str] = iter(re.sub(_SYNTAX, "", self.pattern).lower())
        has_letters = all(letter in written for letter in word.lower() if letter.isalnum())
        return has_letters and bool(pl.Series([word]).str.contains(f"(?i)^(?:{self.pattern})$").item())

    @property
    def words(self) -> str:
        """The pattern's own text, with a space for each run of syntax."""
        return " ".join(re.findall(r"[^\W_]+", re.sub(_SYNTAX, " ", self.pattern)))


class Replacer:
    def __init__(self, pairs: Sequence[tuple[str, str]], fold: Step) -> None:
        def spell(text: str) -> str:
            spelled: str = fold(single_spaced(pl.Series([f"|{text}|"]))).item()  # The bars keep its outer spaces.
            return spelled.removeprefix("|").removesuffix("|")

        self.pairs = [Pair(pattern, replacement, spell) for pattern, replacement in pairs]

    @cached_property
    def _sign(self) -> str:
        """A pattern that finds the few texts that could change, in one pass."""
        joined = "(?i)" + "|".join(f"(?:{pair.pattern})" for pair in self.pairs)
        try:
            pl.Series([""]).str.contains(joined)
        except pl.exceptions.ComputeError:  # It is too large, or two groups have one name.
            return ""
        return joined

    def __call__(self, segments: pl.Series, fixed: Collection[str], finish: Step) -> pl.Series:
        """Apply the pairs in order to what lies between the `fixed` patterns, and then `finish` to what changed."""
        rows, splitter = segments.str.contains(self._sign).arg_true(), re.compile(f"({'|'.join(fixed)})")
        if not len(rows):
            return segments
        split = [splitter.split(text) for text in segments.gather(rows)]
        before = after = pl.Series([part for parts in split for part in parts[::2]], dtype=pl.String)
        for pair in self.pairs:
            after = pair(after)
        if not len(changed := (after != before).arg_true()):
            return segments
        finished = iter(after.scatter(changed, finish(after.gather(changed))))
        for parts in split:
            parts[::2] = islice(finished, len(parts) // 2 + 1)
        return segments.clone().scatter(rows, pl.Series(list(map("".join, split)), dtype=pl.String))
