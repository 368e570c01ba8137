"""Stages from vectors to a version that is ready to publish."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lexloom.corpus.columns import read_table
from lexloom.corpus.tokens import HELD_OUT
from lexloom.evaluate import evaluation, gates
from lexloom.evaluate.report import gather_findings
from lexloom.evaluate.sets import AnySet, WordSet
from lexloom.learn.linalg import product
from lexloom.model import alignment
from lexloom.model.context import rotated_map
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import BASE_VECTORS, CONTEXT_MAP, LENGTHS, NGRAM_VECTORS, NGRAMS, PROJECTION, VECTORS
from lexloom.runtime.stage import Facts, stage
from lexloom.settings.sections import GateSettings

FINDINGS = "findings.json"


@stage("evaluate", version=3, libraries=("gensim", "scikit-learn"))  # gensim's release decides the standard sets
def evaluate(out: Path, model: Embeddings, sets: list[AnySet], sample: Path) -> Facts:
    """The `scores`, and the names of the `tasks` whose points are saved for the gates."""
    words = evaluation.score_sets(model, [each for each in sets if isinstance(each, WordSet)])
    tasks = evaluation.score_sets(model, [each for each in sets if not isinstance(each, WordSet)])
    scores = {
        **evaluation.unlabelled_scores(model, read_table(sample / HELD_OUT)["words"]),
        **evaluation.standard_scores(model),
        **{name: outcomes.score for name, outcomes in (words | tasks).items()},
    }
    gating = [name for name, outcomes in tasks.items() if not outcomes.is_advisory]
    for number, name in enumerate(gating):
        np.save(out / f"{number}.npy", tasks[name].points)
    return {"scores": {name: asdict(score) for name, score in scores.items()}, "tasks": gating}


@stage("align", version=3)
def align(out: Path, vocabulary: Path, model: Path, targets: list[Embeddings], threads: int) -> Facts:
    """The first of the `targets` decides the space. Writes nothing if there is an obstacle."""
    ours = alignment.Space(read_table(vocabulary)["word"], np.load(model / VECTORS))
    theirs = list(map(alignment.space_of, targets))
    if not (obstacle := alignment.obstacle(ours, theirs[0])):
        rotation = alignment.rotation(ours, *theirs)
        for file in model.iterdir():
            if file.name in (VECTORS, NGRAM_VECTORS, BASE_VECTORS):
                rows = np.load(file, mmap_mode="r")
                scale = targets[0].manifest["length"] if file.name == VECTORS else 1
                np.save(out / file.name, product(rows, scale * rotation, threads, np.empty(rows.shape, rows.dtype)))
            elif file.name in (NGRAMS, LENGTHS):
                shutil.copyfile(file, out / file.name)
        shutil.copyfile(targets[0].folder / PROJECTION, out / PROJECTION)
        np.save(out / CONTEXT_MAP, rotated_map(np.load(model / CONTEXT_MAP), rotation))
    return {"obstacle": obstacle}


@stage("gate", version=2, libraries=("gensim",))
def gate(
    out: Path,
    model: Embeddings,
    production: Embeddings | None,
    unaligned: str | None,
    samples: list[Path],
    sets: list[AnySet],
    tasks: list[str],
    evaluated: list[Path],
    settings: GateSettings,
) -> Facts:
    """`samples` are this corpus's held-out text and production's, so that a damaged corpus cannot set its own test."""
    held_out = pl.concat([read_table(sample / HELD_OUT) for sample in samples]).unique("hash", maintain_order=True)
    points = {
        name: (np.load(evaluated[-1] / f"{number}.npy"), np.load(evaluated[0] / f"{number}.npy"))
        for number, name in enumerate(tasks)
    }
    evidence = gates.Evidence(held_out["words"], [each for each in sets if isinstance(each, WordSet)], points)
    return {"gates": [asdict(found) for found in gates.judge(model, production, unaligned, evidence, settings)]}


@stage("report", version=2, libraries=("matplotlib",))
def report(
    out: Path,
    model: Embeddings,
    production: Embeddings | None,
    probes: list[str],
    opposites: list[tuple[str, str]],
    curves: dict[str, Any],
) -> Facts:
    (out / FINDINGS).write_text(
        json.dumps(gather_findings(model, production, probes, opposites, curves)), encoding="utf-8"
    )
    return {}
