"""How far each word moves from its published vector toward a newly learned one.

Two trainings differ mostly by noise, and a consumer's model leans on that noise. So a word moves only as far as
new evidence asks. Each function gives shares: 0 keeps the old vector, and 1 takes the new.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers, filled_rows, unit_rows

USUAL_DISTANCE = 0.08  # the least that counts as the noise between two trainings, in 1 - cosine
PEERS = 200
FORGETTING_DOCUMENTS = 50  # in which a word must stand to keep any of its vector when text is forgotten
LEARNING_PACES, LEARNING_SHARE = (0.5, 0.2, 0.05), 0.7
CHANGE_PACES = 1, 0.5, 0.25
FORM_COUNT, LEAST_FORM_COUNT = 1200, 7  # see `form_count`


class Pace(NamedTuple):
    """Factors from 0 to 1 that slow the words down when consumers would suffer."""

    learning: float  # for words that only have more evidence
    change: float  # for new words, and those whose meaning has changed


class Moves(NamedTuple):
    """Each word's share at full pace."""

    learning: Floats
    changed: Floats  # for a change of meaning
    arrival: Floats

    def at(self, pace: Pace) -> Floats:
        shares: Floats = np.maximum(pace.learning * self.learning, pace.change * np.maximum(self.changed, self.arrival))
        return shares.astype(np.float32)


def _usual_distances(distances: Floats, counts: Floats) -> Floats:
    """For each word, the median among the words that were seen about as often."""
    usual = np.empty_like(distances)
    for peers in np.array_split(np.argsort(-counts, kind="stable"), max(len(counts) // PEERS, 1)):
        usual[peers] = np.median(distances[peers]) if len(peers) else 0
    return usual.clip(min=USUAL_DISTANCE)


class Past(NamedTuple):
    """What production knows of each word of a new training."""

    vectors: Floats  # as published. For a word that had no row, the one that its form gave it
    evidence: Floats  # the count that each vector stands for, or 0 if the word had no row
    is_newcomer: Flags  # whether the space's first version lacked it
    first_coverage: float  # the share of that version's own tokens that had a row

    @property
    def form_count(self) -> float:
        """The occurrences that take a newcomer halfway from its form's vector.

        The more of a text the first version left to forms, the more its consumers lean on them.
        """
        return max(FORM_COUNT * (1 - self.first_coverage) ** 2, LEAST_FORM_COUNT)


def plan_moves(past: Past, new: Floats, counts: Integers, renewed: float) -> Moves:
    """`renewed` is the share of the text that was learned anew."""
    evidence, had_row = past.evidence, past.evidence > 0
    # A newcomer that is still near its form's vector is far from any training's, although its meaning is the same.
    is_settled = had_row & ~(past.is_newcomer & (evidence < 2 * past.form_count))
    distances = (1 - np.einsum("ij,ij->i", unit_rows(past.vectors), unit_rows(new)))[is_settled]
    usual, changed = _usual_distances(distances, np.minimum(evidence, counts)[is_settled]), np.zeros(len(counts))
    changed[is_settled] = np.clip(distances / usual - 2, 0, 1)
    # Consumers know a newcomer only by its form. The squares make a few occurrences count for almost nothing.
    arrived = 1 - (evidence**2 + past.form_count**2) / (counts.astype(float) ** 2 + past.form_count**2)
    arrival = np.where(past.is_newcomer, arrived, 0).clip(min=0)
    # Rare words keep learning, and common ones rest. A word that has become much commoner catches up.
    growth = (1 - evidence / counts.clip(min=1)) * 1000 / (1000 + evidence)
    learning = np.where(had_row & (counts > 0), np.maximum(renewed * 50 / (100 + counts), growth), 0)
    return Moves(learning, changed, arrival)


def blend(old: Floats, new: Floats, shares: Floats) -> Floats:
    """A mix of their directions, at the new vectors' length. A word that had no vector takes the new one."""
    shares = np.where(filled_rows(old), shares, 1).astype(np.float32)[:, None]
    lengths = np.linalg.norm(new, axis=1, keepdims=True)
    return np.where(shares > 0, lengths * unit_rows((1 - shares) * unit_rows(old) + shares * unit_rows(new)), old)


def blend_text_rows(old: Floats, new: Floats, shares: Floats) -> Floats:
    """A plain mix, since a row's length is its word's weight. So a word that added nothing before fades in.

    One burst of a word can set its subject and weight, so slight evidence counts for still less than in `blend`.
    """
    return old + np.square(shares, dtype=np.float32)[:, None] * (new - old)


def blend_frequencies(old: Floats, new: Floats, shares: Floats) -> Floats:
    """On a log scale, since `encode` weighs a word by its order of magnitude. An unseen word's frequency is 0."""
    least = 1e-7
    blended = np.exp((1 - shares) * np.log(old.clip(min=least)) + shares * np.log(new.clip(min=least)))
    return np.where(shares > 0, blended, old)


def choose_pace(loss_at: Callable[[Pace], float], is_bearable: Callable[[Pace], bool], limit: float) -> Pace:
    """The fastest that consumers can bear, given the points that they may lose at each pace.

    Learning may use only part of the `limit`, so that there is always room left to follow a change of meaning.
    """
    for learning in LEARNING_PACES:
        if loss_at(Pace(learning, 1)) <= LEARNING_SHARE * limit:
            return Pace(learning, 1)
    slow = [Pace(0, change) for change in CHANGE_PACES]
    return next(filter(is_bearable, slow), slow[-1])
