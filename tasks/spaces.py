"""Put a new model in production's space, so that what was built on production works on it."""

import shutil
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lexloom.corpus.columns import read_table
from lexloom.errors import InputError, LexloomError
from lexloom.learn.linalg import product
from lexloom.loading import open_stored
from lexloom.model import alignment
from lexloom.model.context import rotated_map
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import (
    BASE_VECTORS,
    CONTEXT_MAP,
    LENGTHS,
    NGRAM_VECTORS,
    NGRAMS,
    PROJECTION,
    VECTORS,
    VOCABULARY,
)
from lexloom.runtime.stage import Context, Output, stage
from lexloom.storage.registry import Registry
from lexloom.tasks.corpus import Vocabulary
from lexloom.tasks.states import find_state
from lexloom.versions.plan import State


@dataclass(frozen=True)
class Production:
    """The production version, as it was when the run began."""

    model: Embeddings
    state: Output[State] | None
    anchor: Embeddings | None  # the oldest version of its space, since errors would add up along a chain of rotations


@dataclass(frozen=True)
class Aligned:
    files: Output[object]
    peer: Embeddings | None = None  # a model of the space that they are in. None if they start one
    new_space: str | None = None  # why that is not production's


@dataclass(frozen=True)
class Rotation:
    obstacle: str | None  # why there is none


def open_production(registry: Registry) -> Production | None:
    if not (number := registry.production.last().version):
        return None
    model, anchor = open_stored(*registry.resolve(number)), None
    for oldest in registry.served_in(model.space):
        with suppress(LexloomError):
            anchor = open_stored(*registry.resolve(oldest)) if oldest != number else None
            break
    return Production(model, find_state(model.manifest), anchor)


@stage("align", version=3)
def rotate(
    context: Context, vocabulary: Output[Vocabulary], files: Output[None], targets: list[Embeddings]
) -> Rotation:
    """The first of the `targets` decides the space. This writes nothing if there is an obstacle."""
    ours = alignment.Space(read_table(vocabulary.path / VOCABULARY)["word"], np.load(files.path / VECTORS))
    theirs = list(map(alignment.space_of, targets))
    if obstacle := alignment.obstacle(ours, theirs[0]):
        return Rotation(obstacle)
    rotation = alignment.rotation(ours, *theirs)
    for file in files.path.iterdir():
        if file.name in (VECTORS, NGRAM_VECTORS, BASE_VECTORS):
            rows = np.load(file, mmap_mode="r")
            scale = targets[0].manifest.length if file.name == VECTORS else 1
            rotated = product(rows, scale * rotation, context.threads, np.empty(rows.shape, rows.dtype))
            np.save(context.out / file.name, rotated)
        elif file.name in (NGRAMS, LENGTHS):
            shutil.copyfile(file, context.out / file.name)
    shutil.copyfile(targets[0].folder / PROJECTION, context.out / PROJECTION)
    np.save(context.out / CONTEXT_MAP, rotated_map(np.load(files.path / CONTEXT_MAP), rotation))
    return Rotation(None)


def align(
    files: Output[None], vocabulary: Output[Vocabulary], production: Production | None, target: Embeddings | None
) -> Aligned:
    """A `target` has the space to take in place of production's."""
    is_moving = target is not None and (not production or production.model.space != target.space)
    served = [production.model, production.anchor] if production and not is_moving else []
    if not (targets := [model for model in [*served, target] if model is not None]):
        return Aligned(files)
    rotated = rotate(vocabulary, files, targets)
    if not (obstacle := rotated.facts.obstacle):
        return Aligned(rotated, targets[0], f"that of {targets[0].label}" if production and is_moving else None)
    if target is not None:
        raise InputError(f"The new version cannot be put in the space of {target.label}: {obstacle}.")
    return Aligned(files, new_space=obstacle)
