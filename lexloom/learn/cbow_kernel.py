"""CBOW with negative sampling, a block of centre words at a time.

The centres of a block share their negatives and their window radius. Scores and both gradients are then
three small matrix products that stay in cache, where a pair at a time would wait on memory.
"""

from typing import NamedTuple

import numpy as np

from lexloom._utils.arrays import Floats, Integers, aligned_zeros
from lexloom._utils.jit import kernel, step
from lexloom.learn.examples import BLOCK, Examples
from lexloom.learn.fetching import enqueue, fetch_rest, new_queue
from lexloom.learn.simd import WIDTH, address, broadcast, clip, fma, item, load, padded, prefetch, store, total
from lexloom.learn.steps import add_scaled, centre_weights, differs, reach, scale, sigmoid
from lexloom.learn.tiles import TILE, add_convolution, add_mixtures, dot_products

# On repetitive text a block pushes one row the same way many times over, which makes training diverge.
# So a block's errors on negatives sum to this at most, and each word gets an equal part of it.
MAX_NEGATIVE_ERROR = 64.0
# Every word trains the position weights, so one block in several is enough, with small, clipped steps.
POSITION_PERIOD = 8
POSITION_RATE = 0.04
MAX_POSITION_STEP = 0.01
# Every block reads all the position weights, so a thread trains its own copy and merges it after this many blocks.
# With a long period, many threads would each make the same correction, and their sum would overshoot.
MERGE_PERIOD = 64


class Scratch(NamedTuple):
    hidden: Floats  # BLOCK rows: each centre's mean context
    change: Floats  # BLOCK rows: what to add to each centre's context words
    errors: Floats  # BLOCK columns, with a row for each negative and then one for the centres themselves
    shares: Floats  # 1 / the number of contexts, or 0 for a centre without any
    centres: Floats
    rows: Integers  # where the rows of `hidden` and `change` start
    taps: Integers
    queue: Integers
    positions: Floats  # this thread's copy of the position weights
    last_merged: Floats  # that copy as it was after the last merge
    max_copies: float


def new_scratch(width: int, window: int, negatives: int, max_copies: float = 1) -> Scratch:
    shapes = [(BLOCK, width), (BLOCK, width), (padded(negatives, TILE) + 1, BLOCK), (1, BLOCK), (1, BLOCK)]
    hidden, change, errors, shares, centres = (aligned_zeros(*shape).ravel() for shape in shapes)
    taps, queue = np.zeros(2 * (window + TILE - 1) + 1, np.int64), new_queue(2 * BLOCK + padded(negatives, TILE))
    positions, last_merged = (aligned_zeros(2 * window + 1, width).ravel() for _ in range(2))
    rows = np.arange(BLOCK) * width
    return Scratch(
        hidden, change, errors, shares, centres, rows, taps, queue, positions, last_merged, float(max_copies)
    )


@step
def _set_taps(taps: Integers, radius: int, step: int, width: int) -> None:
    """List where the position weights' rows start, for the offsets within `radius`. A `step` of -1 reverses them.

    Both ends are padded with the middle row, which is zero, so that a tile may read past the radius.
    """
    middle = (len(taps) - 2 * (TILE - 1)) // 2
    for tap in range(2 * (radius + TILE - 1) + 1):
        offset = tap - radius - (TILE - 1)
        taps[tap] = (middle + (step * offset if abs(offset) <= radius else 0)) * width


@step
def _average_contexts(
    inputs: Floats, positions: Floats, examples: Examples, start: int, radius: int, scratch: Scratch, width: int
) -> None:
    _set_taps(scratch.taps, radius, 1, width)
    scratch.hidden[:] = 0
    first = start
    while first < start + BLOCK:  # a few centres of one segment at a time
        end = min(first + TILE, item(examples.segment_ends, first), start + BLOCK)
        low, high = reach(examples, first, radius)[0], reach(examples, end - 1, radius)[1]
        rows, taps = scratch.rows[first - start : end - start], scratch.taps[low - first + radius :]
        add_convolution(scratch.hidden, rows, inputs, examples.rows[low:high], positions, taps, width)
        first = end
    for centre in range(BLOCK):
        low, high = reach(examples, start + centre, radius)
        share = scratch.shares[centre] = 1 / (high - low - 1) if high - low > 1 else 0
        scale(scratch.hidden, centre * width, share, width)


