"""Refuse a request before it is parsed if it is not authorised, it is too large, or the server is busy."""

import asyncio
import hmac
from collections.abc import Callable
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 2_000_000  # bytes
BODY_SECONDS = 30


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
        self._app, self._token, self._most, self._refusal, self._active = app, token, most, refusal, 0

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
            return 413, f"A request may have {MAX_BODY:,} bytes."
        if self._active >= self._most and scope["path"] != "/health":
            return 503, "The server is busy. Try again shortly."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if objection := self._objection(scope):
            return await self._refusal(*objection)(scope, receive, send)
        self._active += 1
        try:
            await self._pass_on(scope, receive, send)
        finally:
            self._active -= 1
        return None

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = bytearray()
        message: Message = {"more_body": True}
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while message.get("more_body") and len(body) <= MAX_BODY:  # a chunked one states no length
                    body += (message := await receive()).get("body", b"")
        except TimeoutError:
            return await self._refusal(408, "The request's body did not arrive.")(scope, receive, send)
        if len(body) > MAX_BODY:
            return await self._refusal(413, f"A request may have {MAX_BODY:,} bytes.")(scope, receive, send)
        whole = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return whole.pop() if whole else await receive()

        return await self._app(scope, replay, send)
