"""The files of a version, which NumPy and any Parquet reader can open."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lexloom.errors import LexloomError

FORMAT = 1
VOCABULARY = "vocabulary.parquet"
VECTORS = "vectors.npy"
NGRAMS = "ngrams.parquet"
NGRAM_VECTORS = "ngram_vectors.npy"


def check_format(manifest: Mapping[str, Any], where: object) -> None:
    if manifest.get("format") != FORMAT:
        raise LexloomError(
            f"{where} has format {manifest.get('format')}, and this lexloom reads {FORMAT}. Upgrade lexloom."
        )


def check_whole(folder: Path, manifest: Mapping[str, Any]) -> None:
    for name, expected in manifest["files"].items():
        file = folder / name
        if not file.is_file() or file.stat().st_size != expected["size"]:
            raise LexloomError(f"{file} is missing or damaged. Restore it, or load another version.")
