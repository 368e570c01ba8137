"""Helpers for columns of strings."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from lexloom._utils.arrays import Integers, blocks, offsets_of, ranges
from lexloom._utils.installation import is_installed
from lexloom._utils.lazy import pl

HAN = r"\p{Han}"
# These ranges are for Python's `re`, which knows no scripts.
BASIC_HAN = "\u3400-\u9fff"
HAN_RANGES = f"{BASIC_HAN}\U00020000-\U0003ffff"
_HAN_SCRIPT = (
    "[\u2e80-\u2e99\u2e9b-\u2ef3\u2f00-\u2fd5\u3005\u3007\u3021-\u3029\u3038-\u303b\u3400-\u4dbf\u4e00-\u9fff"
    "\uf900-\ufa6d\ufa70-\ufad9\U00016fe2\U00016fe3\U00016ff0\U00016ff1\U00020000-\U0003ffff]"
)
FEW_STRINGS = 100  # A query has so few, and should not wait a third of a second for pyarrow to be imported.
TAKEN_AT_ONCE = 50_000  # The indices of so many values stay in cache, and those of a corpus may not fit in memory.


def has_han(text: str) -> bool:
    """Tell whether Polars would find `HAN` in the text."""
    return not text.isascii() and bool(re.search(_HAN_SCRIPT, text))


def read_table(file: Path, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(file, columns=columns, glob=False)


def whole_characters(text: str) -> str:
    """Drop lone surrogates, such as half an emoji. JSON can escape them, but a column cannot hold them."""
    return text if text.isascii() else text.encode(errors="ignore").decode()


def text_column(texts: list[str]) -> pl.Series:
    """Make a column of the texts, without lone surrogates. They are rare, so it looks for them only on failure."""
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:
        return pl.Series([whole_characters(text) for text in texts], dtype=pl.String)


def rewrite_matching(texts: pl.Series, pattern: str, rewrite: Callable[[str], str]) -> pl.Series:
    """Apply `rewrite` to the texts that match. Python is slow, so Polars picks those rows first."""
    rows = texts.str.contains(pattern).arg_true()
    if not len(rows):
        return texts
    return texts.clone().scatter(rows, pl.Series([rewrite(text) for text in texts.gather(rows)], dtype=pl.String))


def as_arrow(strings: pl.Series) -> Any:
    """Convert to an Arrow array that has 64-bit offsets into one buffer of UTF-8."""
    return strings.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def numbered(strings: pl.Series) -> tuple[pl.Series, Integers]:
    """Return the distinct strings in order of appearance, and each string's id among them."""
    # The light install leaves pyarrow out for its size. Polars takes twice as long here.
    if 0 < len(strings) <= FEW_STRINGS or not is_installed("pyarrow"):
        distinct = strings.unique(maintain_order=True).rename("word")
        return distinct, strings.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).to_numpy()
    import pyarrow.compute  # It is not needed to look up a known word.

    encoded = pyarrow.compute.dictionary_encode(as_arrow(strings))
    return pl.Series("word", encoded.dictionary), encoded.indices.to_numpy()


def numbers_in(vocabulary: pl.Series, words: pl.Series) -> Integers:
    """Return each word's row in the vocabulary, or -1."""
    rows = pl.DataFrame({"word": vocabulary}).with_row_index("row")
    found = pl.DataFrame({"word": words}).join(rows, on="word", how="left", maintain_order="left")
    return found["row"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def take_runs(values: Integers, offsets: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    """Concatenate the chosen runs of `values`, and return them with their new offsets."""
    starts = offsets[chosen]
    lengths = offsets[1:][chosen] - starts
    ends = offsets_of(lengths)
    taken = np.empty(ends[-1], values.dtype)
    for first, last in blocks(ends, TAKEN_AT_ONCE):
        taken[ends[first] : ends[last]] = values[ranges(starts[first:last], lengths[first:last])]
    return taken, ends
