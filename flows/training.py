"""The `train` and `refresh` flows."""

from pathlib import Path
from typing import Any

from lexloom.corpus.files import Sources
from lexloom.flows.checks import check_run
from lexloom.flows.pipeline import Mode, Pipeline
from lexloom.flows.runner import running
from lexloom.flows.served import served_flow
from lexloom.flows.summary import RunSummary
from lexloom.settings import Settings, check_settings
from lexloom.storage.place import Address
from lexloom.storage.registry import Registry

__all__ = ["RunSummary", "refresh", "train"]

Corpus = str | Path | list[str | Path]
Given = Settings | dict[str, Any] | str | Path | None


def _run(
    mode: Mode, corpus: Sources, name: str, store: Address | None, work: Address | None, given: Given, promote: bool
) -> RunSummary:
    registry = Registry(store, name)

    with running(work, name, command=mode) as runner:
        # Only now: the corpus and production may have changed during the wait for another run.
        settings = check_settings(given, None if mode == "train" else registry.current_settings())
        listing, settings, sets = check_run(corpus, name, store, work, settings)
        runner.use(settings)
        return Pipeline(runner, registry, settings, sets, mode).run(listing, promote)


@served_flow("lexloom-train")
def train(
    corpus: Corpus,
    name: str,
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Given = None,
    promote: bool = True,
) -> RunSummary:
    """Train embeddings from scratch, reusing cached stages, and publish them as a version of `name`."""
    return _run("train", corpus, name, store, work, settings, promote)


@served_flow("lexloom-refresh")
def refresh(
    corpus: Corpus,
    name: str,
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Given = None,
    promote: bool = True,
    from_scratch: bool = False,
    forget: bool = False,
) -> RunSummary:
    """Take the corpus as it now is and continue from the production version, inheriting its settings."""
    mode: Mode = "forget" if forget else "retrain" if from_scratch else "refresh"
    return _run(mode, corpus, name, store, work, settings, promote)
