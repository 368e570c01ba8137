"""Every score of one model."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from lexloom._utils import progress
from lexloom.corpus.tokens import segments_of
from lexloom.evaluate.baselines import score_baselines, with_baselines
from lexloom.evaluate.heldout import prediction
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.scores import COVERAGE, ENGLISH_ONLY, HALVES, HELD_OUT, Outcomes
from lexloom.evaluate.sets import AnySet, Encode, Scored, WordSet
from lexloom.evaluate.standard import is_chinese, standard_sets
from lexloom.model.embeddings import Embeddings
from lexloom.model.probes import CheckedTokenizer
from lexloom.versions.manifest import Score

WANTED_COVERAGE = 0.9


def score_sets(model: Embeddings, sets: Sequence[AnySet]) -> Scored:
    if not sets:
        return {}
    scorer, scored = Scorer(model.words, model.vectors, model.tokenizer.tokenize_all), Scored()
    for done, each in enumerate(sets):
        progress.report(done / len(sets))
        scored |= each.score(scorer) if isinstance(each, WordSet) else each.score(model)
    return scored


def analogy_halves(whole: Outcomes) -> Scored:
    """Of Google's set."""
    parts = ({name: part for name, part in whole.parts.items() if name.startswith("gram") == b} for b in (False, True))
    return {name: replace(Outcomes.joined(half), parts={}) for name, half in zip(HALVES, parts, strict=True)}


def standard_scores(model: Embeddings) -> dict[str, Score]:
    """The few English words of a Chinese corpus would give scores, but not of the model."""
    if is_chinese(model.vocabulary):
        return {each.name: Score(None, 0, 0, notes=(ENGLISH_ONLY,)) for each in standard_sets()}
    scored = score_sets(model, standard_sets())
    return {name: outcomes.score for name, outcomes in (scored | analogy_halves(scored["analogy"])).items()}


def coverage_score(known: int, tokens: int) -> Score:
    """A count of the whole text, so it has no interval."""
    share = known / max(tokens, 1)
    notes = (f"under {WANTED_COVERAGE:.0%}",) if share < WANTED_COVERAGE else ()
    return Score(100 * share, known, tokens, unit="% of tokens", notes=notes)


def held_out_score(model: Embeddings, text: pl.Series) -> Score:
    """`text` has a list of words for each segment."""
    segments = segments_of(text, model.vocabulary["word"])
    points, groups = prediction(segments, model.vectors, model.vocabulary["count"].to_numpy())
    tokens = int(text.list.len().sum())
    return Outcomes(points, groups, len(segments.tokens), tokens, "% of rivals beaten").score


def unlabelled_scores(model: Embeddings, held_out: pl.Series) -> dict[str, Score]:
    """On the corpus that the model was trained on."""
    coverage = coverage_score(int(model.vocabulary["count"].sum()), model.manifest.tokens or 0)
    return {COVERAGE: coverage, HELD_OUT: held_out_score(model, held_out)}


def own_scores(model: Embeddings, sets: Sequence[AnySet], base: Encode | None = None) -> dict[str, Score]:
    """Score a model on a user's sets, beside their baselines."""
    scores = {name: outcomes.score for name, outcomes in score_sets(model, sets).items()}
    return with_baselines(scores, score_baselines(sets, CheckedTokenizer(model.manifest.tokenizer), base))
