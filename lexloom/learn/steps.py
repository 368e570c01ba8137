"""The parts that the CBOW and skip-gram kernels share. A vector of BLOCK lanes has one for each centre."""

from lexloom._utils.arrays import Floats, Integers
from lexloom._utils.jit import step
from lexloom.learn.examples import BLOCK, Examples
from lexloom.learn.simd import WIDTH, broadcast, clip, fma, item, load, store


@step
def add_scaled(out: Floats, to: int, factor: float, source: Floats, row: int, width: int) -> None:
    for at in range(0, width, WIDTH):
        moved = fma(broadcast(factor, WIDTH), load(source, row + at, WIDTH), load(out, to + at, WIDTH))
        store(out, to + at, moved)


@step
def scale(table: Floats, row: int, factor: float, width: int) -> None:
    for at in range(row, row + width, WIDTH):
        store(table, at, load(table, at, WIDTH) * broadcast(factor, WIDTH))


@step
def reach(examples: Examples, position: int, radius: int) -> tuple[int, int]:
    """The positions within `radius` that lie in the same segment."""
    low, high = item(examples.segment_starts, position), item(examples.segment_ends, position)
    return max(low, position - radius), min(high, position + radius + 1)


@step
def sigmoid(x: Floats) -> Floats:
    """(1 + tanh(x / 2)) / 2, with tanh by its continued fraction. Right to 1e-4."""
    half = broadcast(0.5, BLOCK)
    y = clip(x * half, broadcast(-4.9, BLOCK), broadcast(4.9, BLOCK))
    square, last = y * y, broadcast(135135, BLOCK)
    above = fma(fma(square + broadcast(378, BLOCK), square, broadcast(17325, BLOCK)), square, last)
    below = fma(broadcast(28, BLOCK), square, broadcast(3150, BLOCK))
    below = fma(fma(below, square, broadcast(62370, BLOCK)), square, last)
    result: Floats = fma(y * above / below, half, half)
    return result


@step
def differs(centres: Floats, row: int) -> Floats:
    """0 for each centre that is this word, and 1 for the others."""
    gap = load(centres, 0, BLOCK) - broadcast(row, BLOCK)
    result: Floats = clip(gap * gap, broadcast(0, BLOCK), broadcast(1, BLOCK))
    return result


@step
def centre_weights(centres: Integers, as_floats: Floats, most: float) -> Floats:
    """Weigh the centres so that a word's copies sum to `most` or less, or repetitive text would diverge.

    This also copies `centres` into `as_floats`.
    """
    for centre in range(BLOCK):
        as_floats[centre] = item(centres, centre)
    copies = broadcast(BLOCK, BLOCK)
    for centre in range(BLOCK):
        copies = copies - differs(as_floats, item(centres, centre))
    result: Floats = clip(broadcast(most, BLOCK) / copies, broadcast(0, BLOCK), broadcast(1, BLOCK))
    return result
