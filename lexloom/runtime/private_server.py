"""A Prefect server on loopback, for runs that are given none. It ends with its parent.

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
from functools import cache
from pathlib import Path

from lexloom.errors import LexloomError

HOST = "127.0.0.1"


class OwnServer:
    """Starts at once and gets ready in the background.

    With a `home` it is a full server, with a scheduler, a UI and a history. Otherwise it keeps nothing.
    """

    def __init__(self, home: Path | None = None, port: int = 0) -> None:
        self._is_lasting, self.home = bool(home), home or Path(tempfile.mkdtemp(prefix="lexloom-prefect-"))
        self.home.mkdir(parents=True, exist_ok=True)
        self.password = f"lexloom:{secrets.token_hex()}"  # loopback is open to the machine's other users
        self.url = ""
        environment = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT_")}
        environment |= {
            "DO_NOT_TRACK": "1",
            "PREFECT_HOME": str(self.home),
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_UI_STATIC_DIRECTORY": str(self.home / "ui"),
        }
        if not home:
            environment["PREFECT_SERVER_API_AUTH_STRING"] = self.password
            for name in ("API_BLOCKS_REGISTER_ON_START", "API_DATABASE_MIGRATE_ON_START", "UI_ENABLED"):
                environment[f"PREFECT_{name}"] = "false"
        with (self.home / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(port), str(self._is_lasting)],
                cwd=self.home,  # away from any prefect.toml or .env of the user's
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the parent, which still has to report the run's end
            )
        for name in ("no_proxy", "NO_PROXY"):
            os.environ[name] = ",".join(filter(None, [os.environ.get(name) or os.environ.get(name.upper()), HOST]))
        atexit.register(self.stop)

    def wait_until_ready(self) -> None:
        assert self._process.stdout
        self.url = self.url or self._process.stdout.readline().decode().strip()
        if not self.url:
            log = (self.home / "log").read_text(errors="replace")[-2000:]
            raise LexloomError(f"Prefect's server did not start. Set PREFECT_API_URL to use another.\n{log}")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        if not self._is_lasting:
            shutil.rmtree(self.home, ignore_errors=True)


@cache
def shared() -> OwnServer:
    """The one for this process."""
    return OwnServer()


def is_private() -> bool:
    """Whether the present flow reports to that one."""
    from prefect.settings import get_current_settings

    return bool(shared.cache_info().currsize) and get_current_settings().api.url == shared().url


def _end_with_parent(is_lasting: bool) -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the pipe closes, however the parent ended
    if not is_lasting:
        shutil.rmtree(os.environ["PREFECT_HOME"], ignore_errors=True)
    os._exit(0)


async def _create_database(file: Path) -> None:
    """Migrating takes seconds, so an empty, migrated database is kept to copy."""
    import platformdirs
    from prefect import __version__
    from prefect.server.database import provide_database_interface

    template = platformdirs.user_cache_path("lexloom") / f"prefect-{__version__}.db"
    if template.exists():
        shutil.copyfile(template, file)
        return
    await provide_database_interface().create_db()
    with suppress(OSError), closing(sqlite3.connect(file)) as database:  # the cache may be read-only
        template.parent.mkdir(parents=True, exist_ok=True)
        draft = template.with_suffix(f".{secrets.token_hex()}")
        draft.write_bytes(database.serialize())
        draft.replace(template)


async def _serve(listener: socket.socket, is_lasting: bool) -> None:
    url = f"http://{HOST}:{listener.getsockname()[1]}/api"
    os.environ["PREFECT_UI_API_URL"] = url
    gc.disable()  # starting makes many objects and little garbage
    import uvicorn
    from prefect.server.api.server import create_app

    if not Path("prefect.db").exists():
        await _create_database(Path("prefect.db"))
    app = create_app(ephemeral=not is_lasting, webserver_only=not is_lasting, final=True)
    gc.freeze()
    gc.enable()
    print(url, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe from here on
    await uvicorn.Server(uvicorn.Config(app, log_level="error")).serve([listener])


if __name__ == "__main__":
    port, lasting = int(sys.argv[1]), sys.argv[2] == "True"
    threading.Thread(target=_end_with_parent, args=[lasting], daemon=True).start()
    try:
        bound = socket.create_server((HOST, port))
    except OSError as error:
        sys.exit(f"Cannot listen on port {port} ({error.strerror}). Choose another --port.")
    asyncio.run(_serve(bound, lasting))
