"""The rules in which the tokeniser's revisions differ.

A version stores its revision, and reads queries by it for good. To change any token, add a revision.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import polars as pl

from lexloom.corpus import chinese, dictionary, markup, privacy

REVISION = 2
# km² and CO₂ are words, but 10² is not 102, and a footnote is no part of a longer word.
_RAISED = r"(\d|\p{L}{2}\p{Ll}{2})([⁰¹²³⁴-⁹₀-₉]+)"
_STANDS_ALONE = r"[\p{No}--⁰¹²³⁴-⁹₀-₉]"  # such as ½ and ①

Step = Callable[[pl.Series], pl.Series]


class Rules(NamedTuple):
    separate_numbers: Step
    strip_tags: Step
    may_have_tags: Callable[[str], bool]  # asked only of a text that has the start of a tag
    markup_rounds: int | None  # how many layers of escaped markup are undone
    placeholders: tuple[str, ...]
    mask_private: Step
    may_be_private: Callable[[str], bool]  # false only for a text that masking would leave alone
    simplify: Callable[[str], str]
    read_dictionary: Callable[[list[str], Step], dictionary.Entries]
    leading_dots: bool  # whether .NET keeps its dot
    known_runs: bool  # whether a query's run of Han characters stays whole if it is a known word


def _separate_numbers(texts: pl.Series) -> pl.Series:
    """Put a space where NFKC would glue a power, a fraction, a footnote or a list's number to what it follows."""
    if not texts.str.contains(r"\p{No}").any():
        return texts
    return texts.str.replace_all(_RAISED, "${1} ${2}").str.replace_all(_STANDS_ALONE, " ${0} ")


@cache
def rules_of(revision: int) -> Rules:
    if revision == 1:
        from lexloom.corpus import revision1  # its patterns take time to compile

        return Rules(
            separate_numbers=lambda texts: texts,
            strip_tags=revision1.strip_tags,
            may_have_tags=lambda text: True,
            markup_rounds=None,
            placeholders=("<url>", "<email>", "<phone>", "<card>", "<id>", "<private>"),
            mask_private=revision1.mask_private,
            may_be_private=revision1.may_be_private,
            simplify=revision1.simplify,
            read_dictionary=revision1.read_dictionary,
            leading_dots=False,
            known_runs=False,
        )
    return Rules(
        separate_numbers=_separate_numbers,
        strip_tags=markup.strip_tags,
        may_have_tags=markup.may_have_tags,
        markup_rounds=8,
        placeholders=privacy.PLACEHOLDERS,
        mask_private=privacy.mask_private,
        may_be_private=privacy.may_be_private,
        simplify=chinese.simplify,
        read_dictionary=dictionary.read_dictionary,
        leading_dots=True,
        known_runs=True,
    )
