"""Fit the map from a word's contexts to its vector (à la carte, Khodak et al. 2018), on a sample of the text."""

import numpy as np

from lexloom.arrays import Floats, Integers, blocks
from lexloom.corpus.tokens import Segments
from lexloom.learn.linalg import ridge_map, spread
from lexloom.model.context import context_views
from lexloom.parallel import in_threads

SAMPLE_TOKENS = 1_000_000
STRETCH_TOKENS = 20_000
RIDGE = 0.002
EVEN_SHARE = 2.5e-6  # of the corpus; commoner words give fewer of their occurrences as examples


def fit_context_map(text: Segments, vectors: Floats, shares: Floats, threads: int) -> Floats:
    chances = np.minimum(max(EVEN_SHARE, 2 / max(len(text.tokens), 1)) / shares.clip(min=1e-30), 1) ** 0.7

    def examples(block: tuple[int, int]) -> tuple[Integers, Floats]:
        offsets = text.offsets[block[0] : block[1] + 1]
        tokens = text.tokens[offsets[0] : offsets[-1]]
        is_chosen = np.random.default_rng(block).random(len(tokens)) < chances[tokens]
        words, places = np.unique(tokens, return_inverse=True)
        views = context_views(vectors[words], shares[words], places, offsets - offsets[0])
        return tokens[is_chosen], np.hstack([view[is_chosen] for view in views])

    none = text.tokens[:0], np.zeros((0, 3 * vectors.shape[1] + 1), np.float32)
    parts = [none, *in_threads(examples, blocks(text.offsets, STRETCH_TOKENS), threads)]
    words, features = map(np.concatenate, zip(*parts, strict=True))
    # A regression leans towards the strong directions, which many words share. Undo that, to tell words apart.
    return ridge_map(features, vectors[words], RIDGE, threads) @ spread(vectors, -0.75, threads)
