"""The `train` flow."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from lexloom.corpus.stopwords import stopwords
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.vocabulary import check_size
from lexloom.flows.checks import check_run
from lexloom.flows.corpus import tokenize_corpus
from lexloom.flows.runner import Runner, Size, running
from lexloom.flows.served import served_flow
from lexloom.flows.summary import RunSummary
from lexloom.model.folder import VECTORS, VOCABULARY
from lexloom.settings import Settings, check_settings
from lexloom.storage.cache import Ref, digest_of
from lexloom.storage.registry import PRODUCTION, Registry
from lexloom.storage.state import State
from lexloom.tasks import corpus as corpus_stages
from lexloom.tasks import learning, release
from lexloom.tasks.stage import Keyed, unkeyed

__all__ = ["RunSummary", "train"]


def _count_and_factorize(runner: Runner, tokens: list[Ref], vocabulary: Ref, settings: Settings) -> tuple[Ref, Ref]:
    options = settings.count.model_dump(include={"window", "weighting", "sides"})
    options["stopwords"] = stopwords(settings.count.stopwords, Tokenizer(settings.text))
    counts = runner.each(
        learning.count, [(Size(shard.facts["tokens"], "tokens"), {"tokens": shard, **options}) for shard in tokens]
    )
    cells = Size(sum(shard.facts["cells"] for shard in counts), "cells")
    scaling = settings.count.model_dump(include={"sample", "tfidf"})
    merged = runner.one(learning.merge, cells, counts=counts, vocabulary=vocabulary, **scaling)
    return merged, runner.one(
        learning.factorize,
        Size(merged.facts["cells"], "cells"),
        merged=merged,
        dim=settings.dim,
        seed=settings.seed,
        threads=unkeyed(runner.threads),
    )


def _train_cbow(runner: Runner, tokens: list[Ref], vocabulary: Ref, settings: Settings) -> Ref:
    return runner.one(
        learning.train,
        Size(sum(shard.facts["tokens"] for shard in tokens) * settings.train.epochs, "tokens"),
        tokens=tokens,
        vocabulary=vocabulary,
        dim=settings.dim,
        settings=settings.train,
        seed=settings.seed,
        threads=Keyed(runner.threads, runner.threads == 1),  # only one thread is repeatable
    )


def _learn(runner: Runner, tokens: list[Ref], vocabulary: Ref, settings: Settings) -> tuple[Ref, Ref | None]:
    """The model's files, and the merged counts if the recipe has them."""
    merged = None
    words = Size(vocabulary.facts["words"], "words")
    common = {"vocabulary": vocabulary, "threads": unkeyed(runner.threads)}
    match settings.recipe:
        case "svd":
            merged, learned = _count_and_factorize(runner, tokens, vocabulary, settings)
        case "cbow":
            learned = _train_cbow(runner, tokens, vocabulary, settings)
        case "fused":
            merged, factorized = _count_and_factorize(runner, tokens, vocabulary, settings)
            trained = _train_cbow(runner, tokens, vocabulary, settings)
            learned = runner.one(learning.fuse, words, trained=trained, factorized=factorized, merged=merged, **common)
    return runner.one(learning.fit_subwords, words, learned=learned / VECTORS, **common), merged


def _fingerprint(runner: Runner, tokens: list[Ref], settings: Settings) -> str:
    """Of what a version is made from. Not of its bytes, which differ between runs on several threads."""
    content = sum(shard.facts["content"] for shard in tokens) % 2**64
    options = settings.model_dump(mode="json", exclude={"threads": True, "corpus": True, "dedup": True})
    return digest_of([content, options, runner.threads == 1 and settings.recipe != "svd", runner.versions])


@served_flow("lexloom-train")
def train(
    corpus: str | Path | list[str | Path],
    name: str,
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
) -> RunSummary:
    """Train embeddings from scratch, reusing cached stages, and publish them as a version of `name`."""
    settings = check_settings(settings)
    listing = check_run(corpus, name, store, work, settings)
    registry = Registry(store, name)
    with running(work, settings.thread_count) as runner:
        tokens, summary = tokenize_corpus(runner, listing, settings)
        tokens.sort(key=lambda shard: shard.digest)  # from here on, file names make no difference
        chosen = runner.one(
            corpus_stages.choose_vocabulary,
            Size(summary.tokens, "tokens"),
            tokens=tokens,
            settings=settings.vocabulary,
            text=settings.text,
        )
        words, vocabulary = Size(chosen.facts["words"], "words"), chosen / VOCABULARY
        check_size(chosen.facts["seen"], summary.tokens, settings.dim, settings.vocabulary)
        model, merged = _learn(runner, tokens, vocabulary, settings)
        scores = runner.one(release.evaluate, words, vocabulary=vocabulary, vectors=model / VECTORS)
        facts = {
            "words": words.amount,
            "dim": settings.dim,
            **summary.model_dump(include={"documents", "tokens"}),
            "metrics": scores.facts,
        }
        fingerprint = _fingerprint(runner, tokens, settings)
        publish = partial(release.publish, runner.cache, registry, [chosen, model], fingerprint, settings, facts)
        [manifest] = runner.run("publish", [(words, publish)])
        if merged:
            State(runner.work, manifest).remember("counts", merged)
    return RunSummary(
        **dict(summary) | {"stages": runner.stages},
        **{key: manifest[key] for key in ("name", "version", "words", "dim", "metrics")},
        path=str(registry.folder(manifest["version"])),
        published=not runner.stages["publish"].cached,
        promoted=registry.alias(PRODUCTION) == manifest["version"],
        bytes=sum(file["size"] for file in manifest["files"].values()),
    )
