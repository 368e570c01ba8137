"""The checks that decide whether a new version goes into production."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from lexloom.arrays import Floats, Integers, filled_rows, unit_rows
from lexloom.corpus.tokens import segments_of
from lexloom.evaluate.comparison import AMONG, Comparison
from lexloom.evaluate.heldout import prediction
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.standard import is_chinese, standard_outcomes
from lexloom.model.alignment import Space
from lexloom.settings import GateSettings

RELATIVE = "corpus", "vocabulary", "word_order", "held_out", "analogy", "wordsim353", "simlex999", "drift"
STANDARD_ERRORS = 3
MIN_ITEMS, MIN_GROUPS = 100, 5
MAX_MEAN_COSINE = 0.995
MIN_WORD_ORDER = 0.5
DRIFT_WITHIN = 30


@dataclass(frozen=True)
class Gate:
    name: str
    status: Literal["pass", "fail", "skipped"]
    reason: str


class Model(NamedTuple):
    vocabulary: pl.DataFrame
    vectors: Floats
    tokens: int
    word_order: float | None

    @property
    def space(self) -> Space:
        return Space(self.vocabulary["word"], self.vectors)


def _gate(name: str, passes: bool, reason: str) -> Gate:
    return Gate(name, "pass" if passes else "fail", reason)


def _collapse(vectors: Floats) -> Gate:
    unit = unit_rows(vectors[:AMONG])
    blank = 1 - filled_rows(unit).mean()
    if blank > 0.5:
        return Gate("collapse", "fail", f"{blank:.0%} of the words have no vector")
    # Vectors along one line, in either direction, have a squared cosine of 1.
    alike = float(np.sqrt(np.square(unit.T @ unit).sum()) / filled_rows(unit).sum())
    reason = f"two words' cosine is typically {alike:.3f} in size, and may be {MAX_MEAN_COSINE}"
    return _gate("collapse", alike <= MAX_MEAN_COSINE or vectors.shape[1] == 1, reason)


def _no_drop(name: str, old: Floats, new: Floats, groups: Integers, allowed: float) -> Gate:
    """Compare two scores of the same items. Items of one group rise and fall together, and count as one."""
    sizes = np.bincount(groups)
    if len(old) < MIN_ITEMS or (sizes > 0).sum() < MIN_GROUPS:
        return Gate(name, "skipped", f"{len(old)} items that both versions know are too few to tell")
    change = float((new - old).mean())
    error = np.sqrt(np.square(np.bincount(groups, new - old) - sizes * change).sum()) / len(old)
    limit = allowed + STANDARD_ERRORS * float(error)
    reason = f"{new.mean():.1f} against {old.mean():.1f} on {len(old):,} items; it may drop by {limit:.1f}, with noise"
    return _gate(name, change >= -limit, reason)


def _against(production: Model, model: Model, held_out: pl.Series, settings: GateSettings) -> Iterator[Gate]:
    pair = Comparison(production.space, model.space, model.vocabulary["count"].to_numpy())
    for name, share, what in [
        ("corpus", model.tokens / production.tokens, "as many tokens as production"),
        ("vocabulary", len(pair.words) / len(production.vocabulary), "of production's words"),
    ]:
        yield _gate(name, share >= 1 - settings.max_loss, f"{share:.0%} {what}; {1 - settings.max_loss:.0%} is needed")

    if model.word_order is None or production.word_order is None or production.word_order < MIN_WORD_ORDER:
        yield Gate("word_order", "skipped", "there is too little text, or word order, to tell")
    else:
        reason = f"{model.word_order:.2f} against {production.word_order:.2f}, where shuffled text has 0"
        yield _gate("word_order", model.word_order >= (1 - settings.max_loss) * production.word_order, reason)

    text = segments_of(held_out, pair.words)
    (old, segments), (new, _) = (prediction(text, vectors, pair.counts) for vectors in (pair.old, pair.new))
    yield _no_drop("held_out", old, new, segments, settings.max_held_out_drop)

    words = [] if is_chinese(model.vocabulary) else pair.words[:AMONG].to_list()
    before, after = (standard_outcomes(Scorer(words, vectors[: len(words)])) for vectors in (pair.old, pair.new))
    for name, outcomes in before.items():
        gate = _no_drop(name, outcomes.points, after[name].points, outcomes.groups, settings.max_score_drop)
        yield (
            gate if words or not len(pair.words) else Gate(name, "skipped", "the set is English, and the model Chinese")
        )

    if (kept := pair.neighbours_kept(DRIFT_WITHIN)) is None:
        yield Gate("drift", "skipped", f"{len(pair.words)} shared words are too few to tell")
    else:
        reason = f"{kept:.0%} of words' ten nearest are still among their {DRIFT_WITHIN} nearest"
        yield _gate("drift", kept >= settings.min_neighbors, f"{reason}; {settings.min_neighbors:.0%} is needed")


def space_gate(unaligned: str | None) -> Gate:
    return _gate("space", not unaligned, f"it starts a new space: {unaligned}" if unaligned else "it is production's")


def judge(
    model: Model, production: Model | None, unaligned: str | None, held_out: pl.Series, settings: GateSettings
) -> list[Gate]:
    """`unaligned` says why the model is not in production's space. `held_out` has a list of words per segment."""
    if production is None:
        why = "production cannot be read" if unaligned else "nothing is in production yet"
        space = space_gate(unaligned) if unaligned else Gate("space", "skipped", why)
        return [_collapse(model.vectors), space, *(Gate(name, "skipped", why) for name in RELATIVE)]
    return [_collapse(model.vectors), space_gate(unaligned), *_against(production, model, held_out, settings)]
