"""Fit the map from a word's contexts to its vector (à la carte, Khodak et al. 2018), on a sample of the text."""

import numpy as np

from lexloom.arrays import Floats, Integers, blocks, filled_rows, unit_rows
from lexloom.corpus.tokens import Segments
from lexloom.learn.linalg import ridge_map
from lexloom.model.context import SENTENCE, neighbour_sums, neighbour_weights, sums_by_word
from lexloom.parallel import in_threads

SAMPLE_TOKENS = 600_000
STRETCH_TOKENS = 20_000
RIDGE = 0.01


def fit_context_map(text: Segments, vectors: Floats, shares: Floats, threads: int) -> Floats:
    rows = vectors * neighbour_weights(shares)[:, None]

    def contexts_of(block: tuple[int, int]) -> tuple[Integers, Floats]:
        offsets = text.offsets[block[0] : block[1] + 1]
        tokens = text.tokens[offsets[0] : offsets[-1]]
        words, places = np.unique(tokens, return_inverse=True)
        return words, sums_by_word(neighbour_sums(rows[tokens], offsets - offsets[0], SENTENCE), places, len(words))

    sums = np.zeros_like(vectors)
    for words, part in in_threads(contexts_of, blocks(text.offsets, STRETCH_TOKENS), threads):
        sums[words] += part
    seen = filled_rows(sums)
    features = np.hstack([unit_rows(sums[seen]), np.ones((seen.sum(), 1), np.float32)])
    emphasis = np.log1p(np.bincount(text.tokens, minlength=len(vectors))[seen], dtype=np.float32)
    return ridge_map(features, vectors[seen], RIDGE, threads, emphasis)
