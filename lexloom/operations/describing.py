"""A version's size, scores and gates in words. It imports no trainer, so that `show` works in the light install."""

from collections.abc import Iterable, Iterator, Mapping

from lexloom.evaluate.scores import COVERAGE, HALVES, HELD_OUT, TOO_LITTLE
from lexloom.versions.manifest import Gate, Score


def _remarks(score: Score) -> str:
    return "; ".join(filter(None, [f"{score.coverage:.0%} known", score.baselines_in_words]))


def describe_scores(metrics: Mapping[str, Score]) -> str:
    scores = [
        f"{name} {score.value:.1f}" + (f" ({_remarks(score)})" if name not in (COVERAGE, HELD_OUT) else "")
        for name, score in metrics.items()
        if score.value is not None and name not in HALVES
    ]
    unscored = [name for name, score in metrics.items() if TOO_LITTLE in score.notes and name not in HALVES]
    return (", ".join(scores) or "none") + (f"; {TOO_LITTLE} for {', '.join(unscored)}" if unscored else "")


def describe_size(words: int, phrases: int, dim: int) -> str:
    return f"{words:,} words × {dim} dimensions" + (f", {phrases:,} phrase{'s' * (phrases > 1)}" if phrases else "")


def gate_lines(gates: Iterable[Gate]) -> Iterator[str]:
    return (f"  {gate.status:<9}{gate.name}: {gate.reason}" for gate in gates)
