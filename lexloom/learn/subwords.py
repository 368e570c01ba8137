"""What a word's form says about its vector: ridge regression on character n-grams.

This takes seconds after training, where fastText spends most of its time on n-grams during it.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy import sparse

from lexloom import progress
from lexloom.arrays import Flags, Floats, Integers, filled_rows, unit_rows
from lexloom.errors import DivergedError
from lexloom.learn.linalg import PANEL, product, sparse_product, spread
from lexloom.model.ngrams import ALPHABET_SIZES, NgramTable, ngrams_of
from lexloom.parallel import for_each

TABLE_RIDGE, TABLE_STEPS = 3.0, 8
TABLE_FEATURES = pl.col("len") ** -0.35
TABLE_ROWS = 250_000
CALIBRATION, CALIBRATION_WORDS = 0.75, 20_000


class FormRidge:
    """Solved in the dual, with an unknown per word. An n-gram that only one word has adds 1 to the diagonal."""

    def __init__(self, words: pl.Series, sizes: range, feature: pl.Expr, threads: int, most: int | None = None) -> None:
        """`feature` gives each `ngram` its weight, given the number of words that have it as `len`."""
        pairs = ngrams_of(words, sizes)
        weighted = pairs.group_by("ngram").len().with_columns(feature=feature.cast(pl.Float32))
        weighted = weighted.filter(pl.col("feature") > 0).sort(-pl.col("len").cast(pl.Int64), "ngram")
        shared = weighted.filter(pl.col("len") > 1)[:most]
        cells = pairs.join(weighted.with_row_index("column"), on="ngram", maintain_order="left")
        is_shared = cells["column"] < len(shared)
        rows, columns = (cells[name].filter(is_shared).cast(pl.Int32).to_numpy() for name in ("word", "column"))
        self.ngrams, self.scales = shared["ngram"], shared["feature"].to_numpy()
        self._features = sparse.csr_array((self.scales[columns], (rows, columns)), (len(words), len(shared)))
        self._transposed = self._features.T.tocsr()
        self._own: Integers = np.bincount(cells["word"].filter(~is_shared).to_numpy(), minlength=len(words))
        self._threads = threads

    def _by_panels(self, work: Callable[[Floats, int], Floats], given: Floats, rows: int) -> Floats:
        """Columns are independent. A few at a time take less memory, and each thread can have its own."""
        panels = np.array_split(np.arange(given.shape[1]), -(-given.shape[1] // PANEL))
        result, each = np.empty((rows, given.shape[1]), np.float32), max(self._threads // len(panels), 1)

        def fill(columns: Integers) -> None:
            some = slice(columns[0], columns[-1] + 1)
            result[:, some] = work(np.ascontiguousarray(given[:, some]), each)

        for_each(fill, panels, min(self._threads, len(panels)))
        return result

    def _through(self, features: sparse.csr_array, duals: Floats, threads: int) -> Floats:
        return sparse_product(features, sparse_product(self._transposed, duals, threads), threads)

    def solve(self, targets: Floats, ridge: float, fitted: Flags, steps: int) -> Floats:
        """Preconditioned conjugate gradients. Only the `fitted` words take part."""
        diagonal = (self._own + ridge).astype(np.float32)[:, None]
        inverse = fitted[:, None] / (diagonal + self._features.power(2).sum(axis=1)[:, None])

        def dots(a: Floats, b: Floats) -> Floats:
            sums: Floats = np.einsum("ij,ij->j", a, b)
            return sums.clip(min=1e-30)

        def solved(part: Floats, threads: int) -> Floats:
            duals, residual = np.zeros_like(part), part.copy()
            direction = residual * inverse
            size = dots(residual, direction)
            for _ in range(steps):
                image = self._through(self._features, direction, threads)
                image += diagonal * direction
                length = size / dots(direction, image)
                duals += length * direction
                residual -= length * image
                np.multiply(residual, inverse, out=image)
                size, before = dots(residual, image), size
                direction *= size / before
                direction += image
            return duals

        progress.report(0.4)
        return self._by_panels(solved, targets, len(targets))

    def coefficients(self, duals: Floats) -> Floats:
        return sparse_product(self._transposed, duals, self._threads)

    def _with_own(self, vectors: Floats, wanted: Flags | slice, own: Floats) -> Floats:
        features, factors = self._features[wanted], own.astype(np.float32)[wanted][:, None]
        return self._by_panels(
            lambda part, threads: self._through(features, part, threads) + factors * part[wanted], vectors, len(factors)
        )

    def relatives(self, vectors: Floats, wanted: Flags) -> Floats:
        """For each wanted word, the other words' vectors, summed by how many n-grams they share with it."""
        return self._with_own(vectors, wanted, -self._features.power(2).sum(axis=1))

    def predict(self, duals: Floats) -> Floats:
        return self._with_own(duals, slice(None), self._own.astype(np.float32))


def fit_table(words: pl.Series, vectors: Floats, threads: int) -> NgramTable:
    """The table for unseen words, fitted to the rows of `vectors` that are not zero."""
    ridge = FormRidge(words, ALPHABET_SIZES, TABLE_FEATURES, threads, TABLE_ROWS)
    duals = ridge.solve(vectors, TABLE_RIDGE, filled_rows(vectors), TABLE_STEPS)
    # Forms crowd into a few directions, so that any two unseen words would look alike. Spread them as the known
    # words are, going by what the rarest of those get from the other words' n-grams.
    guesses = unit_rows(ridge.relatives(duals, np.arange(len(words)) >= len(words) - CALIBRATION_WORDS))
    calibration = spread(guesses, -CALIBRATION, threads) @ spread(vectors, CALIBRATION, threads)
    table = product(ridge.coefficients(duals), calibration, threads)
    table *= ridge.scales[:, None]
    order = ridge.ngrams.arg_sort().to_numpy()
    return NgramTable(ridge.ngrams.gather(order), table.astype(np.float16)[order])


def complete(words: pl.Series, learned: Floats, threads: int) -> tuple[Floats, NgramTable]:
    """The vectors to publish, at unit length, and their table. A word that learned nothing gets its form's."""
    vectors = unit_rows(learned)
    table = fit_table(words, vectors, threads)
    is_blank = ~filled_rows(vectors)
    vectors[is_blank] = table.embed(words.filter(is_blank))
    if is_blank.all() or not (np.isfinite(learned).all() and np.isfinite(table.vectors).all()):
        raise DivergedError("The vectors came out empty or not finite, and nothing was published.")
    return vectors, table
