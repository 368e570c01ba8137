"""What a word's form says about its vector: ridge regression on character n-grams.

This takes seconds after training, where fastText spends most of its time on n-grams during it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from lexloom._utils import progress
from lexloom._utils.arrays import Flags, Floats, Integers, aligned_zeros, filled_rows, unit_rows
from lexloom._utils.parallel import for_each
from lexloom.corpus.hashing import extended, random_signs
from lexloom.errors import DivergedError
from lexloom.learn.linalg import conjugate_gradients, product, spread
from lexloom.learn.panels import PANEL
from lexloom.learn.sparse_products import FEW_CELLS, sparse_product
from lexloom.model.ngrams import ALPHABET_SIZES, Ngrams, NgramTable

TABLE_RIDGE, TABLE_STEPS = 3.0, 8
TABLE_FEATURES = pl.col("len") ** -0.35
TABLE_ROWS = 250_000
CALIBRATION, CALIBRATION_WORDS = 0.75, 20_000


def _alike(ngrams: Ngrams, chosen: Integers) -> tuple[Integers, Integers]:
    """Group the chosen n-grams by the words that have them. Return each group's first member, and each one's group."""
    signatures = np.zeros(len(ngrams.hashes), np.uint64)
    np.add.at(signatures, ngrams.numbers, extended(np.zeros(1, np.uint64), ngrams.owners.astype(np.uint64)))
    _, firsts, groups = np.unique(signatures[chosen], return_index=True, return_inverse=True)
    # The groups keep the order of their members, so that the common ones stay together in cache.
    ordered = np.sort(firsts)
    return ordered, np.searchsorted(ordered, firsts)[groups]


class FormRidge:
    """Ridge regression from words' character n-grams to their vectors.

    It is solved in the dual, with one unknown for each word. An n-gram that only one word has needs no column, and
    adds 1 to that word's diagonal entry. N-grams that stand in the same words share a column, which halves the columns.
    """

    def __init__(self, words: pl.Series, sizes: range, feature: pl.Expr, threads: int, most: int | None = None) -> None:
        """`feature` gives an n-gram's weight from the columns `ngram` and `len`, the number of words that have it."""
        ngrams = Ngrams(words, sizes)
        table = pl.DataFrame({"len": (having := np.bincount(ngrams.numbers, minlength=len(ngrams.hashes)))})
        if "ngram" in feature.meta.root_names():
            table = table.with_columns(ngram=ngrams.spelled(slice(None)))
        weights = table.with_columns(feature=feature.cast(pl.Float32))["feature"].to_numpy()
        shared = np.flatnonzero((having > 1) & (weights > 0))
        shared = shared[np.argsort(-having[shared], kind="stable")][:most]
        firsts, self._columns = _alike(ngrams, shared)
        self.ngrams = ngrams.spelled(shared)
        self._scales = np.sqrt(np.bincount(self._columns, weights[shared] ** 2)).astype(np.float32)
        column_of = np.full(len(having), -1, np.int32)
        column_of[shared[firsts]] = np.arange(len(firsts))
        columns = column_of[ngrams.numbers]
        cells = ngrams.owners[columns >= 0], columns[columns >= 0]
        self._features = sparse.csr_array((self._scales[cells[1]], cells), (len(words), len(firsts)))
        self._transposed = self._features.T.tocsr()
        is_own = weights > 0
        is_own[shared] = False
        self._own: Integers = np.bincount(ngrams.owners[is_own[ngrams.numbers]], minlength=len(words))
        self._threads = threads if self._features.nnz > FEW_CELLS else 1  # more would only take memory

    def _by_panels(self, work: Callable[[Floats, int], Floats], given: Floats, rows: int) -> Floats:
        """Apply `work` to a panel of columns at a time. This saves memory, and each thread can take its own panel."""
        starts = range(0, given.shape[1], PANEL)
        result: Floats = np.empty((rows, given.shape[1]), np.float32)
        each = max(self._threads // len(starts), 1)

        def fill(first: int) -> None:
            part = aligned_zeros(len(given), min(PANEL, given.shape[1] - first))
            part[:] = given[:, first : first + PANEL]
            result[:, first : first + PANEL] = work(part, each)

        for_each(fill, starts, min(self._threads, len(starts)))
        return result

    def _through(self, features: sparse.csr_array, duals: Floats, threads: int) -> Floats:
        return sparse_product(features, sparse_product(self._transposed, duals, threads), threads)

    def solve(self, targets: Floats, ridge: float, fitted: Flags, steps: int) -> Floats:
        """Find the dual coefficients by preconditioned conjugate gradients. Only the `fitted` words take part."""
        diagonal = (self._own + ridge).astype(np.float32)[:, None]
        inverse = np.where(fitted[:, None], 1 / (diagonal + self._features.power(2).sum(axis=1)[:, None]), 0)

        def solved(part: Floats, threads: int) -> Floats:
            def times(direction: Floats) -> Floats:
                image = self._through(self._features, direction, threads)
                image += diagonal * direction
                return image

            return conjugate_gradients(times, part, inverse, steps)

        progress.report(0.4)
        return self._by_panels(solved, targets, len(targets))

    def table(self, duals: Floats) -> NgramTable:
        """What each shared n-gram adds to a word's prediction. Those of one column add equal parts."""
        order, parts = self.ngrams.arg_sort().to_numpy(), self._scales / np.bincount(self._columns)
        weighted = sparse.diags_array(parts.astype(np.float32)).tocsr() @ self._transposed
        vectors = self._by_panels(partial(sparse_product, weighted), duals, len(parts))
        return NgramTable(self.ngrams.gather(order), vectors, self._columns[order])

    def _with_own(self, vectors: Floats, wanted: Flags | slice, own: Floats) -> Floats:
        features, factors = self._features[wanted], own.astype(np.float32)[wanted][:, None]
        return self._by_panels(
            lambda part, threads: self._through(features, part, threads) + factors * part[wanted], vectors, len(factors)
        )

    def relatives(self, vectors: Floats, wanted: Flags | slice) -> Floats:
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
    is_rare = np.arange(len(words)) >= len(words) - CALIBRATION_WORDS
    evening = spread(unit_rows(ridge.relatives(duals, is_rare)), -CALIBRATION, threads)
    return ridge.table(product(duals, evening @ spread(vectors, CALIBRATION, threads), threads, out=duals))


def complete(words: pl.Series, vectors: Floats, threads: int) -> NgramTable:
    """Return the n-gram table of these unit vectors, and fill in place the rows that learned nothing."""
    table = fit_table(words, vectors, threads)
    is_blank = ~filled_rows(vectors)
    vectors[is_blank] = table.embed(words.filter(is_blank))
    if is_blank.all() or not (np.isfinite(vectors).all() and np.isfinite(table.vectors).all()):
        raise DivergedError("The vectors came out empty or not finite, and nothing was published.")
    # A word with no context and no form still gets a direction of its own, which is near no other word's.
    is_blank = ~filled_rows(vectors)
    vectors[is_blank] = unit_rows(random_signs(words.filter(is_blank), 0, vectors.shape[1]))
    return table
