"""A command's settings, from its options."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lexloom.cli.process import limit_threads

if TYPE_CHECKING:
    from lexloom.settings import Settings
    from lexloom.storage.registry import Registry


def given_settings(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    from lexloom.settings.given import read_values

    return read_values(config, assignments or [])


def apply_settings(
    given: dict[str, Any], inherit_from: "Registry | None" = None, work: str | None = None
) -> "Settings":
    """Check what was given, and limit this process's threads before the libraries that use them load."""
    from lexloom.settings import check_resources, check_settings
    from lexloom.versions.inheriting import inherit_settings

    settings = inherit_settings(given, inherit_from, work) if inherit_from else check_settings(given)
    limit_threads(check_resources(given).thread_count)
    return settings
