"""What the points of a sweep say: their quality, and where more dimensions stop paying."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean
from typing import Any

import numpy as np

from lexloom._utils.tables import Row
from lexloom.evaluate.scores import COVERAGE, HALVES, HELD_OUT, RANK
from lexloom.versions.manifest import Score


@dataclass
class Point:
    values: dict[str, Any]  # of the settings that vary
    run: str = ""
    seconds: float = 0
    error: str | None = None
    metrics: dict[str, Score] = field(default_factory=dict)
    stages: dict[str, dict[str, float]] = field(default_factory=dict)
    quality: float | None = None


def label(value: Any) -> Any:
    return value if type(value) in (int, str) else json.dumps(value, ensure_ascii=False)


def _scored(points: Sequence[Point]) -> list[str]:
    return list(dict.fromkeys(name for p in points for name, score in p.metrics.items() if score.value is not None))


def rate(points: Sequence[Point], wanted: Sequence[str]) -> list[str]:
    """Give each point its quality: the mean of the wanted scores, or else of those that all points have."""
    done = [point for point in points if not point.error]
    shared = [name for name in _scored(done) if all(name in _scored([point]) for point in done)]
    usable = [name for name in shared if done[0].metrics[name].unit != RANK]
    usual = [name for name in usable if name not in (COVERAGE, *HALVES)]
    chosen = list(wanted) or usual
    if not chosen:
        return []
    for point in done:
        if unscored := [name for name in chosen if name not in _scored([point])]:
            point.error = f"{unscored[0]} could not be scored: too few of its items are known."
        else:
            point.quality = mean(point.metrics[name].value or 0 for name in chosen)
    return chosen


def curve(points: Sequence[Point], key: str) -> dict[Any, list[float]]:
    """Group the points' qualities by their value of one setting."""
    found: dict[Any, list[float]] = {}
    for point in points:
        if point.quality is not None:
            value = point.values[key]
            found.setdefault(value if isinstance(value, float) else label(value), []).append(point.quality)
    return dict(sorted(found.items())) if not any(isinstance(value, str) for value in found) else found


def knee(qualities: dict[int, list[float]]) -> int | None:
    """Give the dimension past which quality stops paying, or None while it still climbs.

    That is where the best quality so far lies furthest above its chord (Satopää et al. 2011).
    """
    if len(qualities) < 3:
        return None
    dims, best = np.array(list(qualities)), np.maximum.accumulate([mean(each) for each in qualities.values()])
    if best[-1] == best[0]:
        return int(dims[0])
    above = (best - best[0]) / (best[-1] - best[0]) - (dims - dims[0]) / (dims[-1] - dims[0])
    return int(dims[above.argmax()]) if above.max() > 0.05 else None


def sweep_rows(points: Sequence[Point]) -> list[Row]:
    names = [name for name in _scored(points) if name not in HALVES]
    names.sort(key=lambda name: name in (COVERAGE, HELD_OUT))
    rows = (
        [
            *map(label, point.values.values()),
            point.quality,
            *(point.metrics[name].value if name in point.metrics else None for name in names),
            point.seconds,
            point.error,
        ]
        for point in points
    )
    return [[*points[0].values, "quality", *names, "seconds", "error"], *rows]
