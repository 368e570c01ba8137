"""How much models differ that were trained alike but for their seeds."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import mean, stdev
from typing import Any

from lexloom.evaluate.comparison import compare
from lexloom.evaluate.scores import COVERAGE
from lexloom.model.embeddings import Embeddings
from lexloom.versions.manifest import Score


def stability(models: Sequence[Embeddings], scores: Sequence[Mapping[str, Score]]) -> dict[str, Any]:
    values = {name: [v for each in scores if (v := each[name].value) is not None] for name in scores[0]}
    pairs = (compare(a, b) for a, b in combinations(models, 2))
    overlaps = [overlap for pair in pairs if (overlap := pair.neighbours_kept()) is not None]
    return {
        "seeds": len(models),
        "neighbor_overlap": mean(overlaps) if overlaps else None,
        "scores": {
            name: {"mean": mean(found), "deviation": stdev(found), "lowest": min(found), "highest": max(found)}
            for name, found in values.items()
            if len(found) > 1 and name != COVERAGE
        },
    }


def stability_lines(found: Mapping[str, Any]) -> Iterator[str]:
    overlap = found["neighbor_overlap"]
    same = "" if overlap is None else f", {overlap:.0%} of a word's ten nearest neighbours stay the same"
    yield f"Over {found['seeds']} seeds{same}"
    for name, spread in found["scores"].items():
        yield "  {}: {mean:.1f} ± {deviation:.1f}, from {lowest:.1f} to {highest:.1f}".format(name, **spread)
