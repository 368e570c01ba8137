"""Keep the credentials that a URL can carry out of messages, records and Prefect."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lexloom.errors import InputError, LexloomError, is_io_error

_LOGIN = re.compile(r"(?<=://)(?:[^\s/@:]*:[^\s@]*|[^\s/@]+)@(?:[^\s/@]*@)*")
_QUERY = re.compile(r"""(://[^\s?]*)\?[^\s='"]*=[^\s'"]*?(?=[:,.]?(?:[\s'"]|$))""")


def redact(text: str) -> str:
    """Without the login and the query of any URL in it."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))


@contextmanager
def redacting_errors() -> Iterator[None]:
    """Libraries quote the URL that failed, so such an error is replaced, along with its causes."""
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
