"""Keep phrases in place: what `embed` gives for a string moves only a little from one version to the next."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, unit_rows
from lexloom.corpus.columns import numbers_in
from lexloom.model.lookup import Lookup
from lexloom.model.phrases import Phrases
from lexloom.versions.stabilising import FORGETTING_DOCUMENTS, Pace, Past, blend, plan_moves

LEAST_COSINE = 0.95  # between a string's vectors in two successive versions


class PhraseTerms(NamedTuple):
    """What the new phrases may and must take from production's."""

    may_stay: Flags  # for each of production's, whether it may keep its row although the training did not find it
    most_absent: int
    is_retraining: bool
    is_forgetting: bool
    renewed: float  # the share of the text that was learned anew


def _largest_shares(old: Floats, new: Floats) -> Floats:
    """The share of `new` at which a blend has turned as far from `old` as it may."""
    angles = np.arccos(np.einsum("ij,ij->i", unit_rows(old), unit_rows(new)).clip(-1, 1))
    step = np.arccos(LEAST_COSINE)
    shares: Floats = np.sin(step) / (np.sin(step) + np.sin((angles - step).clip(min=0)))
    return shares


def _moved(production: Lookup, learned: Phrases, terms: PhraseTerms, pace: Pace) -> Phrases:
    table, new = learned.table, unit_rows(np.asarray(learned.vectors, np.float32))
    before = table.select("phrase").join(production.phrase_table.table, on="phrase", how="left", maintain_order="left")
    evidence, counts = before["evidence"].fill_null(0).to_numpy(), table["count"].to_numpy()
    # A new phrase starts from what its words gave it, and keeps moving until it has reached its own vector.
    old, is_arriving = production.embed(table["phrase"].to_list()), before["arriving"].fill_null(True).to_numpy()
    is_afresh = ~old.any(axis=1)
    if terms.is_forgetting:  # A new one may not even start from its words, whose old vectors must leave no trace.
        is_afresh |= (table["documents"].to_numpy() < FORGETTING_DOCUMENTS) | (evidence == 0)
    moves = plan_moves(Past(old, evidence * ~is_arriving, np.zeros(len(table), bool), 1), new, counts, terms.renewed)
    wanted, largest = np.where(is_arriving, 1, moves.at(pace)), _largest_shares(old, new)
    shares = np.where(is_afresh, 1, np.minimum(wanted, largest))
    past = {"evidence": evidence + shares * (counts - evidence), "arriving": shares < wanted}
    return Phrases(table.with_columns(pl.DataFrame(past)), unit_rows(blend(old, new, shares)))


def hold_phrases(production: Lookup, learned: Phrases, terms: PhraseTerms, pace: Pace) -> Phrases:
    """Give the training's phrases, which must be in production's space, and then those of production's that stay."""
    moved, old = _moved(production, learned, terms, pace) if len(learned.table) else learned, production.phrase_table
    is_absent = numbers_in(learned.table["phrase"], old.table["phrase"]) < 0
    staying = old.take(np.flatnonzero(is_absent & terms.may_stay)[: terms.most_absent])
    none = pl.lit(0, pl.Int64)
    absent = staying.table.with_columns(count=none, documents=none, absent=pl.col("absent") + int(terms.is_retraining))
    return Phrases(pl.concat([moved.table, absent]), np.concatenate([moved.vectors, staying.vectors]))
