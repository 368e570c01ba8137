"""The matrices that one stage leaves for the next. They are stored as float16, far finer than their own noise."""

from pathlib import Path

import numpy as np

from lexloom._utils.arrays import Floats


def save_weights(file: Path, weights: Floats) -> None:
    np.save(file, weights.astype(np.float16, order="C"))


def load_weights(file: Path) -> Floats:
    return np.array(np.load(file, "r"), np.float32)
