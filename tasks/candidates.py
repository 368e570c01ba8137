"""A model that is not published yet, and may never be."""

import shutil
from dataclasses import replace

import numpy as np

from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import CARD, REPORT, SOURCES, VECTORS, VOCABULARY, WORDS
from lexloom.runtime.stage import Context, Output, stage
from lexloom.settings import Settings
from lexloom.tasks.corpus import words_of
from lexloom.tasks.preparing import Corpus
from lexloom.tasks.publishing import new_manifest


def open_candidate(
    files: Output[object], corpus: Corpus, settings: Settings, peer: Embeddings | None = None
) -> Embeddings:
    """A stage's files as a model. It is in the space of `peer`, or else starts one."""
    space, length = (peer.space, peer.manifest.length) if peer else (None, 1)
    words = words_of(files, corpus.vocabulary)
    digests = (corpus.vocabulary / VOCABULARY).ref.files | files.ref.files
    manifest = new_manifest(settings, len(words), digests, corpus.summary, space, length)
    manifest = replace(manifest, word_order=corpus.index.facts.word_order, document_unit=corpus.document_unit)
    manifest = replace(manifest, corrects_spelling=peer.manifest.corrects_spelling if peer else True)
    return open_version(files.path, manifest, (words, np.load(files.path / VECTORS, "r")))


@stage("reuse", version=1)
def copy_model(context: Context, model: Embeddings) -> None:
    """Copy a version's tables, for a new version that differs from it only in its settings."""
    for name in set(model.manifest.own_files) - {CARD, REPORT, SOURCES, WORDS}:
        shutil.copyfile(model.folder / name, context.out / name)
