"""model → align → gate → publish"""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from lexloom.errors import LexloomError
from lexloom.flows.corpus import Corpus
from lexloom.flows.runner import Runner, Size
from lexloom.model import probes
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import VECTORS
from lexloom.settings import Settings
from lexloom.storage.cache import Cache, Ref
from lexloom.storage.registry import Registry
from lexloom.storage.versions import local_copy
from lexloom.tasks import publishing, release
from lexloom.tasks.stage import Keyed, unkeyed

TOKENIZER_LIBRARIES = "polars", "opencc", "rjieba"


@dataclass(frozen=True)
class Production:
    """As it was when the run began."""

    model: Embeddings
    state: Ref | None
    anchor: Embeddings | None  # the oldest version of its space: errors would add up along a chain of rotations


def open_production(registry: Registry, cache: Cache) -> Production | None:
    def opened(number: int) -> Embeddings:
        folder, manifest = registry.resolve(number)
        return open_version(local_copy(folder, manifest), manifest)

    if not (number := registry.production.last().version):
        return None
    model, anchor = opened(number), None
    for oldest in registry.served_in(model.space):
        with suppress(LexloomError):
            anchor = opened(oldest) if oldest != number else None
            break
    return Production(model, publishing.find_state(cache, model.manifest), anchor)


def _keyed(model: Embeddings) -> Keyed:
    return Keyed(model, [model.manifest[key] for key in ("files", *release.CORPUS_FACTS)])


def align_and_gate(
    runner: Runner,
    corpus: Corpus,
    vocabulary: Ref,
    model: Ref,
    production: Production | None,
    damage: str | None,
    settings: Settings,
) -> tuple[Ref, dict[str, Any]]:
    """The files to publish, and the manifest's account of them."""
    words, samples = Size(vocabulary.facts["words"], "words"), [corpus.index]
    facts = corpus.summary.model_dump(include={"documents", "tokens"}) | corpus.index.facts
    against, space, unaligned, files = None, uuid.uuid4().hex[:12], damage, model
    if production:
        against = _keyed(production.model)
        aligned = runner.one(
            release.align,
            words,
            vocabulary=vocabulary,
            model=model,
            targets=[against, *([_keyed(production.anchor)] if production.anchor else [])],
            threads=unkeyed(runner.threads),
        )
        if not (unaligned := aligned.facts["obstacle"]):
            files, space = aligned, production.model.space
        samples += [production.state / "index"] if production.state else []
    verdict = runner.one(
        release.gate,
        words,
        vocabulary=vocabulary,
        vectors=model / VECTORS,
        corpus=[facts[key] for key in release.CORPUS_FACTS],
        production=against,
        unaligned=unaligned,
        samples=samples,
        settings=settings.gates,
    )
    return files, {
        "lexloom": version("lexloom"),
        "space": space,
        "compared_with": production.model.version if production else None,
        "gates": verdict.facts["gates"],
        "words": words.amount,
        "dim": settings.dim,
        **facts,
        "tokenizer": probes.describe(settings.text) | {"libraries": {n: version(n) for n in TOKENIZER_LIBRARIES}},
        "settings": settings.model_dump(mode="json"),
    }
