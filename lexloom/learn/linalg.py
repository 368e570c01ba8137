"""Products of tall matrices, a block of rows to a thread.

The blocks do not depend on the number of threads, so the results do not either, as long as BLAS uses one thread.
"""

from collections.abc import Callable

import numpy as np

from lexloom._utils.arrays import Flags, Floats, aligned_zeros, row_lengths, row_slices
from lexloom._utils.parallel import for_each, in_threads

BLOCK_ROWS = 4096


def fill_rows(out: Floats, block_of: Callable[[slice], Floats], threads: int) -> Floats:
    """Fill `out` a block of rows at a time, so that no temporary array is as large as it."""

    def fill(rows: slice) -> None:
        out[rows] = block_of(rows)

    for_each(fill, row_slices(len(out), BLOCK_ROWS), threads)
    return out


def centred(view: Floats, seen: Flags, threads: int) -> Floats:
    """Subtract the mean and scale rows to unit length, in place. Words not `seen` are zero, and count for nothing."""
    mean = (seen.astype(np.float32) @ view) / np.float32(max(int(seen.sum()), 1))

    def centre(rows: slice) -> None:
        view[rows] -= mean
        view[rows] *= np.where(seen[rows], 1 / row_lengths(view[rows]), 0)[:, None]

    for_each(centre, row_slices(len(view), BLOCK_ROWS), threads)
    return view


def product(tall: Floats, small: Floats, threads: int, out: Floats | None = None) -> Floats:
    """`tall @ small`, worked out in float32. `out` may be `tall` itself, which saves fresh memory and its time."""
    result = np.empty((len(tall), small.shape[1]), np.float32) if out is None else out
    small = small.astype(np.float32)
    return fill_rows(result, lambda rows: tall[rows].astype(np.float32, copy=False) @ small, threads)


def inner(a: Floats, b: Floats, threads: int, emphasis: Floats | None = None) -> Floats:
    """`a.T @ b`, summed over blocks in float64, with each row counted `emphasis` times."""

    def of_block(rows: slice) -> Floats:
        return (a[rows] if emphasis is None else a[rows] * emphasis[rows, None]).T @ b[rows]

    start: Floats = np.zeros((a.shape[1], b.shape[1]))
    return sum(in_threads(of_block, row_slices(len(a), BLOCK_ROWS), threads), start)


def ridge_solution(gram: Floats, moments: Floats, ridge: float) -> Floats:
    """Solve ridge regression's normal equations. The penalty is `ridge` times the mean of `gram`'s diagonal."""
    penalty = np.eye(len(gram)) * (ridge * np.trace(gram) / len(gram) + 1e-12)
    return np.linalg.solve(gram + penalty, moments).astype(np.float32)


def ridge_map(features: Floats, targets: Floats, ridge: float, threads: int, emphasis: Floats | None = None) -> Floats:
    """The matrix that best takes `features` to `targets`."""
    gram, moments = (inner(features, other, threads, emphasis) for other in (features, targets))
    return ridge_solution(gram, moments, ridge)


def conjugate_gradients(times: Callable[[Floats], Floats], residual: Floats, inverse: Floats, steps: int) -> Floats:
    """Solve `times(x) = residual` for each column, overwriting `residual`. `inverse` is that of the diagonal."""

    def dots(a: Floats, b: Floats) -> Floats:
        sums: Floats = np.einsum("ij,ij->j", a, b)
        return sums.clip(min=1e-30)

    solution = np.zeros_like(residual)
    direction = np.multiply(residual, inverse, out=aligned_zeros(*residual.shape))
    size = dots(residual, direction)
    for _ in range(steps):
        image = times(direction)
        length = size / dots(direction, image)
        solution += length * direction
        residual -= length * image
        np.multiply(residual, inverse, out=image)
        size, before = dots(residual, image), size
        direction *= size / before
        direction += image
    return solution


def principal_axes(tall: Floats, threads: int, emphasis: Floats | None = None) -> tuple[Floats, Floats]:
    """The singular values, largest first, and the right singular vectors as columns with fixed signs."""
    squares, axes = np.linalg.eigh(inner(tall, tall, threads, emphasis))
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return np.sqrt(np.maximum(squares[::-1], 0)), axes[:, ::-1]


def spread(tall: Floats, power: float, threads: int, emphasis: Floats | None = None) -> Floats:
    """The symmetric map that stretches each principal axis by a power of its strength, relative to the mean."""
    values, axes = principal_axes(tall, threads, emphasis)
    strengths = (values / max(float(values.mean()), 1e-30)).clip(min=0.3)  # weaker ones are noise, not to be magnified
    result: Floats = ((axes * strengths**power) @ axes.T).astype(np.float32)
    return result


def reduced(
    tall: Floats, dim: int, power: float, threads: int, emphasis: Floats | None = None, out: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return U·Σ^power for the `dim` largest singular values, and those values.

    `emphasis` weighs the rows when the axes are chosen. `out` may be `tall` itself, if no dimension is dropped.
    """
    values, axes = (part[..., :dim] for part in principal_axes(tall, threads, emphasis))
    # Below this, float32 has only noise left, which a power under 1 would magnify.
    real = values > values[0] * 1e-3
    factors = np.zeros_like(values)
    factors[real] = values[real] ** (power - 1)
    return product(tall, axes * factors, threads, out), values
