"""Find the Prefect server that the user has configured, and the run that the caller is in.

Prefect alone decides which server that is. It takes a second to import, so it is asked only if a place that it reads
could name one.
"""

import os
import sys
import tomllib
from pathlib import Path

from lexloom._utils.redaction import redact
from lexloom.errors import InputError


def _mentions(file: Path, word: str) -> bool:
    try:
        if file.is_fifo():  # A secret manager's pipe would be used up by reading it.
            return True
        return word in file.read_text(encoding="utf-8", errors="replace").upper()
    except OSError:
        return False


def _pyproject_configures_prefect() -> bool:
    try:
        project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    except OSError:
        return False
    except ValueError:
        return True  # Prefect will say what is wrong with the file.
    return "prefect" in project.get("tool", {})


def may_be_configured() -> bool:
    """Return False if it is certain that Prefect would find no server. This does not import Prefect."""
    variables = {name.upper(): value for name, value in os.environ.items()}
    if "PREFECT_API_URL" in variables:  # Even an empty value overrides every file.
        return bool(variables["PREFECT_API_URL"])
    home = Path(os.environ.get("PREFECT_HOME") or Path.home() / ".prefect")
    profiles = Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml")
    return (
        _mentions(profiles, "PREFECT_API_URL")
        or _mentions(Path(".env"), "PREFECT_")
        or Path("prefect.toml").exists()
        or _pyproject_configures_prefect()
    )


def configured_url() -> str | None:
    """Return the address of the server's API, or None if there is no server."""
    if "prefect.context" not in sys.modules and not may_be_configured():
        return None
    try:
        from prefect.settings import get_current_settings

        return get_current_settings().api.url or None
    except ValueError as error:
        raise InputError(redact(f"Prefect cannot read its settings. Correct them and try again. {error}")) from None


def is_inside_run() -> bool:
    """Return whether the caller is in a Prefect flow or task. It cannot be unless Prefect has been imported."""
    if "prefect.context" not in sys.modules:
        return False
    from prefect.context import FlowRunContext, TaskRunContext

    return bool(FlowRunContext.get() or TaskRunContext.get())
