"""Train CBOW with either engine, and refuse a result that diverged."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lexloom import progress
from lexloom.arrays import Floats, Integers, blocks, offsets_of
from lexloom.corpus.tokens import Segments
from lexloom.errors import NO_CONTEXTS, DivergedError, InputError
from lexloom.learn.cbow_kernel import new_scratch, train_blocks
from lexloom.learn.examples import Sampler
from lexloom.learn.simd import aligned_zeros, padded
from lexloom.parallel import in_threads
from lexloom.settings import TrainSettings

CHUNK_TOKENS = 100_000
MIN_CHUNKS = 16  # so that the rate falls smoothly on a small corpus too
FINAL_RATE = 1e-4
LOSS_WORDS = 4096


@dataclass(frozen=True)
class Weights:
    inputs: Floats
    outputs: Floats
    positions: Floats  # a row for each offset from -window to window


def flat_positions(window: int, dim: int) -> Floats:
    positions = aligned_zeros(2 * window + 1, dim)
    positions[:window] = positions[window + 1 :] = 1
    return positions


def _train_native(
    text: Segments, counts: Integers, dim: int, settings: TrainSettings, seed: int, threads: int
) -> Iterator[Weights]:
    width = padded(dim)
    inputs, outputs = aligned_zeros(len(counts), width), aligned_zeros(len(counts), width)
    random = np.random.default_rng(seed)
    inputs[:, :dim] = (random.random((len(counts), dim), np.float32) - 0.5) * (2 / dim)
    positions = flat_positions(settings.window, width)
    sampler = Sampler(counts, settings.sample, settings.window, settings.negatives)
    chunk_tokens = min(CHUNK_TOKENS, len(text.tokens) // MIN_CHUNKS + 1)

    def train_chunk(job: tuple[Integers, float, np.random.Generator]) -> float:
        chosen, done, random = job
        train_blocks(
            inputs.ravel(),
            outputs.ravel(),
            positions.ravel(),
            np.zeros(0 if settings.position_weights is False else positions.size, np.float32),
            sampler.examples(text, chosen, width, random),
            settings.negatives,
            settings.learning_rate * (1 - done) + FINAL_RATE * done,
            new_scratch(width, settings.negatives),
            width,
        )
        return done

    for epoch in range(settings.epochs):
        order = random.permutation(len(text.offsets) - 1)
        offsets = offsets_of(np.diff(text.offsets)[order])
        jobs = (
            (order[first:end], float(epoch + offsets[first] / offsets[-1]) / settings.epochs, random.spawn(1)[0])
            for first, end in blocks(offsets, chunk_tokens)
        )
        for done in in_threads(train_chunk, jobs, threads):
            progress.report(done)
        yield Weights(inputs[:, :dim], outputs[:, :dim], positions[:, :dim])


def _train_gensim(
    text: Segments, counts: Integers, dim: int, settings: TrainSettings, seed: int, threads: int, scratch: Path
) -> Iterator[Weights]:
    from lexloom.learn.gensim_engine import train_epochs  # gensim takes over a second to import

    for inputs, outputs in train_epochs(text, counts, dim, settings, seed, threads, scratch):
        yield Weights(inputs, outputs, flat_positions(settings.window, dim))


class LossProbe:
    """CBOW's loss on a fixed sample of words and negatives, as a share of an untrained model's."""

    def __init__(self, text: Segments, counts: Integers, settings: TrainSettings) -> None:
        random = np.random.default_rng(0)
        sampler = Sampler(counts, settings.sample, settings.window, settings.negatives)
        chosen = random.permutation(len(text.offsets) - 1)[: LOSS_WORDS // 4]
        examples = sampler.examples(text, chosen, 1, random)
        centres = np.flatnonzero(examples.segment_ends - examples.segment_starts > 1)
        centres = random.permutation(centres)[:LOSS_WORDS, None]
        around = centres + np.arange(-settings.window, settings.window + 1)
        inside = (around >= examples.segment_starts[centres]) & (around < examples.segment_ends[centres])
        self._contexts = examples.rows[np.where(inside, around, centres)]
        self._shares = (inside / (inside.sum(axis=1, keepdims=True) - 1)).astype(np.float32)
        self._centres = examples.rows[centres[:, 0]]
        self._negatives = sampler.draw_negatives(64, random)
        self._negatives_per_word = settings.negatives

    def __call__(self, weights: Weights) -> float | None:
        """None if the text has no two words together."""
        if not len(self._centres):
            return None
        with np.errstate(all="ignore"):
            hidden = sum(
                weights.inputs[words] * position * shares[:, None]
                for words, shares, position in zip(self._contexts.T, self._shares.T, weights.positions, strict=True)
            )
            missed = np.logaddexp(0, -np.einsum("ij,ij->i", hidden, weights.outputs[self._centres])).mean()
            scores = hidden @ weights.outputs[self._negatives].T
            mistaken = (np.logaddexp(0, scores) * (self._centres[:, None] != self._negatives)).mean()
        count = self._negatives_per_word
        return float((missed + count * mistaken) / ((1 + count) * np.log(2)))


def train_cbow(
    text: Segments,
    held_out: Segments,
    counts: Integers,
    dim: int,
    settings: TrainSettings,
    seed: int,
    threads: int,
    scratch: Path,
) -> tuple[Weights, list[float | None]]:
    """The trained weights, zero for words that the text lacks, and the held-out loss after each epoch."""
    if not len(text.tokens):
        raise InputError(NO_CONTEXTS)
    training_loss, held_out_loss = (LossProbe(part, counts, settings) for part in (text, held_out))
    if settings.engine == "native":
        epochs = _train_native(text, counts, dim, settings, seed, threads)
    else:
        epochs = _train_gensim(text, counts, dim, settings, seed, threads, scratch)
    losses = []
    for weights in epochs:
        losses.append(held_out_loss(weights))
        finite = np.isfinite(weights.inputs).all() and np.isfinite(weights.outputs).all()
        # A loss that is NaN must fail too, hence the negation.
        if not finite or (len(losses) == settings.epochs and not (training_loss(weights) or 0) < 1.01):
            raise DivergedError(
                f"Training diverged by epoch {len(losses)}, and nothing was published. "
                f"Lower train.learning_rate from {settings.learning_rate}."
            )
    is_absent = np.ones(len(counts), bool)
    for start in range(0, len(text.tokens), CHUNK_TOKENS):
        is_absent[text.tokens[start : start + CHUNK_TOKENS]] = False
    weights.inputs[is_absent] = weights.outputs[is_absent] = 0
    return weights, losses
