"""A Prefect server on loopback, for a schedule or a flow that needs one and is given none. It ends with its parent.

Prefect's own temporary server is slower to start, dies first at Ctrl-C and outlives a killed parent.
Run as a script, this file is the server.
"""

import asyncio
import atexit
import gc
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

from lexloom.errors import LexloomError

HOST = "127.0.0.1"


def _bypass_proxies() -> None:
    """Keep requests to the server away from any proxy that the environment names."""
    for name in ("no_proxy", "NO_PROXY"):
        hosts = os.environ.get(name) or os.environ.get(name.upper())
        os.environ[name] = f"{hosts},{HOST}" if hosts else HOST


class OwnServer:
    """A server in a child process, which gets ready while the caller goes on.

    With a `home` it is a full server, with a scheduler, a UI and a history. Otherwise it keeps nothing.
    """

    def __init__(self, home: Path | None = None, port: int = 0) -> None:
        self._is_lasting = home is not None
        self.home = home or Path(tempfile.mkdtemp(prefix="lexloom-prefect-"))
        self.home.mkdir(parents=True, exist_ok=True)
        self.password = f"lexloom:{secrets.token_hex()}"  # Other users of the machine can reach loopback too.
        self.url = ""
        environment = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
        environment |= {
            "DO_NOT_TRACK": "1",
            "PREFECT_HOME": str(self.home),
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_API_MAX_PARAMETER_SIZE": "0",  # A schedule may list any number of files.
            "PREFECT_UI_STATIC_DIRECTORY": str(self.home / "ui"),
        }
        if not home:
            environment["PREFECT_SERVER_API_AUTH_STRING"] = self.password
            for name in ("API_BLOCKS_REGISTER_ON_START", "API_DATABASE_MIGRATE_ON_START", "UI_ENABLED"):
                environment[f"PREFECT_{name}"] = "false"
        with (self.home / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(port), str(self._is_lasting)],
                cwd=self.home,  # The user's prefect.toml and .env must not apply.
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the parent, which still has to report the run's end.
            )
        _bypass_proxies()
        atexit.register(self.stop)

    def wait_until_ready(self) -> None:
        assert self._process.stdout
        self.url = self.url or self._process.stdout.readline().decode().strip()
        if not self.url:
            log = (self.home / "log").read_text(errors="replace")[-2000:]
            raise LexloomError(f"Prefect's server did not start. Set PREFECT_API_URL to use another.\n{log}")

    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        if not self._is_lasting:
            shutil.rmtree(self.home, ignore_errors=True)


_shared: OwnServer | None = None


def shared() -> OwnServer:
    """Return this process's private server. It is started on first use, and again if it has died since."""
    global _shared
    if _shared is None or (_shared.url and not _shared.is_running()):
        _shared = OwnServer()
    return _shared


def is_private() -> bool:
    """Return whether the current flow reports to this process's private server."""
    from prefect.settings import get_current_settings

    return _shared is not None and get_current_settings().api.url == _shared.url


def _end_with_parent(is_lasting: bool) -> None:
    os.read(sys.stdin.fileno(), 1)  # This returns when the pipe closes, however the parent ended.
    if not is_lasting:
        shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)
    os._exit(0)


async def _create_database(file: Path) -> None:
    """Copy an empty database from the user's cache if there is one, because migrating takes seconds."""
    import platformdirs
    from prefect import __version__
    from prefect.server.database import provide_database_interface

    template = platformdirs.user_cache_path("lexloom") / f"prefect-{__version__}.db"
    if template.exists():
        shutil.copyfile(template, file)
        return
    await provide_database_interface().create_db()
    with suppress(OSError), closing(sqlite3.connect(file)) as database:  # The cache may be read-only.
        template.parent.mkdir(parents=True, exist_ok=True)
        draft = template.with_suffix(f".{secrets.token_hex()}")
        draft.write_bytes(database.serialize())
        draft.replace(template)


async def _serve(listener: socket.socket, is_lasting: bool) -> None:
    url = f"http://{HOST}:{listener.getsockname()[1]}/api"
    os.environ["PREFECT_UI_API_URL"] = url
    gc.disable()  # Starting makes many objects and little garbage.
    import uvicorn
    from prefect.server.api.server import create_app

    if not Path("prefect.db").exists():
        await _create_database(Path("prefect.db"))
    app = create_app(ephemeral=not is_lasting, webserver_only=not is_lasting, final=True)
    gc.freeze()
    gc.enable()
    print(url, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nobody reads the pipe from here on.
    await uvicorn.Server(uvicorn.Config(app, log_level="error")).serve([listener])


if __name__ == "__main__":
    port, lasting = int(sys.argv[1]), sys.argv[2] == "True"
    threading.Thread(target=_end_with_parent, args=[lasting], daemon=True).start()
    try:
        bound = socket.create_server((HOST, port))
    except OSError as error:
        sys.exit(f"Cannot listen on port {port} ({error.strerror}). Choose another --port.")
    asyncio.run(_serve(bound, lasting))
