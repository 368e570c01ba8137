"""Prefect flows: which stage follows which."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lexloom.flows.sweeping import SweepSummary, sweep
    from lexloom.flows.training import RunSummary, refresh, train

__all__ = ["RunSummary", "SweepSummary", "refresh", "sweep", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line can start its server while Prefect loads.
    if name in __all__:
        return getattr(import_module(f"lexloom.flows.{'sweeping' if 'sweep' in name.lower() else 'training'}"), name)
    raise AttributeError(f"module 'lexloom.flows' has no attribute {name!r}")
