"""Prepare a version for being extended."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexloom.corpus.blocking import BlockList, without_blocked
from lexloom.model import probes
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BASE_VECTORS, LENGTHS
from lexloom.settings import Settings, check_settings
from lexloom.tasks.importing import fit_tables
from lexloom.versions.catalog import inherited_settings


def without_blocked_words(base: Embeddings, settings: Settings, folder: Path, threads: int) -> Embeddings:
    """The base with nothing of the words that are blocked now. If there is a list, its files are copied to `folder`."""
    own = check_settings({"vocabulary.block": settings.vocabulary.block}, inherited_settings(base.manifest))
    own = without_blocked(own)
    manifest = replace(base.manifest, settings=own.published())
    if not (blocked := BlockList(own.vocabulary.block, own.text)):
        return open_version(base.folder, manifest)
    for name in manifest.own_files:
        shutil.copyfile(base.folder / name, folder / name)
    if own.text != base.tokenizer.settings:
        manifest = replace(manifest, tokenizer=probes.describe(own.text, base.tokenizer.revision))
    if manifest.cleaning:
        manifest = replace(manifest, cleaning=manifest.cleaning.renamed(blocked.hide))
    is_kept = ~blocked.covers(base.words) | base.vocabulary["word"].is_in(list(own.vocabulary.keep)).to_numpy()
    model = open_version(folder, manifest, (base.vocabulary.filter(is_kept), base.vectors[is_kept]))
    if not is_kept.all():
        fit_tables(model, [], threads)
        for name in {BASE_VECTORS, LENGTHS} & set(manifest.files):
            rows = np.load(folder / name)
            np.save(folder / name, rows[is_kept[: len(rows)]])
    return model
