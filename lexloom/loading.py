"""From a model's name to its vectors."""

import os
from typing import TYPE_CHECKING, Any

from lexloom._utils.installation import explaining_missing_packages
from lexloom._utils.redaction import redacting_errors
from lexloom.errors import InputError
from lexloom.model.conec import open_version
from lexloom.model.embeddings import Embeddings
from lexloom.storage.place import Address, Place
from lexloom.storage.registry import locate, split_model
from lexloom.storage.versions import downloaded, is_replaced, local_copy
from lexloom.versions.manifest import Manifest

if TYPE_CHECKING:
    from lexloom.model.transformer import Transformer

__all__ = ["Embeddings", "load", "load_encoder"]


def _pinned(model: Address, store: Address | None) -> Place | None:
    """Return the version's folder, or None if only the store can tell which it is, as for an alias."""
    if not (named := split_model(model, store)):
        return Place.at(model)
    return named[0].folder(int(named[1])) if named[1].isdecimal() else None


def open_stored(folder: Place, stored: dict[str, Any]) -> Embeddings:
    """Check a version's files, or download them if its store is remote, and open it."""
    return open_version(local_copy(folder, stored), Manifest.from_json(stored))


def load(model: Address, store: Address | None = None, space: str | None = None) -> Embeddings:
    """Open `NAME` (its production version), `NAME@ALIAS`, `NAME@3` or a version's folder.

    `store` is a path or fsspec URL: by default `LEXLOOM_STORE`, or else `./lexloom-store`. With `space`, a
    version in any other space is refused, since its vectors would mean nothing to a model built on that one.
    """
    with redacting_errors(), explaining_missing_packages():
        pinned = _pinned(model, store)
        if pinned and (earlier := downloaded(pinned)) and not is_replaced(pinned, earlier[1]["digest"]):
            embeddings = open_version(earlier[0], Manifest.from_json(earlier[1]))
        else:
            embeddings = open_stored(*locate(model, store))
    if space is not None and embeddings.space != space:
        raise InputError(
            f"{embeddings.label} is in space {embeddings.space}, not {space}. Load a version of that space."
        )
    return embeddings


def load_encoder(model: Address, store: Address | None = None, threads: int = 0) -> "Embeddings | Transformer":
    """As `load`, or else a transformer: by a name on Hugging Face, such as `owner/model`, or its folder."""
    from lexloom.model.transformer import Transformer
    from lexloom.model.transformer_files import names_transformer

    return Transformer(os.fspath(model), threads=threads) if names_transformer(model) else load(model, store)
