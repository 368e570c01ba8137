"""The `train` and `refresh` flows, which share one body:

                                      ┌─ count ─ merge ─ SVD ─┐
read, clean ─ deduplicate ─ tokenise ─┼─ train CBOW ──────────┼─ fuse ─ phrases ─┐
                                      └─ encode with a base ──┘                  │
   ┌─────────────────────────────────────────────────────────────────────────────┘
   └─ align ─ stabilise ─ evaluate ─ gate ─ publish
"""

from pathlib import Path
from typing import Any

from lexloom.evaluate.own_gates import own_gates
from lexloom.evaluate.stability import stability
from lexloom.model.embeddings import Embeddings
from lexloom.operations.placing import place_in_space
from lexloom.operations.releasing import Judged, finish_run, keep_state, publish, reuse_production, rival_of
from lexloom.operations.runs import Request, Run, plan_run, start_run
from lexloom.operations.summary import RunSummary
from lexloom.runtime.flow_body import flow_body, flows_by_name
from lexloom.runtime.watching import watcher
from lexloom.settings import Settings
from lexloom.settings.sections import PhraseSettings
from lexloom.tasks.bases import Base
from lexloom.tasks.candidates import open_candidate
from lexloom.tasks.delivery import check_delivery
from lexloom.tasks.encoding import consult_base
from lexloom.tasks.fusing import fuse_base
from lexloom.tasks.learning import WarmStart, factorize, fit_tables, learn_texts, train_word2vec
from lexloom.tasks.phrases import add_phrases
from lexloom.tasks.preparing import Corpus, prepare_corpus
from lexloom.tasks.recipes import Learned, check_capacity, count_and_merge, fuse_branches
from lexloom.tasks.release import EvaluationSets, baselines, evaluate, gate, report
from lexloom.versions.manifest import Score
from lexloom.versions.plan import Mode

__all__ = ["RunSummary", "run_refresh", "run_train"]

# Prefect builds a schema from a flow's annotations, so these name only types that it knows.
Paths = Any  # A corpus may be a table, too.
Given = Settings | dict[str, Any] | str | Path | None


def run_pipeline(run: Run) -> RunSummary:
    settings = run.settings
    corpus = prepare_corpus(run.files, settings)  # read and clean, deduplicate, tokenise
    plan = plan_run(run, corpus)
    if plan.existing and plan.refresh.action == "nothing":
        return finish_run(run, plan, corpus, plan.existing)

    is_republished = plan.refresh.action == "republish"
    learned = reuse_production(run) if is_republished else learn(corpus, settings, run.base, plan.start)
    if plan.existing:  # the work folder may have lost its state
        keep_state(run, plan, corpus, learned, plan.existing)
        return finish_run(run, plan, corpus, plan.existing)

    model = open_candidate(learned.files, corpus, settings)
    placed = place_in_space(run, plan, corpus, learned, model)  # align, stabilise
    learned_scores = evaluate(model, run.sets, corpus.index)
    scores = learned_scores if placed.model is model else evaluate(placed.model, run.sets, corpus.index)
    compared = baselines(model, run.sets, run.base)
    verdict = gate(model, learned_scores, rival_of(run, plan, corpus), placed.model, corpus.index, run.sets, settings)
    delivery = check_delivery(corpus, run.production, run.registry, settings, run.mode == "forget")
    spread = across_seeds(corpus, settings, run.sets, run.base)
    findings = report(placed.model, run.in_production, learned.curves, settings)
    own = own_gates(settings.steps.gates, placed.model, run.in_production)
    judged = Judged(placed, scores, learned_scores, compared, verdict, spread, findings, delivery, own)
    version = publish(run, plan, corpus, learned, judged)
    return finish_run(run, plan, corpus, version)


def learn(corpus: Corpus, settings: Settings, base: Base | None, start: WarmStart | None = None) -> Learned:
    """The diagram's branches, which sweeps run too. Other recipes than `fused` leave some stages out."""
    check_capacity(corpus, settings)
    counts = count_and_merge(corpus, settings) if settings.recipe in ("fused", "svd", "conec") else None
    svd = factorize(counts, settings, start) if counts and settings.recipe != "conec" else None
    cbow = train_word2vec(corpus, settings, start) if settings.recipe != "svd" else None
    vectors = fuse_branches(corpus, counts, svd, cbow)
    texts = learn_texts(corpus, corpus.document_lengths, vectors, settings)
    if knowledge := consult_base(corpus, base, settings) if base else None:
        vectors = texts = fuse_base(corpus, corpus.document_lengths, vectors, texts, knowledge)
    files = fit_tables(corpus, vectors, texts)  # for unseen words, and words in context
    if settings.phrases.max_size:
        files = add_phrases(corpus, corpus.stretch_lengths, corpus.breaks, files, settings)
    return Learned.of(files, counts, svd, cbow, knowledge)


def trial(
    corpus: Corpus, settings: Settings, sets: EvaluationSets, base: Base | None
) -> tuple[Embeddings, dict[str, Score]]:
    """Train from scratch and score, with nothing to publish. It learns no phrases, since nothing scores them."""
    settings = settings.model_copy(update={"phrases": PhraseSettings(max_size=0)})
    model = open_candidate(learn(corpus, settings, base).files, corpus, settings)
    return model, evaluate(model, sets, corpus.index).facts.scores


def across_seeds(corpus: Corpus, settings: Settings, sets: EvaluationSets, base: Base | None) -> dict[str, Any] | None:
    """How far the scores and neighbours depend on the seed, if `evaluate.seeds` asks for that."""
    if settings.evaluate.seeds == 1:
        return None
    trials = []
    for seed in ((settings.seed + step) % 2**32 for step in range(settings.evaluate.seeds)):
        watcher.get().trying(f"seed={seed}")
        trials.append(trial(corpus, settings.model_copy(update={"seed": seed}), sets, base))
    return stability(*zip(*trials, strict=True))


@flow_body("train")
def run_train(
    corpus: Paths,
    name: str,
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Given = None,
    promote: bool = True,
    align_to: str | Path | None = None,
    new_space: bool = False,
) -> RunSummary:
    """Train from scratch, reusing cached stages, and publish a version of `name`. It takes `align_to`'s space."""
    with start_run(Request("train", corpus, name, store, work, settings, promote, new_space, align_to)) as run:
        return run_pipeline(run)


@flow_body("refresh")
def run_refresh(
    corpus: Paths,
    name: str,
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Given = None,
    promote: bool = True,
    from_scratch: bool = False,
    forget: bool = False,
    new_space: bool = False,
) -> RunSummary:
    """Take the corpus as it now is and continue from the production version, inheriting its settings."""
    mode: Mode = "forget" if forget else "retrain" if from_scratch else "refresh"
    with start_run(Request(mode, corpus, name, store, work, settings, promote, new_space)) as run:
        return run_pipeline(run)


__getattr__ = flows_by_name(run_train, run_refresh)
