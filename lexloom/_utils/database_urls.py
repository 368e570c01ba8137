"""The URLs of databases, as far as they can be understood without SQLAlchemy, which is slow to import."""

import re
from pathlib import Path
from urllib.parse import parse_qs, unquote

SCHEME = r"(sqlite|postgres|mysql|mariadb|mssql|oracle|duckdb|snowflake|redshift)(?:ql)?(?:\+\w+)?://"
_HARMLESS_OPTIONS = {"host", "port", "user", "dbname", "service", "sslmode", "sslrootcert", "connect_timeout"}


def database_kind(address: str) -> str | None:
    found = re.match(SCHEME, address, re.IGNORECASE)
    return found[1].lower() if found else None


def sqlite_file(url: str) -> Path:
    """A relative path follows three slashes, and an absolute one four."""
    return Path(unquote(url.partition("://")[2].partition("?")[0].removeprefix("/"))).expanduser().absolute()


def may_hold_password(url: str) -> bool:
    login = url.partition("://")[2].rpartition("@")[0]
    return ":" in login or not _HARMLESS_OPTIONS.issuperset(parse_qs(url.partition("?")[2]))
