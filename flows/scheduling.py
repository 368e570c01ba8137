"""Refresh and retrain a model on cron schedules."""

from typing import Any

from prefect import serve
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from lexloom.flows.training import refresh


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
    serve(*deployments, limit=1, print_starting_message=False)
