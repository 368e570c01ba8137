"""word2vec's weights, and their loss on a fixed sample."""

from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Floats, Integers
from lexloom.corpus.tokens import Segments
from lexloom.learn.examples import Sampler
from lexloom.settings.sections import Schedule

LOSS_WORDS = 2048


class Weights(NamedTuple):
    inputs: Floats
    outputs: Floats
    positions: Floats  # a row for each offset from -window to window, the middle one zero


class LossProbe:
    """The loss on a fixed sample of words and negatives, as a share of an untrained model's."""

    def __init__(self, text: Segments, counts: Integers | Floats, settings: Schedule, skipgram: bool) -> None:
        random = np.random.default_rng(0)
        sampler = Sampler(counts, settings.sample, settings.window, settings.negatives)
        chosen = random.permutation(len(text.offsets) - 1)[: LOSS_WORDS // 4]
        examples = sampler.examples(text, chosen, 1, random)
        centres = np.flatnonzero(examples.segment_ends - examples.segment_starts > 1)
        centres = random.permutation(centres)[:LOSS_WORDS, None]
        around = centres + np.arange(-settings.window, settings.window + 1)
        inside = (around >= examples.segment_starts[centres]) & (around < examples.segment_ends[centres])
        self._contexts = examples.rows[np.where(inside, around, centres)]
        inside &= around != centres
        if skipgram:  # it predicts from one word at a time
            inside &= (
                np.arange(inside.shape[1]) == np.where(inside, random.random(inside.shape), 0).argmax(axis=1)[:, None]
            )
        self._shares = (inside / inside.sum(axis=1, keepdims=True)).astype(np.float32)
        self._centres = examples.rows[centres[:, 0]]
        self._negatives = sampler.draw_negatives(64, random)
        self._negatives_per_word = settings.negatives

    def __call__(self, weights: Weights) -> float | None:
        """Return the loss, or None if no segment of the sample has two words."""
        if not len(self._centres):
            return None
        with np.errstate(all="ignore"):
            hidden = sum(
                weights.inputs[words] * position * shares[:, None]
                for words, shares, position in zip(self._contexts.T, self._shares.T, weights.positions, strict=True)
            )
            missed = np.logaddexp(0, -np.einsum("ij,ij->i", hidden, weights.outputs[self._centres])).mean()
            scores = hidden @ weights.outputs[self._negatives].T
            mistaken = np.where(self._centres[:, None] != self._negatives, np.logaddexp(0, scores), 0).mean()
        count = self._negatives_per_word
        return float((missed + count * mistaken) / ((1 + count) * np.log(2)))
