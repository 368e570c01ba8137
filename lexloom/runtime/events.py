"""Tell Prefect, and the run's alert, that an alias has moved."""

import warnings
from importlib.util import find_spec

from lexloom.errors import LexloomError
from lexloom.runtime.alerts import note_promotion
from lexloom.runtime.discovery import configured_url, is_inside_run
from lexloom.storage.aliases import PRODUCTION, Move
from lexloom.storage.registry import Registry


def _has_server() -> bool:
    """Raise if a server is configured but cannot be used, since Prefect would drop the event in silence."""
    if not find_spec("prefect") or not configured_url():  # A consumer's install has no Prefect.
        return False
    from lexloom.runtime.connection import check_server

    if not is_inside_run():
        check_server()
    return True


def announce(registry: Registry, alias: str, move: Move | None) -> None:
    """Send the event `lexloom.alias.moved`, if there is a server. The move stands whether or not that succeeds."""
    if move and alias == PRODUCTION:
        note_promotion(registry.name, move)
    try:
        if not move or not _has_server():
            return
    except LexloomError as error:
        warnings.warn(f"The alias has moved, but Prefect was not told. {error}", stacklevel=2)
        return
    from prefect.events import emit_event

    resource = {
        "prefect.resource.id": f"lexloom.model.{registry.name}",
        "prefect.resource.name": registry.name,
        "lexloom.alias": alias,
    }
    payload = {"name": registry.name, "store": str(registry.store), "alias": alias, **move._asdict()}
    emit_event("lexloom.alias.moved", resource, payload=payload)
