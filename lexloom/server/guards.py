"""Refuse a request before it is parsed if it is not authorised, it is too large, or the server is busy."""

import asyncio
import hmac
from collections.abc import Callable
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 32_000_000  # bytes, which hold a thousand texts of 5,000 English words or 10,000 Chinese characters
MAX_HELD = 512_000_000  # bytes of all the requests in progress
BODY_SECONDS = 60
MONITORING = "/health", "/metrics"  # These matter most when the server is busy.
TOO_LARGE = 413, f"A request may have {MAX_BODY:,} bytes. Send fewer texts at once, as with LangChain's chunk_size."
BUSY = 503, "The server is busy. Try again shortly."


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


class Guards:
    def __init__(self, app: ASGIApp, token: str | None, most: int, refusal: Callable[[int, str], Response]) -> None:
        self._app, self._token, self._most, self._refusal = app, token, most, refusal
        self._active, self._held = 0, 0

    def _objection(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer" and hmac.compare_digest(offered.encode("latin-1"), self._token.encode())
        ):
            return 401, "Send the server's token as Authorization: Bearer TOKEN."
        # A web page can point a name of its own at this machine.
        if not self._token and not _names_loopback(headers.get("host", "localhost")):
            return 403, "With no token, the Host must be localhost or a loopback address."
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return TOO_LARGE
        if self._active >= self._most and scope["path"] not in MONITORING:
            return BUSY
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if objection := self._objection(scope):
            return await self._refusal(*objection)(scope, receive, send)
        body = bytearray()
        self._active += 1
        try:
            if objection := await self._read(receive, body):
                return await self._refusal(*objection)(scope, receive, send)
            return await self._pass_on(scope, bytes(body), receive, send)
        finally:
            self._active, self._held = self._active - 1, self._held - len(body)

    async def _read(self, receive: Receive, body: bytearray) -> tuple[int, str] | None:
        """Fill `body`, and count its bytes as they arrive, since a chunked one states no length."""
        message: Message = {"more_body": True}
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while message.get("more_body"):
                    part = (message := await receive()).get("body", b"")
                    if len(body) + len(part) > MAX_BODY:
                        return TOO_LARGE
                    if self._held + len(part) > MAX_HELD:
                        return BUSY
                    body += part
                    self._held += len(part)
        except TimeoutError:
            return 408, "The request's body did not arrive."
        return None

    async def _pass_on(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        whole = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return whole.pop() if whole else await receive()

        return await self._app(scope, replay, send)
