"""Skip-gram with negative sampling, a block of centre words at a time.

A block's negatives and all the words that it reaches are one list of output rows, so that the step is the same
three small matrix products as CBOW's. Each of a centre's contexts counts the negatives once.
"""

from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Floats, Integers, aligned_zeros
from lexloom._utils.jit import kernel, step
from lexloom.learn.examples import BLOCK, Examples
from lexloom.learn.fetching import enqueue, fetch_rest, new_queue
from lexloom.learn.simd import broadcast, clip, item, load, padded, store, total
from lexloom.learn.steps import add_scaled, centre_weights, differs, reach, sigmoid
from lexloom.learn.tiles import TILE, add_mixtures, dot_products

SHARED_NEGATIVES = 16  # drawn for a block, and weighted to count as `train.negatives`
MAX_NEGATIVE_ERROR = 32.0  # for one negative in one block, or repetitive text could diverge


class Scratch(NamedTuple):
    hidden: Floats  # BLOCK rows: the centres' input vectors, before they move
    errors: Floats  # BLOCK columns, with a row for each target
    targets: Integers  # the negatives' rows, then those of the words in reach
    centres: Floats
    spans: Floats  # where each centre's reach starts, then where each ends, then each one's own position
    rows: Integers
    queue: Integers


def new_scratch(width: int, window: int) -> Scratch:
    most = SHARED_NEGATIVES + padded(BLOCK + 2 * window, TILE)
    hidden, errors, centres, spans = (
        aligned_zeros(*shape).ravel() for shape in [(BLOCK, width), (most, BLOCK), (1, BLOCK), (3, BLOCK)]
    )
    queue = new_queue(2 * BLOCK + SHARED_NEGATIVES)
    return Scratch(hidden, errors, np.zeros(most, np.int64), centres, spans, np.arange(BLOCK) * width, queue)


@step
def _find_errors(targets: Integers, centres: Integers, negatives: float, rate: float, scratch: Scratch) -> None:
    """Turn the scores in `scratch.errors` into rate * (label - predicted probability)."""
    zero, one = broadcast(0, BLOCK), broadcast(1, BLOCK)
    low, high, own = (
        load(scratch.spans, 0, BLOCK),
        load(scratch.spans, BLOCK, BLOCK),
        load(scratch.spans, 2 * BLOCK, BLOCK),
    )
    weights = centre_weights(centres, scratch.centres, 1)
    pairs = (high - low - one) * broadcast(negatives / SHARED_NEGATIVES, BLOCK)
    for row in range(len(targets)):
        predicted = sigmoid(load(scratch.errors, row * BLOCK, BLOCK))
        if row < SHARED_NEGATIVES:
            error = predicted * pairs * weights * differs(scratch.centres, item(targets, row))
            error = error * broadcast(-rate * MAX_NEGATIVE_ERROR / max(total(error), MAX_NEGATIVE_ERROR), BLOCK)
        else:
            position = broadcast(row - SHARED_NEGATIVES, BLOCK)
            inside = clip(position - low + one, zero, one) * clip(high - position, zero, one)
            error = (one - predicted) * inside * clip((position - own) * (position - own), zero, one) * weights
            error = error * broadcast(rate, BLOCK)
        store(scratch.errors, row * BLOCK, error)


@kernel
def train_blocks(
    inputs: Floats, outputs: Floats, examples: Examples, negatives: int, rate: float, scratch: Scratch, width: int
) -> None:
    """One gradient step for each block of `examples`, which has SHARED_NEGATIVES negatives for each."""
    _train_blocks(inputs, outputs, examples, negatives, rate, scratch, width)


@step
def _train_blocks(
    inputs: Floats, outputs: Floats, examples: Examples, negatives: int, rate: float, scratch: Scratch, width: int
) -> None:
    last_row, queue = len(examples.rows) - 1, scratch.queue
    for block in range(len(examples.radii)):
        start, radius = block * BLOCK, item(examples.radii, block)
        centres = examples.rows[start : start + BLOCK]
        first, end = reach(examples, start, radius)[0], reach(examples, start + BLOCK - 1, radius)[1]
        targets = scratch.targets[: SHARED_NEGATIVES + (end - first + TILE - 1) // TILE * TILE]
        for row in range(len(targets)):
            drawn, near = block * SHARED_NEGATIVES + row, min(first + row - SHARED_NEGATIVES, last_row)
            targets[row] = item(examples.negatives, drawn) if row < SHARED_NEGATIVES else item(examples.rows, near)
        enqueue(queue, inputs, examples.rows[start + BLOCK :][:BLOCK])
        enqueue(queue, outputs, examples.negatives[(block + 1) * SHARED_NEGATIVES :][:SHARED_NEGATIVES])
        enqueue(queue, outputs, examples.rows[end:][:BLOCK])
        scratch.hidden[:] = 0
        for centre in range(BLOCK):
            low, high = reach(examples, start + centre, radius)
            scratch.spans[centre], scratch.spans[BLOCK + centre] = low - first, high - first
            scratch.spans[2 * BLOCK + centre] = start + centre - first
            add_scaled(scratch.hidden, centre * width, 1, inputs, item(centres, centre), width)
        dot_products(scratch.errors, outputs, targets, scratch.hidden, scratch.rows, width, queue)
        _find_errors(targets, centres, negatives, rate, scratch)
        add_mixtures(inputs, centres, scratch.errors, (1, BLOCK), outputs, targets, width, queue)
        add_mixtures(outputs, targets, scratch.errors, (BLOCK, 1), scratch.hidden, scratch.rows, width, queue)
        fetch_rest(queue, width)
