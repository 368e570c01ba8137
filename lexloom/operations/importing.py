"""Publish another tool's vectors as a version. Nothing is trained, so this needs no Prefect."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from lexloom.corpus.blocking import BlockList
from lexloom.corpus.files import CorpusFile, Listing, Sources, find_files
from lexloom.corpus.revisions import REVISION
from lexloom.corpus.tokens import TokenShard, index_segments
from lexloom.errors import InputError
from lexloom.evaluate.evaluation import own_scores, standard_scores, unlabelled_scores
from lexloom.formats.reading import read_vectors
from lexloom.formats.rows import Wanted
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BUCKETS, VECTORS, VOCABULARY
from lexloom.model.keys import may_be_escaped
from lexloom.model.spelling import settings_for_keys
from lexloom.operations.checks import check_inputs
from lexloom.operations.summary import UntrainedSummary
from lexloom.operations.supplied_lists import check_supplied_list
from lexloom.operations.untrained import finish_untrained, publish_untrained
from lexloom.runtime.runner import current_runner, running
from lexloom.runtime.watching import Size
from lexloom.settings import Settings, check_resources, check_settings
from lexloom.storage.cache import digest_file, digest_of
from lexloom.storage.place import Address, draft_folder
from lexloom.storage.registry import Registry
from lexloom.tasks import importing
from lexloom.tasks.release import EvaluationSets
from lexloom.versions.blocking import settle_block_list
from lexloom.versions.catalog import find_version
from lexloom.versions.exclusions import read_exclusions
from lexloom.versions.fingerprint import origin_of
from lexloom.versions.manifest import Imported, Score

if TYPE_CHECKING:
    from lexloom.tasks.preparing import TokenizedCorpus


def _the_file(source: str) -> CorpusFile:
    files = find_files(source, any_extension=True).files
    if len(files) > 1:
        raise InputError(f"{source} holds {len(files)} files. Name the one to import.")
    return files[0]


def _digest(file: CorpusFile) -> str:
    with file.open() as raw:
        return digest_file(raw)


def _read_corpus(listing: Listing, settings: Settings) -> "TokenizedCorpus":
    from lexloom.tasks.preparing import tokenize_corpus  # loads Numba, which few words do not need

    return tokenize_corpus(listing, settings)


def _complete(
    model: Embeddings, corpus: "TokenizedCorpus | None", sets: EvaluationSets
) -> tuple[Embeddings, dict[str, Score]]:
    """Give the model the counts and tables that a trained one has, and score it."""
    runner, shards = current_runner(), corpus.shards if corpus else []
    tokens, weights = [shard.path for shard in shards], [shard.facts.weight for shard in shards]
    if tokens:
        model = importing.with_counts(model, tokens, weights)
    model.vocabulary.write_parquet(model.folder / VOCABULARY)
    works: list[Callable[[], Any]] = [
        partial(importing.fit_tables, model, tokens, weights, runner.threads),
        partial(standard_scores, model),
    ]
    _, scores = runner.run_uncached("tables", Size(len(model), "words"), *works)
    if tokens:
        scores = unlabelled_scores(model, index_segments(map(TokenShard.load, tokens), weights)[1]["words"]) | scores
    return model, scores | own_scores(model, sets.all)


def import_vectors(
    source: str,
    name: str,
    store: Address | None,
    work: Address | None,
    given: dict[str, Any],
    sources: Sources | None,
    wanted: Wanted,
    trust_pickle: bool,
    keep_subwords: bool = True,
) -> tuple[UntrainedSummary, Imported]:
    """`sources` is a corpus, for the words' frequencies and contexts. `keep_subwords` is about fastText's buckets."""
    registry, file = Registry(store, name), _the_file(source)
    registry.store.prepare("--store")
    check_inputs(sources or source, store, work, check_settings(given), exclusions=())
    with running(work, check_resources(given), name, "import") as runner, draft_folder(runner.cache.drafts) as draft:
        works: list[Callable[[], Any]] = [
            partial(read_vectors, file, draft / VECTORS, wanted, trust_pickle),
            partial(_digest, file),
        ]
        (kind, words, vectors, subwords), digest = runner.run_uncached("import", Size(file.size, "B"), *works)
        if subwords and not keep_subwords:
            (draft / BUCKETS).unlink()
            subwords = None
        settings = check_settings(settings_for_keys(words) | given | {"dim": vectors.shape[1]})
        exclusions = read_exclusions(registry, work).conditions if sources else []
        listing, settings, sets = check_inputs(sources or source, store, work, settings, exclusions)
        blocking = settle_block_list(
            registry, work, settings, None, partial(check_supplied_list, registry, store, listing if sources else None)
        )
        runner.record_settings(settings := blocking.settings)
        corpus = _read_corpus(listing, settings) if sources else None
        summary = corpus.summary if corpus else None

        space, label = digest_of([digest, digest_of(words)])[:12], Listing([file]).label(file)
        blocked = BlockList(settings.vocabulary.block, settings.text)
        if (is_blocked := importing.blocked_keys(blocked, words)).any():
            words, vectors = importing.without_rows(draft, words, vectors, is_blocked)
        left_out = dict(wanted.left_out + Counter(blocked=int(is_blocked.sum())))
        imported = Imported(blocked.hide([label])[0], kind, left_out, subwords, any(map(may_be_escaped, words)))
        is_cleared = importing.may_hint_at_blocked(imported, settings)
        inputs = digest_of([space, words, corpus.content if corpus else 0, settings.text.model_dump(), REVISION])
        if subwords or imported.has_escapes:  # An earlier release's import of the file answers queries differently.
            inputs = digest_of([inputs, subwords and asdict(subwords), imported.has_escapes, is_cleared])
        fingerprint = origin_of(inputs, settings, sets.digests, "import")

        version = earlier = find_version(registry, fingerprint)
        if version is None:
            model = importing.as_model(draft, words, vectors, space, imported, summary, settings)
            if is_cleared:
                importing.clear_unused_buckets(model)
            model, scores = _complete(model, corpus, sets)
            manifest = replace(model.manifest, fingerprint=fingerprint, metrics=scores)
            files = {path.name: path for path in draft.iterdir()}
            version = publish_untrained(registry, model, manifest, files, [(label, digest)], blocking)
        metrics = {name: asdict(score) for name, score in version.metrics.items()}
        runner.log.record |= {"version": version.version, "words": version.words, "metrics": metrics}
        finished = finish_untrained(registry, version, not earlier, blocking, summary)
        finished.warnings += [importing.BUCKETS_CLEARED] if is_cleared else []
        return finished, imported
