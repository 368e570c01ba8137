"""Prepare a version for being extended."""

import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexloom._utils.arrays import Flags
from lexloom.corpus.blocking import BlockList, without_blocked
from lexloom.model import probes
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BASE_VECTORS, FIRST_VECTORS, HISTORY, LENGTHS, TEXT_VECTORS
from lexloom.model.history import first_version, history_of, original_ngrams, save_first_version
from lexloom.model.ngrams import Ngrams
from lexloom.settings import Settings, check_settings
from lexloom.settings.sections import PRIVATE_KEYS
from lexloom.settings.steps import STEP_KEYS
from lexloom.tasks.importing import FORM_WORDS, blocked_keys, clear_unused_buckets, may_hint_at_blocked
from lexloom.versions.catalog import inherited_settings


def _prune_past(model: Embeddings, base: Embeddings, is_kept: Flags) -> None:
    """The other rows stay as they are, since consumers lean on them."""
    folder, words = model.folder, model.vocabulary["word"]
    is_shared = base.ngram_table.shared_by(Ngrams(words[:FORM_WORDS] if base.manifest.imported else words))
    base.ngram_table.filter(is_shared).save(folder, original=original_ngrams(base)[is_shared])
    if HISTORY in base.manifest.files:
        history_of(base).filter(is_kept).write_parquet(folder / HISTORY)


def without_blocked_words(base: Embeddings, settings: Settings, folder: Path) -> Embeddings:
    """The base with nothing of the words that are blocked now. If there is a list, its files are copied to `folder`."""
    own = check_settings({"vocabulary.block": settings.vocabulary.block}, inherited_settings(base.manifest))
    own = without_blocked(own)
    # Settings cannot hold what only stands for a private value or a function, and a later refresh must find those.
    published, stored = own.published(), inherited_settings(base.manifest)
    for key in stored.keys() & {*PRIVATE_KEYS, *STEP_KEYS}:
        section, _, name = key.rpartition(".")
        (published[section] if section else published)[name] = stored[key]
    manifest = replace(base.manifest, settings=published)
    if not (blocked := BlockList(own.vocabulary.block, own.text)):
        return open_version(base.folder, manifest)
    for name in manifest.own_files:
        shutil.copyfile(base.folder / name, folder / name)
    if own.text != base.tokenizer.settings:
        manifest = replace(manifest, tokenizer=probes.describe(own.text, base.tokenizer.revision))
    if manifest.cleaning:
        manifest = replace(manifest, cleaning=manifest.cleaning.renamed(blocked.hide))

    def may_keep(version: Embeddings) -> Flags:
        is_listed: Flags = version.vocabulary["word"].is_in(list(own.vocabulary.keep)).to_numpy()
        return (
            ~(blocked_keys(blocked, version.words) if manifest.imported else blocked.covers(version.words)) | is_listed
        )

    if FIRST_VECTORS in manifest.files:
        first = first_version(base)
        save_first_version(first, may_keep(first), folder)
    if base.phrases:
        base.phrase_table.take(~blocked.inside(base.phrases)).save(folder)
    is_kept = may_keep(base)
    if imported := manifest.imported:
        left_out = Counter(imported.left_out) + Counter(blocked=int((~is_kept).sum()))
        manifest = replace(manifest, imported=replace(imported, left_out=dict(left_out)))
    model = open_version(folder, manifest, (base.vocabulary.filter(is_kept), base.vectors[is_kept]))
    if not is_kept.all():
        _prune_past(model, base, is_kept)
        for name in {BASE_VECTORS, LENGTHS, TEXT_VECTORS} & set(manifest.files):
            rows = np.load(folder / name)
            np.save(folder / name, rows[is_kept[: len(rows)]])
    if may_hint_at_blocked(manifest.imported, settings):
        clear_unused_buckets(model)
    return model
