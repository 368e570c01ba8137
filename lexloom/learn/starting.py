"""The weights that a training from scratch starts with."""

import numpy as np

from lexloom._utils.arrays import Floats, filled_rows
from lexloom.learn.linalg import centred
from lexloom.learn.loss import Weights

SVD_SHARE = 0.4  # of the dimensions. The others are left free for word order, of which the counts know nothing.
INPUT_LENGTH, OUTPUT_LENGTH = 2.0, 1.0
# A trained model weighs the adjacent words several times as much as the far ones, and unevenly by dimension.
# The start goes only part of the way, since larger weights make repetitive text diverge at twice the usual rate.
NEAR_WEIGHT, NEAR_POWER, NEAR_SPREAD = 1.0, 1.5, 0.5


def initial_weights(words: int, dim: int, window: int, seed: int) -> Weights:
    """Start as word2vec does, from small random inputs."""
    inputs = (np.random.default_rng(seed).random((words, dim), np.float32) - 0.5) * np.float32(2 / dim)
    positions = np.ones((2 * window + 1, dim), np.float32)
    positions[window] = 0
    return Weights(inputs, np.zeros_like(inputs), positions)


def add_svd(weights: Weights, vectors: Floats, threads: int) -> None:
    """Add the strongest directions of the SVD's `vectors`, which CBOW would spend its first epochs finding again."""
    columns = round(SVD_SHARE * weights.inputs.shape[1])
    strongest = vectors[:, :columns].astype(np.float32)
    centred(strongest, filled_rows(strongest), threads)
    weights.inputs[:, :columns] += INPUT_LENGTH * strongest
    weights.outputs[:, :columns] += OUTPUT_LENGTH * strongest


def favour_near_words(weights: Weights, seed: int) -> None:
    """Move the position weights toward the shape that they would otherwise take several epochs to grow into."""
    positions = weights.positions
    distances = np.abs(np.arange(len(positions)) - len(positions) // 2).clip(min=1)[:, None]
    unevenness = NEAR_SPREAD * np.random.default_rng(seed).standard_normal(positions.shape) / distances
    positions *= (1 + NEAR_WEIGHT / distances**NEAR_POWER) * (1 + unevenness)
