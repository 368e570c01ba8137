"""Make a function a Prefect flow whose outcome is that of its work, whatever becomes of the server."""

import logging
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Protocol

import httpx
from prefect import Flow, get_client
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import FlowRun, State
from prefect.settings import get_current_settings
from prefect.states import Completed, Failed

from lexloom._utils.redaction import redact, redacting_errors
from lexloom.errors import LexloomError
from lexloom.runtime.alerts import alerting_call, report_failure, report_outcome
from lexloom.runtime.connection import ServerError, abandon_reports, connected, explain
from lexloom.runtime.direct import run_directly
from lexloom.runtime.discovery import configured_url, is_inside_run
from lexloom.runtime.parameters import for_the_record

HELD_BACK = "HeldBack"
_BLOCKING: dict[str, Any] = {"_sync": True}  # Without this, a notebook's event loop would get a coroutine.


class Summary(Protocol):
    """What a flow returns."""

    @property
    def name(self) -> str: ...
    @property
    def headline(self) -> str: ...
    @property
    def held_back(self) -> bool: ...
    def lines(self, every_gate: bool = False) -> Iterable[str]: ...


class HeldBack(LexloomError):
    """The failure that Prefect records when a version is kept out of production. Callers get the summary instead."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary.headline)
        self.summary = summary


def _is_not_held_back(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HeldBack))


# When a deployment's run ends in a failed state, Prefect raises the failure and logs it as unexpected.
logging.getLogger("prefect.flow_runs").addFilter(_is_not_held_back)
logging.getLogger("prefect.engine").addFilter(_is_not_held_back)


@dataclass
class _Work:
    """Keeps how the flow's function ended, because Prefect loses that if it cannot tell the server."""

    ending: State[Any] | None = None


_work: ContextVar[_Work] = ContextVar("work")


class ServedFlow[**Parameters, Result: Summary](Flow[Parameters, Result]):
    """A flow that uses a server only if it has a use for one, and returns its summary even when it is held back."""

    body: Callable[Parameters, Result]  # This is `fn` without the part that reports to Prefect.

    def __call__(self, *args: Any, return_state: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        if not (configured_url() or is_inside_run() or return_state or "wait_for" in kwargs or self._has_options()):
            return run_directly(self.body, *args, **kwargs)
        with alerting_call(self.fn, *args, **kwargs), connected():
            state = self._run_to_end(*args, **kwargs)
            if return_state:
                return state
            try:
                return state.result(**_BLOCKING)
            except HeldBack as held:
                return held.summary

    def _has_options(self) -> bool:
        """Return whether the caller has added hooks, retries or a timeout, which only Prefect's engine applies."""
        hooks = self.on_running_hooks + self.on_completion_hooks + self.on_cancellation_hooks
        hooks += self.on_failure_hooks + self.on_crashed_hooks
        return hooks != [_rename_held_back, _report_crash] or bool(self.retries or self.timeout_seconds)

    def _run_to_end(self, *args: Any, **kwargs: Any) -> Any:
        work = _Work()
        token = _work.set(work)
        try:
            return super().__call__(*args, return_state=True, **kwargs)
        except Exception as error:
            if work.ending is None and not isinstance(error, httpx.HTTPError):
                raise
            if not is_inside_run():  # A caller's own flow may outlast the outage, and the reports are its too.
                abandon_reports()
            if work.ending is None:
                raise ServerError(f"The run did not start. {explain(error)}") from None
            url = redact(str(get_current_settings().api.url))
            warnings.warn(
                f"The Prefect server at {url} was lost during the run, and may still show it as running. "
                "The work did not depend on it, and the outcome given here is the true one.",
                stacklevel=3,
            )
            return work.ending
        finally:
            _work.reset(token)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return for_the_record(parameters, super().serialize_parameters)


def _attach(summary: Summary) -> None:
    """Attach the summary to the run as an artifact. The version is published by now, so this must not fail the run."""
    # The text is indented as code, so that nothing in a name or a path is read as Markdown.
    lines = "\n".join(summary.lines(every_gate=True)).splitlines()
    text = "\n".join(f"    {line}" for line in lines)
    key = f"lexloom-{re.sub('[^a-z0-9]', '-', summary.name.lower())}"
    with suppress(httpx.HTTPError):
        create_markdown_artifact(text, key=key, **_BLOCKING)


def _rename_held_back(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Move a held-back run from the state Failed on to HeldBack.

    The server names an event after each state. Ordinary alerts wait for Failed, so the run must pass through both.
    """
    if isinstance(state.result(raise_on_failure=False, **_BLOCKING), HeldBack):
        state.name = HELD_BACK
        with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
            client.set_flow_run_state(flow_run.id, Failed(name=HELD_BACK, message=state.message), force=True)


def _report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A deployment's process may be killed, as for want of memory. Its worker then calls this."""
    if flow_run.deployment_id:  # Any other run crashes only when its caller interrupts it.
        with alerting_call(flow.fn, **flow_run.parameters):
            report_failure(redact(state.message or "Its process was killed."))


def _do_work(function: Callable[[], Summary]) -> Summary | State[Any]:
    """Call the flow's function, note how it ended, and return what Prefect should record."""
    work = _work.get(_Work())  # A deployment's run does not come through `__call__`.
    try:
        with redacting_errors():
            summary = function()
    except BaseException as error:
        work.ending = Failed(message=str(error), data=error)
        raise
    report_outcome(summary)
    _attach(summary)
    if summary.held_back:
        work.ending = Failed(message=summary.headline, data=HeldBack(summary))
        return work.ending
    work.ending = Completed(data=summary)
    return summary


def served_flow[**Parameters, Result: Summary](
    name: str,
) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    """Decorate a function that returns a summary, as Prefect's `flow` does."""

    def decorate(function: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
        @wraps(function)
        def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Any:
            with alerting_call(function, *args, **kwargs):
                return _do_work(partial(function, *args, **kwargs))

        # The function checks its own parameters, with better messages than Prefect's.
        flow: ServedFlow[Parameters, Result] = ServedFlow(
            run,
            name=name,
            validate_parameters=False,
            persist_result=False,
            on_failure=[_rename_held_back],
            on_crashed=[_report_crash],
        )
        flow.body = function
        return flow

    return decorate
