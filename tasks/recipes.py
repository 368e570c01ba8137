"""The steps at which the recipes differ, and what learning leaves for the rest of a run."""

from dataclasses import dataclass, field, replace
from typing import Any

from lexloom.corpus.stopwords import stopwords
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.vocabulary import check_size
from lexloom.runtime.runner import current_runner
from lexloom.runtime.stage import Output, run_all
from lexloom.settings import Settings
from lexloom.settings.sections import CountSettings
from lexloom.tasks.corpus import weights_of
from lexloom.tasks.encoding import PASSAGES_FOLDER, WORDS_FOLDER, Knowledge
from lexloom.tasks.learning import Counts, Factorized, Trained, count, encode_contexts, fuse, merge
from lexloom.tasks.preparing import Corpus

CONEC_COUNTS = CountSettings(window=5, weighting="flat", stopwords=(), sample=0)  # as published


@dataclass(frozen=True)
class Learned:
    files: Output[None]  # the model's
    weights: dict[str, Output[Any]] = field(
        default_factory=dict
    )  # that the next run needs, by their folder in the state
    counts: str | None = None  # the cache entry of the merged counts
    curves: dict[str, Any] = field(default_factory=dict)  # for the report
    # The cache entries that the run has used so far, which gc spares while the version is aliased.
    entries: list[str] = field(default_factory=lambda: sorted(current_runner().log.entries))

    @staticmethod
    def of(
        files: Output[None],
        counts: Output[Counts] | None,
        svd: Output[Factorized] | None,
        cbow: Output[Trained] | None,
        knowledge: Knowledge | None,
    ) -> "Learned":
        learned = Learned(files, {"model": files}, counts=counts.ref.entry if counts else None)
        if knowledge:
            learned.weights.update({WORDS_FOLDER: knowledge.word_vectors, PASSAGES_FOLDER: knowledge.passage_vectors})
        if svd:
            learned.weights["svd"], learned.curves["singular_values"] = svd, svd.facts.singular_values
        if cbow:
            learned.weights["train"], learned.curves["held_out_loss"] = cbow, cbow.facts.held_out_loss
        return learned


def check_capacity(corpus: Corpus, settings: Settings) -> None:
    """Refuse a vocabulary that is too small for `dim`, or too large for the memory, before any long stage."""
    vocabulary, tokens = corpus.vocabulary.facts, corpus.summary.tokens
    check_size(vocabulary.seen, vocabulary.too_few_documents, tokens, settings.dim, settings.vocabulary)
    current_runner().reserve_memory(vocabulary.words, tokens, settings.dim)


def count_and_merge(corpus: Corpus, settings: Settings) -> Output[Counts]:
    if settings.recipe == "conec":
        settings = settings.model_copy(update={"count": CONEC_COUNTS})
    passed_over = stopwords(settings.count.stopwords, Tokenizer(settings.text))
    # The weights apply only in the merge, so that a new weight recounts nothing.
    plain = (replace(shard, facts=replace(shard.facts, weight=1)) for shard in corpus.shards)
    counts = run_all(count.call(shard, settings, passed_over) for shard in plain)
    return merge(counts, weights_of(corpus.shards), corpus.vocabulary, settings)


def fuse_branches(
    corpus: Corpus, counts: Output[Counts] | None, svd: Output[Factorized] | None, cbow: Output[Trained] | None
) -> Output[object]:
    """Join the branches that the recipe ran. A branch that ran alone is the result."""
    if counts and cbow:
        return fuse(corpus.vocabulary, counts, svd, cbow) if svd else encode_contexts(counts, cbow)
    alone = svd or cbow
    assert alone
    return alone
