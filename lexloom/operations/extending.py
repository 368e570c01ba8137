"""Publish a model with a new corpus's unseen words added. Nothing is trained, so this needs no Prefect."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Sources
from lexloom.corpus.tokenizer import Tokenized
from lexloom.corpus.tokens import TokenShard
from lexloom.corpus.weighing import is_weighted, weighted_counts
from lexloom.evaluate.evaluation import standard_scores
from lexloom.evaluate.gates import consumers_gate
from lexloom.evaluate.own_gates import own_gates
from lexloom.evaluate.scores import COVERAGE, HELD_OUT
from lexloom.loading import load
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import FIRST_VECTORS, HISTORY, SOURCES, VECTORS, VOCABULARY
from lexloom.model.history import first_version, history_of, save_first_version
from lexloom.operations.checks import check_run, settings_for
from lexloom.operations.evaluating import scores_beside_baselines
from lexloom.operations.summary import UntrainedSummary
from lexloom.operations.supplied_lists import check_supplied_list
from lexloom.operations.untrained import finish_untrained, publish_untrained
from lexloom.runtime.runner import running
from lexloom.runtime.stage import cache_key
from lexloom.settings import GivenSettings, Settings, check_resources
from lexloom.settings.given import given_values
from lexloom.storage.cache import digest_of
from lexloom.storage.place import Address, draft_folder
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus import choose_vocabulary, weights_of
from lexloom.tasks.extending import without_blocked_words
from lexloom.tasks.importing import BUCKETS_CLEARED, may_hint_at_blocked
from lexloom.tasks.preparing import TokenizedCorpus, tokenize_corpus
from lexloom.tasks.release import EvaluationSets
from lexloom.tasks.stabilising import fit_consumers
from lexloom.versions.blocking import settle_block_list
from lexloom.versions.catalog import find_version, inherited_settings
from lexloom.versions.exclusions import add_exclusion
from lexloom.versions.fingerprint import origin_of
from lexloom.versions.forgotten_rows import check_no_rows, exclusions_of
from lexloom.versions.inheriting import check_steps
from lexloom.versions.manifest import Gate


def _publishable_words(corpus: TokenizedCorpus, settings: Settings, **changes: int) -> pl.Series:
    unlimited = settings.vocabulary.model_copy(update={"max_size": None, **changes})
    chosen = choose_vocabulary(corpus.shards, settings.model_copy(update={"vocabulary": unlimited}))
    return read_table(chosen.path / VOCABULARY)["word"]


def _withheld(base: Embeddings, corpus: TokenizedCorpus, settings: Settings, allowed: pl.Series) -> list[str]:
    """Count the new words that only `vocabulary.min_documents` keeps out."""
    words = set(_publishable_words(corpus, settings, min_documents=1)) - set(allowed)
    if count := int((base.places(list(words)) < 0).sum()):
        return [f"New words in too few documents to be published (vocabulary.min_documents): {count:,}."]
    return []


def _extended(base: Embeddings, corpus: TokenizedCorpus, m: float, allowed: pl.Series) -> Embeddings:
    shards = (TokenShard.load(shard.path) for shard in corpus.shards)
    parts = (Tokenized(shard.words, *shard.segments) for shard in shards)
    weighted = zip(parts, weights_of(corpus.shards), strict=True)
    return base.extend_by_tokens(weighted, m, lambda new: new.filter(pl.col("word").is_in(allowed.implode())))


def _weigh_new_words(base: Embeddings, extended: Embeddings, corpus: TokenizedCorpus, out: Path) -> None:
    """The published counts are unweighted, so the frequencies are written apart, as in a trained version."""
    history, words = history_of(extended), extended.vocabulary["word"][len(base) :]
    counts = weighted_counts([shard.path for shard in corpus.shards], weights_of(corpus.shards), words)
    extended.frequencies = np.append(base.frequencies, counts / (base.manifest.tokens or 1))
    history.with_columns(frequency=extended.frequencies).write_parquet(out / HISTORY)


def _moving_words(
    base: Embeddings, extended: Embeddings, corpus: TokenizedCorpus, sets: EvaluationSets, settings: Settings, out: Path
) -> Gate:
    """An extension that moves known words faces `consumers`, and keeps the first version for later ones to face."""
    first = first_version(base)
    if FIRST_VECTORS not in base.manifest.files:
        save_first_version(first, np.ones(len(first), bool), out)
    consumers = fit_consumers(first, corpus, sets)
    return consumers_gate(consumers.losses(extended), consumers.losses(base), settings.gates.max_consumer_loss)


def extend(
    model: Address,
    sources: Sources,
    name: str,
    m: float,
    store: Address | None,
    work: Address | None,
    given: GivenSettings,
) -> tuple[UntrainedSummary, int]:
    """Gives what was published, and how many words it adds."""
    registry, values, base = Registry(store, name), given_values(given), load(model, store)
    settings = settings_for(base, values)
    if name == base.name:
        check_steps(inherited_settings(base.manifest), settings, name)
    inherited = exclusions_of(base.manifest, store, work) if name != base.name else []
    listing, settings, sets = check_run(sources, name, store, work, settings, inherited or ())
    if inherited is None:
        check_no_rows(listing, base.name)
    with (
        running(work, check_resources(values)) as runner,
        draft_folder(runner.cache.drafts) as copied,
        draft_folder(runner.cache.drafts) as changed,
    ):
        for condition in inherited or ():
            add_exclusion(registry, work, condition)
        check_supplied = partial(check_supplied_list, registry, store, listing)
        blocking = settle_block_list(registry, work, settings, base.manifest, check_supplied)
        settings = blocking.settings
        base = without_blocked_words(base, settings, copied)
        # The corpus is read by the newest rules, whatever the base's queries are, since those mask the most.
        corpus = tokenize_corpus(listing, settings)
        allowed = _publishable_words(corpus, settings)
        inputs = digest_of([cache_key(base), base.words, base.phrases, corpus.content, allowed.to_list(), m])
        if is_cleared := may_hint_at_blocked(base.manifest.imported, settings):
            inputs = digest_of([inputs, is_cleared])
        fingerprint = origin_of(inputs, settings, sets.digests, "extend")
        version = earlier = find_version(registry, fingerprint)
        warnings: list[str] = []
        if version is None:
            extended = _extended(base, corpus, m, allowed)
            np.save(changed / VECTORS, extended.vectors)
            extended.vocabulary.write_parquet(changed / VOCABULARY)
            if is_weighted(weights_of(corpus.shards)):
                _weigh_new_words(base, extended, corpus, changed)
            gates = [_moving_words(base, extended, corpus, sets, settings, changed)] if m < 1 else []
            gates += own_gates(settings.steps.gates, extended, base)
            files = {file: base.folder / file for file in base.manifest.own_files}
            files |= {file.name: file for file in changed.iterdir()}
            # The base's words and counts are still there, so its scores on its own corpus still describe them.
            kept = {name: score for name, score in base.manifest.metrics.items() if name in (COVERAGE, HELD_OUT)}
            own, warnings = scores_beside_baselines(extended, sets, settings, store, runner.threads)
            scores = (kept if m == 1 else {}) | standard_scores(extended) | own
            manifest = replace(base.manifest, fingerprint=fingerprint, extends=base.label, metrics=scores, gates=gates)
            trained_on = read_table(base.folder / SOURCES, ["file", "digest"]).rows()
            version = publish_untrained(registry, extended, manifest, files, trained_on, blocking)
        summary = finish_untrained(registry, version, not earlier, blocking, corpus.summary)
        summary.warnings += [*warnings, BUCKETS_CLEARED] if is_cleared else warnings
        summary.warnings += _withheld(base, corpus, settings, allowed)
        return summary, version.words - len(base)
