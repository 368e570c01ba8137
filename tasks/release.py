"""Stages from vectors to a version that is ready to publish."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.tokens import HELD_OUT
from lexloom.evaluate import gates
from lexloom.evaluate.standard import score_model
from lexloom.learn.linalg import product
from lexloom.model import alignment
from lexloom.model.context import rotated_map
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BASE_VECTORS, CONTEXT_MAP, LENGTHS, NGRAM_VECTORS, NGRAMS, VECTORS
from lexloom.settings import GateSettings
from lexloom.tasks.stage import Facts, stage

CORPUS_FACTS = "tokens", "word_order"


@stage("evaluate", version=1, libraries=("gensim",))  # its release decides the sets
def evaluate(out: Path, vocabulary: Path, vectors: Path) -> Facts:
    return {name: asdict(score) for name, score in score_model(read_table(vocabulary), np.load(vectors)).items()}


@stage("align", version=2)
def align(out: Path, vocabulary: Path, model: Path, targets: list[Embeddings], threads: int) -> Facts:
    """Production is the first of the `targets`. Writes nothing if there is an obstacle."""
    ours = alignment.Space(read_table(vocabulary)["word"], np.load(model / VECTORS))
    theirs = [alignment.Space(target.vocabulary["word"], target.vectors) for target in targets]
    if not (obstacle := alignment.obstacle(ours, theirs[0])):
        rotation = alignment.rotation(ours, *theirs)
        for file in model.iterdir():
            if file.name in (VECTORS, NGRAM_VECTORS, BASE_VECTORS):
                rows = np.load(file, mmap_mode="r")
                np.save(out / file.name, product(rows, rotation, threads, rows.dtype))
            elif file.name in (NGRAMS, LENGTHS):
                shutil.copyfile(file, out / file.name)
        np.save(out / CONTEXT_MAP, rotated_map(np.load(model / CONTEXT_MAP), rotation))
    return {"obstacle": obstacle}


@stage("gate", version=1, libraries=("gensim",))
def gate(
    out: Path,
    vocabulary: Path,
    vectors: Path,
    corpus: list[Any],
    production: Embeddings | None,
    unaligned: str | None,
    samples: list[Path],
    settings: GateSettings,
) -> Facts:
    """`samples` are this corpus's held-out text and production's, so that a damaged corpus cannot set its own test."""
    held_out = pl.concat([read_table(sample / HELD_OUT) for sample in samples]).unique("hash", maintain_order=True)
    model = gates.Model(read_table(vocabulary), np.load(vectors), *corpus)
    other = (
        gates.Model(production.vocabulary, production.vectors, *(production.manifest[key] for key in CORPUS_FACTS))
        if production
        else None
    )
    return {"gates": [asdict(found) for found in gates.judge(model, other, unaligned, held_out["words"], settings)]}
