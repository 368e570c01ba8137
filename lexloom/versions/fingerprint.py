"""Digests of what a version is made from, by which a run knows that its version exists already.

They are not of its bytes, which differ between runs on several threads.
"""

from collections.abc import Sequence

from lexloom.settings import Settings
from lexloom.settings.effects import Effect, values_with
from lexloom.storage.cache import digest_of
from lexloom.versions.manifest import Manifest
from lexloom.versions.plan import Plan, Situation


def inputs_of(content: int, vocabulary: str, revision: int, settings: Settings) -> str:
    """Of the kept text and all that decides what is learned from it.

    The block list counts only through the vocabulary, which is public, so no digest can confirm a guess at it.
    """
    return digest_of(
        [content, vocabulary, revision, values_with(settings, Effect.LEARNING, Effect.RETRAINING, Effect.WORDS)]
    )


def origin_of(inputs: str, settings: Settings, sets: Sequence[int], method: object, space: str | None = None) -> str:
    """Of all that a version is made from, apart from earlier versions.

    `sets` has the evaluation sets' digests, `method` stands for the code, and `space` is one that was asked for.
    """
    return digest_of([inputs, values_with(settings, Effect.RELEASE), list(sets), method, space])


def fingerprint_of(origin: str, plan: Plan, now: Situation, latest: Manifest | None) -> str:
    """Of the `origin`, and of the versions that the new one depends on or has to replace."""
    production = now.production
    if now.new_space:
        return digest_of([origin, "new space", latest.fingerprint if latest else None])
    if production is None:
        return digest_of([origin, latest.fingerprint]) if now.mode == "forget" and latest else origin
    if plan.action == "nothing":
        return production.fingerprint
    if plan.action == "warm":
        return digest_of([origin, production.fingerprint, values_with(now.settings, Effect.REFRESH)])
    if plan.action == "republish":
        return digest_of([origin, production.fingerprint, now.settings.published()])
    # To forget, `latest` must move too: the version that it names cannot be deleted, and may have the text.
    newest = latest if now.mode == "forget" and latest else production
    is_current = production.version in (newest.version, newest.compared_with)
    has_forgotten = newest.held is None or newest.held.is_forgetting
    if newest.origin == origin and newest.parent is None and is_current and (has_forgotten or now.mode != "forget"):
        return newest.fingerprint
    if now.mode == "train":
        return origin
    # Production must follow the corpus, even back to text that an older version was made from.
    return digest_of([origin, production.fingerprint, newest.fingerprint, now.mode])
