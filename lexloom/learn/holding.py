"""Build the version to publish from production and a new training, with its words kept in place."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, Floats, unit_rows
from lexloom.corpus.columns import numbers_in
from lexloom.learn.subwords import TABLE_ROWS, fit_table
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BASE_VECTORS, HISTORY, LENGTHS, TEXT_VECTORS, VECTORS, VOCABULARY
from lexloom.model.history import history_of, original_ngrams
from lexloom.model.ngrams import BITS, Ngrams, NgramTable
from lexloom.model.quantized import Table, quantized, save_table
from lexloom.versions.stabilising import Pace, Past, blend, blend_frequencies, blend_text_rows, plan_moves

NEW_NGRAM_WEIGHT = 0.1  # they decide only for a word that has few of the old ones
CHANGED_SHARE = 0.5  # from which a word is said to have changed its meaning


@dataclass(frozen=True)
class Terms:
    """What a new version may and must take from production."""

    may_keep: Flags  # for each of production's words, whether anything of it may be published again
    may_stay: Flags  # and whether it may keep its row although its text has left the corpus
    is_retraining: bool
    renewed: float  # the share of the text that was learned anew
    max_size: int | None
    is_forgetting: bool


class Holding:
    """The rows are the new training's words, followed by those of production's that stay."""

    def __init__(
        self, production: Embeddings, first: Embeddings, learned: Embeddings, terms: Terms, threads: int
    ) -> None:
        """`learned` must have been rotated into production's space."""
        self._production, self._learned, self._terms, self._threads = production, learned, terms, threads
        self._history = history = history_of(production)
        words, counts = learned.vocabulary["word"], learned.vocabulary["count"].to_numpy()
        self._rows = rows = numbers_in(production.vocabulary["word"], words)
        self._is_new = rows < 0
        # A word that starts afresh takes nothing from production, not even the vector of its form.
        self._is_afresh = np.where(self._is_new, terms.is_forgetting, ~terms.may_keep[rows])
        # A base's word has no older vector worth keeping, or else one from a text that may stay only so long.
        is_of_base = learned.is_of_base
        has_left = is_of_base & ~self._is_new & (history["evidence"].to_numpy()[rows] > 0)
        self._is_afresh |= (is_of_base & self._is_new) | (has_left & ~terms.may_stay[rows])
        self._lingers = has_left & ~self._is_afresh
        self._is_only_of_base = is_of_base & ~self._lingers
        self._old = production.embed_tokens(learned.words)
        self._old[self._is_afresh] = 0
        evidence = history["evidence"].to_numpy().clip(min=1)[rows]
        self._evidence = np.where(self._is_new | self._is_afresh, 0, evidence)
        self._old_frequencies = np.where(self._is_new, 0, history["frequency"].to_numpy()[rows])
        self._is_newcomer = numbers_in(first.vocabulary["word"], words) < 0
        past = Past(self._old, self._evidence, self._is_newcomer, float(first.frequencies.sum()))
        self._moves = plan_moves(past, learned.vectors, counts, terms.renewed)

        is_absent = numbers_in(words, production.vocabulary["word"]) < 0
        staying = np.flatnonzero(is_absent & terms.may_keep & terms.may_stay)
        staying = staying[np.argsort(-history["frequency"].to_numpy()[staying], kind="stable")]
        self._staying = staying[: max(terms.max_size - len(words), 0)] if terms.max_size else staying
        absent_words = production.vocabulary[self._staying].with_columns(count=pl.lit(0, pl.Int64))
        self._vocabulary = pl.concat([learned.vocabulary, absent_words])

    def _shares(self, pace: Pace) -> Floats:
        return np.where(self._is_afresh, 1, self._moves.at(pace))

    def changed_words(self, pace: Pace) -> list[str]:
        """Those that were published before and have changed their meaning, commonest first."""
        has_changed = pace.change * self._moves.changed >= CHANGED_SHARE
        return self._learned.vocabulary["word"].filter(has_changed & ~self._is_only_of_base).to_list()

    @cached_property
    def _ngrams(self) -> tuple[NgramTable, Flags]:
        """The table for unseen words, and which of its rows the space's first version had."""
        words = self._vocabulary["word"]
        if self._terms.is_forgetting:  # The old rows were fitted to vectors that must leave no trace.
            table = fit_table(words, unit_rows(self._vectors(Pace(0, 1))), self._threads)
            return table, np.ones(len(table.ngrams), bool)
        old, new = self._production.ngram_table, self._learned.ngram_table
        present = Ngrams(words)
        kept = np.flatnonzero(old.shared_by(present))
        added = np.flatnonzero(numbers_in(old.ngrams, new.ngrams) < 0)
        added = added[np.argsort(-new.words_having(present)[added], kind="stable")][: max(TABLE_ROWS - len(kept), 0)]
        ngrams = pl.concat([old.ngrams.gather(kept), new.ngrams.gather(added)])
        vectors = np.concatenate([old.vectors_of(kept), NEW_NGRAM_WEIGHT * new.vectors_of(added)])
        is_original = np.concatenate([original_ngrams(self._production)[kept], np.zeros(len(added), bool)])
        order = ngrams.arg_sort().to_numpy()
        return NgramTable(ngrams.gather(order), quantized(vectors[order], BITS)), is_original[order]

    def _vectors(self, pace: Pace) -> Floats:
        moved = blend(self._old, self._learned.vectors, self._shares(pace))
        return np.concatenate([moved, self._production.vectors[self._staying]])

    @cached_property
    def _text_rows(self) -> tuple[Floats, Floats]:
        """Production's, for every word of the new version, and the new training's."""
        old = self._production.text_rows(self._vocabulary["word"].to_list())
        old[: len(self._learned)][self._is_afresh] = 0
        return old, self._learned.text_rows(self._learned.words)

    def _text_table(self, pace: Pace) -> Table | None:
        if self._production.text_table is None:
            return None
        old, new = self._text_rows
        moved = blend_text_rows(old[: len(new)], new, self._shares(pace))
        return quantized(np.concatenate([moved, old[len(new) :]]))

    def model(self, pace: Pace) -> Embeddings:
        moved = blend_frequencies(self._old_frequencies, self._learned.frequencies, self._shares(pace))
        frequencies = np.concatenate([moved, self._history["frequency"].to_numpy()[self._staying]])
        vectors, texts = self._vectors(pace), self._text_table(pace)
        return self._learned.with_tables(self._vocabulary, vectors, frequencies, self._ngrams[0], texts)

    def save(self, pace: Pace, folder: Path) -> Embeddings:
        model, shares, (table, is_original) = self.model(pace), self._shares(pace), self._ngrams
        model.vocabulary.write_parquet(folder / VOCABULARY)
        np.save(folder / VECTORS, model.vectors)
        if model.text_table is not None:
            save_table(folder / TEXT_VECTORS, model.text_table)
        table.save(folder, original=is_original)
        counts, stayed = self._learned.vocabulary["count"].to_numpy(), self._history[self._staying]
        evidence = self._evidence + shares * (counts - self._evidence)
        evidence = np.where(self._is_newcomer, np.maximum(self._evidence, counts), evidence)
        evidence[self._is_only_of_base] = 0
        absences = self._history["absent"].to_numpy() + int(self._terms.is_retraining)
        history = {
            "frequency": model.frequencies,
            "evidence": np.append(evidence, stayed["evidence"]),
            "absent": np.append(np.where(self._lingers, absences[self._rows], 0), absences[self._staying]),
        }
        pl.DataFrame(history).write_parquet(folder / HISTORY)
        for name in {BASE_VECTORS, LENGTHS} & set(self._learned.manifest.files):
            np.save(folder / name, self._conec_table(name, shares))
        return model

    def _conec_table(self, name: str, shares: Floats) -> Floats:
        old, new = np.load(self._production.folder / name), np.load(self._learned.folder / name)
        old = np.pad(old, ((0, len(self._production) - len(old)), (0, 0)))  # an extension's words have no rows
        shares = np.where(self._is_new, 1, shares).astype(np.float32)[:, None]
        return np.concatenate([(1 - shares) * old[self._rows] + shares * new, old[self._staying]])
