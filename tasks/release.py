"""Stages that judge a model before it is published."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.hashing import hash_texts
from lexloom.corpus.tokens import HELD_OUT
from lexloom.evaluate import evaluation, gates
from lexloom.evaluate.baselines import Baselines, having_baselines, score_baselines
from lexloom.evaluate.report import gather_findings
from lexloom.evaluate.sets import AnySet, WordSet
from lexloom.model.embeddings import Embeddings
from lexloom.model.probes import CheckedTokenizer
from lexloom.runtime.stage import Context, Output, cache_key, stage
from lexloom.settings import Settings
from lexloom.tasks.bases import Base
from lexloom.versions.manifest import Gate, Score, TokenizerRecord

FINDINGS = "findings.json"


@dataclass(frozen=True)
class EvaluationSets:
    """The user's own."""

    all: Sequence[AnySet]

    @cached_property
    def digests(self) -> list[int]:
        digests: list[int] = hash_texts(map(ascii, self.all)).tolist()
        return digests

    @property
    def of_words(self) -> list[WordSet]:
        return [each for each in self.all if isinstance(each, WordSet)]

    @property
    def of_texts(self) -> list[AnySet]:
        return [each for each in self.all if not isinstance(each, WordSet)]


@cache_key.register
def _by_digests(sets: EvaluationSets) -> Any:
    return sets.digests


@cache_key.register
def _by_files(model: Embeddings) -> Any:
    about = model.manifest
    files = {name: file.xxh3_128 for name, file in about.files.items()}
    windows = [source for source in about.sources if source.first_day]
    return [
        files,
        cache_key(about.tokenizer),
        about.tokens,
        about.word_order,
        cache_key(windows),
        about.corrects_spelling,
    ]


@dataclass(frozen=True)
class Scores:
    scores: dict[str, Score]
    tasks: list[str]  # the sets of texts whose points on each item are saved, in this order, for the gates


@dataclass(frozen=True)
class BaselineScores:
    scores: Baselines


@dataclass(frozen=True)
class Verdict:
    gates: list[Gate]


@dataclass(frozen=True)
class Rival:
    """Production, as the gates compare a new model with it."""

    model: Embeddings  # as it was learned
    scores: Output[Scores] | None  # if there are sets of texts, whose points the gates need
    why_different: str | None  # why the new model is not expected to have the same neighbours
    index: Output[None] | None  # of its own corpus, if the work folder still has that


@stage("evaluate", version=3, libraries=("gensim", "scikit-learn"))  # gensim's release decides the standard sets
def evaluate(context: Context, model: Embeddings, sets: EvaluationSets, index: Output[object]) -> Scores:
    words, tasks = evaluation.score_sets(model, sets.of_words), evaluation.score_sets(model, sets.of_texts)
    scores = {
        **evaluation.unlabelled_scores(model, read_table(index.path / HELD_OUT)["words"]),
        **evaluation.standard_scores(model),
        **{name: outcomes.score for name, outcomes in (words | tasks).items()},
    }
    gating = [name for name, outcomes in tasks.items() if not outcomes.is_advisory]
    for number, name in enumerate(gating):
        np.save(context.out / f"{number}.npy", tasks[name].points)
    return Scores(scores, gating)


@stage("baselines", version=1, libraries=("bm25s", "pystemmer", "scikit-learn"))
def _baselines(context: Context, sets: EvaluationSets, tokenizer: TokenizerRecord, base: Base | None) -> BaselineScores:
    return BaselineScores(score_baselines(sets.all, CheckedTokenizer(tokenizer), base.encode if base else None))


def baselines(model: Embeddings, sets: EvaluationSets, base: Base | None) -> Baselines:
    """They depend on no vector of the model, so later runs find them in the cache."""
    compared = having_baselines(sets.all)
    return _baselines(EvaluationSets(compared), model.manifest.tokenizer, base).facts.scores if compared else {}


@stage("gate", version=4, libraries=("gensim",))
def gate(
    context: Context,
    model: Embeddings,
    scores: Output[Scores],
    rival: Rival | None,
    published: Embeddings,
    index: Output[object],
    sets: EvaluationSets,
    settings: Settings,
) -> Verdict:
    """Judge the quality of the `model` as it was learned."""
    # Production's held-out text counts too, so that a damaged corpus cannot set its own test.
    samples = [index, rival.index] if rival and rival.index else [index]
    held_out = pl.concat(read_table(each.path / HELD_OUT) for each in samples).unique("hash", maintain_order=True)
    points = {
        name: (np.load(rival.scores.path / f"{number}.npy"), np.load(scores.path / f"{number}.npy"))
        for number, name in enumerate(scores.facts.tasks)
        if rival and rival.scores
    }
    evidence = gates.Evidence(
        held_out["words"], sets.of_words, points, published.vocabulary["word"], rival.why_different if rival else None
    )
    return Verdict(gates.judge(model, rival.model if rival else None, evidence, settings.gates))


@stage("report", version=3, libraries=("matplotlib",))
def report(
    context: Context, model: Embeddings, production: Embeddings | None, curves: dict[str, Any], settings: Settings
) -> None:
    """Write what the report shows of the vectors. The page itself needs the version's number, so it comes later."""
    findings = gather_findings(model, production, settings.evaluate.probes, settings.evaluate.opposites, curves)
    (context.out / FINDINGS).write_text(json.dumps(findings), encoding="utf-8")


def read_findings(findings: Output[None]) -> dict[str, Any]:
    found: dict[str, Any] = json.loads((findings.path / FINDINGS).read_bytes())
    return found
