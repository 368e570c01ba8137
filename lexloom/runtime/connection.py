"""Connect to a Prefect server, and give up soon if it stops answering."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
from prefect import get_client
from prefect.context import SyncClientContext
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_KEY,
    PREFECT_API_REQUEST_TIMEOUT,
    PREFECT_API_URL,
    PREFECT_CLIENT_MAX_RETRIES,
    PREFECT_LOGGING_TO_API_ENABLED,
    get_current_settings,
    temporary_settings,
)

from lexloom._utils.redaction import redact
from lexloom.errors import LexloomError
from lexloom.runtime import private_server
from lexloom.runtime.discovery import is_inside_run

# With Prefect's own defaults, one request to a dead server takes from one to seven minutes.
PATIENCE: dict[Any, object] = {PREFECT_CLIENT_MAX_RETRIES: 2, PREFECT_API_REQUEST_TIMEOUT: 15}
GATEWAY_ERRORS = (502, 503, 504)  # A proxy gives these answers for a server that is down.


class ServerError(LexloomError):
    """The Prefect server cannot be reached, or it refuses a request."""


class _CircuitBreaker(threading.local):
    """Refuses further requests once one has used up its retries, since Prefect makes several more to report that.

    Each thread keeps its own count, so that requests which are merely in flight together do not add up.
    """

    def __init__(self, attempts: int) -> None:
        self._attempts = attempts
        self._unanswered = 0

    def on_request(self, request: httpx.Request) -> None:
        if self._unanswered >= self._attempts:
            raise httpx.TransportError("it stopped answering")
        self._unanswered += 1

    def on_response(self, response: httpx.Response) -> None:
        if response.status_code not in GATEWAY_ERRORS:
            self._unanswered = 0


def explain(error: BaseException) -> ServerError:
    """Describe a failed request to the current server, and how to put it right."""
    url = get_current_settings().api.url
    if isinstance(error.__cause__, httpx.HTTPError):  # Prefect wraps some of these in errors that say less.
        error = error.__cause__
    status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
    if status in (401, 403):
        message = (
            f"The Prefect server at {url} refused the login, which is missing or wrong ({status}). "
            "Set PREFECT_API_AUTH_STRING to its user:password, or PREFECT_API_KEY for Prefect Cloud."
        )
    elif status in (404, 405):
        message = f"There is no Prefect API at {url} ({status}). Check PREFECT_API_URL, which usually ends in /api."
    elif isinstance(error, httpx.HTTPStatusError) and status not in GATEWAY_ERRORS:
        message = f"The Prefect server at {url} refused a request ({status}): {error.response.text[:300]}"
    else:
        message = (
            f"No Prefect server answers at {url} ({status or str(error) or type(error).__name__}). "
            "Start it, or unset PREFECT_API_URL. An empty PREFECT_API_URL overrides Prefect's profile and files."
        )
    return ServerError(redact(message))


def check_server() -> None:
    """Raise ServerError unless the current server answers and accepts the login."""
    try:
        with temporary_settings(set_defaults=PATIENCE), get_client(sync_client=True) as client:
            client.read_flows(limit=1)  # The health check would pass without a login.
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise explain(error) from None


def abandon_reports() -> None:
    """Drop the events and logs that wait to be sent. At exit, Prefect would try each of them for seconds."""
    # Prefect has no public way to do this. If its internals change, the only harm is a slow exit.
    with suppress(AttributeError):
        for worker in list(EventsWorker._instances.values()):  # type: ignore[misc]
            if isinstance(worker, EventsWorker | APILogWorker) and worker._loop and worker._task:
                worker._loop.call_soon_threadsafe(worker._task.cancel)


@contextmanager
def _using_private_server() -> Iterator[None]:
    server = private_server.shared()
    server.wait_until_ready()
    updates: dict[Any, object] = {
        PREFECT_API_URL: server.url,
        PREFECT_API_AUTH_STRING: server.password,
        PREFECT_LOGGING_TO_API_ENABLED: False,
    }
    with temporary_settings(updates, restore_defaults={PREFECT_API_KEY}):
        yield


@contextmanager
def connected() -> Iterator[None]:
    """Let a flow report to the configured server, or else to a private one."""
    with ExitStack() as stack:
        if not is_inside_run():
            if get_current_settings().api.url:
                check_server()
            else:
                stack.enter_context(_using_private_server())
        stack.enter_context(temporary_settings(set_defaults=PATIENCE))
        breaker = _CircuitBreaker(attempts=get_current_settings().client.max_retries + 1)
        hooks = {"request": [breaker.on_request], "response": [breaker.on_response]}
        context = SyncClientContext(httpx_settings={"event_hooks": hooks})
        context._httpx_settings = None  # Otherwise `get_client` would pass this client over, and make one per task.
        try:
            stack.enter_context(context)
        except (httpx.HTTPError, RuntimeError) as error:  # Entering asks for the server's version.
            raise explain(error) from None
        yield
