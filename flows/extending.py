"""Publish a model with a new corpus's unseen words added. Nothing is trained, so this needs no Prefect."""

from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from lexloom.corpus.files import Sources
from lexloom.corpus.tokenizer import Tokenized
from lexloom.corpus.tokens import TokenShard
from lexloom.corpus.vocabulary import choose_words
from lexloom.evaluate.evaluation import standard_scores
from lexloom.evaluate.gates import space_gate
from lexloom.evaluate.report import gather_findings
from lexloom.flows.checks import check_run
from lexloom.flows.corpus import content_of, tokenize_corpus
from lexloom.flows.inspecting import settings_for
from lexloom.flows.promotion import settle
from lexloom.flows.runner import running
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import VECTORS, VOCABULARY
from lexloom.settings import GivenSettings, given_values
from lexloom.storage.cache import digest_of
from lexloom.storage.place import Address, draft_folder
from lexloom.storage.registry import Registry
from lexloom.tasks.publishing import publish_files

OWN_KEYS = "format", "name", "version", "created", "files", "digest"


def extend(
    base: Embeddings,
    corpus: Sources,
    name: str,
    m: float,
    store: Address | None,
    work: Address | None,
    given: GivenSettings,
) -> dict[str, Any]:
    listing, settings, _ = check_run(corpus, name, store, work, settings_for(base, given_values(given)))
    registry, lists = Registry(store, name), settings.vocabulary.model_copy(update={"max_size": None})
    with running(work, threads=settings.thread_count) as runner:
        shards, summary, _ = tokenize_corpus(runner, listing, settings)
        fingerprint = digest_of([base.manifest["files"], content_of(shards), m, lists.model_dump()])
        manifest = earlier = registry.find(fingerprint)
        if manifest is None:
            parts = (Tokenized(s.words, *s.segments) for s in map(TokenShard.load, map(runner.cache.fetch, shards)))
            model = base.extend_by_tokens(parts, m, lambda new: choose_words(new, lists).filter(pl.col("count") > 0))
            current = registry.production.last().version
            is_alike = not current or registry.resolve(current)[1]["space"] == base.space
            details = {key: value for key, value in base.manifest.items() if key not in OWN_KEYS} | {
                "fingerprint": fingerprint,
                "inputs": fingerprint,
                "extends": base.label,
                "parent": None,
                "compared_with": current,
                "words": len(model),
                "gates": [asdict(space_gate(None if is_alike else f"that of {base.label}"))],
                "metrics": {key: asdict(score) for key, score in standard_scores(model).items()},
                "stability": None,
                "stages": {name: stage.model_dump() for name, stage in runner.stages.items()},
            }
            with draft_folder(runner.cache.drafts) as draft:
                np.save(draft / VECTORS, model.vectors)
                model.vocabulary.write_parquet(draft / VOCABULARY)
                files = {file: base.folder / file for file in base.manifest["files"]}
                findings = gather_findings(model, None, settings.evaluate.probes, settings.evaluate.opposites, {})
                files |= {file.name: file for file in draft.iterdir()}
                manifest = publish_files(registry, files, details, findings, draft)
    return {
        **summary.model_dump(include={"documents", "tokens"}),
        **{key: manifest[key] for key in ("name", "version", "space", "words")},
        **settle(registry, manifest, promote=True)._asdict(),
        "added": manifest["words"] - len(base),
        "published": not earlier,
        "path": str(registry.folder(manifest["version"])),
    }
