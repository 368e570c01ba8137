"""Files over HTTP. fsspec's own client gives up after five minutes, and reports most failures as a missing file."""

import asyncio
import io
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import IO, Any

import aiohttp
from fsspec.asyn import sync
from fsspec.implementations.http import HTTPFileSystem

from lexloom._utils.redaction import redact
from lexloom.errors import Forbidden, InputError

STALL_SECONDS = 60.0
RETRY_DELAYS = [1.0, 2.0, 4.0]
_HEAD_BYTES = 4096
# Only the page can tell, since an article's address may end in a slash too.
_LISTING = re.compile(
    rb"""
      <title>\s*(?:index\ of|directory\ listing\ for|listing\ directory|directory:)\ \[?/  # Apache, nginx, Python
    | <title>(?:\S+\ -\ )?/(?:[^<]*/)?</title>  # IIS, Caddy
    | \A(?:<!doctype\ html>\s*<meta[^>]*>\s*)?<pre>\s*<a\ href=  # Go
    | \A(?:<\?xml[^>]*>\s*)?<(?:ListBucketResult|EnumerationResults)\b  # S3, Google Cloud Storage, Azure
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ADVICE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "Give a valid login, in the URL or in ~/.netrc",
    HTTPStatus.FORBIDDEN: "Check that you may read it, and that a signed URL has not expired",
    HTTPStatus.PROXY_AUTHENTICATION_REQUIRED: "Give the proxy's login in HTTPS_PROXY or HTTP_PROXY",
}
_KINDS: dict[int, type[Exception]] = {HTTPStatus.NOT_FOUND: FileNotFoundError, HTTPStatus.FORBIDDEN: Forbidden}
_TRANSIENT = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)} - {HTTPStatus.NOT_IMPLEMENTED}


def _status_error(url: str, status: int, reason: str | None, who: str = "server") -> Exception:
    answer = f"{redact(url)}: the {who} answered {status} {reason or ''}".rstrip()
    if status in _TRANSIENT:
        return ConnectionError(f"{answer}. Try again later.")
    kind = _KINDS.get(status, InputError)
    return kind(f"{answer}. {_ADVICE.get(status, 'Check the URL')}.")


@contextmanager
def _explaining(url: str) -> Iterator[None]:
    """Whatever is worth another try becomes a ConnectionError, since fsspec drops a TimeoutError's message."""
    name = redact(url)
    try:
        yield
    except aiohttp.ClientHttpProxyError as error:
        raise _status_error(url, error.status, error.message, "proxy") from None
    except aiohttp.TooManyRedirects:
        raise InputError(f"{name}: the server redirects without end. Check the URL.") from None
    except aiohttp.ClientResponseError as error:
        raise _status_error(url, error.status, error.message) from None
    except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
        raise InputError(f"{name}: this URL, its redirect or its proxy is not a valid HTTP URL. Check them.") from None
    except aiohttp.ClientConnectorCertificateError as error:
        advice = "If you trust its issuer, name that certificate in SSL_CERT_FILE"
        raise InputError(f"{name}: the server's certificate fails ({error.certificate_error}). {advice}.") from None
    except TimeoutError:
        problem = f"the connection timed out after {STALL_SECONDS:g} seconds with no data"
        raise ConnectionError(f"{name}: {problem}. Try again later.") from None
    except aiohttp.ClientPayloadError:
        raise ConnectionError(f"{name}: the download was cut short. Try again.") from None
    except aiohttp.ClientError as error:
        advice = "Check the URL, the network and any proxy in HTTPS_PROXY or HTTP_PROXY"
        raise ConnectionError(f"{name}: the connection failed ({redact(str(error))}). {advice}.") from None


class _Download(io.RawIOBase):
    def __init__(self, url: str, response: aiohttp.ClientResponse, loop: asyncio.AbstractEventLoop) -> None:
        self._url, self._response, self._loop, self._position = url, response, loop, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        with _explaining(self._url):
            data = sync(self._loop, self._response.content.read, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._response.close)
        super().close()


class WebFileSystem(HTTPFileSystem):  # type: ignore[misc]
    """A file is read from start to end, since not every server can send a range."""

    def _raise_not_found_for_status(self, response: aiohttp.ClientResponse, url: str) -> None:
        """No range is asked for, so any other answer than 200 is not the whole file."""
        if response.status != HTTPStatus.OK:
            response.close()
            raise _status_error(url, response.status, response.reason)

    async def _response(self, url: str) -> aiohttp.ClientResponse:
        session: aiohttp.ClientSession = await self.set_session()
        # Some servers call a .gz file's own compression a content encoding, and its reader expects it packed.
        is_packed = url.partition("?")[0].lower().endswith((".gz", ".gzip"))
        response = await session.get(url, headers={"Accept-Encoding": "identity"}, auto_decompress=not is_packed)
        self._raise_not_found_for_status(response, url)
        return response

    async def _describe(self, url: str) -> dict[str, Any]:
        """By GET, because a signed URL allows no HEAD."""
        with _explaining(url):
            async with await self._response(url) as response:
                head = b""
                if response.content_type.endswith(("html", "xml")):
                    while len(head) < _HEAD_BYTES and (more := await response.content.read(_HEAD_BYTES)):
                        head += more
        kind = "directory" if _LISTING.search(head) else "file"
        size = None if "Content-Encoding" in response.headers else response.content_length
        etag = {"ETag": response.headers["ETag"]} if "ETag" in response.headers else {}
        return {"name": url, "type": kind, "size": size, **etag}

    async def _info(self, url: str, **options: Any) -> dict[str, Any]:
        """Files are found before any task starts, so no task's retries cover this."""
        for delay in RETRY_DELAYS:
            try:
                return await self._describe(url)
            except ConnectionError:
                await asyncio.sleep(delay)
        return await self._describe(url)

    def _open(self, path: str, mode: str = "rb", **options: Any) -> IO[bytes]:
        if mode != "rb":
            raise NotImplementedError(mode)
        with _explaining(path):
            response = sync(self.loop, self._response, path)
        # The network gives what has arrived, and the buffer waits for as much as was asked for.
        return io.BufferedReader(_Download(path, response, self.loop), 1 << 18)

    def _walk(self, path: str, *arguments: Any, **options: Any) -> AsyncIterator[Any]:
        """By default, a folder that fails to be listed counts as empty."""
        walk: AsyncIterator[Any] = super()._walk(path, *arguments, **options | {"on_error": "raise"})
        return walk

    async def _ls_real(self, url: str, *arguments: Any, **options: Any) -> Any:
        with _explaining(url):
            return await super()._ls_real(url, *arguments, **options)

    async def _cat_file(self, url: str, *arguments: Any, **options: Any) -> Any:
        with _explaining(url):
            return await super()._cat_file(url, *arguments, **options)

    async def _get_file(self, url: str, *arguments: Any, **options: Any) -> None:
        with _explaining(url):
            await super()._get_file(url, *arguments, **options)

    async def _pipe_file(self, url: str, *arguments: Any, **options: Any) -> None:
        with _explaining(url):
            await super()._pipe_file(url, *arguments, **options)


def web_file_system() -> WebFileSystem:
    """It waits for as long as data keeps coming, and takes its proxy from the environment."""
    timeout = aiohttp.ClientTimeout(total=None, connect=STALL_SECONDS, sock_read=STALL_SECONDS)
    return WebFileSystem(client_kwargs={"timeout": timeout, "trust_env": True})
