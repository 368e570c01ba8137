"""Which cleaned documents to remove: junk, and what a team's own filters reject."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import polars as pl

from lexloom._utils.arrays import Integers
from lexloom.corpus.junk import find_junk
from lexloom.settings.steps import Step

OWN = "filter:"  # It starts the reason of a team's own filter, whose name follows.


def _rejected(filters: Sequence[Step], segments: pl.Series, offsets: Integers, gone: set[int]) -> pl.DataFrame:
    paragraphs, found = segments.to_list(), []
    for number, (start, end) in enumerate(pairwise(offsets.tolist())):
        if number not in gone:
            text = "\n\n".join(paragraphs[start:end])
            if rejecting := next((step for step in filters if not step.keeps(text)), None):
                found.append((number, OWN + rejecting.name))
    return pl.DataFrame(found, {"document": pl.Int64, "reason": pl.String}, orient="row")


def document_filter(of_junk: bool, filters: Sequence[Step]) -> Callable[[pl.Series, Integers], pl.DataFrame] | None:
    """Give a function that works as `find_junk` does, or None if every document stays."""
    if not filters:
        return find_junk if of_junk else None

    def find(segments: pl.Series, offsets: Integers) -> pl.DataFrame:
        junk = [find_junk(segments, offsets)] if of_junk else []
        gone = {number for found in junk for number in found["document"]}
        return pl.concat([*junk, _rejected(filters, segments, offsets, gone)], how="vertical_relaxed")

    return find
