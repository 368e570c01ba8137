"""The stage that keeps a space's words in place, and measures what the new version costs its consumers."""

import shutil
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from lexloom._utils.arrays import Flags, unit_rows
from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import numbers_in
from lexloom.corpus.tokens import TokenShard, some_tokens, word_counts
from lexloom.corpus.vocabulary import least_documents, total_counts
from lexloom.evaluate.consumers import PROBE_TOKENS, Consumers, Loss
from lexloom.learn import context_map
from lexloom.learn.holding import Holding, Terms
from lexloom.learn.phrase_holding import PhraseTerms, hold_phrases
from lexloom.learn.phrases import may_publish
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import CONTEXT_MAP, PROJECTION
from lexloom.model.history import first_version, history_of, save_first_version
from lexloom.runtime.stage import Context, stage
from lexloom.settings import Settings
from lexloom.tasks.preparing import Corpus, TokenizedCorpus
from lexloom.tasks.release import EvaluationSets
from lexloom.tasks.weighing import context_sample
from lexloom.versions.manifest import Held
from lexloom.versions.plan import Carrying
from lexloom.versions.stabilising import FORGETTING_DOCUMENTS, Pace, choose_pace

CHANGED_WORDS = 100  # that a manifest lists


@dataclass(frozen=True)
class Stabilised:
    losses: list[Loss]  # against the space's first version
    losses_before: list[Loss]  # production's
    held: Held | None


class _Privacy:
    """Which of the words that were published before may be published again, or leave any trace."""

    def __init__(self, corpus: Corpus, carrying: Carrying, settings: Settings) -> None:
        self._words, self._carrying, self._settings = corpus.read_vocabulary()["word"], carrying, settings
        self._counts = total_counts(word_counts(shard.path, "documents", "stretches") for shard in corpus.shards)

    def _among(self, words: pl.Series, condition: pl.Expr) -> Flags:
        return numbers_in(self._counts.filter(condition)["word"], words) >= 0

    def may_keep(self, model: Embeddings) -> Flags:
        words = model.vocabulary["word"]
        is_published, lists = numbers_in(self._words, words) >= 0, self._settings.vocabulary
        if self._carrying.is_forgetting:
            return is_published & self._among(words, pl.col("documents") >= FORGETTING_DOCUMENTS)
        if not self._carrying.trusts_absent_words:
            return is_published
        is_private = BlockList(lists.block, self._settings.text).covers(words)
        if self._carrying.recounts_documents:
            is_private |= self._among(words, pl.col("stretches") < least_documents(lists))
            # All of a base's words start afresh, or those that did would be known to be in the corpus.
            is_private |= model.is_of_base
        # A word of the keep list may have been in no document at all.
        is_private |= words.is_in(self._carrying.kept_by_list).to_numpy()
        return is_published | ~is_private


def _after_forgetting(first: Embeddings, model: Embeddings, may_keep: Flags) -> Embeddings:
    """The first version with the new vectors of all the words that had to start afresh."""
    rows = numbers_in(model.vocabulary["word"], first.vocabulary["word"])[may_keep]
    vectors, frequencies = np.array(model.vectors), np.array(model.frequencies)
    vectors[rows], frequencies[rows] = first.vectors[may_keep], first.frequencies[may_keep]
    texts = None if model.text_table is None else np.array(model.text_table)
    if texts is not None:
        texts[rows] = first.text_rows(first.words)[may_keep]
    return model.with_tables(model.vocabulary, vectors, frequencies, model.ngram_table, texts)


def _refit_context_map(context: Context, model: Embeddings, corpus: Corpus) -> None:
    words = corpus.vocabulary.facts.words  # which come before any that a base added
    vectors, frequencies = unit_rows(model.vectors[:words]), model.frequencies[:words]
    fitted = context_map.fit_context_map(context_sample(corpus), vectors, frequencies, context.threads)
    np.save(context.out / CONTEXT_MAP, fitted)


def _phrase_terms(production: Embeddings, carrying: Carrying, settings: Settings) -> PhraseTerms:
    """A phrase that the training did not find stays only if it was published under rules as strict as today's."""
    is_trusted = carrying.trusts_absent_words and not (carrying.is_forgetting or carrying.recounts_documents)
    absences = production.phrase_table.table["absent"] + int(carrying.is_retraining)
    may_stay = (absences <= settings.refresh.keep_absent_words) & may_publish(production.phrases, settings)
    most_absent = settings.phrases.max_size // 2 if is_trusted else 0
    return PhraseTerms(
        may_stay.to_numpy(), most_absent, carrying.is_retraining, carrying.is_forgetting, carrying.renewed
    )


def fit_consumers(first: Embeddings, corpus: TokenizedCorpus, sets: EvaluationSets) -> Consumers:
    text = some_tokens((TokenShard.load(shard.path) for shard in corpus.shards), PROBE_TOKENS, corpus.summary.tokens)
    return Consumers(first, sets.all, text)


@stage("stabilise", version=12, libraries=("scikit-learn",))
def stabilise(
    context: Context,
    learned: Embeddings,
    production: Embeddings,
    corpus: Corpus,
    carrying: Carrying,
    sets: EvaluationSets,
    settings: Settings,
) -> Stabilised:
    """Write the version to publish, given a training that was rotated into production's space."""
    first, privacy = first_version(production), _Privacy(corpus, carrying, settings)
    consumers, may_keep = fit_consumers(first, corpus, sets), privacy.may_keep(first)
    before = consumers.losses(production)
    if not carrying.holds_words:
        for name in learned.manifest.files:
            if (learned.folder / name).exists():  # It has a vocabulary of its own only if a base added words.
                shutil.copyfile(learned.folder / name, context.out / name)
        save_first_version(first, may_keep, context.out)
        return Stabilised(consumers.losses(learned), before, None)

    absences = history_of(production)["absent"].to_numpy() + carrying.is_retraining
    terms = Terms(
        may_keep=privacy.may_keep(production),
        may_stay=absences <= settings.refresh.keep_absent_words,
        is_retraining=carrying.is_retraining,
        renewed=carrying.renewed,
        max_size=settings.vocabulary.max_size,
        is_forgetting=carrying.is_forgetting,
    )
    holding = Holding(production, first, learned, terms, context.threads)
    losses_at, limit = cache(lambda pace: consumers.losses(holding.model(pace))), settings.gates.max_consumer_loss

    def is_bearable(pace: Pace) -> bool:
        return all(now.points <= max(limit, then.points) for now, then in zip(losses_at(pace), before, strict=True))

    pace = choose_pace(lambda pace: max(loss.at_worst for loss in losses_at(pace)), is_bearable, limit)
    model = holding.save(pace, context.out)
    if settings.phrases.max_size:
        hold_phrases(production, learned.phrase_table, _phrase_terms(production, carrying, settings), pace).save(
            context.out
        )
    shutil.copyfile(production.folder / PROJECTION, context.out / PROJECTION)
    if carrying.is_forgetting:
        _refit_context_map(context, model, corpus)
        save_first_version(_after_forgetting(first, model, may_keep), np.ones(len(model), bool), context.out)
    else:
        shutil.copyfile(production.folder / CONTEXT_MAP, context.out / CONTEXT_MAP)
        save_first_version(first, may_keep, context.out)
    changed = holding.changed_words(pace)[:CHANGED_WORDS]
    held = Held(pace.learning, pace.change, carrying.is_forgetting, len(model) - len(learned), changed)
    return Stabilised(losses_at(pace), before, held)
