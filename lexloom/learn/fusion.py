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
SVD_WEIGHT = 0.5
# Of the singular values. Lower powers help similarity, but the weak directions differ most between trainings.
MEANING_POWER, FINAL_POWER = 0.7, 0.8
# In a small corpus most words are rare, and their noise would choose the axes. So a word's say is halved at a
# count of this over the corpus's size.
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


def centred(view: Floats, seen: Flags) -> Floats:
    """Subtract the mean and scale rows to unit length. Words not `seen` are zero, and count for nothing."""
    result = view - (seen.astype(np.float32) @ view) / np.float32(max(seen.sum(), 1))
    result *= (seen / row_lengths(result))[:, None]
    return result


def context_means(cooccurrence: sparse.csr_array, vectors: Floats, threads: int) -> Floats:
    """The mean of each word's contexts' vectors."""
    means: Floats = sparse_product(cooccurrence, vectors, threads) / cooccurrence.sum(axis=1).clip(min=1e-30)[:, None]
    return means


def context_view(cooccurrence: sparse.csr_array, vectors: Floats, emphasis: Floats, threads: int) -> Floats:
    """Each word as its contexts predict it: their mean, through a ridge map (Khodak et al. 2018)."""
    seen = np.diff(cooccurrence.indptr) > 0
    contexts = centred(sparse_product(cooccurrence, vectors, threads), seen)
    return centred(product(contexts, ridge_map(contexts, vectors, CONTEXT_RIDGE, threads, emphasis), threads), seen)


def form_view(vocabulary: pl.DataFrame, meaning: Floats, seen: Flags, threads: int) -> Floats:
    """What each word's form predicts of its meaning, at the length that it deserves."""
    words, counts = vocabulary
    ridge = FormRidge(words, FORM_SIZES, FORM_FEATURES, threads)
    duals = ridge.solve(meaning, FORM_RIDGE, seen, FORM_STEPS)
    # A compound is much like the other words of its form, and a transliterated name is not.
    agreement = np.einsum("ij,ij->i", centred(ridge.relatives(duals, np.ones(len(seen), bool)), seen), meaning)
    weights = np.clip(1 + FORM_AGREEMENT * (agreement - np.median(agreement)), 0.2, 2)
    weights *= np.take(FORM_WEIGHT, words.str.contains(HAN).to_numpy()) * np.sqrt(
        FORM_COUNT / (FORM_COUNT + counts.to_numpy())
    )
    form = centred(ridge.predict(duals), seen)
    form *= weights[:, None]
    return form


def fuse(
    vocabulary: pl.DataFrame, inputs: Floats, outputs: Floats, svd: Floats, cooccurrence: sparse.csr_array, threads: int
) -> Floats:
    """Unit vectors, and zeros for words that no branch learned anything about."""
    trained, counted, dim = filled_rows(inputs), filled_rows(svd), inputs.shape[1]
    seen = trained | counted

    counts = vocabulary["count"].to_numpy().astype(np.float32)
    learned, emphasis = centred(inputs, trained), np.log1p(counts)
    learned += CONTEXT_WEIGHT * context_view(cooccurrence, learned, emphasis, threads)
    learned += OUTPUT_WEIGHT * centred(outputs, trained)
    progress.report(0.2)

    both = np.hstack([centred(learned, seen), SVD_WEIGHT * centred(svd, counted)])
    trust = counts / (counts + min(TRUSTED_CORPUS / counts.sum(), MAX_DOUBT))
    fused = centred(reduced(both, dim, MEANING_POWER, threads, trust)[0], seen)
    fused += form_view(vocabulary, fused, seen, threads)
    return centred(reduced(centred(unit_rows(fused), seen), dim, FINAL_POWER, threads)[0], seen)
