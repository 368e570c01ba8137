"""The checks that decide whether a new version goes into production."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lexloom._utils.arrays import Floats, Integers, filled_rows, unit_rows
from lexloom.corpus.accounts import aged_share
from lexloom.corpus.columns import numbers_in
from lexloom.corpus.tokens import segments_of
from lexloom.evaluate.comparison import AMONG, Comparison, compare
from lexloom.evaluate.consumers import Loss
from lexloom.evaluate.heldout import prediction
from lexloom.evaluate.intrinsic import Scorer
from lexloom.evaluate.scores import standard_error
from lexloom.evaluate.sets import WordSet
from lexloom.evaluate.standard import is_chinese, standard_sets
from lexloom.model.lookup import Lookup
from lexloom.settings.sections import GateSettings
from lexloom.versions.manifest import Gate

RELATIVE = "corpus", "vocabulary", "word_order", "held_out", "analogy", "wordsim353", "simlex999", "drift"
STANDARD_ERRORS = 3
MIN_ITEMS, MIN_GROUPS = 100, 5
MAX_MEAN_COSINE = 0.995
MIN_WORD_ORDER = 0.5
DRIFT_WITHIN = 30
NO_PRODUCTION = "there is no production version to compare with"
_CHECK_TRAINING = "Check the corpus, and any training setting that you changed"
_CHECK_CHANGES = "Check the files and settings that changed, which `lexloom diff` lists"


class Evidence(NamedTuple):
    """What both versions are scored on."""

    held_out: pl.Series  # a list of words for each segment
    word_sets: Sequence[WordSet] = ()
    tasks: Mapping[str, tuple[Floats, Floats]] = {}  # production's points on each item, and the new version's
    published: pl.Series | None = None  # the words to publish, which include those that only keep their rows
    why_different: str | None = None  # why the two are not expected to have the same neighbours


def _gate(name: str, passes: bool, finding: str, advice: str = _CHECK_CHANGES) -> Gate:
    """A failure also says what to do about it."""
    return Gate(name, "pass", finding) if passes else Gate(name, "fail", f"{finding}. {advice}")


def _collapse(vectors: Floats) -> Gate:
    unit = unit_rows(vectors[:AMONG])
    blank = 1 - filled_rows(unit).mean()
    if blank > 0.5:
        return Gate("collapse", "fail", f"{blank:.0%} of the words have no vector. {_CHECK_TRAINING}")
    # Vectors along one line, in either direction, have a squared cosine of 1.
    alike = float(np.sqrt(np.square(unit.T @ unit).sum()) / filled_rows(unit).sum())
    if alike <= MAX_MEAN_COSINE or vectors.shape[1] == 1:
        return Gate("collapse", "pass", "different words have different vectors")
    return Gate("collapse", "fail", f"the vectors lie along one line, so they tell no words apart. {_CHECK_TRAINING}")


def _no_drop(name: str, old: Floats, new: Floats, groups: Integers, allowed: float) -> Gate:
    """Compare two scores of the same items."""
    if len(old) < MIN_ITEMS or len(np.unique(groups)) < MIN_GROUPS:
        return Gate(name, "skipped", "the two versions know too few of the same items to be compared")
    change, limit = float((new - old).mean()), allowed + STANDARD_ERRORS * standard_error(new - old, groups)
    reason = (
        f"the new training scores {new.mean():.1f} and production's {old.mean():.1f} on the same {len(old):,} items; "
        f"a drop of over {limit:.1f} fails"
    )
    return _gate(name, change >= -limit, reason)


def _on_shared_words(
    pair: Comparison, model: Lookup, sets: Sequence[WordSet], most: int | None, allowed: float
) -> Iterator[Gate]:
    words = pair.words[:most].to_list()
    before, after = (Scorer(words, rows[:most], model.tokenizer.tokenize_all) for rows in (pair.old, pair.new))
    for each in sets:
        old, new = (each.score(scorer)[each.name] for scorer in (before, after))
        gate = _no_drop(each.name, old.points, new.points, old.groups, allowed)
        yield Gate(each.name, "skipped", "Chinese analogies are advisory") if old.is_advisory else gate


def _vocabulary(production: Lookup, model: Lookup, published: pl.Series | None, needed: float) -> Gate:
    """Rare words come and go with the text, so the training is judged by words' use, and the version by their rows."""
    words, counts = production.vocabulary["word"], production.vocabulary["count"].clip(lower_bound=1).to_numpy()
    rows = float((numbers_in(model.vocabulary["word"] if published is None else published, words) >= 0).mean())
    use = float(np.average(numbers_in(model.vocabulary["word"], words) >= 0, weights=counts))
    reason = (
        f"it keeps {rows:.0%} of production's words, and was trained on the words that make up {use:.0%} of "
        f"production's text; under {needed:.0%} of either fails"
    )
    return _gate("vocabulary", min(rows, use) >= needed, reason)


