"""Continue from an earlier version: carry its weights over, start the new words, and choose the text."""

import numpy as np
import polars as pl
from scipy import sparse

from lexloom._utils.arrays import Flags, Floats, Integers, filled_rows, unit_rows
from lexloom.corpus.columns import numbers_in
from lexloom.corpus.tokens import Segments
from lexloom.learn.linalg import centred, ridge_map
from lexloom.learn.sparse_products import sparse_product
from lexloom.learn.subwords import FormRidge

WINDOW = 5
EXAMPLE_WORDS = 8000  # the rarest known words, which show how a new one's weights follow from its form and contexts
MIN_REPLAY = 0.02
LEAST_STEP = 0.3


def carried_over(rows: Floats, old_words: pl.Series, words: pl.Series) -> Floats:
    """The old rows in the new vocabulary's order, with zeros for new words."""
    old_ids = numbers_in(old_words, words)
    return np.where(old_ids[:, None] >= 0, rows[old_ids], 0).astype(np.float32, copy=False)


def _contexts(text: Segments, weights: Floats, wanted: Flags) -> sparse.csr_array:
    """For each wanted word, how often each word stands near it."""
    at = text.positions_of(wanted)[:, None]
    segments = np.searchsorted(text.offsets, at, "right")
    around = at + np.delete(np.arange(-WINDOW, WINDOW + 1), WINDOW)
    inside = (around >= text.offsets[segments - 1]) & (around < text.offsets[segments])
    cells = text.tokens[np.broadcast_to(at, around.shape)[inside]], text.tokens[around[inside]]
    times = np.broadcast_to(weights[segments - 1].astype(np.float32), around.shape)[inside]
    return sparse.csr_array((times, cells), (len(wanted),) * 2)


def start_new_words(
    inputs: Floats, outputs: Floats, words: pl.Series, text: Segments, weights: Floats, threads: int
) -> Flags:
    """Fill in the rows that are zero, from their words' forms and contexts. Return a mask of those rows."""
    known = filled_rows(inputs)
    if known.any() and not known.all():
        wanted = ~known
        wanted[np.flatnonzero(known)[-EXAMPLE_WORDS:]] = True
        directions, examples = centred(inputs.copy(), known, threads), known[wanted]
        contexts = sparse_product(_contexts(text, weights, wanted)[wanted], directions, threads)
        form = FormRidge(words, range(4, 6), pl.col("len") ** -0.5, threads).relatives(directions, wanted)
        features = np.hstack([unit_rows(contexts), unit_rows(form), np.ones((len(form), 1), np.float32)])
        for table in (inputs, outputs):
            table[~known] = features[~examples] @ ridge_map(features[examples], table[wanted & known], 0.05, threads)
    return ~known


def choose_segments(
    text: Segments, weights: Floats, is_new: Flags, is_new_word: Flags, replay: float, seed: int
) -> Integers:
    """Choose all the new segments and a sample of old ones to replay. Old ones with a new word are taken first."""
    lengths = np.diff(text.offsets) * weights
    has_new_word = np.zeros(len(lengths), bool)
    has_new_word[np.searchsorted(text.offsets, text.positions_of(is_new_word), "right") - 1] = True
    old = np.random.default_rng(seed).permutation(np.flatnonzero(~is_new))
    old = old[np.argsort(~has_new_word[old], kind="stable")]
    wanted = max(replay * lengths[is_new].sum(), MIN_REPLAY * lengths.sum())
    return np.concatenate([np.flatnonzero(is_new), old[: np.searchsorted(np.cumsum(lengths[old]), wanted) + 1]])


def steps_to_keep(
    text: Segments, weights: Floats, is_new: Flags, counts: Integers | Floats, is_new_word: Flags
) -> Floats:
    """Return the share of each word's update to keep.

    A known word keeps only a part, because its old vector reflects all the old text and the replay only a little.
    """
    new = text.where(is_new)
    times = np.bincount(new.tokens, np.repeat(weights[is_new], np.diff(new.offsets)), len(counts))
    in_new_text = times / np.where(counts > 0, counts, 1)
    return np.where(is_new_word, 1, LEAST_STEP + (1 - LEAST_STEP) * in_new_text).astype(np.float32)[:, None]
