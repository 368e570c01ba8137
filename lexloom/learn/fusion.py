"""Join what CBOW, the counts and the words' forms each know into one vector per word."""

import numpy as np
import polars as pl
from scipy import sparse

from lexloom import progress
from lexloom.arrays import Flags, Floats, filled_rows, row_lengths, unit_rows
from lexloom.corpus.columns import HAN
from lexloom.learn.linalg import product, reduced, ridge_map, sparse_product
from lexloom.learn.subwords import FormRidge

OUTPUT_WEIGHT = 0.5
CONTEXT_WEIGHT = 0.5
CONTEXT_RIDGE = 1e-3
SINGULAR_POWER = 0.7
FORM_SIZES = range(4, 9)
FORM_RIDGE = 50.0
FORM_COUNT = 300  # form matters less for a word that was seen much more often than this
# Each pair is for alphabets, then for Han characters, which carry more meaning apiece.
SVD_WEIGHT = (0.55, 0.8)
FORM_WEIGHT = (1.0, 1.35)


def centred(view: Floats, seen: Flags) -> Floats:
    """Subtract the mean and scale rows to unit length. Words not `seen` are zero, and count for nothing."""
    result = view - (seen.astype(np.float32) @ view) / np.float32(max(seen.sum(), 1))
    result *= (seen / row_lengths(result))[:, None]
    return result


def context_view(cooccurrence: sparse.csr_array, vectors: Floats, emphasis: Floats, threads: int) -> Floats:
    """Each word as its contexts predict it: their mean, through a ridge map (Khodak et al. 2018)."""
    seen = np.diff(cooccurrence.indptr) > 0
    contexts = centred(sparse_product(cooccurrence, vectors, threads), seen)
    return centred(product(contexts, ridge_map(contexts, vectors, CONTEXT_RIDGE, threads, emphasis), threads), seen)


def fuse(
    vocabulary: pl.DataFrame, inputs: Floats, outputs: Floats, svd: Floats, cooccurrence: sparse.csr_array, threads: int
) -> Floats:
    """Unit vectors, and zeros for words that no branch learned anything about."""
    counts = vocabulary["count"].to_numpy().astype(np.float32)
    is_han = vocabulary["word"].str.contains(HAN).to_numpy()
    trained, counted = filled_rows(inputs), filled_rows(svd)
    seen = trained | counted

    learned = centred(inputs, trained)
    learned += CONTEXT_WEIGHT * context_view(cooccurrence, learned, np.log1p(counts), threads)
    learned += OUTPUT_WEIGHT * centred(outputs, trained)
    progress.report(0.2)

    svd_weight = np.float32(np.interp(is_han.mean(), (0, 1), SVD_WEIGHT))
    both = np.hstack([centred(learned, seen), svd_weight * centred(svd, counted)])
    meaning = centred(reduced(both, inputs.shape[1], SINGULAR_POWER, threads)[0], seen)
    progress.report(0.3)

    ridge = FormRidge(vocabulary["word"], FORM_SIZES, 0, threads)
    form = centred(ridge.predict(ridge.solve(meaning, FORM_RIDGE, seen)), seen)
    form *= (np.take(FORM_WEIGHT, is_han) * np.sqrt(FORM_COUNT / (FORM_COUNT + counts)))[:, None]
    return unit_rows(meaning + form)
