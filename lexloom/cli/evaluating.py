"""`lexloom eval` and `lexloom sweep`"""

import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lexloom.cli.configuring import apply_settings, given_settings
from lexloom.cli.options import AsJson, Assignments, Config, Corpus, Encoder, Store, Verbose, Work, print_json
from lexloom.cli.process import quiet_prefect
from lexloom.errors import InputError

if TYPE_CHECKING:
    from lexloom.versions.manifest import Score

Paths = list[str] | None


def _sets(of: str) -> Any:
    return Option(metavar="PATH", help=f"A file, folder or glob of {of}. Repeatable.")


def _score_rows(scores: Mapping[str, "Score"], indent: str = "") -> Iterator[list[object]]:
    from lexloom.evaluate.wording import meaning_of

    for name, score in scores.items():
        if score.value is None and not indent:
            continue
        interval = "" if score.low is None else f"{score.low:.1f} to {score.high:.1f}"
        known = f"{score.coverage:.0%} of {score.items:,}" if score.items else ""
        remarks = "; ".join(filter(None, [score.baselines_in_words, ", ".join(score.notes)]))
        yield [indent + name, score.value, interval, known, "" if indent else meaning_of(name, score), remarks]
        yield from _score_rows(score.parts, indent + "  ")


def _lines(found: dict[str, Any]) -> Iterator[str]:
    from lexloom._utils.records import from_json
    from lexloom._utils.tables import aligned
    from lexloom.evaluate.stability import stability_lines
    from lexloom.evaluate.wording import unscored_sets
    from lexloom.versions.manifest import Score

    scores = from_json(dict[str, Score], found["metrics"])
    header = [found["model"], "score", "95% interval", "known", "what it measures", ""]
    yield from aligned([header, *_score_rows(scores)])
    yield from (f"No score for {phrase}." for phrase in unscored_sets(scores))
    if found["stability"]:
        yield from ["", *stability_lines(found["stability"])]
    near = [[probe["word"], ", ".join(word for word, _ in probe["neighbors"]) or "-"] for probe in found["probes"]]
    if near:
        yield from ["", *aligned([["word", "nearest words"], *near])]
    apart = [
        [" / ".join(pair["words"]), "unknown" if (c := pair["cosine"]) is None else f"{c:.2f}"]
        for pair in found["opposites"]
    ]
    if apart:
        yield from ["", *aligned([["opposites", "cosine"], *apart])]
    yield from (f"Warning: {warning}" for warning in found["warnings"])


def evaluate(
    model: Encoder,
    similarity: Annotated[Paths, _sets("word pairs with scores")] = None,
    analogy: Annotated[Paths, _sets("analogy questions")] = None,
    classification: Annotated[Paths, _sets("labelled texts")] = None,
    clustering: Annotated[Paths, _sets("labelled texts")] = None,
    matching: Annotated[Paths, _sets("sentence pairs with scores")] = None,
    tagging: Annotated[Paths, _sets("tokens with tags")] = None,
    senses: Annotated[Paths, _sets("words in sentences, with their senses")] = None,
    new_words: Annotated[Paths, _sets("words with a sentence each")] = None,
    retrieval: Annotated[Paths, Option(metavar="DIR", help="A folder of documents and queries. Repeatable.")] = None,
    encoding: Annotated[str, Option(help="The encoding of the sets' files, such as cp1252 or gb18030.")] = "utf-8",
    probe: Annotated[Paths, Option(metavar="WORD", help="Show this word's neighbours. Repeatable.")] = None,
    opposites: Annotated[
        Paths, Option(metavar="A,B", help="Flag these two words if they are close. Repeatable.")
    ] = None,
    corpus: Annotated[Paths, _sets("text on which to measure coverage and prediction")] = None,
    seeds: Annotated[int | None, Option(help="Train this many seeds on --corpus, and show how they differ.")] = None,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Show a model's scores, or score it on your own test sets."""
    from lexloom.settings.sections import SET_KINDS

    paths = similarity, analogy, classification, clustering, matching, tagging, senses, new_words, retrieval
    sets = ([{"path": path, "encoding": encoding} for path in each or []] for each in paths)
    options = dict(zip(SET_KINDS, sets, strict=True)) | {"probes": probe, "opposites": opposites, "seeds": seeds}
    given = given_settings(config, assignments) | {
        f"evaluate.{key}": v for key, v in options.items() if v not in (None, [])
    }
    retrain = None
    if apply_settings(given).evaluate.seeds > 1:
        from lexloom.flows.training import across_seeds  # which loads the trainer

        retrain = across_seeds
    from lexloom.cli.display import progress_bars
    from lexloom.loading import load_encoder
    from lexloom.operations.evaluating import evaluate_model
    from lexloom.settings import check_resources

    with progress_bars():
        encoder = load_encoder(model, store, check_resources(given).thread_count)
        found = evaluate_model(encoder, corpus, store, work, given, retrain)
    print_json(found) if as_json else print(*_lines(found), sep="\n")


def _grid(entries: list[str]) -> dict[str, list[Any]]:
    from lexloom.settings.given import read_value

    grid: dict[str, list[Any]] = {}
    for key, equals, text in (map(str.strip, entry.partition("=")) for entry in entries):
        if not (equals and text):
            raise InputError(f"--grid takes a key and its values, such as dim=50,100,200, not {key!r}.")
        values = read_value(text if text.startswith("[") else f"[{text}]")
        values = values if isinstance(values, list) else [read_value(part.strip()) for part in text.split(",")]
        values = grid.get(key, []) + values
        grid[key] = [value for at, value in enumerate(values) if value not in values[:at]]
    return grid


def sweep(
    corpus: Corpus,
    grid: Annotated[list[str], Option(metavar="KEY=A,B", help="Values to try, such as dim=50,100,200. Repeatable.")],
    metric: Annotated[Paths, Option(help="A score that counts as quality. Repeatable. [default: all]")] = None,
    output: Annotated[str | None, Option("--output", "-o", help="A folder for the plots and the table.")] = None,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Compare settings by training with each combination.

    The trainings share cached stages, and nothing is published.
    """
    given, values = given_settings(config, assignments), _grid(grid)
    apply_settings(given)
    quiet_prefect(verbose)
    from lexloom.flows.sweeping import run_sweep
    from lexloom.operations.checks import check_sweep

    check_sweep(corpus, values, store, work, given, metric or [])
    from lexloom.cli.display import progress_bars

    with progress_bars():
        summary = run_sweep(list(corpus), values, store, work, given, metric, output)
    print(*summary.lines(), sep="\n", file=sys.stderr if as_json else None)
    if as_json:
        print(summary.model_dump_json(indent=2))
