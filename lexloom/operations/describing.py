"""A version's size, scores and gates in words. It imports no trainer, so that `show` works in the light install."""

from collections.abc import Iterable, Iterator, Mapping

from lexloom.evaluate.scores import HALVES, LOW
from lexloom.evaluate.wording import by_importance, meaning_of, unscored_sets
from lexloom.versions.manifest import Gate, Score


def _describe_score(name: str, score: Score) -> str:
    remarks = [meaning_of(name, score)]
    if LOW in score.notes:
        remarks.append(f"it knows only {score.coverage:.0%} of the set")
    if score.baselines:
        remarks.append(f"compare {score.baselines_in_words}")
    return f"{name} {score.value:.1f}: {'; '.join(remarks)}"


def score_lines(metrics: Mapping[str, Score]) -> Iterator[str]:
    scored = {name: score for name, score in metrics.items() if score.value is not None and name not in HALVES}
    yield from (f"  score    {_describe_score(name, score)}" for name, score in scored.items())
    yield from (f"  no score {phrase}" for phrase in unscored_sets(metrics))


def describe_size(words: int, phrases: int, dim: int) -> str:
    return f"{words:,} words × {dim} dimensions" + (f", {phrases:,} phrase{'s' * (phrases > 1)}" if phrases else "")


def gate_lines(gates: Iterable[Gate]) -> Iterator[str]:
    return (f"  {gate.status:<9}{gate.name}: {gate.reason}" for gate in by_importance(gates))
