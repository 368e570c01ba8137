"""Join what CBOW, the counts and the words' forms each know into one vector per word."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from lexloom._utils import progress
from lexloom._utils.arrays import Flags, Floats, filled_rows, row_lengths, unit_rows
from lexloom.corpus.columns import HAN
from lexloom.learn.affixes import with_affixes
from lexloom.learn.cells import row_blocks
from lexloom.learn.linalg import centred, product, reduced, ridge_map
from lexloom.learn.sparse_products import blocked_product, sparse_product
from lexloom.learn.subwords import FormRidge
from lexloom.learn.weight_files import load_weights
from lexloom.model.ngrams import HAN_NEGATION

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
FORM_WEIGHT, HAN_FORM_WEIGHT = 1.25, 1.55
# Form matters less for a word that was seen much more often than a count. In an alphabet that count doubles with
# each letter, since short words look alike by chance and long ones because they share a root.
FORM_COUNTS, HAN_FORM_COUNT = (0.4, 100), 300
LETTERS_AT_ONE = 7
FORM_AGREEMENT, CHARACTER_AGREEMENT = 1.5, 3
CHARACTER_WEIGHT, CHARACTER_COUNT = 4, 40
FORM_OF_PAIRS = 0.6  # of its weight, for a word of two Han characters, which has their view too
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


def context_means(counts: Path, vectors: Floats, occurrences: Floats, threads: int) -> Floats:
    """The mean of each word's contexts' vectors. As in Horn's code, each occurrence is once its own context."""

    def with_diagonal(first: int, block: sparse.csr_array) -> tuple[int, sparse.csr_array]:
        missing = occurrences[first : first + block.shape[0]] - block.diagonal(first)
        return first, block + sparse.diags_array(missing, offsets=first, shape=block.shape, dtype=np.float32)

    with_ones = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)
    sums = blocked_product(row_blocks(counts, threads, with_diagonal), with_ones, threads)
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


def _are_pairs(words: pl.Series) -> Flags:
    """Flag the words of two Han characters. One with a negation must not be drawn toward its opposite."""
    return (words.str.contains(f"^{HAN}{{2}}$") & ~words.str.contains(HAN_NEGATION)).to_numpy()


def _by_agreement(view: Floats, meaning: Floats, slope: float) -> Floats:
    """Weigh each row of a view by its cosine to the word's meaning, which is high for a compound and low for a name."""
    agreement = np.einsum("ij,ij->i", view, meaning)
    weights: Floats = np.clip(1 + slope * (agreement - np.median(agreement)), 0.2, 2)
    return weights


def add_character_view(fused: Floats, vocabulary: pl.DataFrame, meaning: Floats, threads: int) -> None:
    """Add to each word of two Han characters what those mean in all the short words that have them."""
    words, counts = vocabulary
    is_pair = _are_pairs(words)
    if not is_pair.any():
        return
    short = vocabulary.with_row_index().filter(is_pair | words.str.contains(f"^{HAN}$").to_numpy())
    cells = short.select("index", character=pl.col("word").str.split("")).explode("character")
    places = cells["index"].to_numpy(), cells["character"].rank("dense").to_numpy() - 1
    having = sparse.csr_array((np.ones(len(cells), np.float32), places), (len(words), places[1].max() + 1))
    characters = unit_rows(sparse_product(having.T.tocsr(), meaning, threads))
    view = sparse_product(having[is_pair], characters, threads)
    weights = _by_agreement(centred(view, filled_rows(view), threads), meaning[is_pair], CHARACTER_AGREEMENT)
    weights *= CHARACTER_WEIGHT * CHARACTER_COUNT / (CHARACTER_COUNT + counts.to_numpy()[is_pair])
    fused[is_pair] += weights[:, None] * view


def form_view(vocabulary: pl.DataFrame, meaning: Floats, seen: Flags, threads: int) -> Floats:
    """Predict each word's `meaning` from its n-grams. A row is longer where the prediction deserves more weight."""
    words, counts = vocabulary
    ridge = FormRidge(words, FORM_SIZES, FORM_FEATURES, threads)
    duals = ridge.solve(meaning, FORM_RIDGE, seen, FORM_STEPS)
    weights = _by_agreement(centred(ridge.relatives(duals, slice(None)), seen, threads), meaning, FORM_AGREEMENT)
    is_han = words.str.contains(HAN).to_numpy()
    by_length = 2 ** np.clip(words.str.len_chars().to_numpy() - float(LETTERS_AT_ONE), *np.log2(FORM_COUNTS))
    enough = np.where(is_han, HAN_FORM_COUNT, by_length)
    weights *= np.where(is_han, HAN_FORM_WEIGHT, FORM_WEIGHT) * np.sqrt(enough / (enough + counts.to_numpy()))
    weights[_are_pairs(words)] *= FORM_OF_PAIRS
    form = centred(ridge.predict(duals), seen, threads)
    form *= weights[:, None]
    return form


def with_forms(vocabulary: pl.DataFrame, meaning: Floats, seen: Flags, threads: int) -> Floats:
    """Add to the unit vectors of `meaning` what each word's n-grams, characters and affixes tell."""
    fused = form_view(vocabulary, meaning, seen, threads)
    fused += meaning
    add_character_view(fused, vocabulary, meaning, threads)
    fused /= row_lengths(fused)[:, None]
    return with_affixes(vocabulary["word"], vocabulary["count"].to_numpy(), meaning, fused, threads)


def fuse(vocabulary: pl.DataFrame, inputs: Path, outputs: Path, svd: Path, counts: Path, threads: int) -> Floats:
    """Return unit vectors, with zeros for words that neither CBOW nor the SVD learned anything about."""
    trained, counted = (filled_rows(np.load(file, "r")) for file in (inputs, svd))
    seen, times = trained | counted, vocabulary["count"].to_numpy().astype(np.float32)

    def weighted(view: Floats, weight: float) -> Floats:
        view *= weight
        return view

    fused = centred(load_weights(inputs), trained, threads)
    dim = fused.shape[1]
    fused += weighted(context_view(counts, fused, np.log1p(times), threads), CONTEXT_WEIGHT)
    fused += weighted(centred(load_weights(outputs), trained, threads), OUTPUT_WEIGHT)
    progress.report(0.2)
    fused = np.hstack([centred(fused, seen, threads), np.load(svd, "r")])
    weighted(centred(fused[:, dim:], counted, threads), SVD_WEIGHT)
    trust = times / (times + min(TRUSTED_CORPUS / times.sum(), MAX_DOUBT))
    fused = centred(reduced(fused, dim, MEANING_POWER, threads, trust)[0], seen, threads)
    fused = with_forms(vocabulary, fused, seen, threads)
    centred(fused, seen, threads)
    reduced(fused, dim, FINAL_POWER, threads, out=fused)
    return centred(fused, seen, threads)
