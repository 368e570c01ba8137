"""Helpers for columns of strings."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from lexloom._utils.arrays import Integers
from lexloom._utils.lazy import pl

HAN = r"\p{Han}"


def read_table(file: Path, columns: list[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(file, columns=columns, glob=False)


def whole_characters(text: str) -> str:
    """Without half ones, which a column cannot hold and JSON can escape: an emoji that was cut in two, say."""
    return text if text.isascii() else text.encode(errors="ignore").decode()


def rewrite_matching(texts: pl.Series, pattern: str, rewrite: Callable[[str], str]) -> pl.Series:
    """Python is slow, so it gets only the rows in which Polars finds the pattern."""
    rows = texts.str.contains(pattern).arg_true()
    if not len(rows):
        return texts
    return texts.clone().scatter(rows, pl.Series([rewrite(text) for text in texts.gather(rows)], dtype=pl.String))


def as_arrow(strings: pl.Series) -> Any:
    """In the layout with 64-bit offsets into one buffer of UTF-8."""
    return strings.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def numbered(strings: pl.Series) -> tuple[pl.Series, Integers]:
    """The distinct strings in order of appearance, and each string's place among them."""
    import pyarrow.compute  # not needed to look up a known word

    encoded = pyarrow.compute.dictionary_encode(as_arrow(strings))
    return pl.Series("word", encoded.dictionary), encoded.indices.to_numpy()


def numbers_in(vocabulary: pl.Series, words: pl.Series) -> Integers:
    """Each word's place in the vocabulary, or -1."""
    places = pl.DataFrame({"word": vocabulary}).with_row_index("place")
    found = pl.DataFrame({"word": words}).join(places, on="word", how="left", maintain_order="left")
    return found["place"].cast(pl.Int32).fill_null(-1).to_numpy(writable=True)


def take_runs(values: Integers, offsets: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    """The chosen runs of `values` end to end, and their offsets."""
    import pyarrow

    taken = pyarrow.LargeListArray.from_arrays(offsets, values).take(chosen)
    return taken.values.to_numpy(zero_copy_only=False, writable=True), taken.offsets.to_numpy()
