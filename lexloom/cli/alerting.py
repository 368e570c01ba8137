"""Alerts from the command line, where a run can fail before its flow starts."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any


def _unchecked(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    from lexloom.runtime.alerts import unchecked_settings

    values = dict(unchecked_settings(config))
    if well_formed := [each for each in assignments or [] if "=" in each]:
        from lexloom.settings.given import read_values

        values |= read_values(None, well_formed)
    return values


def alerted(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """Make a command that publishes a version report its failures."""

    @wraps(command)
    def run(**options: Any) -> None:
        from lexloom.runtime.alerts import alerting

        with alerting(name, options | {"settings": _unchecked(options["config"], options["assignments"])}):
            command(**options)

    return run


def given_alert_url(config: Path | None, assignments: list[str] | None) -> str | None:
    """Take the URL from the settings of a command that has no use for the others."""
    if not (config or assignments):
        return None
    from lexloom.settings import check_resources
    from lexloom.settings.given import read_values

    return check_resources(read_values(config, assignments or [])).alert_url
