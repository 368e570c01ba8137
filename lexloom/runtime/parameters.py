"""What Prefect may record of a flow's parameters."""

import os
from collections.abc import Callable
from typing import Any

from lexloom._utils.redaction import redact
from lexloom.corpus.arguments import describe

# A key may be dotted or nested, so only its last part counts. A sweep's grid has such keys too.
PRIVATE_SETTINGS = "block", "unblock", "query", "where", "sources", "filters", "alert_url"
RECORDED_ITEMS = 50  # A server refuses parameters over 512 kB, which a shell's glob can exceed.


def _is_private(key: str, parent: str) -> bool:
    return key.rpartition(".")[2] in PRIVATE_SETTINGS or f"{parent}.{key}".endswith("steps.gates")


def _without_secrets(value: Any, parent: str = "") -> Any:
    """Return a parameter without its credentials and private settings, and with long lists cut short."""
    if isinstance(value, dict):
        return {key: _without_secrets(part, key) for key, part in value.items() if not _is_private(key, parent)}
    if isinstance(value, list):
        items = [_without_secrets(item) for item in value[:RECORDED_ITEMS]]
        if len(value) > RECORDED_ITEMS:
            items.append(f"and {len(value) - RECORDED_ITEMS:,} more")
        return items
    return redact(value) if isinstance(value, str) else value


def for_the_record(parameters: dict[str, Any], serialize: Callable[[dict[str, Any]], dict[str, Any]]) -> dict[str, Any]:
    """The corpus is replaced first, since serialising it would copy its text and use up a generator."""
    if not isinstance(corpus := parameters.get("corpus"), str | os.PathLike | None):
        parameters = parameters | {"corpus": describe(corpus)}
    recorded: dict[str, Any] = _without_secrets(serialize(parameters))
    return recorded
