"""Rotate one model's vectors into another's space, so that what was built on the other still works."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats, Integers, row_lengths, unit_rows
from lexloom.corpus.columns import numbers_in
from lexloom.model.lookup import Lookup

FREQUENT = 20_000
MIN_SHARED = 0.25
EVEN_RANKS = 50  # the commonest words weigh about the same


class Space(NamedTuple):
    """Words, commonest first, and their vectors."""

    words: pl.Series
    vectors: Floats


def space_of(model: Lookup) -> Space:
    return Space(model.vocabulary["word"], model.vectors)


def shared_rows(a: pl.Series, b: pl.Series) -> tuple[Integers, Integers]:
    """Where the words that both have stand in each, in the order of `a`."""
    in_b = numbers_in(b, a)
    return np.flatnonzero(in_b >= 0), in_b[in_b >= 0]


def obstacle(new: Space, target: Space) -> str | None:
    """Why `new` cannot be put in the target's space, if it cannot."""
    dim, wanted = new.vectors.shape[1], target.vectors.shape[1]
    if dim != wanted:
        return f"dim is {dim}, not {wanted}"
    shared = len(shared_rows(new.words[:FREQUENT], target.words[:FREQUENT])[0])
    needed = max(dim, round(MIN_SHARED * min(FREQUENT, len(new.words), len(target.words))))
    return f"only {shared:,} frequent words are shared, and {needed:,} are needed" if shared < needed else None


def rotation(new: Space, target: Space) -> Floats:
    """Orthogonal Procrustes on the shared frequent words: `new.vectors @ rotation` is nearest to the target's."""
    ours, theirs = shared_rows(new.words[:FREQUENT], target.words[:FREQUENT])
    # About the root of a word's count: common words are in most of the texts that consumers encode.
    weights = 1 / np.sqrt(ours + EVEN_RANKS)
    return nearest_rotation((weights[:, None] * unit_rows(new.vectors[ours])).T @ unit_rows(target.vectors[theirs]))


def nearest_rotation(products: Floats) -> Floats:
    left, _, right = np.linalg.svd(products)
    result: Floats = (left @ right).astype(np.float32)
    return result


def fitted_onto(new: Space, target: Space) -> Floats:
    """The rotation for a table whose rows' lengths matter, scaled so that those match the target's too."""
    ours, theirs = shared_rows(new.words[:FREQUENT], target.words[:FREQUENT])
    scale = np.median(row_lengths(target.vectors[theirs]) / row_lengths(new.vectors[ours]))
    return np.float32(scale) * rotation(new, target)


def strongest_directions(vectors: Floats) -> Floats:
    """The frequent words' principal axes as columns, strongest first."""
    unit = unit_rows(np.asarray(vectors[:FREQUENT]))
    axes: Floats = np.linalg.eigh((unit.T @ unit).astype(np.float64))[1][:, ::-1].astype(np.float32)
    return axes
