"""Which segments an epoch reads, and in what order, when they have weights."""

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers, ranges


class Repeats:
    """A segment with the weight 2.5 is read twice and three times in turn, and one with 0.1 in every tenth epoch."""

    def __init__(self, weights: Floats, seed: int) -> None:
        self._weights, self._phases = weights, np.random.default_rng([seed, 0, 1]).random(len(weights))

    def _after(self, epochs: int) -> Integers:
        return (epochs * self._weights + self._phases).astype(np.int64)

    def are_read(self, epochs: int) -> Flags:
        return self._after(epochs) > 0

    def order(self, epoch: int, random: np.random.Generator) -> Integers:
        """Shuffle the epoch's segments. The copies of one are evenly spaced, since a burst would be overfitted."""
        copies = self._after(epoch + 1) - self._after(epoch)
        segments = np.repeat(np.arange(len(copies)), copies)
        moments = (ranges(np.zeros_like(copies), copies) + random.random(len(copies))[segments]) / copies[segments]
        order: Integers = segments[np.argsort(moments, kind="stable")]
        return order
