"""Keep the credentials that a URL can carry out of messages, records and Prefect."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lexloom._utils.database_urls import SCHEME
from lexloom.errors import InputError, LexloomError, is_io_error

_LOGIN = re.compile(r"(?<=://)(?:[^\s/@:]*:[^\s@]*|[^\s/@]+)@(?:[^\s/@]*@)*")
# People paste a database's password unescaped, with any spaces, slashes and at signs. A port is no password.
_DATABASE_LOGIN = re.compile(rf"({SCHEME})[^\s/:]*:(?!\d+(?:[/\s]|$))[^@\n]*@(?:[^\s@]*@)*", re.IGNORECASE)
_QUERY = re.compile(r"""(://[^\s?]*)\?[^\s='"]*=[^\s'"]*?(?=[:,.]?(?:[\s'"]|$))""")
# In these schemes, `container@account` says where the files are, and holds no secret.
_CONTAINER_SCHEMES = ("abfs://", "abfss://", "az://", "wasb://", "wasbs://", "oci://")
_CONTAINER = re.compile(r"[\w$.-]+@")


def _without_login(found: re.Match[str]) -> str:
    names_containers = found.string[: found.start()].lower().endswith(_CONTAINER_SCHEMES)
    return found[0] if names_containers and _CONTAINER.fullmatch(found[0]) else ""


def redact(text: str) -> str:
    """Remove the login and the query from every URL in the text."""
    return _QUERY.sub(r"\1", _LOGIN.sub(_without_login, _DATABASE_LOGIN.sub(r"\1", text)))


def describe_error(error: BaseException) -> str:
    text = str(error) if isinstance(error, LexloomError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    return redact(text).encode(errors="replace").decode()


@contextmanager
def redacting_errors() -> Iterator[None]:
    """Replace an error that quotes a URL's credentials, or whose causes do, with one that does not."""
    try:
        yield
    except Exception as error:
        link: BaseException | None = error
        while link and redact(str(link)) == str(link):
            link = link.__cause__ or link.__context__
        if not link:
            raise
        kind = InputError if isinstance(error, InputError) else OSError if is_io_error(error) else LexloomError
        raise kind(redact(str(error))) from None
