"""Fit the map from a word's contexts to its vector (à la carte, Khodak et al. 2018), on a sample of the text."""

import numpy as np

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, blocks
from lexloom._utils.parallel import in_threads
from lexloom.corpus.tokens import Segments
from lexloom.learn.linalg import ridge_solution, spread
from lexloom.model.context import context_views

SAMPLE_TOKENS = 1_000_000
STRETCH_TOKENS = 20_000
RIDGE = 0.002
EVEN_SHARE = 2.5e-6  # of the corpus; commoner words give fewer of their occurrences as examples


def fit_context_map(text: Segments, vectors: Floats, shares: Floats, threads: int) -> Floats:
    chances = np.minimum(max(EVEN_SHARE, 2 / max(len(text.tokens), 1)) / shares.clip(min=1e-30), 1) ** 0.7

    def products(block: tuple[int, int]) -> Floats:
        """Return XᵀX beside XᵀY for a block's features X and targets Y, so that the examples need not be kept."""
        offsets = text.offsets[block[0] : block[1] + 1]
        tokens = text.tokens[offsets[0] : offsets[-1]]
        is_chosen = np.random.default_rng(block).random(len(tokens)) < chances[tokens]
        words, rows = np.unique(tokens, return_inverse=True)
        views = context_views(vectors[words], shares[words], rows, offsets - offsets[0], is_chosen)
        features = np.hstack(list(views))
        return np.hstack([features.T @ features, features.T @ vectors[tokens[is_chosen]]])

    size = 3 * vectors.shape[1] + 1
    sums = np.zeros((size, size + vectors.shape[1]))
    for part in in_threads(products, blocks(text.offsets, STRETCH_TOKENS), threads):
        progress.report(0.7)
        sums += part
    # A regression leans towards the strong directions, which many words share. Undo that, to tell words apart.
    return ridge_solution(sums[:, :size], sums[:, size:], RIDGE) @ spread(vectors, -0.75, threads)
