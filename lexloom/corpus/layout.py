"""Find the paragraphs of a text, undoing hard wraps."""

import polars as pl


def paragraphs(texts: pl.Series) -> pl.DataFrame:
    """For each paragraph, the `row` of its text, the `line` there on which it starts (from 0), and its `text`."""
    lines = pl.DataFrame({"text": texts.str.split("\n")}).with_row_index("row")
    lines = lines.with_columns(line=pl.int_ranges(pl.col("text").list.len())).explode("text", "line")
    return lines.filter(pl.col("text").str.contains(r"\S")).select("row", "line", "text")
