"""Tell Prefect of an alias that moved."""

import os
import sys

from lexloom.storage.aliases import Move
from lexloom.storage.registry import Registry


def announce(registry: Registry, alias: str, move: Move | None) -> None:
    """Outside a flow, only to the server at PREFECT_API_URL, or Prefect would start one."""
    context = sys.modules.get("prefect.context")
    if move and (os.environ.get("PREFECT_API_URL") or (context and context.FlowRunContext.get())):
        from prefect.events import emit_event

        resource = {"prefect.resource.id": f"lexloom.model.{registry.name}", "lexloom.alias": alias}
        payload = {"name": registry.name, "store": str(registry.store), "alias": alias, **move._asdict()}
        emit_event("lexloom.alias.moved", resource | {"prefect.resource.name": registry.name}, payload=payload)
