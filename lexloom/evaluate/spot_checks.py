"""What a person can judge at a glance: some words' neighbours, and opposites that lie close."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from lexloom._utils.arrays import unit_rows
from lexloom._utils.nearest import largest_products
from lexloom.corpus.stopwords import stopwords
from lexloom.evaluate.scores import COVERAGE, HALVES, RANK
from lexloom.model.embeddings import Embeddings
from lexloom.versions.manifest import Score

SHOWN, CLOSE = 8, 10  # neighbours
CLEAR_GAIN = 2  # points
CHOSEN, CHOSEN_RANKS = 12, (60, 3000)


def some_words(model: Embeddings) -> list[str]:
    """Choose common words that are unlike each other, to show when the user names none."""
    is_plain = pl.col("word").str.contains(r"^(\p{Han}{2,}|[\p{L}--\p{Han}]{4,})$")
    skipped = min(CHOSEN_RANKS[0], len(model) // 10)
    table = model.vocabulary.with_row_index("row")[skipped : min(CHOSEN_RANKS[1], max(len(model) // 4, 100))]
    table = table.filter(is_plain & ~pl.col("word").is_in(stopwords(None, model.tokenizer)))
    unit = unit_rows(model.vectors[table["row"].to_numpy()]) if len(table) else np.zeros((0, 1))
    # A word in a tight family, such as the months, shows more than a vague one.
    merit = largest_products(unit, unit, SHOWN)[1].sum(axis=1) / SHOWN
    chosen, nearest = [], np.zeros(len(unit))
    for _ in range(min(CHOSEN, len(unit))):
        chosen.append(int((merit - 2 * nearest).argmax()))
        nearest = np.maximum(nearest, unit @ unit[chosen[-1]])
    return table["word"].gather(sorted(set(chosen))).to_list()


def _opposites(model: Embeddings, a: str, b: str) -> dict[str, Any]:
    nearest = dict(zip((a, b), model.neighbors_of([a, b], CLOSE, phrases=False), strict=True))

    def rank_of(word: str, other: str) -> int | None:
        rows = [model.index(near) for near, _ in nearest[word]]
        return rows.index(row) + 1 if (row := model.index(other)) in rows else None

    rank, cosine = min(filter(None, [rank_of(a, b), rank_of(b, a)]), default=None), model.similarity(a, b)
    # A phrase or an unseen word has no row, so it is close if it would have come among the neighbours.
    limits = [near[-1][1] for near in nearest.values() if near]
    is_known = "none" not in model.origins([a, b])
    is_close = is_known and (rank is not None or cosine >= min(limits, default=2))
    return {"words": [a, b], "cosine": cosine if is_known else None, "rank": rank, "close": is_close}


def spot_checks(model: Embeddings, probes: Sequence[str], opposites: Sequence[tuple[str, str]]) -> dict[str, Any]:
    words = list(dict.fromkeys(probes)) or some_words(model)
    return {
        "probes": [
            {"word": word, "origin": origin, "neighbors": [[near, round(cosine, 3)] for near, cosine in nearest]}
            for word, origin, nearest in zip(words, model.origins(words), model.neighbors_of(words, SHOWN), strict=True)
        ],
        "opposites": [_opposites(model, a, b) for a, b in opposites],
    }


def warnings_of(
    metrics: Mapping[str, Score], checks: Mapping[str, Any], learned: Mapping[str, Score] | None = None
) -> Iterator[str]:
    """Yield warnings about low coverage and close opposites. They hold no version back."""
    if (coverage := metrics.get(COVERAGE)) and coverage.notes:
        yield (
            f"Only {coverage.coverage:.1%} of the tokens have a vector of their own, which is {coverage.notes[0]}. "
            "Train on more text of this kind, lower vocabulary.min_count, or set a base."
        )
    for pair in checks["opposites"]:
        if pair["close"]:
            found = "The opposites {} and {} are close neighbours (cosine {:.2f})".format(
                *pair["words"], pair["cosine"]
            )
            yield f"{found}, so do not rely on similarity to tell them apart."
    if gains := list(_gains_of_a_new_space(metrics, learned or {})):
        yield f"A new space would be clearly better: {', '.join(gains)}. To start one, give --new-space."


def _gains_of_a_new_space(published: Mapping[str, Score], learned: Mapping[str, Score]) -> Iterator[str]:
    for name, fresh in learned.items():
        value = published[name].value if name in published and name not in HALVES else None
        if value is None or fresh.value is None or fresh.low is None or fresh.unit == RANK:
            continue
        if fresh.low > value and fresh.value - value >= CLEAR_GAIN:
            yield f"{name} by {fresh.value - value:.1f} points"
