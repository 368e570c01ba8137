"""What a command does to its own process: limits, Prefect's environment, Ctrl-C and the exit status."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import NoReturn

from lexloom._utils.redaction import redact
from lexloom.errors import InputError, LexloomError, is_io_error

FAILED, BAD_INPUT, HELD_BACK, INTERRUPTED = 1, 2, 3, 130
GRACE_SECONDS = 1.5

# What must happen even if the process ends without unwinding.
last_steps: list[Callable[[], None]] = []


def limit_threads(threads: int) -> None:
    """Polars and BLAS read these once, as they are imported."""
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


def quiet_prefect(verbose: bool = False) -> None:
    os.environ.setdefault("DO_NOT_TRACK", "1")
    if not verbose:
        os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
        os.environ["PREFECT_LOGGING_INTERNAL_LEVEL"] = "CRITICAL"


def prepare_prefect(verbose: bool, lasting: tuple[Path, int] | None = None) -> str:
    """Call before Prefect is imported, so that a private server starts meanwhile.

    With a home and a port in `lasting`, that is a full server. Gives the API's address, if it is known yet.
    """
    quiet_prefect(verbose)
    if not os.environ.get("PREFECT_API_URL"):
        from lexloom.runtime import private_server

        own = private_server.OwnServer(*lasting) if lasting else private_server.shared()
        last_steps.append(own.stop)
        os.environ["PREFECT_HOME"] = str(own.home / "client")
        for name in ("PREFECT_API_URL", "PREFECT_PROFILE", "PREFECT_PROFILES_PATH"):
            os.environ.pop(name, None)
        if lasting:
            own.wait_until_ready()
            os.environ["PREFECT_API_URL"] = own.url
    return os.environ.get("PREFECT_API_URL", "")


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
            command(**options)
        except KeyboardInterrupt:
            _exit_now(INTERRUPTED)
        except BrokenPipeError:  # as in `| head`
            _exit_now(FAILED)
        except Exception as error:
            if not isinstance(error, LexloomError) and not is_io_error(error):
                raise
            print(f"Error: {redact(str(error))}", file=sys.stderr)
            sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)

    return run
