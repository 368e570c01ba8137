"""How long work says where it is, without knowing who watches."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[float], None]] = ContextVar("listener", default=lambda share: None)


def report(share: float) -> None:
    """Say which share of the current job is done. The listener may raise, to stop the job."""
    _listener.get()(share)


@contextmanager
def reporting_to(listener: Callable[[float], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def within(start: float, end: float) -> Iterator[None]:
    """Map the progress that is reported inside the block onto the range from `start` to `end`."""
    outer = _listener.get()
    with reporting_to(lambda share: outer(start + (end - start) * share)):
        yield
