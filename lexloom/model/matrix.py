"""An embedding matrix whose rows follow a downstream tokeniser's indices."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from lexloom._utils.arrays import Floats, filled_rows
from lexloom.errors import InputError
from lexloom.model.coverage import Coverage, CoverageWarning, coverage
from lexloom.model.indices import read_indices
from lexloom.model.lookup import Lookup

Missing = Literal["form", "noise", "mean", "zeros", "auto"]
FEW, SOME = 0.05, 0.2  # shares of the words, by which `auto` chooses
_PADDING = re.compile(r"|(?i:[<\[_]+pad(ding)?[>\]_]*)|PAD")
_UNKNOWN = re.compile(r"(?i:[<\[_]+(unk(nown)?|oov)[>\]_]*)|UNK|OOV")
_MARKER = re.compile(r"</?\w+>|\[[A-Z]+\d*\]")  # such as <s> and [CLS]


@dataclass(frozen=True)
class Matrix:
    weights: Floats  # row i belongs to index i
    report: Coverage
    missing: Missing  # how the missing words were filled


def build_matrix(
    model: Lookup, vocabulary: Any, missing: Missing, counts: Mapping[str, int] | None, seed: int
) -> Matrix:
    if missing not in get_args(Missing):
        raise InputError(f"missing is one of {', '.join(get_args(Missing))}, not {missing!r}.")
    indices = read_indices(vocabulary)
    filled = {row: word for row, word in sorted(indices.words.items()) if not _PADDING.fullmatch(word)}
    words = {
        row: word
        for row, word in filled.items()
        if word != indices.unknown
        and not _UNKNOWN.fullmatch(word)
        and not (_MARKER.fullmatch(word) and word not in model)
    }
    listed = list(words.values())
    report = coverage(model, listed, counts or indices.counts)
    for message in report.warnings:
        warnings.warn(message, CoverageWarning, stacklevel=3)
    if missing == "auto":
        missing = "noise" if report.missing_by_word < FEW else "mean" if report.missing_by_word <= SOME else "form"

    vectors, is_known = model.embed(listed), model.places(listed) >= 0
    known = vectors[is_known] if is_known.any() else np.asarray(model.vectors[:1000])
    if missing != "form":
        vectors[~is_known] = known.mean(axis=0) if missing == "mean" else 0
    weights = np.zeros((indices.rows, model.dim), np.float32)
    weights[list(words)] = vectors
    noisy = [row for row in filled if row not in words]
    # A word with no form to go on gets noise too, or it would pass for padding.
    if missing != "zeros":
        is_blank = ~is_known & ~filled_rows(vectors)
        noisy += [row for row, blank in zip(words, is_blank, strict=True) if blank]
    weights[noisy] = np.random.default_rng(seed).normal(0, np.sqrt(np.square(known).mean()), (len(noisy), model.dim))
    return Matrix(weights, report, missing)
