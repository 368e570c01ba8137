"""The `train` and `refresh` flows."""

from pathlib import Path
from typing import Any

from lexloom.corpus.files import Sources
from lexloom.errors import InputError
from lexloom.flows.pipeline import Mode, Pipeline
from lexloom.loading import load
from lexloom.operations.checks import check_run
from lexloom.operations.summary import RunSummary
from lexloom.runtime.runner import running
from lexloom.runtime.served import served_flow
from lexloom.settings import Settings, check_settings
from lexloom.storage.place import Address
from lexloom.storage.registry import Registry
from lexloom.versions.blocking import settle_block_list

__all__ = ["RunSummary", "refresh", "train"]

Corpus = str | Path | list[str | Path]
Given = Settings | dict[str, Any] | str | Path | None


def _run(
    mode: Mode,
    corpus: Sources,
    name: str,
    store: Address | None,
    work: Address | None,
    given: Given,
    promote: bool,
    align_to: Address | None = None,
) -> RunSummary:
    registry = Registry(store, name)

    with running(work, name, command=mode, in_prefect=True) as runner:
        # Only now: the corpus and production may have changed during the wait for another run.
        target = load(align_to, store) if align_to else None
        inherited = registry.current_settings() if mode != "train" else {"dim": target.dim} if target else None
        settings = check_settings(given, inherited)
        if target and target.dim != settings.dim:
            raise InputError(f"{target.label} has {target.dim} dimensions, so dim cannot be {settings.dim}.")
        listing, settings, sets = check_run(corpus, name, store, work, settings)
        blocking = settle_block_list(registry, work, settings)
        runner.use(blocking.settings)
        return Pipeline(runner, registry, blocking, sets, mode, target).run(listing, promote)


@served_flow("lexloom-train")
def train(
    corpus: Corpus,
    name: str,
    store: str | Path | None = None,
    work: str | Path | None = None,
    settings: Given = None,
    promote: bool = True,
    align_to: str | Path | None = None,
) -> RunSummary:
    """Train from scratch, reusing cached stages, and publish a version of `name`. It takes `align_to`'s space."""
    return _run("train", corpus, name, store, work, settings, promote, align_to)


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
