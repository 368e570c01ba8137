"""Two models side by side, on the words that they share."""

from typing import Any

import numpy as np

from lexloom._utils.arrays import Floats, Integers, unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.model.alignment import Space, obstacle, rotation, shared_rows, space_of
from lexloom.model.lookup import Lookup

NEIGHBOURS = 10
PROBE_WORDS = 1000
AMONG = 30_000
COSINE_BINS = 50
MIN_COUNT = 20  # rarer words move with every seed


def nearest(unit: Floats, rows: Integers, k: int) -> Integers:
    """The `k` nearest other rows of each of `rows`, nearest first."""
    best = largest_products(unit[rows], unit, k + 1)[0]
    return np.take_along_axis(best, np.argsort(best == rows[:, None], axis=1, kind="stable")[:, :k], 1)


class Comparison:
    """`old` and `new` are unit vectors of the shared `words`, with the new model's commonest first."""

    def __init__(self, old: Space, new: Space, new_counts: Integers) -> None:
        in_new, in_old = shared_rows(new.words, old.words)
        self.words, self.counts = new.words.gather(in_new), new_counts[in_new]
        self.old, self.new = unit_rows(old.vectors[in_old]), unit_rows(new.vectors[in_new])
        # On a corpus too small to have enough frequent words, its commonest stand in.
        self.frequent = min(max(int((self.counts >= MIN_COUNT).sum()), 100), len(self.words))

    def cosines(self) -> Floats:
        """Of each frequent word's two vectors."""
        result: Floats = np.einsum("ij,ij->i", self.old[: self.frequent], self.new[: self.frequent])
        return result

    def neighbours_kept(self, within: int = NEIGHBOURS) -> float | None:
        """The share of frequent words' ten nearest that are now among their `within` nearest."""
        if len(self.words) <= 2 * within:
            return None
        rows = np.unique(np.linspace(0, min(self.frequent, AMONG) - 1, PROBE_WORDS).astype(int))
        before, after = nearest(self.old[:AMONG], rows, NEIGHBOURS), nearest(self.new[:AMONG], rows, within)
        return float((before[:, :, None] == after[:, None, :]).sum() / before.size)


def compare(old: Lookup, new: Lookup) -> Comparison:
    return Comparison(space_of(old), space_of(new), new.vocabulary["count"].to_numpy())


def describe_drift(earlier: Lookup, later: Lookup, most: int) -> dict[str, Any]:
    """Words gained and lost, and how the others moved. Versions of different spaces are rotated together first."""
    old, new, same_space = space_of(earlier), space_of(later), earlier.space == later.space
    comparable = same_space or not obstacle(new, old)
    if comparable and not same_space:
        new = Space(new.words, new.vectors @ rotation(new, old))
    pair = Comparison(old, new, later.vocabulary["count"].to_numpy())
    cosines = pair.cosines() if comparable else np.zeros(0)
    moved = np.argsort(cosines, kind="stable")[:most]
    before, after = (
        nearest(unit, moved, min(5, len(unit) - 1)) if len(moved) else moved for unit in (pair.old, pair.new)
    )
    return {
        "words": {
            "gained": new.words.filter(~new.words.is_in(old.words.implode())).to_list(),
            "lost": old.words.filter(~old.words.is_in(new.words.implode())).to_list(),
        },
        "mean_cosine": float(cosines.mean()) if len(cosines) else None,
        "cosine_counts": np.histogram(cosines.clip(0, 1), COSINE_BINS, (0, 1))[0].tolist(),
        "neighbor_overlap": pair.neighbours_kept(),
        "moved": [
            {
                "word": pair.words[int(row)],
                "cosine": float(cosines[row]),
                "before": pair.words.gather(was).to_list(),
                "after": pair.words.gather(now).to_list(),
            }
            for row, was, now in zip(moved, before, after, strict=True)
        ],
    }
