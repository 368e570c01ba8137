"""Versioned word embeddings from English or Chinese text. `lexloom.load` opens one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lexloom.errors import InputError, LexloomError

if TYPE_CHECKING:
    from lexloom.loading import Embeddings, load
    from lexloom.model.transformer import Transformer
    from lexloom.operations.aliasing import AliasMove, alias, delete_alias, list_versions, promote, rollback
    from lexloom.search.building import build_index
    from lexloom.search.index import Index

__all__ = [
    "AliasMove",
    "Embeddings",
    "Index",
    "InputError",
    "LexloomError",
    "Transformer",
    "alias",
    "build_index",
    "delete_alias",
    "list_versions",
    "load",
    "promote",
    "rollback",
]
_HOMES = {
    "Embeddings": "loading",
    "load": "loading",
    "Index": "search.index",
    "Transformer": "model.transformer",
    "build_index": "search.building",
}


def __getattr__(name: str) -> Any:
    # Imported on first use: the command line must set thread limits before NumPy and Polars load.
    if name in __all__:
        return getattr(import_module(f"lexloom.{_HOMES.get(name, 'operations.aliasing')}"), name)
    raise AttributeError(f"module 'lexloom' has no attribute {name!r}")
