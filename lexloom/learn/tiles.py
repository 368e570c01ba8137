"""Small matrix products over scattered rows, tiled to stay in registers.

A matrix here is a flat array and the position at which each of its rows starts. Row counts are multiples
of `TILE`, and `width` is a multiple of the register width. Rows of the `queue` are fetched between tiles.
"""

from collections.abc import Callable

from lexloom._utils.arrays import Floats, Integers
from lexloom._utils.jit import step
from lexloom.learn.fetching import fetch_next
from lexloom.learn.simd import WIDTH, add_to, broadcast, fma, item, load, store, totals

TILE = 4
MANY_REGISTERS = WIDTH == 16  # 32 of them, and not 16
# A tile's sums take half of the registers. A power of two, or LLVM builds each broadcast lane by lane.
WIDE = (4 if MANY_REGISTERS else 2) * WIDTH
Four = tuple[Floats, Floats, Floats, Floats]


@step
def _each_plus(sums: Four, x: Floats, factors: Four) -> Four:
    return (
        fma(x, factors[0], sums[0]),
        fma(x, factors[1], sums[1]),
        fma(x, factors[2], sums[2]),
        fma(x, factors[3], sums[3]),
    )


@step
def _add_rows(out: Floats, rows: Integers, count: int, at: int, sums: Four) -> None:
    """Add the sums to `count` rows of `out` one after another, since two of them may be the same row."""
    add_to(out, item(rows, 0) + at, sums[0])
    if count > 1:
        add_to(out, item(rows, 1) + at, sums[1])
    if count > 2:
        add_to(out, item(rows, 2) + at, sums[2])
    if count > 3:
        add_to(out, item(rows, 3) + at, sums[3])


@step
def _four_rows(rows: Integers, first: int) -> tuple[int, int, int, int]:
    return item(rows, first), item(rows, first + 1), item(rows, first + 2), item(rows, first + 3)


@step
def dot_products(
    out: Floats, a: Floats, a_rows: Integers, b: Floats, b_rows: Integers, width: int, queue: Integers
) -> None:
    """out[i * len(b_rows) + j] = row i of a · row j of b"""
    zero, down = broadcast(0, WIDTH), len(b_rows)
    for i in range(0, len(a_rows), 4 if MANY_REGISTERS else 2):
        for j in range(0, len(b_rows), TILE):
            b0, b1, b2, b3 = _four_rows(b_rows, j)
            fetch_next(queue, width)
            s = t = u = v = zero, zero, zero, zero
            for at in range(0, width, WIDTH):
                z = load(b, b0 + at, WIDTH), load(b, b1 + at, WIDTH), load(b, b2 + at, WIDTH), load(b, b3 + at, WIDTH)
                s = _each_plus(s, load(a, item(a_rows, i) + at, WIDTH), z)
                t = _each_plus(t, load(a, item(a_rows, i + 1) + at, WIDTH), z)
                if MANY_REGISTERS:
                    u = _each_plus(u, load(a, item(a_rows, i + 2) + at, WIDTH), z)
                    v = _each_plus(v, load(a, item(a_rows, i + 3) + at, WIDTH), z)
            store(out, i * down + j, totals(s))
            store(out, (i + 1) * down + j, totals(t))
            if MANY_REGISTERS:
                store(out, (i + 2) * down + j, totals(u))
                store(out, (i + 3) * down + j, totals(v))


def _mixer(lanes: int) -> Callable[..., None]:
    @step
    def mix(
        out: Floats,
        out_rows: Integers,
        factors: Floats,
        strides: tuple[int, int],
        source: Floats,
        source_rows: Integers,
        at: int,
    ) -> None:
        (down, across), zero = strides, broadcast(0, lanes)
        sums = zero, zero, zero, zero
        for k in range(len(source_rows)):
            four = (
                broadcast(item(factors, k * across), lanes),
                broadcast(item(factors, k * across + down), lanes),
                broadcast(item(factors, k * across + 2 * down), lanes),
                broadcast(item(factors, k * across + 3 * down), lanes),
            )
            sums = _each_plus(sums, load(source, item(source_rows, k) + at, lanes), four)
        _add_rows(out, out_rows, TILE, at, sums)

    return mix


_mix_wide, _mix_narrow = _mixer(WIDE), _mixer(WIDTH)


@step
def add_mixtures(
    out: Floats,
    out_rows: Integers,
    factors: Floats,
    strides: tuple[int, int],
    source: Floats,
    source_rows: Integers,
    width: int,
    queue: Integers,
) -> None:
    """row i of out += Σ_k factors[i * strides[0] + k * strides[1]] * row k of source"""
    wide_end = width - width % WIDE
    for at in range(0, wide_end, WIDE):
        for i in range(0, len(out_rows), TILE):
            fetch_next(queue, width)
            _mix_wide(out, out_rows[i:], factors[i * strides[0] :], strides, source, source_rows, at)
    for at in range(wide_end, width, WIDTH):
        for i in range(0, len(out_rows), TILE):
            fetch_next(queue, width)
            _mix_narrow(out, out_rows[i:], factors[i * strides[0] :], strides, source, source_rows, at)


def _convolver(lanes: int) -> Callable[..., None]:
    @step
    def convolve(
        out: Floats, out_rows: Integers, source: Floats, source_rows: Integers, weights: Floats, taps: Integers, at: int
    ) -> None:
        zero = broadcast(0, lanes)
        sums = zero, zero, zero, zero
        third, second, first, _ = _four_rows(taps, 0)
        w = load(weights, first + at, lanes), load(weights, second + at, lanes), load(weights, third + at, lanes), zero
        for k in range(len(source_rows)):
            w = load(weights, item(taps, k + 3) + at, lanes), w[0], w[1], w[2]
            sums = _each_plus(sums, load(source, item(source_rows, k) + at, lanes), w)
        _add_rows(out, out_rows, len(out_rows), at, sums)

    return convolve


_convolve_wide, _convolve_narrow = _convolver(WIDE // 2), _convolver(WIDTH)


@step
def add_convolution(
    out: Floats, out_rows: Integers, source: Floats, source_rows: Integers, weights: Floats, taps: Integers, width: int
) -> None:
    """row i of out += Σ_k row k of source * the row of weights at taps[k - i + 3], for up to TILE rows of out"""
    wide_end = width - width % (WIDE // 2)
    for at in range(0, wide_end, WIDE // 2):
        _convolve_wide(out, out_rows, source, source_rows, weights, taps, at)
    for at in range(wide_end, width, WIDTH):
        _convolve_narrow(out, out_rows, source, source_rows, weights, taps, at)
