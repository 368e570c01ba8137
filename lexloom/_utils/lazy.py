"""Polars, imported at its first use: that takes longer than loading a model and looking up a word."""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class _Polars:
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("polars"), name)


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()

__all__ = ["pl"]
