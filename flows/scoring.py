"""Score a model that is not published yet, and may never be."""

import uuid
from typing import Any

import numpy as np

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.columns import read_table
from lexloom.evaluate.gates import CORPUS_FACTS
from lexloom.evaluate.scores import Score, scores_of
from lexloom.evaluate.sets import AnySet
from lexloom.evaluate.stability import stability
from lexloom.flows.corpus import Corpus
from lexloom.flows.learning import Learning
from lexloom.model import probes
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import VECTORS
from lexloom.operations.checks import digests_of
from lexloom.runtime.runner import Runner, Size, watcher
from lexloom.runtime.stage import Keyed
from lexloom.settings import Settings
from lexloom.storage.cache import Ref
from lexloom.tasks import release
from lexloom.versions.plan import Plan


def keyed_model(model: Embeddings) -> Keyed:
    return Keyed(model, [model.manifest[key] for key in ("files", "tokenizer", *CORPUS_FACTS)])


def keyed_sets(sets: list[AnySet]) -> Keyed:
    return Keyed(sets, digests_of(sets))


def candidate(learning: Learning, files: Ref, corpus: Corpus, peer: Embeddings | None = None) -> Embeddings:
    """With as much of a manifest as is known. It is in the space of `peer`, or else starts one."""
    cache, settings = learning.runner.cache, learning.settings
    manifest = {
        "name": "",
        "version": 0,
        "files": files.files | learning.vocabulary.files,
        "space": uuid.uuid4().hex[:12] if peer is None else peer.space,
        "length": 1 if peer is None else peer.manifest["length"],
        "words": learning.words.amount,
        "dim": settings.dim,
        **corpus.summary.for_manifest(BlockList(settings.vocabulary.block, settings.text)),
        **corpus.index.facts,
        "tokenizer": probes.describe(settings.text),
        "settings": settings.published(),
    }
    folder = cache.fetch(files)
    return open_version(
        folder, manifest, (read_table(cache.fetch(learning.vocabulary)), np.load(folder / VECTORS, "r"))
    )


def score(runner: Runner, models: list[Embeddings], corpus: Corpus, sets: list[AnySet]) -> list[Ref]:
    common = {"sets": keyed_sets(sets), "sample": corpus.index}
    return runner.each(release.evaluate, [(Size(len(m), "words"), {"model": keyed_model(m), **common}) for m in models])


def trial(
    runner: Runner, corpus: Corpus, settings: Settings, sets: list[AnySet]
) -> tuple[Embeddings, dict[str, Score]]:
    """Train from scratch and score."""
    learning = Learning(runner, corpus, settings, Plan())
    model = candidate(learning, learning.learn(), corpus)
    return model, scores_of(score(runner, [model], corpus, sets)[0].facts["scores"])


def across_seeds(runner: Runner, corpus: Corpus, settings: Settings, sets: list[AnySet]) -> dict[str, Any]:
    trials = []
    for seed in ((settings.seed + step) % 2**32 for step in range(settings.evaluate.seeds)):
        watcher.get().trying(f"seed={seed}")
        trials.append(trial(runner, corpus, settings.model_copy(update={"seed": seed}), sets))
    return stability(*zip(*trials, strict=True))
