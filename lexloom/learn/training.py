"""The description of a training run, which both word2vec engines take."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lexloom._utils.arrays import Flags, Floats, Integers
from lexloom.corpus.tokens import Segments
from lexloom.errors import InputError
from lexloom.learn.repeats import Repeats
from lexloom.settings.sections import Schedule


@dataclass(frozen=True)
class Training:
    text: Segments
    counts: Integers | Floats  # of the whole corpus, with its weights
    settings: Schedule
    seed: int
    threads: int
    scratch: Path
    skipgram: bool = False
    weights: Floats | None = None  # of each segment
    evidence: Integers | Floats | None = None  # what the counts are worth, if that is less than they say

    @cached_property
    def repeats(self) -> Repeats | None:
        """This is None if every epoch reads each segment once."""
        return None if self.weights is None or (self.weights == 1).all() else Repeats(self.weights, self.seed)

    def order(self, epoch: int, random: np.random.Generator) -> Integers:
        """Give the segments that an epoch reads, shuffled."""
        return self.repeats.order(epoch, random) if self.repeats else random.permutation(len(self.text.offsets) - 1)

    def unread_words(self) -> Flags:
        """Flag the words that no epoch reads, if low weights leave some segments unread."""
        if self.repeats is None or (is_read := self.repeats.are_read(self.settings.epochs)).all():
            return np.zeros(len(self.counts), bool)
        if not is_read.any():
            raise InputError("The sources' weights leave no text to train on. Raise them.")
        return ~self.text.where(is_read).words_present(len(self.counts))
