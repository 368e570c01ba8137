"""Publish another tool's vectors as a version. Nothing is trained, so this needs no Prefect."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from lexloom.corpus.files import CorpusFile, Listing, Sources, find_files
from lexloom.corpus.tokens import TokenShard, index_segments, word_counts
from lexloom.corpus.vocabulary import total_counts
from lexloom.errors import InputError
from lexloom.evaluate.evaluation import own_scores, standard_scores, unlabelled_scores
from lexloom.flows.checks import Inputs, check_inputs, finish_of
from lexloom.flows.runner import Runner, Size, running
from lexloom.flows.untrained import outcome_of, publish_untrained
from lexloom.formats.reading import read_vectors
from lexloom.formats.rows import Wanted
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import SOURCES, VECTORS, VOCABULARY
from lexloom.model.spelling import settings_for_keys
from lexloom.settings import check_settings
from lexloom.storage.cache import digest_file, digest_of
from lexloom.storage.place import Address, draft_folder
from lexloom.storage.registry import Registry
from lexloom.storage.versions import Manifest
from lexloom.tasks import importing
from lexloom.tasks.publishing import sources_table

CORPUS_FACTS = "documents", "tokens", "template_lines"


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


def _read_corpus(runner: Runner, inputs: Inputs) -> tuple[list[Path], int, dict[str, Any]]:
    """Its token shards, their content's digest, and what a manifest says of it."""
    from lexloom.flows.corpus import content_of, tokenize_corpus  # loads Numba, which few words do not need

    shards, summary, _ = tokenize_corpus(runner, inputs.listing, inputs.settings)
    return list(map(runner.cache.fetch, shards)), content_of(shards), summary.model_dump(include={*CORPUS_FACTS})


def _publish(
    runner: Runner, registry: Registry, model: Embeddings, tokens: list[Path], fingerprint: str, inputs: Inputs
) -> Manifest:
    if tokens:
        model = importing.with_counts(model, total_counts(map(word_counts, tokens)))
    model.vocabulary.write_parquet(model.folder / VOCABULARY)
    fitting = partial(importing.fit_tables, model, tokens, runner.threads)
    _, scores = _step(runner, "tables", Size(len(model), "words"), fitting, partial(standard_scores, model))
    if tokens:
        scores = unlabelled_scores(model, index_segments(map(TokenShard.load, tokens))[1]["words"]) | scores
    scores |= own_scores(model, inputs.sets)
    files = {path.name: path for path in model.folder.iterdir()}
    return publish_untrained(runner, registry, model, files, {"fingerprint": fingerprint}, scores, inputs.settings)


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
        _, settings, sets = inputs = check_inputs(corpus or source, store, work, settings)
        runner.use(settings)
        tokens, content, facts = _read_corpus(runner, inputs) if corpus else ([], 0, dict.fromkeys(CORPUS_FACTS))
        space, label = digest_of([digest, digest_of(words)])[:12], Listing([file]).label(file)
        lasting = settings.text.model_dump(), finish_of(settings, sets)
        fingerprint = digest_of([space, content, lasting])
        if not (manifest := (earlier := registry.find(fingerprint))):
            imported = {"file": label, "format": kind, "left_out": dict(wanted.left_out)}
            model = importing.as_model(draft, words, vectors, space, imported, facts, settings)
            sources_table({label: digest}).write_parquet(draft / SOURCES)
            manifest = _publish(runner, registry, model, tokens, fingerprint, inputs)
        runner.log.record |= {key: manifest[key] for key in ("version", "words", "metrics")}
    return outcome_of(registry, manifest, not earlier) | {"format": kind, "left_out": dict(wanted.left_out)}
