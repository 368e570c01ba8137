"""Find the paragraphs of a text, undoing hard wraps.

A block is a run of lines with no blank one. It counts as wrapped if it has sentences, and they run on over
lines that are filled to one margin. In any other block each line is a paragraph.
"""

from itertools import groupby
from typing import Literal

import polars as pl

LineBreaks = Literal["auto", "keep", "join"]

MIN_MARGIN = 36  # columns
MAX_LINE = 125  # characters
SHORT_SHARE = 0.8  # of a wrapped block's lines are no longer than that
SLACK = 0.88  # margins are ragged where type was proportional, or text was edited
_CLOSERS = r"""["'”)\]」』]*"""
_WIDE = r"\p{Han}\p{Hiragana}\p{Katakana}、。“”《》"


def _is_filled(length: pl.Expr, share: float) -> pl.Expr:
    """Tell whether the next line's first word would have passed this share of the block's margin."""
    margin = length.quantile(0.9, "higher").over("block")
    return (length + 1 + pl.col("next_word") > margin * share) & (pl.col("characters") <= MAX_LINE)


def _wraps(lines: pl.DataFrame) -> pl.Series:
    """Flag the lines that go on in the next one."""
    text, block, width, characters = pl.col("text"), pl.col("block"), pl.col("width"), pl.col("characters")
    ends, filled, flush, runs_on = pl.col("ends"), pl.col("filled"), pl.col("flush"), pl.col("runs_on")
    next_text, next_small = text.shift(-1), pl.col("next_small")

    def in_block(value: pl.Expr) -> pl.Expr:
        return value.sum().over("block")

    def filled_to(share: float) -> pl.Expr:
        return _is_filled(width, share) | _is_filled(characters, share)  # Chinese is wrapped by either

    follows = block.shift(-1) == block
    is_indented = next_text.str.find(r"\S") > text.str.find(r"\S")
    lines = lines.with_columns(
        characters=text.str.len_chars(),
        width=(text.str.len_bytes() + text.str.len_chars()) // 2,  # a Han character is three bytes, two columns
        ends=text.str.contains(rf"[.!?。]{_CLOSERS}$"),
        flush=follows & ~is_indented & ~next_text.str.contains(r"^\s*[-*•#>|]+\s"),
        next_word=next_text.str.extract(rf"^\s*[^\s{_WIDE}]*", 0).str.len_chars(),
        next_small=follows & next_text.str.contains(r"^\s*\p{Ll}"),
        next_capital=next_text.str.contains(r"^\s*\p{Lu}"),
    ).with_columns(
        # At a full stop the paragraph may well be over, so the line must be quite full.
        filled=pl.when(ends).then(filled_to(1)).otherwise(filled_to(SLACK)),
        runs_on=~ends & (flush | next_small),
        margin=width.quantile(0.9, "higher").over("block"),
    )
    has_stop = text.str.contains(rf"\p{{Ll}}{{2}}{_CLOSERS}[.!?]{_CLOSERS} |。")
    is_first = block.is_first_distinct()  # often short: it lost a dateline
    telling, running, size = runs_on & (filled | ~is_first), in_block(runs_on), pl.len().over("block")
    is_wrapped = (
        (pl.col("margin") >= MIN_MARGIN)
        & ((in_block(ends | has_stop) * 12 >= size) | ((size <= 6) & (in_block(runs_on & next_small) > 0)))
        & (running * 10 >= 4 * in_block(flush))
        & (in_block(telling & filled) * 10 >= 7 * in_block(telling))
        & (in_block(telling | (runs_on & next_small)) > 0)
        & ((running < 5) | (in_block(runs_on & pl.col("next_capital")) * 10 < 8 * running))
    )
    is_long = width * pl.when(is_first).then(3).otherwise(2) >= pl.col("margin")
    goes_on = (flush & filled) | (runs_on & (next_small | is_long))
    return lines.select((is_wrapped & goes_on).fill_null(False)).to_series()


def _joined(lines: pl.DataFrame, goes_on: pl.Series) -> pl.DataFrame:
    text = pl.col("text")
    # Chinese wraps between any two characters, and English after a hyphen, with no space lost.
    is_tight = text.str.contains(rf"(?:[{_WIDE}]|\w-)$") | text.shift(-1).str.contains(rf"^[{_WIDE}]")
    return (
        lines.with_columns(text.str.strip_chars_start(), paragraph=(~goes_on).shift(1, fill_value=True).cum_sum())
        .with_columns(text + pl.when(pl.lit(goes_on) & ~is_tight).then(pl.lit(" ")).otherwise(pl.lit("")))
        .group_by("paragraph", maintain_order=True)
        .agg(pl.col("row", "line").first(), text.str.join())
    )


def may_be_wrapped(lines: list[str]) -> bool:
    """This is false only if `paragraphs` would join none of a text's lines by itself."""
    for is_filled, block in groupby((len(line.rstrip()) for line in lines), bool):
        sizes = list(block)
        if is_filled and len(sizes) > 1 and sum(size <= MAX_LINE for size in sizes) / len(sizes) >= SHORT_SHARE:
            return True
    return False


def paragraphs(texts: pl.Series, line_breaks: LineBreaks) -> pl.DataFrame:
    """Give each paragraph's `text`, the `row` of its source, and the `line` there on which it starts (from 0)."""
    text, row, line, block = pl.col("text"), pl.col("row"), pl.col("line"), pl.col("block")
    lines = (
        pl.DataFrame({"text": texts.str.split("\n")})
        .with_row_index("row")
        .with_columns(line=pl.int_ranges(text.list.len()))
        .explode("text", "line")
        .with_columns(text.str.strip_chars_end())
        .filter(text != "")
        .with_columns(block=((row != row.shift(1)) | (line != line.shift(1) + 1)).fill_null(True).cum_sum())
    )
    follows = lines.select((block == block.shift(-1)).fill_null(False)).to_series()
    if line_breaks == "join":
        lines = _joined(lines, follows)
    elif line_breaks == "auto" and follows.any():
        is_short = (text.str.len_chars() <= MAX_LINE).mean().over("block") >= SHORT_SHARE
        doubtful = lines.select(is_short & (pl.len().over("block") > 1)).to_series().arg_true()
        if len(doubtful) and (wraps := _wraps(lines[doubtful])).any():
            lines = _joined(lines, pl.repeat(False, len(lines), eager=True).scatter(doubtful, wraps))
    return lines.select("row", "line", "text")