@step
def _find_errors(
    outputs: Floats, centres: Integers, negatives: Integers, used: int, rate: float, scratch: Scratch, width: int
) -> None:
    """Fill `scratch.errors` with rate * (label - predicted probability)."""
    errors, own = scratch.errors, len(negatives) * BLOCK
    dot_products(errors, outputs, negatives, scratch.hidden, scratch.rows, width, scratch.queue)
    for centre in range(BLOCK):
        row, product = item(centres, centre), broadcast(0, WIDTH)
        for at in range(0, width, WIDTH):
            hidden = load(scratch.hidden, centre * width + at, WIDTH)
            product = fma(load(outputs, row + at, WIDTH), hidden, product)
        errors[own + centre] = total(product)
    zero, one = broadcast(0, BLOCK), broadcast(1, BLOCK)
    has_context = clip(load(scratch.shares, 0, BLOCK) * broadcast(1e6, BLOCK), zero, one)
    weights = has_context * centre_weights(centres, scratch.centres, scratch.max_copies)
    store(errors, own, (one - sigmoid(load(errors, own, BLOCK))) * weights * broadcast(rate, BLOCK))
    # A common word is often drawn more than once, and all its draws push it the same way.
    for negative in range(len(negatives)):
        draws = 0
        for other in range(used):
            draws += item(negatives, other) == item(negatives, negative)
        limit = MAX_NEGATIVE_ERROR / (max(used, BLOCK) * max(draws, 1))
        error = sigmoid(load(errors, negative * BLOCK, BLOCK)) * weights
        error = error * differs(scratch.centres, item(negatives, negative))
        factor = -rate * limit / max(total(error), limit) if negative < used else 0
        store(errors, negative * BLOCK, error * broadcast(factor, BLOCK))


@step
def _find_position_steps(
    steps: Floats, inputs: Floats, examples: Examples, start: int, radius: int, change: Floats, width: int
) -> None:
    middle = len(steps) // width // 2
    for centre in range(BLOCK):
        low, high = reach(examples, start + centre, radius)
        for context in range(low, high):
            row, to = item(examples.rows, context), (middle + context - start - centre) * width
            for at in range(0, width, WIDTH):
                word, wanted = load(inputs, row + at, WIDTH), load(change, centre * width + at, WIDTH)
                store(steps, to + at, fma(word, wanted, load(steps, to + at, WIDTH)))


@step
def _move_positions(positions: Floats, steps: Floats, radius: int, width: int) -> None:
    middle = len(steps) // width // 2
    rate, zero = broadcast(POSITION_RATE, WIDTH), broadcast(0, WIDTH)
    limit = broadcast(MAX_POSITION_STEP, WIDTH)
    for offset in range(middle - radius, middle + radius + 1):
        for at in range(offset * width, (offset + 1) * width, WIDTH):
            if offset != middle:
                move = clip(load(steps, at, WIDTH) * rate, zero - limit, limit)
                store(positions, at, load(positions, at, WIDTH) + move)
            store(steps, at, zero)


@step
def _merge_positions(shared: Floats, scratch: Scratch) -> None:
    """Add the other threads' changes since the last merge to this thread's copy, and share the result."""
    for at in range(0, len(shared), WIDTH):
        others = load(shared, at, WIDTH) - load(scratch.last_merged, at, WIDTH)
        merged = load(scratch.positions, at, WIDTH) + others
        store(shared, at, merged)
        store(scratch.positions, at, merged)
        store(scratch.last_merged, at, merged)


@step
def _move_contexts(
    inputs: Floats, positions: Floats, examples: Examples, start: int, radius: int, scratch: Scratch, width: int
) -> None:
    """Give each context word the whole change of every centre that it helped to predict, as word2vec does."""
    _set_taps(scratch.taps, radius, -1, width)
    first, last = reach(examples, start, radius)[0], reach(examples, start + BLOCK - 1, radius)[1]
    while first < last:
        end = min(first + TILE, item(examples.segment_ends, first), last)
        low, high = max(reach(examples, first, radius)[0], start), reach(examples, end - 1, radius)[1]
        rows, taps = scratch.rows[low - start : high - start], scratch.taps[low - first + radius :]
        add_convolution(inputs, examples.rows[first:end], scratch.change, rows, positions, taps, width)
        first = end


