"""Stream the rows of a query, read-only, with errors that quote neither the query nor the password."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from lexloom._utils import progress
from lexloom._utils.database_urls import database_kind, sqlite_file
from lexloom._utils.redaction import redact
from lexloom.corpus.spool import Spool
from lexloom.errors import InputError

BATCH_ROWS = 1000
CONNECT_SECONDS = 30
LISTED_TABLES = 30
_TYPES: dict[type, Any] = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, date: pl.Date}
_READING = sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE
# SQLite asks for these when it opens a virtual table, such as json_each or a full-text index.
_OPENING = (sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version")
# A driver's message may quote the query or the login, so only these phrases of it are passed on.
_PASSING = re.compile(
    "database is locked|disk I/O error|Connection refused|timeout expired|failed to resolve host|too many clients"
    "|starting up|shutting down|closed the connection|No such file or directory"
)
_LASTING = re.compile(
    "no such (?:table|column|function)|syntax error|ambiguous column name|incomplete input|unrecognized token"
    "|not authorized|authorization denied|one statement at a time|multiple commands|file is not a database|malformed"
    "|unable to open database file|authentication failed|no password supplied|no pg_hba.conf entry|does not exist"
    "|permission denied|invalid connection option|does not support SSL"
)


def _authorize(action: int, subject: str | None, *_: object) -> int:
    """Even a file that is opened read-only would let ATTACH and VACUUM INTO write other files."""
    return sqlite3.SQLITE_OK if action in _READING or (action, subject) in _OPENING else sqlite3.SQLITE_DENY


def _text_or_bytes(data: bytes) -> str | bytes:
    """SQLite stores any bytes as text. Those that are not UTF-8 are left to `corpus.encoding`."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _sqlite(url: str) -> sqlalchemy.Engine:
    if not (file := sqlite_file(url)).is_file():
        raise InputError(f"There is no database {file}. Write sqlite:///relative.db, or sqlite:////absolute/path.db.")

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{file.as_uri()}?mode=ro", timeout=CONNECT_SECONDS, uri=True)
        connection.text_factory = _text_or_bytes
        return connection

    return sqlalchemy.create_engine("sqlite://", creator=connect, poolclass=sqlalchemy.NullPool)


def _postgres(url: str) -> sqlalchemy.Engine:
    parsed = None
    with suppress(SQLAlchemyError, ValueError):
        parsed = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg")
    # With a bare @ in the password, the rest of it would be looked up as a host.
    if parsed is None or "@" in f"{parsed.host}{parsed.database}":
        raise InputError(f"{redact(url)} is not a valid URL. In a password, write @ as %40, or set PGPASSWORD.")
    parsed = parsed.set(query={"connect_timeout": str(CONNECT_SECONDS), **parsed.query})
    options = {"postgresql_readonly": True}
    try:
        return sqlalchemy.create_engine(parsed, poolclass=sqlalchemy.NullPool, execution_options=options)
    except ImportError:
        raise InputError('To read PostgreSQL, install lexloom with its extra "postgres".') from None


def _engine(url: str) -> sqlalchemy.Engine:
    if make := {"sqlite": _sqlite, "postgres": _postgres}.get(database_kind(url) or ""):
        return make(url)
    raise InputError(f"Cannot read {redact(url)}: only SQLite and PostgreSQL are supported. Export it as Parquet.")


def _explained(error: SQLAlchemyError, url: str, advice: str) -> Exception:
    """A failure that may pass is an OSError, which a run retries."""
    cause = error.orig if isinstance(error, DBAPIError) else error
    state, message = getattr(cause, "sqlstate", None) or "", str(cause)
    lasting, passing = _LASTING.search(message), _PASSING.search(message)
    phrase = found[0] if (found := lasting or passing) else None
    reason = ", ".join(filter(None, [type(cause).__name__ if state or not phrase else None, phrase]))
    # These classes of SQLSTATE are for a lost connection, a conflict, a lack of resources and a shutdown.
    is_lost = state.startswith(("08", "40", "53", "57P")) or getattr(error, "connection_invalidated", False)
    if is_lost or (passing and not lasting and not state):
        return OSError(f"Cannot reach the database {redact(url)} ({reason}).")
    return InputError(f"Cannot read the database {redact(url)} ({reason}). {advice}")


