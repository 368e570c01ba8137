"""Join what CBOW, the counts and the words' forms each know into one vector per word."""

from pathlib import Path

import numpy as np
import polars as pl

from lexloom._utils import progress
from lexloom._utils.arrays import Flags, Floats, filled_rows, row_lengths
from lexloom.corpus.columns import HAN
from lexloom.learn.cells import row_blocks
from lexloom.learn.linalg import centred, product, reduced, ridge_map
from lexloom.learn.sparse_products import blocked_product
from lexloom.learn.subwords import FormRidge

OUTPUT_WEIGHT = 0.5
CONTEXT_WEIGHT = 0.5
CONTEXT_RIDGE = 1e-3
SVD_WEIGHT = 0.5
# Of the singular values. Lower powers help similarity, but the weak directions differ most between trainings.
MEANING_POWER, FINAL_POWER = 0.7, 0.8
# In a small corpus most words are rare, and their noise would choose the axes. So a word's weight is halved at
# a count of TRUSTED_CORPUS over the corpus's size, or of MAX_DOUBT if that is less.
TRUSTED_CORPUS, MAX_DOUBT = 2e7, 100

FORM_SIZES = range(3, 8)
FORM_RIDGE, FORM_STEPS = 60.0, 8
FORM_COUNT = 300  # form matters less for a word that was seen much more often than this
FORM_WEIGHT = (1.25, 1.55)  # for alphabets, and for Han characters, which carry more meaning apiece
FORM_AGREEMENT = 1.5
_NGRAM = pl.col("ngram")
# A word's start is mostly its stem, and its end its inflection. Three letters elsewhere say nothing.
FORM_FEATURES = pl.col("len") ** -0.1 * (
    pl.when(_NGRAM.str.contains(HAN) | (_NGRAM.str.ends_with(">") & ~_NGRAM.str.starts_with("<")))
    .then(1)
    .when(_NGRAM.str.len_chars() < 4)
    .then(0)
    .when(_NGRAM.str.starts_with("<"))
    .then(1.9)
    .otherwise(0.5)
)


def context_means(counts: Path, vectors: Floats, threads: int) -> Floats:
    """The mean of each word's contexts' vectors."""
    sums = blocked_product(row_blocks(counts, threads), np.pad(vectors, ((0, 0), (0, 1)), constant_values=1), threads)
    means: Floats = sums[:, :-1] / sums[:, -1:].clip(min=1e-30)
    return means


def context_view(counts: Path, vectors: Floats, emphasis: Floats, threads: int, rounded: bool = True) -> Floats:
    """Predict each word's vector from the mean of its contexts', by ridge regression (Khodak et al. 2018).

    If `rounded`, the mean is taken over vectors rounded to bfloat16.
    """
    view = blocked_product(row_blocks(counts, threads), vectors, threads, rounded)
    centred(view, seen := filled_rows(view), threads)
    product(view, ridge_map(view, vectors, CONTEXT_RIDGE, threads, emphasis), threads, out=view)
    return centred(view, seen, threads)


def form_view(vocabulary: pl.DataFrame, meaning: Floats, seen: Flags, threads: int) -> Floats:
    """Predict each word's `meaning` from its n-grams. A row is longer where the prediction deserves more weight."""
    words, counts = vocabulary
    ridge = FormRidge(words, FORM_SIZES, FORM_FEATURES, threads)
    duals = ridge.solve(meaning, FORM_RIDGE, seen, FORM_STEPS)
    # A compound is much like the other words of its form, and a transliterated name is not.
    agreement = np.einsum("ij,ij->i", centred(ridge.relatives(duals, slice(None)), seen, threads), meaning)
    weights = np.clip(1 + FORM_AGREEMENT * (agreement - np.median(agreement)), 0.2, 2)
    weights *= np.take(FORM_WEIGHT, words.str.contains(HAN).to_numpy()) * np.sqrt(
        FORM_COUNT / (FORM_COUNT + counts.to_numpy())
    )
    form = centred(ridge.predict(duals), seen, threads)
    form *= weights[:, None]
    return form


def fuse(vocabulary: pl.DataFrame, inputs: Path, outputs: Path, svd: Path, counts: Path, threads: int) -> Floats:
    """Return unit vectors, with zeros for words that neither CBOW nor the SVD learned anything about."""
    trained, counted = (filled_rows(np.load(file, "r")) for file in (inputs, svd))
    seen, times = trained | counted, vocabulary["count"].to_numpy().astype(np.float32)

    def weighted(view: Floats, weight: float) -> Floats:
        view *= weight
        return view

    fused = centred(np.load(inputs), trained, threads)
    dim = fused.shape[1]
    fused += weighted(context_view(counts, fused, np.log1p(times), threads), CONTEXT_WEIGHT)
    fused += weighted(centred(np.load(outputs), trained, threads), OUTPUT_WEIGHT)
    progress.report(0.2)
    fused = np.hstack([centred(fused, seen, threads), np.load(svd, "r")])
    weighted(centred(fused[:, dim:], counted, threads), SVD_WEIGHT)
    trust = times / (times + min(TRUSTED_CORPUS / times.sum(), MAX_DOUBT))
    fused = centred(reduced(fused, dim, MEANING_POWER, threads, trust)[0], seen, threads)
    fused += form_view(vocabulary, fused, seen, threads)
    fused /= row_lengths(fused)[:, None]
    centred(fused, seen, threads)
    reduced(fused, dim, FINAL_POWER, threads, out=fused)
    return centred(fused, seen, threads)
