"""Describe a new model, and put it in the store as a version."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom.corpus.blocking import BlockList
from lexloom.evaluate.report import write_documents
from lexloom.formats.writing import write_for_version
from lexloom.model import probes
from lexloom.model.alignment import strongest_directions
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import PROJECTION, SOURCES, WORDS
from lexloom.runtime.runner import Runner
from lexloom.settings import Settings
from lexloom.settings.effects import changed_keys
from lexloom.storage.place import draft_folder
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus_summary import LISTED, CorpusSummary
from lexloom.versions.catalog import find_version, manifest_of
from lexloom.versions.manifest import FileRecord, Manifest
from lexloom.versions.promotion import format_gates

_SET_BY_THE_STORE = "format", "name", "version", "created", "files", "digest"


def new_manifest(
    settings: Settings,
    words: int,
    digests: Mapping[str, str],
    corpus: CorpusSummary | None,
    space: str | None = None,
    length: float = 1,
) -> Manifest:
    """What is known of a model before it is judged, given its files' `digests`. With no `space`, it starts one."""
    manifest = Manifest(
        files={name: FileRecord(digest) for name, digest in digests.items()},
        space=space or uuid.uuid4().hex[:12],
        length=length,
        words=words,
        dim=settings.dim,
        tokenizer=probes.describe(settings.text),
        settings=settings.published(),
        chosen=tuple(changed_keys({}, settings)),
    )
    if corpus is None:
        return manifest
    hide = BlockList(settings.vocabulary.block, settings.text).hide
    names = hide([source.name for source in corpus.sources])
    return replace(
        manifest,
        tokens=corpus.tokens,
        documents=corpus.documents,
        template_lines=corpus.template_lines,
        columns=corpus.columns,
        cleaning=corpus.cleaning.first(LISTED).renamed(hide),
        sources=[replace(source, name=name) for source, name in zip(corpus.sources, names, strict=True)],
    )


@dataclass(frozen=True)
class Draft:
    """A version that lacks only its number."""

    model: Embeddings
    manifest: Manifest
    files: Mapping[str, Path]
    sources: Sequence[tuple[str, str]]  # each corpus file's name and digest
    findings: Mapping[str, Any]  # for the report
    characters: Sequence[int] = ()  # of each of the sources, by which a later run notices one that was cut


def publish_draft(runner: Runner, registry: Registry, draft: Draft, settings: Settings) -> Manifest:
    """Add the files that every version has. One that has no projection yet is the first of its space."""
    # A retry must not publish again what the first try did publish.
    if earlier := find_version(registry, draft.manifest.fingerprint):
        return earlier
    with draft_folder(runner.cache.drafts) as folder:
        exports = [file.name for file in write_for_version(draft.model, settings.export.formats, folder)]
        (folder / WORDS).write_bytes("".join(f"{word}\n" for word in draft.model.words).encode())
        names, digests = zip(*draft.sources, strict=True)
        shown = BlockList(settings.vocabulary.block, settings.text).hide(names)
        sizes = {"characters": draft.characters} if draft.characters else {}
        pl.DataFrame({"file": shown, "digest": digests, **sizes}).write_parquet(folder / SOURCES)
        if PROJECTION not in draft.files:
            np.save(folder / PROJECTION, strongest_directions(draft.model.vectors))
        production = manifest_of(registry, registry.production.last().version)
        manifest = replace(
            draft.manifest,
            lexloom=version("lexloom"),
            exports=tuple(exports),
            words=len(draft.model),
            phrases=len(draft.model.phrases),
            gates=[*draft.manifest.gates, *format_gates(production)],
            checks=draft.findings["checks"],
            stages=dict(runner.stages),
        )
        details = {key: value for key, value in manifest.to_json().items() if key not in _SET_BY_THE_STORE}
        files = {**draft.files, **{file.name: file for file in folder.iterdir()}}
        runner.lease.check()
        stored = registry.publish(
            files, details, lambda numbered: write_documents(Manifest.from_json(numbered), draft.findings, folder)
        )
    return Manifest.from_json(stored)
