"""Train CBOW or skip-gram with either engine, resume it from a checkpoint, and refuse a result that diverged."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Protocol
from zipfile import BadZipFile

import numpy as np

from lexloom._utils import progress
from lexloom._utils.arrays import Floats, Integers, aligned_zeros, blocks, offsets_of
from lexloom._utils.parallel import in_threads
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import Segments
from lexloom.errors import NO_CONTEXTS, DivergedError, InputError
from lexloom.learn import cbow_kernel, skipgram_kernel
from lexloom.learn.examples import Sampler
from lexloom.learn.loss import LossProbe, Weights
from lexloom.learn.simd import padded
from lexloom.learn.training import Training

__all__ = ["Checkpoints", "Training", "initial_weights", "train_word2vec"]

CHUNK_TOKENS = 100_000
MIN_CHUNKS = 16  # so that the rate falls smoothly on a small corpus too
FINAL_RATE = 1e-4
SAFE_STEP = 0.5
MAX_LOSS = 1.5  # times an untrained model's
# Evidence outweighs the decay's prior once a word is trained on much more often than this in an epoch.
DECAY_COUNT, DECAY_POWER = 160, 0.6
OUTPUT_DECAY = 0.15  # of the inputs'. More makes retrainings agree better, but leaves some dimensions unused
SAVING_SHARE = 0.03  # of the time, at most, goes to checkpoints


class Checkpoints(Protocol):
    def load(self, scratch: Path) -> Path | None: ...
    def save(self, write: Callable[[Path], None]) -> None: ...


def initial_weights(words: int, dim: int, window: int, seed: int) -> Weights:
    inputs = (np.random.default_rng(seed).random((words, dim), np.float32) - 0.5) * np.float32(2 / dim)
    positions = np.ones((2 * window + 1, dim), np.float32)
    positions[window] = 0
    return Weights(inputs, np.zeros(inputs.shape, np.float32), positions)


def _decays(training: Training) -> Floats:
    """Return each word's input and output weight decay in turn, or an empty array if decay is off."""
    counts, settings = training.counts, training.settings
    if not settings.weight_decay:
        return np.zeros(0, np.float32)
    uses = (counts if training.evidence is None else training.evidence) * keep_probabilities(counts, settings.sample)
    shares = settings.weight_decay * (1 + uses / DECAY_COUNT) ** -DECAY_POWER
    return np.outer(shares, [1, OUTPUT_DECAY]).astype(np.float32).ravel()


def _native_epochs(training: Training, start: Weights, first_epoch: int) -> Iterator[Weights]:
    text, settings, dim = training.text, training.settings, start.inputs.shape[1]
    width = padded(dim)
    tables = [aligned_zeros(len(table), width) for table in start]
    weights = Weights(*(table[:, :dim] for table in tables))
    for table, values in zip(weights, start, strict=True):
        table[:] = values
    inputs, outputs, positions = (table.ravel() for table in tables)
    drawn = skipgram_kernel.SHARED_NEGATIVES if training.skipgram else settings.negatives
    sampler = Sampler(training.counts, settings.sample, settings.window, drawn)
    decays = _decays(training)
    # Small steps can bear more copies of a word in a block, unless position weights magnify them.
    max_copies = 1 if settings.position_weights else max(SAFE_STEP / (settings.learning_rate * settings.window), 1)

    def train_chunk(job: tuple[Integers, float, np.random.Generator]) -> float:
        chosen, done, random = job
        examples = sampler.examples(text, chosen, width, random)
        rate = settings.learning_rate * (1 - done) + FINAL_RATE * done
        if training.skipgram:
            space = skipgram_kernel.new_scratch(width, settings.window)
            skipgram_kernel.train_blocks(inputs, outputs, examples, settings.negatives, rate, space, width)
        else:
            steps = np.zeros(positions.size if settings.position_weights else 0, np.float32)
            scratch = cbow_kernel.new_scratch(width, settings.window, settings.negatives, max_copies)
            cbow_kernel.train_blocks(
                inputs, outputs, positions, steps, decays, examples, settings.negatives, rate, scratch, width
            )
        return done

    for epoch in range(first_epoch, settings.epochs):
        random = np.random.default_rng([training.seed, epoch + 1])  # its own, so that resuming changes nothing
        order = training.order(epoch, random)
        offsets = offsets_of(np.diff(text.offsets)[order])
        chunk_tokens = min(CHUNK_TOKENS, int(offsets[-1]) // MIN_CHUNKS + 1)
        jobs = (
            (order[first:end], float(epoch + offsets[first] / offsets[-1]) / settings.epochs, random.spawn(1)[0])
            for first, end in blocks(offsets, chunk_tokens)
        )
        for done in in_threads(train_chunk, jobs, training.threads):
            progress.report(done)
        yield weights


def _epochs(training: Training, start: Weights, first_epoch: int) -> Iterator[Weights]:
    if training.settings.engine == "native":
        return _native_epochs(training, start, first_epoch)
    from lexloom.learn.gensim_engine import gensim_epochs  # gensim takes over a second to import

    return gensim_epochs(training, start, first_epoch)


def _write_checkpoint(weights: Weights, losses: list[float | None], file: Path) -> None:
    with file.open("wb") as out:
        np.savez(out, *weights, np.array(losses, float))


def _read_checkpoint(file: Path) -> tuple[Weights, list[float | None]] | None:
    try:
        with np.load(file) as saved:
            inputs, outputs, positions, losses = saved.values()
    except (ValueError, EOFError, BadZipFile):  # damaged by a power cut
        return None
    return Weights(inputs, outputs, positions), [None if np.isnan(loss) else float(loss) for loss in losses]


def train_word2vec(
    training: Training, start: Weights, held_out: Segments, checkpoints: Checkpoints | None = None, every: float = 0
) -> tuple[Weights, list[float | None]]:
    """Return the trained weights and each epoch's held-out loss. Checkpoints are at least `every` seconds apart."""
    settings = training.settings
    if not len(training.text.tokens):
        raise InputError(NO_CONTEXTS)
    training_loss, held_out_loss = (
        LossProbe(part, training.counts, settings, training.skipgram) for part in (training.text, held_out)
    )
    saved = checkpoints.load(training.scratch) if checkpoints else None
    weights, losses = (_read_checkpoint(saved) if saved else None) or (start, [])
    due = time.monotonic() + every
    for weights in _epochs(training, weights, len(losses)):  # noqa: B020
        losses.append(held_out_loss(weights))
        is_last, is_finite = len(losses) == settings.epochs, all(np.isfinite(table.sum()) for table in weights)
        # A loss that is NaN must fail too, hence the negation.
        if not is_finite or (is_last and not (training_loss(weights) or 0) < MAX_LOSS):
            raise DivergedError(
                f"Training diverged by epoch {len(losses)}, and nothing was published. "
                f"Lower train.learning_rate from {settings.learning_rate}."
            )
        if checkpoints and not is_last and (began := time.monotonic()) >= due:
            checkpoints.save(partial(_write_checkpoint, weights, losses))
            due = time.monotonic() + max(every, (time.monotonic() - began) / SAVING_SHARE)
    return weights, losses
