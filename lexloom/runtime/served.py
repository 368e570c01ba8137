"""Flows as lexloom needs them: with a server, with no credentials on record, and failed when held back."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, get_client
from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext, TaskRunContext
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_KEY,
    PREFECT_API_URL,
    PREFECT_LOGGING_TO_API_ENABLED,
    get_current_settings,
    temporary_settings,
)
from prefect.states import Failed

from lexloom._utils.redaction import redact, redacting_errors
from lexloom.errors import LexloomError
from lexloom.operations.summary import RunSummary, SweepSummary
from lexloom.runtime import private_server

Parameters = ParamSpec("Parameters")
_BLOCKING: dict[str, Any] = {"_sync": True}  # or a notebook, with its event loop, would get a coroutine
PRIVATE_SETTINGS = "vocabulary.block", "vocabulary.unblock", "block", "unblock"  # by dotted key, or nested
Summary = TypeVar("Summary", RunSummary, SweepSummary)


class HeldBack(LexloomError):
    """What Prefect records of a run whose version did not go into production. Callers get the summary."""

    def __init__(self, summary: RunSummary) -> None:
        super().__init__(summary.headline)
        self.summary = summary


@contextmanager
def _some_server() -> Iterator[None]:
    is_inside, url = FlowRunContext.get() or TaskRunContext.get(), get_current_settings().api.url
    if url and not is_inside:
        try:
            with get_client(sync_client=True) as client:
                problem = client.api_healthcheck()
        except RuntimeError as error:
            problem = error
        if problem:
            raise LexloomError(
                redact(f"No Prefect server answers at {url} ({problem}). Start it, or unset PREFECT_API_URL.")
            )
    if url or is_inside:
        yield
        return
    private = private_server.shared()
    import_module("matplotlib.figure")  # for the report. While the server starts, it loads at no cost
    private.wait_until_ready()
    updates: dict[Any, object] = {PREFECT_API_URL: private.url, PREFECT_API_AUTH_STRING: private.password}
    with temporary_settings(updates | {PREFECT_LOGGING_TO_API_ENABLED: False}, restore_defaults={PREFECT_API_KEY}):
        yield


class ServedFlow(Flow[Parameters, Summary]):
    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        with _some_server():
            state = super().__call__(*args, return_state=True, **kwargs)
            try:
                return state if return_state else state.result(**_BLOCKING)
            except HeldBack as held:
                return held.summary

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        def clean(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: clean(part) for key, part in value.items() if key not in PRIVATE_SETTINGS}
            if isinstance(value, list):
                return list(map(clean, value))
            return redact(value) if isinstance(value, str) else value

        return {name: clean(value) for name, value in super().serialize_parameters(parameters).items()}


def _attach(summary: RunSummary | SweepSummary) -> None:
    name, lines = (summary.name, summary.lines(True)) if isinstance(summary, RunSummary) else ("sweep", summary.lines())
    # Indented as code, so that nothing in a name or a path is read as Markdown.
    text = "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())
    create_markdown_artifact(text, key=f"lexloom-{re.sub('[^a-z0-9]', '-', name.lower())}")


def served_flow(name: str) -> Callable[[Callable[Parameters, Summary]], Flow[Parameters, Summary]]:
    def decorate(function: Callable[Parameters, Summary]) -> Flow[Parameters, Summary]:
        @wraps(function)
        def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
            with redacting_errors():
                summary = function(*args, **kwargs)
            _attach(summary)
            if isinstance(summary, RunSummary) and summary.held_back:
                return Failed(name="HeldBack", message=summary.headline, data=HeldBack(summary))
            return summary

        # The flow checks its own parameters, with better messages.
        return ServedFlow(run, name=name, validate_parameters=False, persist_result=False)

    return decorate
