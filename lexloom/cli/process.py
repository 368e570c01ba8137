"""What a command does to its own process: limits, Prefect's environment, Ctrl-C and the exit status."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import NoReturn

from lexloom._utils.installation import explaining_missing_packages
from lexloom._utils.redaction import redact
from lexloom.errors import InputError, LexloomError, is_io_error
from lexloom.runtime.discovery import configured_url

FAILED, BAD_INPUT, HELD_BACK, INTERRUPTED = 1, 2, 3, 130
GRACE_SECONDS = 1.5

# These run even when the process exits without unwinding its stack.
last_steps: list[Callable[[], None]] = []


def limit_threads(threads: int) -> None:
    """Call this before Polars and BLAS are imported, because they read their limits only then."""
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def quiet_prefect(verbose: bool = False) -> None:
    """Turn off Prefect's usage reports and, unless `verbose`, its logs. Call this before Prefect is imported."""
    os.environ.setdefault("DO_NOT_TRACK", "1")
    if not verbose:
        os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
        os.environ["PREFECT_LOGGING_INTERNAL_LEVEL"] = "CRITICAL"
        logging.raiseExceptions = False  # Otherwise Prefect prints an error for each batch of logs it cannot send.


def _leave_prefect_home_alone(server_home: Path) -> None:
    """Keep someone who has never set Prefect up from getting a ~/.prefect folder."""
    os.environ["PREFECT_HOME"] = str(server_home / "client")
    os.environ.pop("PREFECT_PROFILE", None)
    os.environ.pop("PREFECT_PROFILES_PATH", None)


def prepare_lasting_prefect(home: Path, port: int) -> str:
    """Return the address of the configured server's API, or else start a server that keeps its history in `home`."""
    quiet_prefect(verbose=True)
    if url := configured_url():
        from lexloom.runtime.connection import check_server

        check_server()
        return url
    from lexloom.runtime.private_server import OwnServer

    server = OwnServer(home, port)
    last_steps.append(server.stop)
    _leave_prefect_home_alone(server.home)
    server.wait_until_ready()
    os.environ["PREFECT_API_URL"] = server.url
    from prefect.context import refresh_global_settings_context

    refresh_global_settings_context()  # Prefect may have read its settings while it looked for a server.
    return server.url


def _exit_now(status: int) -> NoReturn:
    try:
        while last_steps:
            last_steps.pop()()
        if status == INTERRUPTED:
            print("Interrupted. Finished stages are kept for the next run.", file=sys.stderr)
        sys.stdout.flush()
    finally:
        os._exit(status)


def _on_interrupt(number: int, frame: object) -> NoReturn:
    # Stages stop at their next progress report, but a library's long call makes none.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    timer = threading.Timer(GRACE_SECONDS, _exit_now, [INTERRUPTED])
    timer.daemon = True
    timer.start()
    raise KeyboardInterrupt


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Turn expected failures into one message and an exit status."""

    @wraps(command)
    def run(**options: object) -> None:
        signal.signal(signal.SIGINT, _on_interrupt)
        warnings.formatwarning = lambda message, *where: f"Warning: {message}\n"
        try:
            with explaining_missing_packages():
                command(**options)
        except KeyboardInterrupt:
            _exit_now(INTERRUPTED)
        except BrokenPipeError:  # The reader has gone, as `head` does.
            _exit_now(FAILED)
        except Exception as error:
            if not isinstance(error, LexloomError) and not is_io_error(error):
                raise
            print(f"Error: {redact(str(error))}", file=sys.stderr)
            sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)

    return run
