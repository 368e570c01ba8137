"""Flows that bring their own Prefect server when the caller has none."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import Flow
from prefect.context import FlowRunContext, TaskRunContext
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_KEY,
    PREFECT_API_URL,
    PREFECT_LOGGING_TO_API_ENABLED,
    get_current_settings,
    temporary_settings,
)

from lexloom.flows import server

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class ServedFlow(Flow[Parameters, Result]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if FlowRunContext.get() or TaskRunContext.get() or get_current_settings().api.url:
            return super().__call__(*args, **kwargs)
        private = server.shared()
        private.wait_until_ready()
        with temporary_settings(
            {
                PREFECT_API_URL: private.url,
                PREFECT_API_AUTH_STRING: private.password,
                PREFECT_LOGGING_TO_API_ENABLED: False,
            },
            restore_defaults={PREFECT_API_KEY},
        ):
            return super().__call__(*args, **kwargs)


def served_flow(name: str) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    # The flow checks its own parameters, with better messages.
    return lambda function: ServedFlow(function, name=name, validate_parameters=False, persist_result=False)
