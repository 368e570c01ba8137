"""The description of a training run, which both word2vec engines take."""

from dataclasses import dataclass
from pathlib import Path

from lexloom._utils.arrays import Integers
from lexloom.corpus.tokens import Segments
from lexloom.settings.sections import Schedule


@dataclass(frozen=True)
class Training:
    text: Segments
    counts: Integers  # of the whole corpus
    settings: Schedule
    seed: int
    threads: int
    scratch: Path
    skipgram: bool = False
