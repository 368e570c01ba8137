"""Versioned word embeddings from English or Chinese text. `lexloom.load` opens one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lexloom.errors import InputError, LexloomError

if TYPE_CHECKING:
    from lexloom.loading import Embeddings, load

__all__ = ["Embeddings", "InputError", "LexloomError", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use: the command line must set thread limits before NumPy and Polars load.
    if name in __all__:
        return getattr(import_module("lexloom.loading"), name)
    raise AttributeError(f"module 'lexloom' has no attribute {name!r}")