def _against(production: Lookup, model: Lookup, evidence: Evidence, settings: GateSettings) -> Iterator[Gate]:
    pair, allowed = compare(production, model), settings.max_score_drop
    tokens, tokens_before = model.manifest.tokens or 0, production.manifest.tokens
    order, order_before = model.manifest.word_order, production.manifest.word_order
    # Text that has aged out of a window was not lost.
    needed = (1 - settings.max_loss) * (1 - aged_share(production.manifest.sources, model.manifest.sources))
    if not tokens_before:
        yield Gate("corpus", "skipped", "production was imported with no corpus")
    else:
        share = tokens / tokens_before
        reason = f"{share:.0%} as many tokens as production; under {needed:.0%} fails"
        yield _gate("corpus", share >= needed, reason, "Check that no file or source is missing or cut short")
    yield _vocabulary(production, model, evidence.published, needed)

    if order is None or order_before is None or order_before < MIN_WORD_ORDER:
        yield Gate("word_order", "skipped", "the text is too short, or has too little word order, to be compared")
    else:
        share, least = max(order, 0) / order_before, 1 - settings.max_loss
        reason = f"the text has {share:.0%} as much word order as production's; under {least:.0%} fails"
        advice = "Check whether an export has shuffled or sorted the words"
        yield _gate("word_order", order >= least * order_before, reason, advice)

    text = segments_of(evidence.held_out, pair.words)
    (old, segments), (new, _) = (prediction(text, vectors, pair.counts) for vectors in (pair.old, pair.new))
    yield _no_drop("held_out", old, new, segments, settings.max_held_out_drop)

    if is_chinese(model.vocabulary):
        yield from (Gate(each.name, "skipped", "the set is English, and the model Chinese") for each in standard_sets())
    else:
        yield from _on_shared_words(pair, model, standard_sets(), AMONG, allowed)
    if evidence.word_sets:
        yield from _on_shared_words(pair, model, evidence.word_sets, None, allowed)
    yield from (_no_drop(name, *points, np.arange(len(points[0])), allowed) for name, points in evidence.tasks.items())

    if evidence.why_different:
        yield Gate("drift", "skipped", evidence.why_different)
    elif (kept := pair.neighbours_kept(DRIFT_WITHIN)) is None:
        yield Gate("drift", "skipped", f"the two versions share only {len(pair.words)} words")
    else:
        reason = f"{kept:.0%} of frequent words' ten nearest neighbours are still among their {DRIFT_WITHIN} nearest"
        yield _gate("drift", kept >= settings.min_neighbors, f"{reason}; under {settings.min_neighbors:.0%} fails")


def space_gate(unaligned: str | None) -> Gate:
    if unaligned:
        return Gate("space", "fail", f"it starts a new space, so its consumers must be fitted again: {unaligned}")
    return Gate("space", "pass", "it stays in the vector space that its consumers use")


def consumers_gate(losses: Sequence[Loss], before: Sequence[Loss], limit: float) -> Gate:
    """`before` has production's losses. What consumers already bear holds no version back."""
    allowed = [max(limit, then.points) + STANDARD_ERRORS * now.error for now, then in zip(losses, before, strict=True)]
    loss, most = max(zip(losses, allowed, strict=True), key=lambda pair: pair[0].points - pair[1])
    reason = (
        f"a classifier that scored {loss.before:.1f} on the space's first version scores {loss.after:.1f} on this one "
        f"({loss.name}); a drop of over {most:.1f} fails"
    )
    return _gate("consumers", loss.points <= most, reason, "Models that use these vectors need to be fitted again")


def _without_base_words(model: Lookup) -> Lookup:
    """A base's ordinary words are the same whatever the corpus, so they would hide what has happened to it."""
    if (is_used := ~model.is_of_base).all():
        return model
    return type(model)(model.folder, model.manifest, (model.vocabulary.filter(is_used), model.vectors[is_used]))


def judge(model: Lookup, production: Lookup | None, evidence: Evidence, settings: GateSettings) -> list[Gate]:
    """The gates on quality. They see both models as learned, since keeping words in place hides a bad training."""
    model = _without_base_words(model)
    if production is None:
        return [_collapse(model.vectors), *(Gate(name, "skipped", NO_PRODUCTION) for name in RELATIVE)]
    return [_collapse(model.vectors), *_against(_without_base_words(production), model, evidence, settings)]
