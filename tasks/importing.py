"""Give imported vectors the tables that a trained version has."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, Integers, row_slices, unit_rows
from lexloom._utils.spooling import ArrayFile
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.tokens import sample_text, word_counts
from lexloom.corpus.vocabulary import total_counts
from lexloom.corpus.weighing import is_weighted, weighted_counts
from lexloom.errors import InputError
from lexloom.learn import context_map, subwords
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BUCKETS, CONTEXT_MAP, HISTORY, VECTORS
from lexloom.model.history import new_history
from lexloom.model.keys import ANY_SPACE
from lexloom.settings import Settings
from lexloom.tasks.corpus_summary import CorpusSummary
from lexloom.tasks.publishing import new_manifest
from lexloom.versions.manifest import Imported

BUCKETS_CLEARED = (
    "Because of the block list, fastText's n-grams that no published word has were cleared. "
    "Unseen words that have such n-grams get other vectors than fastText gives."
)
FORM_WORDS = 80_000  # later words in a file are rarer, and add more noise and time than n-grams


def as_model(
    folder: Path,
    words: list[str],
    vectors: Floats,
    space: str,
    imported: Imported,
    corpus: CorpusSummary | None,
    settings: Settings,
) -> Embeddings:
    """With as much of a manifest as is known."""
    lengths = np.linalg.norm(vectors[:: len(words) // 5000 + 1], axis=1)
    if not lengths.any():
        raise InputError(f"The vectors of {imported.file} are zeros.")
    vocabulary = pl.DataFrame({"word": words, "count": np.zeros(len(words), np.int64)})
    manifest = new_manifest(settings, len(words), {}, corpus, space, float(np.median(lengths[lengths > 0])))
    return Embeddings(folder, replace(manifest, imported=imported), (vocabulary, vectors))


def blocked_keys(blocked: BlockList, words: list[str]) -> Flags:
    """A key may be a phrase, whose spaces an export has percent-encoded."""
    is_blocked = blocked.covers(words)
    if blocked:
        phrases = {row: ANY_SPACE.sub(" ", unquote(word)) for row, word in enumerate(words)}
        phrases = {row: phrase for row, phrase in phrases.items() if " " in phrase}
        is_blocked[list(phrases)] |= blocked.inside(list(phrases.values()))
    return is_blocked


def may_hint_at_blocked(imported: Imported | None, settings: Settings) -> bool:
    """Whether fastText's buckets may have learned a blocked word, which may be among those that were not asked for."""
    if not (settings.vocabulary.block and imported and imported.subwords):
        return False
    return bool(imported.left_out.keys() & {"blocked", "unlisted"})


def clear_unused_buckets(model: Embeddings) -> None:
    """Zero all the buckets that none of its words has. To zero only a blocked word's would confirm a guess at it."""
    assert model.buckets
    is_used, rows = model.buckets.used_by(model.words), np.load(model.folder / BUCKETS, "r+")
    for some in row_slices(len(rows), FORM_WORDS):
        rows[some][~is_used[some]] = 0
    rows.flush()


def without_rows(folder: Path, words: list[str], vectors: Floats, unwanted: Flags) -> tuple[list[str], Floats]:
    """The other words, and their vectors, which replace the folder's."""
    if unwanted.all():
        raise InputError("Every word of the file is blocked. Check vocabulary.block.")
    with ArrayFile(folder / f"kept-{VECTORS}", np.float32) as kept:
        for first in range(0, len(words), FORM_WORDS):
            kept.append(vectors[first : first + FORM_WORDS][~unwanted[first : first + FORM_WORDS]])
    (folder / f"kept-{VECTORS}").replace(folder / VECTORS)
    return list(compress(words, ~unwanted)), np.load(folder / VECTORS, "r")


def with_counts(model: Embeddings, tokens: Sequence[Path], weights: Sequence[float]) -> Embeddings:
    """With how often each word is in a corpus's shards. Weighted frequencies are also written to its folder."""
    words, seen = total_counts(map(word_counts, tokens)).sort("word")
    places = model.places(words.to_list())

    def by_row(numbers: Integers | Floats) -> Floats:
        return np.bincount(places[places >= 0], numbers[places >= 0], len(model)).astype(np.float64)

    counts = by_row(seen.to_numpy()).astype(np.int64)
    if not counts.any():
        raise InputError("The corpus has none of the imported words. Give one in their language.")
    counted = Embeddings(model.folder, model.manifest, (model.vocabulary.with_columns(count=counts), model.vectors))
    if is_weighted(weights):
        weighted = weighted_counts(tokens, weights, words)
        counted.frequencies = by_row(weighted) / weighted.sum()
        new_history(counted.vocabulary, counted.frequencies).write_parquet(model.folder / HISTORY)
    return counted


def fit_tables(model: Embeddings, tokens: Sequence[Path], weights: Sequence[float], threads: int) -> None:
    out = model.folder
    words, counts = model.vocabulary
    table = subwords.fit_table(words[:FORM_WORDS], unit_rows(np.asarray(model.vectors[:FORM_WORDS])), threads)
    table.save(out)
    if tokens:
        total = sum(source.weight * source.tokens for source in model.manifest.sources)
        used = np.flatnonzero(counts.to_numpy())
        text = sample_text(tokens, words.gather(used), context_map.SAMPLE_TOKENS / total, weights)
        unit, shares = unit_rows(model.vectors[used]), model.frequencies[used]
        np.save(out / CONTEXT_MAP, context_map.fit_context_map(text, unit, shares, threads))
