"""Small matrix products over scattered rows, tiled to stay in registers.

A matrix here is a flat array and the position at which each of its rows starts. Row counts are multiples
of `TILE`, and `width` is a multiple of the register width.
"""

from collections.abc import Callable

from lexloom.arrays import Floats, Integers
from lexloom.jit import step
from lexloom.learn.simd import WIDTH, broadcast, fma, item, load, store, totals

TILE = 4
# A tile's sums take half of the registers. A power of two, or LLVM builds each broadcast lane by lane.
WIDE = (4 if WIDTH == 16 else 2) * WIDTH


@step
def dot_products(out: Floats, a: Floats, a_rows: Integers, b: Floats, b_rows: Integers, width: int) -> None:
    """out[i * len(b_rows) + j] = row i of a · row j of b"""
    for i in range(0, len(a_rows), 2):
        a0, a1 = item(a_rows, i), item(a_rows, i + 1)
        for j in range(0, len(b_rows), TILE):
            b0, b1, b2, b3 = item(b_rows, j), item(b_rows, j + 1), item(b_rows, j + 2), item(b_rows, j + 3)
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = broadcast(0, WIDTH)
            for at in range(0, width, WIDTH):
                x, y = load(a, a0 + at, WIDTH), load(a, a1 + at, WIDTH)
                z = load(b, b0 + at, WIDTH)
                s0, t0 = fma(x, z, s0), fma(y, z, t0)
                z = load(b, b1 + at, WIDTH)
                s1, t1 = fma(x, z, s1), fma(y, z, t1)
                z = load(b, b2 + at, WIDTH)
                s2, t2 = fma(x, z, s2), fma(y, z, t2)
                z = load(b, b3 + at, WIDTH)
                s3, t3 = fma(x, z, s3), fma(y, z, t3)
            store(out, i * len(b_rows) + j, totals((s0, s1, s2, s3)))
            store(out, (i + 1) * len(b_rows) + j, totals((t0, t1, t2, t3)))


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
        down, across = strides
        for i in range(0, len(out_rows), TILE):
            s0 = s1 = s2 = s3 = broadcast(0, lanes)
            for k in range(len(source_rows)):
                x = load(source, item(source_rows, k) + at, lanes)
                first = i * down + k * across
                s0 = fma(broadcast(item(factors, first), lanes), x, s0)
                s1 = fma(broadcast(item(factors, first + down), lanes), x, s1)
                s2 = fma(broadcast(item(factors, first + 2 * down), lanes), x, s2)
                s3 = fma(broadcast(item(factors, first + 3 * down), lanes), x, s3)
            # One row after another, since two of them may be the same row.
            to = item(out_rows, i) + at
            store(out, to, load(out, to, lanes) + s0)
            to = item(out_rows, i + 1) + at
            store(out, to, load(out, to, lanes) + s1)
            to = item(out_rows, i + 2) + at
            store(out, to, load(out, to, lanes) + s2)
            to = item(out_rows, i + 3) + at
            store(out, to, load(out, to, lanes) + s3)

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
) -> None:
    """row i of out += Σ_k factors[i * strides[0] + k * strides[1]] * row k of source"""
    wide_end = width - width % WIDE
    for at in range(0, wide_end, WIDE):
        _mix_wide(out, out_rows, factors, strides, source, source_rows, at)
    for at in range(wide_end, width, WIDTH):
        _mix_narrow(out, out_rows, factors, strides, source, source_rows, at)
