"""Where punctuation stood between two tokens. The tokens do not show that, and no phrase may cross it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Integers, offsets_of, ranges
from lexloom.corpus.columns import HAN, take_runs


class Pieces(NamedTuple):
    """The distinct strings that lie between a text's spaces, and how the tokeniser took them apart."""

    strings: pl.Series
    pattern: str  # finds their candidates for tokens
    candidates: pl.Series  # distinct
    found: Integers  # the candidates of one string after another
    sizes: Integers  # how many tokens each of those gave
    offsets: Integers  # where each string's tokens start, then where the last ends


def _within(pieces: Pieces) -> tuple[Flags, Flags]:
    """Flag the tokens that follow punctuation in their own piece, and the pieces that end in punctuation."""
    gaps = pieces.strings.str.replace_all(pieces.pattern, " ").str.split(" ")
    is_filled = (gaps.explode(empty_as_null=False) != "").to_numpy()
    lasts = offsets_of(gaps.list.len().to_numpy())[1:] - 1
    starts = offsets_of(pieces.sizes)
    follows = np.zeros(starts[-1], bool)
    follows[starts[:-1]] = np.delete(is_filled, lasts)
    # A hyphen joins, as in "Epstein-Barr". A full stop or comma that lacks its space does not.
    is_cut = pieces.candidates.str.contains("[.,&+#]").to_numpy()[pieces.found]
    follows[ranges(starts[:-1][is_cut] + 1, pieces.sizes[is_cut] - 1)] = True
    return follows, is_filled[lasts]


def breaks_of(pieces: Pieces, text: Integers) -> Flags:
    """Flag each token that follows punctuation, in a `text` that is given as numbers of pieces."""
    follows, ends_in_punctuation = _within(pieces)
    flags, offsets = take_runs(follows.view(np.uint8), pieces.offsets, text)
    breaks = np.append(flags.view(bool), False)
    breaks[offsets[1:][ends_in_punctuation[text]]] = True
    # Chinese has no spaces between words, so one there stands for punctuation.
    starts_han, ends_han = (pieces.strings.str.contains(edge).to_numpy() for edge in (f"^{HAN}", f"{HAN}$"))
    breaks[offsets[1:-1][ends_han[text[:-1]] & starts_han[text[1:]]]] = True
    return breaks[:-1]
