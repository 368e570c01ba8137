"""Commands that read a corpus."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lexloom.cli.configuring import apply_settings, given_settings
from lexloom.cli.options import (
    AsJson,
    Assignments,
    Config,
    Corpus,
    MaybeCorpus,
    Model,
    Name,
    NewSpace,
    Promote,
    Store,
    Verbose,
    Work,
    print_json,
)
from lexloom.cli.process import HELD_BACK, quiet_prefect
from lexloom.errors import InputError

if TYPE_CHECKING:
    from lexloom.operations.summary import RunSummary, UntrainedSummary

DEMO_CORPUS = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
DEMO_SETTINGS = ["dim=100"]
DEMO_WORDS = ["france", "war", "film", "water", "march", "philosophers"]


def _run_flow(
    flow: str,
    corpus: list[str] | None,
    name: str,
    store: Store,
    work: Work,
    given: dict[str, Any],
    as_json: bool,
    verbose: bool,
    **options: Any,
) -> "RunSummary":
    from lexloom._utils.redaction import describe_error, redact
    from lexloom.storage.place import Place, work_address
    from lexloom.storage.registry import Registry, check_name
    from lexloom.storage.runlog import RunLog

    check_name(name)
    settings = apply_settings(given, Registry(store, name) if flow == "refresh" else None, work)
    quiet_prefect(verbose)
    from lexloom.flows.training import run_refresh, run_train
    from lexloom.operations.checks import check_run
    from lexloom.runtime.messages import naming_store

    try:
        check_run(corpus, name, store, work, settings)
    except InputError as error:
        # A wrong --work must not leave a folder behind.
        with suppress(Exception):
            if (place := Place.at(work_address(work))).names():
                RunLog(place, name, flow).finish("failed", describe_error(error))
        raise
    from lexloom.cli.display import progress_bars

    body = run_refresh if flow == "refresh" else run_train
    with progress_bars():
        summary = body(corpus, name, store, work, given, **options)
    lines = list(summary.lines())
    if store:  # Without it, the command would promote a version of the default store.
        lines = [naming_store(line, f"{summary.name}@{summary.version}", redact(store)) for line in lines]
    print(*lines, f"Work files are in {Place.at(work_address(work))}", sep="\n", file=sys.stderr if as_json else None)
    if as_json:
        print(summary.model_dump_json(indent=2))
    if summary.held_back:
        sys.exit(HELD_BACK)
    return summary


def run(
    corpus: MaybeCorpus = None,
    *,
    name: Name,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    promote: Promote = True,
    new_space: NewSpace = False,
    align_to: Annotated[str | None, Option(metavar="MODEL", help="Use this model's vector space and dim.")] = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train a model from scratch and publish a version.

    The version goes into production if it passes the gates. Stages whose inputs have not changed come from the cache.
    """
    given = given_settings(config, assignments)
    summary = _run_flow(
        "train",
        corpus,
        name,
        store,
        work,
        given,
        as_json,
        verbose,
        promote=promote,
        align_to=align_to,
        new_space=new_space,
    )
    if not as_json:
        print(f"To try it: lexloom neighbors {summary.path if store else f'{name}@{summary.version}'} WORD")


def refresh(
    corpus: MaybeCorpus = None,
    *,
    name: Name,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    promote: Promote = True,
    new_space: NewSpace = False,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Train anew with the same settings.")] = False,
    forget: Annotated[bool, Option("--forget", help="Retrain, and delete the work files of earlier text.")] = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Update a model after its corpus has changed.

    Give the whole corpus, and not only the new text. Training continues from the version in production, with that
    version's settings.
    """
    options = {"promote": promote, "from_scratch": from_scratch, "forget": forget, "new_space": new_space}
    _run_flow("refresh", corpus, name, store, work, given_settings(config, assignments), as_json, verbose, **options)


def demo(
    store: Store = None,
    work: Work = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train a model on a small sample of Wikipedia."""
    given = given_settings(None, [*DEMO_SETTINGS, *(assignments or [])])
    apply_settings(given)
    from lexloom.evaluate.standard import gensim_file
    from lexloom.loading import load

    summary = _run_flow("train", [str(gensim_file(DEMO_CORPUS))], "demo", store, work, given, as_json, verbose)
    embeddings, out = load(summary.path), sys.stderr if as_json else None
    print("\nNearest words", file=out)
    for word in DEMO_WORDS:
        print(f"  {word:<13}{', '.join(near for near, _ in embeddings.neighbors(word, 6))}", file=out)
    print(f"\nTry others: lexloom neighbors {summary.path if store else 'demo'} WORD", file=out)


def tokenize(
    corpus: MaybeCorpus = None,
    *,
    output: Annotated[Path, Option("--output", "-o", help="The file to write, or - for standard output.")],
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Write out the tokens that a run would train on.

    The text is cleaned and deduplicated, and each paragraph is one line.
    """
    settings = apply_settings(given := given_settings(config, assignments))
    from lexloom.cli.display import progress_bars
    from lexloom.cli.output import check_output, written
    from lexloom.corpus.tokens import TokenShard
    from lexloom.operations.checks import find_corpus
    from lexloom.runtime.runner import running
    from lexloom.settings import check_resources
    from lexloom.tasks.preparing import tokenize_corpus

    listing = find_corpus(corpus, store, work, settings)
    inputs = [file.path for file in listing.files] + [table.file for table in listing.tables if table.file]
    check_output(output, inputs, as_json)
    with progress_bars(), running(work, check_resources(given)), written(output) as file:
        tokenized = tokenize_corpus(listing, settings)
        for shard in tokenized.shards:
            file.write(TokenShard.load(shard.path).text())
    summary = tokenized.summary
    if as_json:
        print(summary.model_dump_json(indent=2))
    else:
        print(f"Wrote {output}", *summary.corpus_lines(), sep="\n", file=sys.stderr if str(output) == "-" else None)


def extend(
    model: Model,
    corpus: Corpus,
    name: Name,
    m: Annotated[
        float, Option("-m", "--m", min=0, max=1, help="The share that known words keep of their vectors.")
    ] = 1,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Add a corpus's new words to a model, without training.

    Their vectors are inferred from their spelling and their contexts, and the result is published as a version.
    """
    given = given_settings(config, assignments)
    apply_settings(given)
    quiet_prefect()
    from lexloom.cli.display import progress_bars
    from lexloom.operations.extending import extend

    with progress_bars():
        summary, added = extend(model, corpus, name, m, store, work, given)
    read = summary.corpus.model_dump(include={"documents", "tokens"}) if summary.corpus else {}
    report_untrained(summary, f"{added:,} words added", {"added": added, **read}, as_json)


def report_untrained(summary: "UntrainedSummary", what: str, more: dict[str, Any], as_json: bool) -> None:
    from lexloom.runtime.alerts import report_outcome

    report_outcome(summary)
    if as_json:
        print_json(summary.model_dump() | more)
    else:
        print(*summary.lines(what), sep="\n")
    if summary.held_back:
        sys.exit(HELD_BACK)
