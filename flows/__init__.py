"""Prefect flows: which stage follows which."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lexloom.flows.forgetting import Receipt, run_forget
    from lexloom.flows.sweeping import SweepSummary, run_sweep
    from lexloom.flows.training import RunSummary, run_refresh, run_train

    train, refresh, forget, sweep = run_train.flow, run_refresh.flow, run_forget.flow, run_sweep.flow

__all__ = ["Receipt", "RunSummary", "SweepSummary", "forget", "refresh", "sweep", "train"]
_HOMES = {"Receipt": "forgetting", "forget": "forgetting", "SweepSummary": "sweeping", "sweep": "sweeping"}


def __getattr__(name: str) -> Any:
    # A flow is made on first use, because that imports Prefect, which the command line can often do without.
    if name in __all__:
        return getattr(import_module(f"lexloom.flows.{_HOMES.get(name, 'training')}"), name)
    raise AttributeError(f"module 'lexloom.flows' has no attribute {name!r}")
