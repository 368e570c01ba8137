"""Run a flow's function without Prefect, for when there is no server that could show the run."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from lexloom._utils.redaction import redacting_errors
from lexloom.runtime.alerts import alerting_call, report_outcome


class Terminated(BaseException):
    """The process was asked to end, as `docker stop` and `timeout` do."""


def _raise_terminated(number: int, frame: object) -> NoReturn:
    raise Terminated


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Let a run release its lease and delete its temporary files before SIGTERM takes effect, as Prefect does."""
    if threading.current_thread() is not threading.main_thread():  # No other thread may set a handler.
        yield
        return
    previous = signal.signal(signal.SIGTERM, _raise_terminated)
    try:
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)
    except Terminated:
        signal.raise_signal(signal.SIGTERM)
        raise


def run_directly[Result](function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    with _unwinding_on_sigterm(), alerting_call(function, *args, **kwargs):
        with redacting_errors():
            summary = function(*args, **kwargs)
        report_outcome(summary)
        return summary
