"""Evaluate a published model. Nothing is published, so this needs no Prefect."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Sources
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.tokens import HELD_OUT as SAMPLE
from lexloom.corpus.tokens import word_counts
from lexloom.corpus.vocabulary import total_counts
from lexloom.errors import InputError, LexloomError
from lexloom.evaluate import evaluation
from lexloom.evaluate.baselines import having_baselines, score_baselines, with_baselines
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.scores import COVERAGE, HELD_OUT
from lexloom.evaluate.set_files import read_sets
from lexloom.evaluate.sets import Scored, Similarity, TextSet
from lexloom.evaluate.spot_checks import spot_checks, warnings_of
from lexloom.evaluate.standard import standard_sets
from lexloom.model.coverage import Coverage, coverage
from lexloom.model.embeddings import Embeddings
from lexloom.model.transformer import Transformer
from lexloom.operations.checks import check_inputs, settings_for
from lexloom.runtime.runner import running
from lexloom.settings import Settings, check_resources, check_settings
from lexloom.storage.place import Address
from lexloom.tasks.bases import Base, open_base
from lexloom.tasks.preparing import Corpus, TokenizedCorpus, prepare_corpus, tokenize_corpus
from lexloom.tasks.release import EvaluationSets
from lexloom.versions.manifest import Score

AcrossSeeds = Callable[[Corpus, Settings, EvaluationSets, Base | None], dict[str, Any] | None]


def _counts(corpus: TokenizedCorpus) -> pl.DataFrame:
    return total_counts(word_counts(shard.path) for shard in corpus.shards).sort(-pl.col("count"), "word")


def _known_tokens(model: Embeddings, counts: pl.DataFrame) -> int:
    return int(counts["count"].filter(model.places(counts["word"].to_list()) >= 0).sum())


def corpus_coverage(
    model: Embeddings, corpus: Sources, store: Address | None, work: Address | None, given: dict[str, Any]
) -> Coverage:
    listing, settings, _ = check_inputs(corpus, store, work, settings_for(model, given))
    with running(work, check_resources(given)):
        counts = dict(_counts(tokenize_corpus(listing, settings, model.tokenizer.revision)).rows())
    return coverage(model, list(counts), counts)


def _on_corpus(model: Embeddings, corpus: Corpus) -> dict[str, Score]:
    return {
        COVERAGE: evaluation.coverage_score(_known_tokens(model, _counts(corpus)), corpus.summary.tokens),
        HELD_OUT: evaluation.held_out_score(model, read_table(corpus.index.path / SAMPLE)["words"]),
    }


def scores_beside_baselines(
    model: Embeddings, sets: EvaluationSets, settings: Settings, store: Address | None, threads: int
) -> tuple[dict[str, Score], list[str]]:
    """Give the scores, and a warning if they lack the base's. A version's user may not have its base."""
    try:
        base = open_base(settings, store, threads) if having_baselines(sets.all) else None
        if base:
            base.encode(["a text"])  # A transformer loads at its first use.
    except LexloomError as error:
        return evaluation.own_scores(model, sets.all), [f"The base was not scored. {error}"]
    return evaluation.own_scores(model, sets.all, base.encode if base else None), []


def _of_transformer(model: Transformer, corpus: Sources | None, given: dict[str, Any]) -> dict[str, Any]:
    settings = check_settings(given).evaluate
    if corpus or settings.analogy or settings.new_words or settings.probes or settings.opposites or settings.seeds > 1:
        raise InputError(
            f"{model.label} has no vocabulary, so it takes no analogies, new words, probes, corpus or seeds."
        )
    sets, scored = read_sets(settings) or standard_sets()[1:], Scored()
    for each in sets:
        if isinstance(each, Similarity):
            words = sorted({word.lower() for pair in each.pairs for word in pair[:2]})
            scored |= each.score(Scorer(words, model.encode(words)))
        elif isinstance(each, TextSet):
            scored |= each.score(model)
    baselines = score_baselines(sets, Tokenizer(check_settings(given).text))
    scores = with_baselines({name: outcomes.score for name, outcomes in scored.items()}, baselines)
    metrics = {name: asdict(score) for name, score in scores.items()}
    return {"model": model.label, "metrics": metrics, "stability": None, "probes": [], "opposites": [], "warnings": []}


def evaluate_model(
    model: Embeddings | Transformer,
    sources: Sources | None,
    store: Address | None,
    work: Address | None,
    given: dict[str, Any],
    across_seeds: AcrossSeeds | None,
) -> dict[str, Any]:
    """Score a model on the sets and the corpus given. Its other scores are those that it was published with.

    `across_seeds` trains on the corpus again, if `evaluate.seeds` asks for that.
    """
    if isinstance(model, Transformer):
        return _of_transformer(model, sources, given)
    settings, scores, stability = settings_for(model, given), dict(model.manifest.metrics), model.manifest.stability
    if sources:
        listing, settings, sets = check_inputs(sources, store, work, settings)
        with running(work, check_resources(given)):
            corpus = prepare_corpus(listing, settings, model.tokenizer.revision)
            scores |= _on_corpus(model, corpus)
            if across_seeds:
                stability = across_seeds(corpus, settings, sets, open_base(settings, store))
    elif settings.evaluate.seeds > 1:
        raise InputError("Other seeds must be trained, so name the model's corpus with --corpus.")
    else:
        sets = EvaluationSets(read_sets(settings.evaluate))
    own, warnings = scores_beside_baselines(model, sets, settings, store, check_resources(given).thread_count)
    scores |= own
    checks = spot_checks(model, settings.evaluate.probes, settings.evaluate.opposites)
    return {
        "model": model.label,
        "metrics": {name: asdict(score) for name, score in scores.items()},
        "stability": stability,
        **checks,
        "warnings": [*warnings_of(scores, checks), *warnings],
    }
