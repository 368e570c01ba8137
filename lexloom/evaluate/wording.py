"""Scores, gates and drift in words, for both the command line and the report."""

from collections.abc import Iterable, Mapping
from typing import Any

from lexloom.evaluate.scores import COVERAGE, ENGLISH_ONLY, HALVES, HELD_OUT, TOO_LITTLE
from lexloom.versions.manifest import Gate, Score

UNMOVED = 0.99  # Above this cosine with its old vector, a word has much the same neighbours.
# A user's set is named after its kind, as in `classification/intents`.
_MEANINGS = {
    COVERAGE: "% of tokens that have a vector of their own",
    HELD_OUT: "how well it predicts text that it was not trained on; 50 is chance",
    "analogy": "% of analogies solved",
    **dict.fromkeys(["wordsim353", "simlex999", "similarity"], "agreement with rated word pairs (Spearman)"),
    "classification": "% of texts classified correctly",
    "retrieval": "how high the right documents rank (nDCG@10)",
    "clustering": "agreement of clusters with the labels (NMI)",
    "matching": "agreement with rated sentence pairs (Spearman)",
    "senses": "% of word senses told correctly",
    "new_words": "median rank of the right word; lower is better",
}
_WHY_UNSCORED = {
    TOO_LITTLE: f"{TOO_LITTLE}, since the model lacks most of the words",
    ENGLISH_ONLY: "the sets are English, and the model is Chinese",
}


def meaning_of(name: str, score: Score) -> str:
    return _MEANINGS.get("analogy" if name in HALVES else name.partition("/")[0], score.unit)


def unscored_sets(metrics: Mapping[str, Score]) -> list[str]:
    """Name the sets that have no score, in one phrase for each reason."""
    by_reason: dict[str, list[str]] = {}
    for name, score in metrics.items():
        if score.value is None and name not in HALVES:
            by_reason.setdefault(score.notes[0] if score.notes else "no items", []).append(name)
    return [f"{', '.join(names)}: {_WHY_UNSCORED.get(why, why)}" for why, names in by_reason.items()]


def noticeably_moved(moved: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return [word for word in moved if word["cosine"] < UNMOVED]


def by_importance(gates: Iterable[Gate]) -> list[Gate]:
    """Put failures first and skipped gates last. Those that were skipped for the same reason become one entry."""
    judged, skipped = [], dict[str, list[str]]()
    for gate in gates:
        if gate.status == "skipped":
            skipped.setdefault(gate.reason, []).append(gate.name)
        else:
            judged.append(gate)
    judged.sort(key=lambda gate: gate.status != "fail")
    return [*judged, *(Gate(", ".join(names), "skipped", reason) for reason, names in skipped.items())]