@step
def _shrink_centres(table: Floats, decays: Floats, centres: Integers, rate: float, shares: Floats, width: int) -> None:
    """Apply weight decay to the rows of the centres that have a context."""
    if len(decays) == 0:
        return
    for centre in range(BLOCK):
        if item(shares, centre):
            row = item(centres, centre)
            scale(table, row, 1 - rate * item(decays, row // width * 2), width)


@kernel
def train_blocks(
    inputs: Floats,
    outputs: Floats,
    positions: Floats,
    position_steps: Floats,
    decays: Floats,
    examples: Examples,
    negatives_used: int,
    rate: float,
    scratch: Scratch,
    width: int,
) -> None:
    """Take one gradient step for each block of `examples`. Threads may share the weights, but not the scratch space.

    The weights are flat arrays with rows of `width` floats. `positions` has a row for each offset from -window to
    window, and the middle one is zero. `position_steps` holds zeros of the same size, or is empty to freeze the
    position weights. `decays` is empty, or has two numbers for each word: the shares that its input and output rows
    lose, at a rate of 1, whenever it is a centre.
    """
    scratch.positions[:] = positions
    scratch.last_merged[:] = positions
    _train_blocks(inputs, outputs, positions, position_steps, decays, examples, negatives_used, rate, scratch, width)


@step
def _train_blocks(
    inputs: Floats,
    outputs: Floats,
    shared_positions: Floats,
    position_steps: Floats,
    decays: Floats,
    examples: Examples,
    negatives_used: int,
    rate: float,
    scratch: Scratch,
    width: int,
) -> None:
    hidden, change, errors, rows, queue = scratch.hidden, scratch.change, scratch.errors, scratch.rows, scratch.queue
    positions, learns_positions = scratch.positions, len(position_steps) > 0
    count = len(errors) // BLOCK - 1
    window = len(positions) // width // 2
    for block in range(len(examples.radii)):
        start, radius = block * BLOCK, item(examples.radii, block)
        centres = examples.rows[start : start + BLOCK]
        negatives = examples.negatives[block * count : (block + 1) * count]
        following = examples.rows[start + BLOCK :]
        enqueue(queue, inputs, following[window : window + BLOCK])
        enqueue(queue, outputs, examples.negatives[(block + 1) * count : (block + 2) * count])
        enqueue(queue, outputs, following[:BLOCK])
        if len(decays) > 0:
            for centre in range(BLOCK):
                prefetch(address(decays, item(centres, centre) // width * 2))
        _average_contexts(inputs, positions, examples, start, radius, scratch, width)
        _find_errors(outputs, centres, negatives, negatives_used, rate, scratch, width)
        for centre in range(BLOCK):
            error, row = broadcast(errors[count * BLOCK + centre], WIDTH), item(centres, centre)
            for at in range(0, width, WIDTH):
                store(change, centre * width + at, load(outputs, row + at, WIDTH) * error)
        add_mixtures(change, rows, errors, (1, BLOCK), outputs, negatives, width, queue)
        add_mixtures(outputs, negatives, errors, (BLOCK, 1), hidden, rows, width, queue)
        fetch_rest(queue, width)
        for centre in range(BLOCK):
            add_scaled(outputs, item(centres, centre), errors[count * BLOCK + centre], hidden, centre * width, width)
        _shrink_centres(outputs, decays[1:], centres, rate, scratch.shares, width)
        moves_positions = learns_positions and block % POSITION_PERIOD == 0
        if moves_positions:
            _find_position_steps(position_steps, inputs, examples, start, radius, change, width)
        _move_contexts(inputs, positions, examples, start, radius, scratch, width)
        if moves_positions:
            _move_positions(positions, position_steps, radius, width)
        _shrink_centres(inputs, decays, centres, rate, scratch.shares, width)
        is_last = block == len(examples.radii) - 1
        if learns_positions and (is_last or (block + 1) % MERGE_PERIOD == 0):
            _merge_positions(shared_positions, scratch)
