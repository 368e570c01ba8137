"""Refresh and retrain a model on cron schedules."""

from typing import Any

import httpx
from prefect import serve
from prefect.deployments.runner import DeploymentApplyError
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from lexloom.errors import InputError
from lexloom.flows import refresh
from lexloom.runtime.connection import explain


def serve_schedules(parameters: dict[str, Any], refresh_cron: str, retrain_cron: str, timezone: str) -> None:
    """Serve until interrupted. Retraining is a refresh from scratch, so that it too inherits the settings."""
    deployments: list[Any] = [
        refresh.to_deployment(
            f"{parameters['name']}-{kind}",
            schedule=Cron(cron, timezone=timezone),
            parameters=parameters | {"from_scratch": kind == "retrain"},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for kind, cron in [("refresh", refresh_cron), ("retrain", retrain_cron)]
    ]
    try:
        serve(*deployments, limit=1, print_starting_message=False)
    except (DeploymentApplyError, httpx.HTTPError) as error:
        if "parameters must be less than" in str(error):
            raise InputError(
                f"The Prefect server cannot store a schedule this large ({len(parameters['corpus']):,} paths). "
                "Give their folder or a pattern in quotes."
            ) from None
        raise explain(error) from None
