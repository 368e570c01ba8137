"""The `flow_body` decorator, which puts off importing Prefect until a server or a caller needs the flow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lexloom.runtime.direct import run_directly
from lexloom.runtime.discovery import configured_url

if TYPE_CHECKING:
    from prefect import Flow

    from lexloom.runtime.served import Summary


@dataclass(frozen=True)
class FlowBody[**Parameters, Result: Summary]:
    function: Callable[Parameters, Result]

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        """Run it as a Prefect flow if a server is configured, and otherwise directly."""
        if configured_url():
            return self.flow(*args, **kwargs)
        return run_directly(self.function, *args, **kwargs)

    @cached_property
    def flow(self) -> "Flow[Parameters, Result]":
        from lexloom.runtime.served import served_flow

        return served_flow(f"lexloom-{self.function.__name__}")(self.function)


def flow_body[**Parameters, Result: Summary](
    name: str,
) -> Callable[[Callable[Parameters, Result]], FlowBody[Parameters, Result]]:
    """Make a function that returns a summary the body of the flow `name`."""

    def decorate(function: Callable[Parameters, Result]) -> FlowBody[Parameters, Result]:
        function.__name__ = function.__qualname__ = name  # Alerts and Prefect's entrypoints take this name.
        return FlowBody(function)

    return decorate


def flows_by_name(*bodies: FlowBody[..., Any]) -> Callable[[str], "Flow[..., Any]"]:
    """Return a `__getattr__` for the bodies' module, so that a deployment finds each flow there under its name."""

    def find(name: str) -> "Flow[..., Any]":
        for body in bodies:
            if body.function.__name__ == name:
                return body.flow
        raise AttributeError(f"module {bodies[0].function.__module__!r} has no attribute {name!r}")

    return find
