"""From a model's name to its vectors."""

from lexloom.errors import InputError
from lexloom.model.embeddings import Embeddings
from lexloom.model.folder import check_format
from lexloom.storage.place import Address
from lexloom.storage.registry import local_copy, locate, read_manifest

__all__ = ["Embeddings", "load"]


def load(model: Address, store: Address | None = None, space: str | None = None) -> Embeddings:
    """Open `NAME` (its production version), `NAME@ALIAS`, `NAME@3` or a version's folder.

    `store` is a path or fsspec URL: by default `LEXLOOM_STORE`, or else `./lexloom-store`. With `space`, a
    version in any other space is refused, since its vectors would mean nothing to a model built on that one.
    """
    folder = locate(model, store)
    manifest = read_manifest(folder) or {}
    check_format(manifest, folder)
    if space is not None and manifest["space"] != space:
        raise InputError(f"{model} is in space {manifest['space']}, not {space}. Load a version of that space.")
    return Embeddings(local_copy(folder, manifest), manifest)
