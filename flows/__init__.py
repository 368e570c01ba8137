"""Prefect flows: which stage follows which."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lexloom.flows.forgetting import Receipt, forget
    from lexloom.flows.sweeping import SweepSummary, sweep
    from lexloom.flows.training import RunSummary, refresh, train

__all__ = ["Receipt", "RunSummary", "SweepSummary", "forget", "refresh", "sweep", "train"]
_HOMES = {"Receipt": "forgetting", "forget": "forgetting", "SweepSummary": "sweeping", "sweep": "sweeping"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line can start its server while Prefect loads.
    if name in __all__:
        return getattr(import_module(f"lexloom.flows.{_HOMES.get(name, 'training')}"), name)
    raise AttributeError(f"module 'lexloom.flows' has no attribute {name!r}")