def _connected[Result](url: str, work: Callable[[sqlalchemy.Connection], Result], advice: str = "") -> Result:
    engine, login = _engine(url), "Check its address and login."
    connection = None
    try:
        with engine.connect() as connection:
            return work(connection)
    except SQLAlchemyError as error:
        failure = _explained(error, url, advice if connection and advice else login)
    raise failure  # Out here, it has no link to the original.


def _tables(connection: sqlalchemy.Connection) -> str:
    inspector = sqlalchemy.inspect(connection)
    names = sorted([*inspector.get_table_names(), *inspector.get_view_names()])
    more = f" and {len(names) - LISTED_TABLES:,} more" if len(names) > LISTED_TABLES else ""
    return (", ".join(names[:LISTED_TABLES]) or "none") + more


def check_database(url: str, query: str | None) -> None:
    """Refuse what is plainly wrong. It connects only to list the tables for someone who gave no query."""
    _engine(url)
    if not query:
        raise InputError(
            f'{redact(url)} is a database, so set corpus.query, such as "SELECT id, body FROM tickets". '
            f"Its tables are: {_connected(url, _tables)}."
        )


def _as_text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else format(value, "f") if isinstance(value, Decimal) else str(value)


def _column(name: str, values: Sequence[Any], types: set[type]) -> pl.Series:
    """A column of mixed types becomes text, as in a CSV file. So does a decimal, which a float would round."""
    if types == {list}:
        return pl.Series(name, [value and list(map(_as_text, value)) for value in values], pl.List(pl.String))
    if bytes in types:
        encoded = [each if isinstance(each, bytes | None) else str(each).encode() for each in values]
        return pl.Series(name, encoded, pl.Binary)
    if types == {datetime}:  # A time with a zone is given in UTC, so that the server's zone makes no difference.
        times = [each.astimezone(UTC).replace(tzinfo=None) if each and each.tzinfo else each for each in values]
        return pl.Series(name, times, pl.Datetime)
    if len(types) == 1 and (kind := _TYPES.get(*types)):
        return pl.Series(name, values, kind)
    return pl.Series(name, values if types <= {str} else list(map(_as_text, values)), pl.String)


def query_batches(url: str, query: str, folder: Path) -> Iterator[pl.DataFrame]:
    """The rows wait in `folder` until the last has come, since only then are the columns' types known."""
    spool = Spool[list[tuple[Any, ...]]](folder)

    def run(connection: sqlalchemy.Connection) -> dict[str, set[type]]:
        if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
            driver.set_authorizer(_authorize)
        # PostgreSQL declares a cursor for the query, which it does only for a single SELECT.
        options = {"stream_results": True, "no_parameters": True}
        with connection.exec_driver_sql(query, execution_options=options) as result:
            types: dict[str, set[type]] = {name: set() for name in result.keys()}  # noqa: SIM118
            if len(types) < len(result.keys()):
                raise InputError(f"Two columns of the query on {redact(url)} have one name. Rename one with AS.")
            for rows in result.partitions(BATCH_ROWS):
                progress.report(0)  # It lets a run that is stopping end here.
                spool.add(columns := list(zip(*rows, strict=True)))
                for seen, values in zip(types.values(), columns, strict=True):
                    seen.update(type(value) for value in values if value is not None)
        return types

    advice = "corpus.query must be one SELECT that only reads. It is private, so try it in the database's own client."
    types = _connected(url, run, advice)
    for columns in spool.read():
        yield pl.DataFrame(list(map(_column, types, columns, types.values())))
