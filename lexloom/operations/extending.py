"""Publish a model with a new corpus's unseen words added. Nothing is trained, so this needs no Prefect."""

from typing import Any

import numpy as np
import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.files import Sources
from lexloom.corpus.tokenizer import Tokenized
from lexloom.corpus.tokens import TokenShard
from lexloom.evaluate.evaluation import own_scores, standard_scores
from lexloom.flows.corpus import choose_vocabulary, content_of, tokenize_corpus
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import VECTORS, VOCABULARY
from lexloom.operations.checks import check_run, finish_of
from lexloom.operations.evaluating import settings_for
from lexloom.operations.untrained import outcome_of, publish_untrained
from lexloom.runtime.runner import running
from lexloom.settings import GivenSettings
from lexloom.settings.given import given_values
from lexloom.storage.cache import digest_of
from lexloom.storage.place import Address, draft_folder
from lexloom.storage.registry import Registry
from lexloom.storage.versions import own_files
from lexloom.tasks.extending import without_blocked_words
from lexloom.versions.blocking import settle_block_list


def extend(
    base: Embeddings,
    corpus: Sources,
    name: str,
    m: float,
    store: Address | None,
    work: Address | None,
    given: GivenSettings,
) -> dict[str, Any]:
    listing, settings, sets = check_run(corpus, name, store, work, settings_for(base, given_values(given)))
    registry = Registry(store, name)
    blocking = settle_block_list(registry, work, settings, base.manifest)
    settings = blocking.settings
    unlimited = settings.model_copy(update={"vocabulary": settings.vocabulary.model_copy(update={"max_size": None})})
    with running(work, threads=settings.thread_count) as runner, draft_folder(runner.cache.drafts) as draft:
        base = without_blocked_words(base, settings, draft, runner.threads)
        # The corpus is read by the newest rules, whatever the base's queries are, since those mask the most.
        shards, summary, _ = tokenize_corpus(runner, listing, settings)
        allowed = read_table(runner.cache.fetch(choose_vocabulary(runner, shards, unlimited) / VOCABULARY))["word"]
        words = digest_of([base.words, allowed.to_list()])
        fingerprint = digest_of([base.manifest["files"], content_of(shards), m, words, finish_of(settings, sets)])
        manifest = earlier = registry.find(fingerprint)
        if manifest is None:
            parts = (Tokenized(s.words, *s.segments) for s in map(TokenShard.load, map(runner.cache.fetch, shards)))
            model = base.extend_by_tokens(parts, m, lambda new: new.filter(pl.col("word").is_in(allowed.implode())))
            with draft_folder(runner.cache.drafts) as changed:
                np.save(changed / VECTORS, model.vectors)
                model.vocabulary.write_parquet(changed / VOCABULARY)
                files = {file: base.folder / file for file in own_files(base.manifest)}
                files |= {file.name: file for file in changed.iterdir()}
                details = {"fingerprint": fingerprint, "extends": base.label}
                scores = standard_scores(model) | own_scores(model, sets)
                manifest = publish_untrained(runner, registry, model, files, details, scores, blocking)
    added = {"added": manifest["words"] - len(base), **summary.model_dump(include={"documents", "tokens"})}
    return outcome_of(registry, manifest, not earlier, blocking) | added | {"corpus": summary.model_dump()}
