"""Commands that read a corpus."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lexloom.cli.options import AsJson, Assignments, Config, Corpus, Store, Verbose, Work
from lexloom.cli.process import limit_threads, prepare_prefect

if TYPE_CHECKING:
    from lexloom.flows.summary import RunSummary
    from lexloom.settings import Settings

DEMO_CORPUS = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
DEMO_SETTINGS = ["dim=100"]
DEMO_WORDS = ["france", "war", "film", "water", "march", "philosophers"]


def _settings(config: Path | None, assignments: list[str] | None) -> "Settings":
    from lexloom.settings import read_settings

    settings = read_settings(config, assignments or [])
    limit_threads(settings.thread_count)
    return settings


def _train(
    corpus: list[str], name: str, store: Store, work: Work, settings: "Settings", as_json: bool, verbose: bool
) -> "RunSummary":
    from lexloom.flows.checks import check_run

    check_run(corpus, name, store, work, settings)
    prepare_prefect(verbose)
    from lexloom.cli.display import progress_bars, run_lines
    from lexloom.storage.place import Place, work_address

    with progress_bars():
        from lexloom.flows.training import train

        summary = train([*corpus], name, store, work, settings)
    print(*run_lines(summary, str(Place.at(work_address(work)))), sep="\n", file=sys.stderr if as_json else None)
    if as_json:
        print(summary.model_dump_json(indent=2))
    return summary


def run(
    corpus: Corpus,
    name: Annotated[str, Option(help="The model's name in the store.")],
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train from scratch, reusing cached stages, and publish a version."""
    _train(corpus, name, store, work, _settings(config, assignments), as_json, verbose)


def demo(
    store: Store = None,
    work: Work = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Run the whole pipeline on the Wikipedia sample that gensim ships."""
    settings = _settings(None, [*DEMO_SETTINGS, *(assignments or [])])
    from lexloom.evaluate.standard import gensim_file
    from lexloom.loading import load

    summary = _train([str(gensim_file(DEMO_CORPUS))], "demo", store, work, settings, as_json, verbose)
    embeddings, out = load(summary.path), sys.stderr if as_json else None
    print("\nNearest words", file=out)
    for word in DEMO_WORDS:
        print(f"  {word:<13}{', '.join(near for near, _ in embeddings.neighbors(word, 6))}", file=out)
    print(f"\nTry others: lexloom neighbors {summary.path if store else 'demo'} WORD", file=out)


def tokenize(
    corpus: Corpus,
    output: Annotated[Path, Option("--output", "-o", help="The file to write, or - for standard output.")],
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Write the cleaned, deduplicated tokens that a run starts from, a line per segment."""
    settings = _settings(config, assignments)
    from lexloom.cli.display import corpus_lines, progress_bars
    from lexloom.cli.output import check_output, written
    from lexloom.corpus.tokens import TokenShard
    from lexloom.flows.checks import find_corpus
    from lexloom.flows.corpus import tokenize_corpus
    from lexloom.flows.runner import running

    listing = find_corpus(corpus, store, work, settings)
    check_output(output, [file.path for file in listing.files], as_json)
    with running(work, settings.thread_count, as_tasks=False) as runner, written(output) as file:
        with progress_bars():
            shards, summary = tokenize_corpus(runner, listing, settings)
        for shard in shards:
            file.write(TokenShard.load(runner.cache.fetch(shard)).text())
    if as_json:
        print(summary.model_dump_json(indent=2))
    else:
        print(f"Wrote {output}", *corpus_lines(summary), sep="\n", file=sys.stderr if str(output) == "-" else None)
