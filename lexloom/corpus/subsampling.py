"""How much less a frequent word counts."""

import numpy as np

from lexloom._utils.arrays import Floats, Integers


def keep_probabilities(counts: Integers | Floats, sample: float, total: float | None = None) -> Floats:
    """Give word2vec's chance that an occurrence of each word survives subsampling."""
    if not sample:
        return np.ones(len(counts))
    ratios = sample * (total or counts.sum()) / np.maximum(counts, 1e-30)
    chances: Floats = np.minimum(np.sqrt(ratios) + ratios, 1)
    return chances
