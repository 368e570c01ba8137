"""The matrices that one stage leaves for the next. They are stored as float16, far finer than their own noise."""

from pathlib import Path

import numpy as np

from lexloom._utils.arrays import Floats, unit_rows
from lexloom.learn.linalg import fill_rows


def save_weights(file: Path, weights: Floats) -> None:
    np.save(file, weights.astype(np.float16, order="C"))


def load_weights(file: Path) -> Floats:
    return np.array(np.load(file, "r"), np.float32)


def load_directions(file: Path, threads: int) -> Floats:
    """Load the rows at unit length. It makes no second copy of a large table."""
    stored = np.load(file, "r")
    result = np.empty(stored.shape, np.float32)
    return fill_rows(result, lambda rows: unit_rows(np.asarray(stored[rows], np.float32)), threads)
