"""Prepare a version for being extended."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

from lexloom.corpus.blocking import BlockList, without_blocked
from lexloom.corpus.columns import read_table
from lexloom.model import probes
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BASE_VECTORS, LENGTHS, SOURCES
from lexloom.settings import Settings, check_settings
from lexloom.storage.versions import inherited_settings, own_files
from lexloom.tasks.importing import fit_tables


def without_blocked_words(base: Embeddings, settings: Settings, folder: Path, threads: int) -> Embeddings:
    """The base with nothing of the words that are blocked now. If there is a list, its files are copied to `folder`."""
    own = check_settings({"vocabulary.block": settings.vocabulary.block}, inherited_settings(base.manifest))
    own = without_blocked(own)
    manifest = {**base.manifest, "settings": own.published()}
    if not (blocked := BlockList(own.vocabulary.block, own.text)):
        return open_version(base.folder, manifest)
    for name in own_files(manifest):
        shutil.copyfile(base.folder / name, folder / name)
    if own.text != base.tokenizer.settings:
        manifest["tokenizer"] = probes.describe(own.text, revision=base.tokenizer.revision)
    if cleaning := manifest.get("cleaning"):
        manifest["cleaning"] = cleaning | {"files": blocked.hide_files(cleaning["files"])}
    pl.DataFrame(blocked.hide_files(read_table(folder / SOURCES).to_dicts())).write_parquet(folder / SOURCES)
    is_kept = ~blocked.covers(base.words) | base.vocabulary["word"].is_in(list(own.vocabulary.keep)).to_numpy()
    model = open_version(folder, manifest, (base.vocabulary.filter(is_kept), base.vectors[is_kept]))
    if not is_kept.all():
        fit_tables(model, [], threads)
        for name in {BASE_VECTORS, LENGTHS} & set(manifest["files"]):
            rows = np.load(folder / name)
            np.save(folder / name, rows[is_kept[: len(rows)]])
    return model
