"""Which of a base's words get a row although the corpus gave them none.

The choice reads only what is published, so it cannot tell whether a withheld word was in the corpus.
"""

import polars as pl

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import HAN
from lexloom.corpus.placeholders import PLACEHOLDERS
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.settings.sections import TextSettings, VocabularySettings

_ALPHABETS = "Cyrillic", "Greek", "Arabic", "Hebrew", "Devanagari", "Hangul"
SCRIPTS = r"^[[:ascii:]\p{Latin}]+$", f"^{HAN}+$", *(rf"^\p{{{name}}}+$" for name in _ALPHABETS)
LEAST_SCRIPT_SHARE = 0.2  # of the tokens, so that a multilingual base brings only the corpus's own languages


def _in_scripts_of(vocabulary: pl.DataFrame, words: pl.Series) -> pl.Series:
    published, counts = vocabulary["word"], vocabulary["count"]
    least = LEAST_SCRIPT_SHARE * int(counts.sum())
    scripts = [script for script in SCRIPTS if counts.filter(published.str.contains(script)).sum() >= least]
    return words.filter(words.str.contains("|".join(scripts))) if scripts else words.clear()


def _as_tokens(words: pl.Series, tokenizer: Tokenizer) -> pl.Series:
    """Keep the words that are one token, spelled as that token. A pattern may mask a word in only one letter case."""
    cases = words, words.str.to_lowercase(), words.str.to_titlecase(), words.str.to_uppercase()
    own, *others = (tokenizer.tokenize_all(case.to_list()) for case in cases)
    masks = set(PLACEHOLDERS)
    is_open = (all(map(masks.isdisjoint, spellings)) for spellings in zip(own, *others, strict=True))
    tokens = [found[0] for found, is_wanted in zip(own, is_open, strict=True) if is_wanted and len(found) == 1]
    return pl.Series(tokens, dtype=pl.String).unique(maintain_order=True)


def ordinary_words(
    known: list[str], most: int, vocabulary: pl.DataFrame, settings: VocabularySettings, text: TextSettings
) -> pl.Series:
    """Choose among the first `most` of a base's `known` words, and keep their order."""
    words = _as_tokens(_in_scripts_of(vocabulary, pl.Series(known, dtype=pl.String)).head(most), Tokenizer(text))
    words = words.filter(~words.is_in(vocabulary["word"].implode()))
    words = words.filter(~BlockList(settings.block, text).covers(words))
    return words.head(settings.max_size - min(len(vocabulary), settings.max_size)) if settings.max_size else words
