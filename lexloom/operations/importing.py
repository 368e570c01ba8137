"""Publish another tool's vectors as a version. Nothing is trained, so this needs no Prefect."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.files import CorpusFile, Listing, Sources, find_files
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.tokens import TokenShard, index_segments, word_counts
from lexloom.corpus.vocabulary import total_counts
from lexloom.errors import InputError
from lexloom.evaluate.evaluation import own_scores, standard_scores, unlabelled_scores
from lexloom.evaluate.sets import AnySet
from lexloom.formats.reading import read_vectors
from lexloom.formats.rows import Wanted
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import SOURCES, VECTORS, VOCABULARY
from lexloom.model.spelling import settings_for_keys
from lexloom.operations.checks import Inputs, check_inputs, finish_of
from lexloom.operations.summary import CORPUS_KEYS, CorpusSummary
from lexloom.operations.untrained import outcome_of, publish_untrained
from lexloom.runtime.runner import Runner, Size, running
from lexloom.settings import check_settings
from lexloom.storage.cache import digest_file, digest_of
from lexloom.storage.place import Address, draft_folder
from lexloom.storage.registry import Registry
from lexloom.storage.versions import Manifest
from lexloom.tasks import importing
from lexloom.versions.blocking import Blocking, settle_block_list


def _step(runner: Runner, name: str, size: Size, *works: Callable[[], Any]) -> list[Any]:
    """Side by side, and with no cache."""
    return runner.run(name, [(size, partial(lambda work: (work(), False), work)) for work in works])


def _the_file(source: str) -> CorpusFile:
    files = find_files(source, any_extension=True).files
    if len(files) > 1:
        raise InputError(f"{source} holds {len(files)} files. Name the one to import.")
    return files[0]


def _digest(file: CorpusFile) -> str:
    with file.open() as raw:
        return digest_file(raw)


def _read_corpus(runner: Runner, inputs: Inputs) -> tuple[list[Path], int, CorpusSummary | None]:
    """Its token shards, their content's digest, and what became of its text."""
    from lexloom.flows.corpus import content_of, tokenize_corpus  # loads Numba, which few words do not need

    shards, summary, _ = tokenize_corpus(runner, inputs.listing, inputs.settings)
    return list(map(runner.cache.fetch, shards)), content_of(shards), summary


def _publish(
    runner: Runner,
    registry: Registry,
    model: Embeddings,
    tokens: list[Path],
    fingerprint: str,
    sets: list[AnySet],
    blocking: Blocking,
) -> Manifest:
    if tokens:
        model = importing.with_counts(model, total_counts(map(word_counts, tokens)))
    model.vocabulary.write_parquet(model.folder / VOCABULARY)
    fitting = partial(importing.fit_tables, model, tokens, runner.threads)
    _, scores = _step(runner, "tables", Size(len(model), "words"), fitting, partial(standard_scores, model))
    if tokens:
        scores = unlabelled_scores(model, index_segments(map(TokenShard.load, tokens))[1]["words"]) | scores
    scores |= own_scores(model, sets)
    files = {path.name: path for path in model.folder.iterdir()}
    return publish_untrained(runner, registry, model, files, {"fingerprint": fingerprint}, scores, blocking)


def import_vectors(
    source: str,
    name: str,
    store: Address | None,
    work: Address | None,
    given: dict[str, Any],
    corpus: Sources | None,
    wanted: Wanted,
    trust_pickle: bool,
) -> dict[str, Any]:
    registry, file, settings = Registry(store, name), _the_file(source), check_settings(given)
    registry.store.prepare("--store")
    check_inputs(corpus or source, store, work, settings)
    with running(work, name, settings.thread_count, "import") as runner, draft_folder(runner.cache.drafts) as draft:
        reading = partial(read_vectors, file, draft / VECTORS, wanted, trust_pickle)
        (kind, words, vectors), digest = _step(runner, "import", Size(file.size, "B"), reading, partial(_digest, file))
        settings = check_settings(settings_for_keys(words) | given | {"dim": vectors.shape[1]})
        listing, settings, sets = check_inputs(corpus or source, store, work, settings)
        blocking = settle_block_list(registry, work, settings)
        runner.use(settings := blocking.settings)
        tokens, content, summary = _read_corpus(runner, Inputs(listing, settings, sets)) if corpus else ([], 0, None)
        blocked = BlockList(settings.vocabulary.block, settings.text)
        facts = summary.for_manifest(blocked) if summary else dict.fromkeys(CORPUS_KEYS)
        space = digest_of([digest, digest_of(words)])[:12]
        sources = blocked.hide_files([{"file": Listing([file]).label(file), "digest": digest}])
        if (is_blocked := blocked.covers(words)).any():
            words, vectors = importing.without_rows(draft, words, vectors, is_blocked)
        lasting = settings.text.model_dump(), REVISION, finish_of(settings, sets)
        fingerprint = digest_of([space, digest_of(words), content, lasting])
        if not (manifest := (earlier := registry.find(fingerprint))):
            imported = {"file": sources[0]["file"], "format": kind, "left_out": dict(wanted.left_out)}
            model = importing.as_model(draft, words, vectors, space, imported, facts, settings)
            pl.DataFrame(sources).write_parquet(draft / SOURCES)
            manifest = _publish(runner, registry, model, tokens, fingerprint, sets, blocking)
        runner.log.record |= {key: manifest[key] for key in ("version", "words", "metrics")}
    left_out = dict(wanted.left_out + Counter(blocked=int(is_blocked.sum())))
    about = {"format": kind, "left_out": left_out, "corpus": summary and summary.model_dump()}
    return outcome_of(registry, manifest, not earlier, blocking) | about
