"""Put a new model in production's space, so that what was built on production works on it."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lexloom.corpus.columns import read_table
from lexloom.learn.linalg import product
from lexloom.loading import open_stored
from lexloom.model import alignment
from lexloom.model.conec import open_version
from lexloom.model.context import rotated_map
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import (
    BASE_VECTORS,
    CONTEXT_MAP,
    HISTORY,
    LENGTHS,
    NGRAM_VECTORS,
    NGRAMS,
    PHRASE_VECTORS,
    PHRASES,
    PROJECTION,
    TEXT_VECTORS,
    VECTORS,
    VOCABULARY,
)
from lexloom.model.quantized import Quantized, load_table, save_table
from lexloom.runtime.stage import Context, Output, stage
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus import Vocabulary, words_of
from lexloom.tasks.states import find_state
from lexloom.versions.manifest import FileRecord
from lexloom.versions.plan import State


@dataclass(frozen=True)
class Production:
    """The production version, as it was when the run began."""

    model: Embeddings
    state: Output[State] | None

    @property
    def as_learned(self) -> Embeddings:
        """Its training before the words were kept in place, if the work folder still has that."""
        if self.state is None or not (files := self.state / "model").ref.files or self.model.manifest.held is None:
            return self.model
        words = self.state / "vocabulary"
        digests = {Path(name).name: FileRecord(digest) for name, digest in (words.ref.files | files.ref.files).items()}
        rows = words_of(files, words), np.load(files.path / VECTORS, "r")
        return open_version(files.path, replace(self.model.manifest, files=digests, length=1), rows)


@dataclass(frozen=True)
class Rotation:
    obstacle: str | None  # why there is none


def open_production(registry: Registry) -> Production | None:
    if not (number := registry.production.last().version):
        return None
    model = open_stored(*registry.resolve(number))
    return Production(model, find_state(model.manifest))


@stage("align", version=7)
def rotate(context: Context, vocabulary: Output[Vocabulary], files: Output[None], target: Embeddings) -> Rotation:
    """Rotate the model's files into the target's space. This writes nothing if there is an obstacle."""
    # Only the corpus's words count, which come before any that a base added.
    ours = alignment.Space(read_table(vocabulary.path / VOCABULARY)["word"], np.load(files.path / VECTORS))
    theirs = alignment.space_of(target)
    if obstacle := alignment.obstacle(ours, theirs):
        return Rotation(obstacle)
    rotation = alignment.rotation(ours, theirs)
    for file in files.path.iterdir():
        if file.name in (VECTORS, BASE_VECTORS):
            scale = target.manifest.length if file.name == VECTORS else 1
            np.save(context.out / file.name, product(np.load(file, "r"), scale * rotation, context.threads))
        elif file.name in (NGRAM_VECTORS, PHRASE_VECTORS):
            table = Quantized(np.load(file), target.dim)
            save_table(context.out / file.name, product(np.asarray(table), rotation, context.threads), table.bits)
        elif file.name in (NGRAMS, LENGTHS, VOCABULARY, HISTORY, PHRASES):
            shutil.copyfile(file, context.out / file.name)
    # A space's default pooling never changes, so one that has no text table gains none.
    if target.text_table is not None:
        texts = alignment.Space(ours.words, np.asarray(load_table(files.path / TEXT_VECTORS, target.dim), np.float32))
        turn = alignment.fitted_onto(texts, alignment.Space(theirs.words, target.text_rows(target.words)))
        save_table(context.out / TEXT_VECTORS, product(texts.vectors, turn, context.threads))
    shutil.copyfile(target.folder / PROJECTION, context.out / PROJECTION)
    np.save(context.out / CONTEXT_MAP, rotated_map(np.load(files.path / CONTEXT_MAP), rotation))
    return Rotation(None)
