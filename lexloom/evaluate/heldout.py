"""How well vectors predict text that they were not trained on. It needs no labels, so it suits any domain."""

import numpy as np

from lexloom._utils.arrays import Floats, Integers, unit_rows
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import Segments

WINDOW = 5
MAX_WORDS = 20_000
RIVALS = 200
SAMPLE = 1e-3


def prediction(text: Segments, vectors: Floats, counts: Integers) -> tuple[Floats, Integers]:
    """Give, for each sampled word, the percentage of rivals that fit its context less well, and its segment.

    Rivals are drawn from the same sample, so 50 is chance. The sample depends on `text` and `counts` alone.
    """
    random, keep = np.random.default_rng(0), keep_probabilities(counts, SAMPLE).astype(np.float32)
    segments = np.repeat(np.arange(len(text.offsets) - 1), np.diff(text.offsets))
    is_chosen = (random.random(len(segments)) < keep[text.tokens]) & (np.diff(text.offsets)[segments] > 1)
    at = random.permutation(np.flatnonzero(is_chosen))[:MAX_WORDS]
    words, contexts = text.tokens[at], np.zeros((len(at), vectors.shape[1]), np.float32)
    used, rows = np.unique(text.tokens, return_inverse=True)
    unit = unit_rows(vectors[used])
    for offset in (*range(-WINDOW, 0), *range(1, WINDOW + 1)):
        other = np.clip(at + offset, 0, len(segments) - 1)
        is_context = (other == at + offset) & (segments[other] == segments[at]) & (text.tokens[other] != words)
        weights = np.where(is_context, keep[text.tokens[other]], 0) / abs(offset)
        contexts += unit[rows[other]] * weights[:, None]
    rivals = at[:RIVALS]
    margins = np.einsum("ij,ij->i", contexts, unit[rows[at]])[:, None] - contexts @ unit[rows[rivals]].T
    wins = np.where(words[:, None] == text.tokens[rivals], 0.5, (np.sign(margins) + 1) / 2)
    return 100 * wins.sum(axis=1) / max(len(rivals), 1), segments[at]
