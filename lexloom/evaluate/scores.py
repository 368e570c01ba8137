"""A score with its coverage and confidence interval, from the outcome of each item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lexloom._utils.arrays import Floats, Integers
from lexloom.versions.manifest import Score

COVERAGE, HELD_OUT = "coverage", "held_out"
HALVES = "analogy_semantic", "analogy_syntactic"
RANK = "median rank"
Z = 1.96  # for 95%
MIN_ITEMS, MIN_COVERAGE, LOW_COVERAGE = 10, 0.1, 0.5
TOO_LITTLE, LOW, ADVISORY = "too little coverage", "low coverage", "advisory"
ENGLISH_ONLY = "not applicable: the set is English"


def standard_error(points: Floats, groups: Integers) -> float:
    """Of their mean. Items of one group rise and fall together, and count as one."""
    return float(np.sqrt(np.square(np.bincount(groups, points - points.mean())).sum()) / len(points))


def linearized_ratio(numerators: Floats, denominators: Floats) -> Floats:
    """Points out of 100 whose mean is the ratio of the two sums, and which vary as it does (the delta method)."""
    scale = max(float(denominators.sum()), 1e-30)
    ratio = float(numerators.sum()) / scale
    points: Floats = 100 * (ratio + (numerators - ratio * denominators) * len(numerators) / scale)
    return points


@dataclass(frozen=True)
class Outcomes:
    """A set's items one by one, so that two models can be compared on each."""

    points: Floats  # their mean is the score
    groups: Integers  # items of one group are not independent
    known: int
    items: int
    unit: str = "accuracy"
    least_coverage: float = MIN_COVERAGE
    is_advisory: bool = False  # it gates nothing
    parts: Mapping[str, "Outcomes"] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)  # of the set's files, by reason

    @classmethod
    def independent(cls, points: Floats, unit: str = "accuracy") -> Self:
        return cls(points, np.arange(len(points)), len(points), len(points), unit)

    @classmethod
    def joined(cls, parts: Mapping[str, "Outcomes"]) -> Self:
        each: Sequence[Outcomes] = [cls.independent(np.zeros(0)), *parts.values()]
        points, groups = (np.concatenate([getattr(part, key) for part in each]) for key in ("points", "groups"))
        return cls(points, groups, sum(part.known for part in each), sum(part.items for part in each), parts=parts)

    def _estimate(self) -> tuple[float, float, float]:
        mean, error = float(self.points.mean()), standard_error(self.points, self.groups)
        if not np.isin(self.points, (0, 100)).all():
            return mean, max(mean - Z * error, -100 if self.unit == "Spearman" else 0), min(mean + Z * error, 100)
        # Wilson's interval, which has a width even when every answer is wrong.
        share, groups = mean / 100, len(np.unique(self.groups))
        size = min(mean * (100 - mean) / error**2, len(self.points)) if error > 1e-9 else groups
        centre, scale = share + Z**2 / (2 * size), 100 / (1 + Z**2 / size)
        reach = Z * float(np.sqrt(share * (1 - share) / size + (Z / (2 * size)) ** 2))
        return mean, min(max(scale * (centre - reach), 0), mean), max(min(scale * (centre + reach), 100), mean)

    @property
    def score(self) -> Score:
        parts = {name: part.score for name, part in self.parts.items()}
        notes: tuple[str, ...] = (ADVISORY,) if self.is_advisory else ()
        notes += tuple(f"{reason}: {count:,} left out" for reason, count in self.left_out.items())
        if len(self.points) < MIN_ITEMS or self.known < self.least_coverage * self.items:
            why = TOO_LITTLE if self.known < self.items else f"under {MIN_ITEMS} items"
            return Score(None, self.known, self.items, unit=self.unit, notes=(why, *notes))
        value, low, high = self._estimate()
        if self.known < LOW_COVERAGE * self.items:
            notes = (LOW, *notes)
        return Score(value, self.known, self.items, low, high, self.unit, notes, parts)


class Ranks(Outcomes):
    """Their median is the score, and lower is better."""

    def _estimate(self) -> tuple[float, float, float]:
        reach = min(Z / 2 / np.sqrt(len(self.points)), 0.5)
        middle, low, high = np.quantile(self.points, [0.5, 0.5 - reach, 0.5 + reach]).tolist()
        return middle, low, high
