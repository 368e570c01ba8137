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


class Evidence(NamedTuple):
    """What both versions are scored on."""

    held_out: pl.Series  # a list of words for each segment
    word_sets: Sequence[WordSet] = ()
    tasks: Mapping[str, tuple[Floats, Floats]] = {}  # production's points on each item, and the new version's
    published: pl.Series | None = None  # the words to publish, which include those that only keep their rows
    why_different: str | None = None  # why the two are not expected to have the same neighbours


def _gate(name: str, passes: bool, reason: str) -> Gate:
    return Gate(name, "pass" if passes else "fail", reason)


def _collapse(vectors: Floats) -> Gate:
    unit = unit_rows(vectors[:AMONG])
    blank = 1 - filled_rows(unit).mean()
    if blank > 0.5:
        return Gate("collapse", "fail", f"{blank:.0%} of the words have no vector")
    # Vectors along one line, in either direction, have a squared cosine of 1.
    alike = float(np.sqrt(np.square(unit.T @ unit).sum()) / filled_rows(unit).sum())
    reason = f"two words' cosine is typically {alike:.3f} in size, and may be {MAX_MEAN_COSINE}"
    return _gate("collapse", alike <= MAX_MEAN_COSINE or vectors.shape[1] == 1, reason)


def _no_drop(name: str, old: Floats, new: Floats, groups: Integers, allowed: float) -> Gate:
    """Compare two scores of the same items."""
    if len(old) < MIN_ITEMS or len(np.unique(groups)) < MIN_GROUPS:
        return Gate(name, "skipped", f"{len(old)} items that both versions know are too few to tell")
    change, limit = float((new - old).mean()), allowed + STANDARD_ERRORS * standard_error(new - old, groups)
    reason = f"{new.mean():.1f} against {old.mean():.1f} on {len(old):,} items; it may drop by {limit:.1f}, with noise"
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
        f"it has {rows:.0%} of production's words, and has learned those of {use:.0%} of production's tokens; "
        f"{needed:.0%} is needed"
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
        yield _gate("corpus", share >= needed, f"{share:.0%} as many tokens as production; {needed:.0%} is needed")
    yield _vocabulary(production, model, evidence.published, needed)

    if order is None or order_before is None or order_before < MIN_WORD_ORDER:
        yield Gate("word_order", "skipped", "there is too little text, or word order, to tell")
    else:
        reason = f"{order:.2f} against {order_before:.2f}, where shuffled text has 0"
        yield _gate("word_order", order >= (1 - settings.max_loss) * order_before, reason)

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
        yield Gate("drift", "skipped", f"{len(pair.words)} shared words are too few to tell")
    else:
        reason = f"{kept:.0%} of words' ten nearest are still among their {DRIFT_WITHIN} nearest"
        yield _gate("drift", kept >= settings.min_neighbors, f"{reason}; {settings.min_neighbors:.0%} is needed")


def space_gate(unaligned: str | None) -> Gate:
    return _gate("space", not unaligned, f"it starts a new space: {unaligned}" if unaligned else "it is production's")


def consumers_gate(losses: Sequence[Loss], before: Sequence[Loss], limit: float) -> Gate:
    """`before` has production's losses. What consumers already bear holds no version back."""
    allowed = [max(limit, then.points) + STANDARD_ERRORS * now.error for now, then in zip(losses, before, strict=True)]
    loss, most = max(zip(losses, allowed, strict=True), key=lambda pair: pair[0].points - pair[1])
    reason = (
        f"a classifier for {loss.name}, fitted on the space's first version, scores {loss.after:.1f} against "
        f"{loss.before:.1f}; it may lose {most:.1f}, with noise"
    )
    return _gate("consumers", loss.points <= most, reason)


def _without_base_words(model: Lookup) -> Lookup:
    """A base's ordinary words are the same whatever the corpus, so they would hide what has happened to it."""
    if (is_used := ~model.is_of_base).all():
        return model
    return type(model)(model.folder, model.manifest, (model.vocabulary.filter(is_used), model.vectors[is_used]))


def judge(model: Lookup, production: Lookup | None, evidence: Evidence, settings: GateSettings) -> list[Gate]:
    """The gates on quality. They see both models as learned, since keeping words in place hides a bad training."""
    model = _without_base_words(model)
    if production is None:
        skipped = (Gate(name, "skipped", "there is no production version to compare with") for name in RELATIVE)
        return [_collapse(model.vectors), *skipped]
    return [_collapse(model.vectors), *_against(_without_base_words(production), model, evidence, settings)]
