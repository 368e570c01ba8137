"""What a version keeps of its space's past: each word's history, and the space's first version."""

from pathlib import Path

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats
from lexloom.corpus.columns import read_table
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import FIRST_TEXT_VECTORS, FIRST_VECTORS, FIRST_VOCABULARY, HISTORY, NGRAMS
from lexloom.model.quantized import load_table, save_table


def new_history(vocabulary: pl.DataFrame, frequencies: Floats) -> pl.DataFrame:
    """Give the history of words that have no past."""
    evidence = vocabulary["count"].cast(pl.Float64)
    return pl.DataFrame({"frequency": frequencies, "evidence": evidence, "absent": np.zeros(len(vocabulary), int)})


def history_of(model: Embeddings) -> pl.DataFrame:
    """For each word: the `frequency` that weighs it in a text, the count that its vector stands for (`evidence`), and
    for how many retrainings it has been `absent` from the corpus.
    """
    plain = new_history(model.vocabulary, model.frequencies)
    if HISTORY not in model.manifest.files:
        return plain
    stored = read_table(model.folder / HISTORY)
    return pl.concat([stored, plain[len(stored) :]])  # an extension has added words


def original_ngrams(model: Embeddings) -> Flags:
    """Which of the model's n-grams its space's first version had."""
    table = read_table(model.folder / NGRAMS)
    return table["original"].to_numpy() if "original" in table else np.ones(len(table), bool)


def first_version(model: Embeddings) -> Embeddings:
    """The first version of the model's space, as far as privacy has let that be kept."""
    if FIRST_VECTORS not in model.manifest.files:
        return model
    words, is_original = read_table(model.folder / FIRST_VOCABULARY), original_ngrams(model)
    # An n-gram's row never changes within a space, so the model still has the first version's.
    ngrams = model.ngram_table.filter(is_original)
    vectors = np.asarray(load_table(model.folder / FIRST_VECTORS, model.dim), np.float32)
    has_texts = FIRST_TEXT_VECTORS in model.manifest.files
    texts = load_table(model.folder / FIRST_TEXT_VECTORS, model.dim) if has_texts else None
    return model.with_tables(words.select("word", "count"), vectors, words["frequency"].to_numpy(), ngrams, texts)


def save_first_version(first: Embeddings, wanted: Flags, folder: Path) -> None:
    words = first.vocabulary.with_columns(frequency=first.frequencies)
    words.filter(wanted).write_parquet(folder / FIRST_VOCABULARY)
    save_table(folder / FIRST_VECTORS, first.vectors[wanted])
    if first.text_table is not None:
        save_table(folder / FIRST_TEXT_VECTORS, first.text_rows(first.words)[wanted])
