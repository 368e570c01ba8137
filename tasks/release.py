"""Stages from vectors to a published version."""

import hashlib
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from lexloom.corpus.columns import read_table
from lexloom.corpus.tokenizer import Tokenizer
from lexloom.corpus.vocabulary import listed_words
from lexloom.evaluate.standard import score_model
from lexloom.model import probes
from lexloom.model.folder import FORMAT
from lexloom.settings import Settings
from lexloom.storage.cache import Cache, Ref
from lexloom.storage.registry import LATEST, PRODUCTION, Registry
from lexloom.tasks.stage import Facts, stage

TOKENIZER_LIBRARIES = "polars", "opencc", "rjieba"


@stage("evaluate", version=1, libraries=("gensim",))  # its release decides the sets
def evaluate(out: Path, vocabulary: Path, vectors: Path) -> Facts:
    return {name: asdict(score) for name, score in score_model(read_table(vocabulary), np.load(vectors)).items()}


def _public(settings: Settings) -> dict[str, Any]:
    """The settings without the blocked words, which the store's readers are not meant to see."""
    public = settings.model_dump(mode="json")
    _, block = listed_words(settings.vocabulary, Tokenizer(settings.text))
    public["vocabulary"]["block"] = sorted(f"sha256:{hashlib.sha256(word.encode()).hexdigest()}" for word in block)
    return public


def publish(
    cache: Cache, registry: Registry, outputs: list[Ref], fingerprint: str, settings: Settings, facts: Mapping[str, Any]
) -> tuple[dict[str, Any], bool]:
    """The version's manifest, and whether it was published before. The store is this stage's cache."""
    earlier = registry.find(fingerprint)
    manifest = earlier or registry.publish(
        {name: cache.fetch(output / name) for output in outputs for name in output.files},
        {
            "format": FORMAT,
            "lexloom": version("lexloom"),
            "fingerprint": fingerprint,
            "space": uuid.uuid4().hex[:12],
            "parent": None,
            **facts,
            "tokenizer": probes.describe(settings.text)
            | {"libraries": {name: version(name) for name in TOKENIZER_LIBRARIES}},
            "settings": _public(settings),
        },
    )
    # Also for an earlier version, whose run may have died before this step.
    for alias in (LATEST, PRODUCTION):
        registry.advance(alias, manifest["version"])
    return manifest, earlier is not None
