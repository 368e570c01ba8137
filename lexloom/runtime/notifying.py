"""Deliver a message through Apprise.

That happens in a process of its own, which runs this file. Apprise and the libraries below it log parts of the URL,
which is a secret, and a thread that waits for a slow service could not be stopped.
"""

import json
import subprocess
import sys
import warnings
from typing import Literal, NamedTuple

PATIENCE_SECONDS = 20
_BAD_URL, _NO_APPRISE = 10, 11
_PROBLEMS = {
    _BAD_URL: "Apprise cannot use the alert URL. A plain webhook's starts with json:// or jsons://",
    _NO_APPRISE: "the package apprise is not installed",
}


class Message(NamedTuple):
    kind: Literal["success", "warning", "failure"]
    title: str
    body: str


def notify(url: str, message: Message) -> None:
    """Warn if the message does not arrive, and never raise."""
    request = json.dumps([url, *message]).encode()  # Any user could read the URL in a command's arguments.
    try:
        command = [sys.executable, "-P", __file__]
        status = subprocess.run(command, input=request, capture_output=True, timeout=PATIENCE_SECONDS).returncode
        if not status:
            return
        problem = _PROBLEMS.get(status, "the service could not be reached, or refused it")
    except subprocess.TimeoutExpired:
        problem = f"the service did not answer within {PATIENCE_SECONDS} seconds"
    except OSError as error:
        problem = f"its process could not start ({error})"
    text = f'The alert "{message.title}" was not delivered: {problem}.'
    try:
        warnings.warn(text, stacklevel=2)
    except UserWarning:  # The caller turns warnings into errors.
        print(text, file=sys.stderr)


def _deliver(url: str, kind: str, title: str, body: str) -> int:
    try:
        from apprise import Apprise
    except ImportError:
        return _NO_APPRISE
    services = Apprise()
    is_usable = services.add(url)
    # Declared as text, a name or a path is escaped for the services that read HTML or Markdown.
    is_delivered = services.notify(body, title, kind, body_format="text")
    return int(not is_delivered) if is_usable else _BAD_URL


if __name__ == "__main__":
    sys.exit(_deliver(*json.load(sys.stdin)))
