"""Evaluate a published model. Nothing is published, so this needs no Prefect."""

from dataclasses import asdict
from typing import Any

import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Sources
from lexloom.corpus.tokens import HELD_OUT as SAMPLE
from lexloom.corpus.tokens import word_counts
from lexloom.corpus.vocabulary import total_counts
from lexloom.errors import InputError
from lexloom.evaluate import evaluation
from lexloom.evaluate.evaluation import COVERAGE, HELD_OUT
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.scores import Score, scores_of
from lexloom.evaluate.set_files import read_sets
from lexloom.evaluate.sets import AnySet, Scored, Similarity, TextSet
from lexloom.evaluate.spot_checks import spot_checks, warnings_of
from lexloom.evaluate.standard import standard_sets
from lexloom.flows.corpus import index_corpus, tokenize_corpus
from lexloom.model.coverage import Coverage, coverage
from lexloom.model.embeddings import Embeddings
from lexloom.model.transformer import Transformer
from lexloom.operations.checks import check_inputs
from lexloom.runtime.runner import Runner, running
from lexloom.settings import Settings, check_settings
from lexloom.settings.sections import SET_KINDS
from lexloom.storage.cache import Ref
from lexloom.storage.place import Address
from lexloom.storage.versions import inherited_settings


def settings_for(model: Embeddings, given: dict[str, Any]) -> Settings:
    """The model's own, but for its sets, whose files are its owner's, and for how its corpus was saved."""
    own = {
        key: value
        for key, value in inherited_settings(model.manifest).items()
        if key not in ("corpus", "threads", "memory_gb", "dask_scheduler")
    }
    own["evaluate"] = {key: value for key, value in own["evaluate"].items() if key not in (*SET_KINDS, "seeds")}
    settings = check_settings(given, own)
    if settings.text != model.tokenizer.settings:
        raise InputError(f"{model.label} keeps its tokeniser. Leave out the settings under text.")
    return settings


def _counts(runner: Runner, shards: list[Ref]) -> pl.DataFrame:
    return total_counts(word_counts(runner.cache.fetch(shard)) for shard in shards).sort(-pl.col("count"), "word")


def _known_tokens(model: Embeddings, counts: pl.DataFrame) -> int:
    return int(counts["count"].filter(model.places(counts["word"].to_list()) >= 0).sum())


def corpus_coverage(
    model: Embeddings, corpus: Sources, store: Address | None, work: Address | None, given: dict[str, Any]
) -> Coverage:
    listing, settings, _ = check_inputs(corpus, store, work, settings_for(model, given))
    with running(work, threads=settings.thread_count) as runner:
        counts = dict(_counts(runner, tokenize_corpus(runner, listing, settings, model.tokenizer.revision)[0]).rows())
    return coverage(model, list(counts), counts)


def _on_corpus(
    model: Embeddings, corpus: Sources, store: Address | None, work: Address | None, settings: Settings
) -> tuple[list[AnySet], dict[str, Score], dict[str, Any] | None]:
    listing, settings, sets = check_inputs(corpus, store, work, settings)
    with running(work, threads=settings.thread_count) as runner:
        indexed, stability = index_corpus(runner, listing, settings, model.tokenizer.revision), None
        scores = {
            COVERAGE: evaluation.coverage_score(
                _known_tokens(model, _counts(runner, indexed.tokens)), indexed.summary.tokens
            ),
            HELD_OUT: evaluation.held_out_score(model, read_table(runner.cache.fetch(indexed.index / SAMPLE))["words"]),
        }
        if settings.evaluate.seeds > 1:
            from lexloom.flows.scoring import across_seeds  # which loads the trainer

            stability = across_seeds(runner, indexed, settings, sets)
    return sets, scores, stability


def _of_transformer(model: Transformer, corpus: Sources | None, given: dict[str, Any]) -> dict[str, Any]:
    settings = check_settings(given).evaluate
    if corpus or settings.analogy or settings.new_words or settings.probes or settings.opposites or settings.seeds > 1:
        raise InputError(
            f"{model.label} has no vocabulary, so it takes no analogies, new words, probes, corpus or seeds."
        )
    scored = Scored()
    for each in read_sets(settings) or standard_sets()[1:]:
        if isinstance(each, Similarity):
            words = sorted({word.lower() for pair in each.pairs for word in pair[:2]})
            scored |= each.score(Scorer(words, model.encode(words)))
        elif isinstance(each, TextSet):
            scored |= each.score(model)
    metrics = {name: asdict(outcomes.score) for name, outcomes in scored.items()}
    return {"model": model.label, "metrics": metrics, "stability": None, "probes": [], "opposites": [], "warnings": []}


def inspect(
    model: Embeddings | Transformer,
    corpus: Sources | None,
    store: Address | None,
    work: Address | None,
    given: dict[str, Any],
) -> dict[str, Any]:
    """Scores on the sets and the corpus given. For the rest, those that the version was published with."""
    if isinstance(model, Transformer):
        return _of_transformer(model, corpus, given)
    settings = settings_for(model, given)
    if corpus:
        sets, scores, stability = _on_corpus(model, corpus, store, work, settings)
    elif settings.evaluate.seeds > 1:
        raise InputError("Other seeds must be trained, so name the model's corpus with --corpus.")
    else:
        sets, scores, stability = read_sets(settings.evaluate), {}, None
    scores |= evaluation.own_scores(model, sets)
    scores = scores_of(model.manifest["metrics"]) | scores
    checks = spot_checks(model, settings.evaluate.probes, settings.evaluate.opposites)
    return {
        "model": model.label,
        "metrics": {name: asdict(score) for name, score in scores.items()},
        "stability": stability or model.manifest["stability"],
        **checks,
        "warnings": list(warnings_of(scores, checks)),
    }
