"""The server's replies to wrong requests."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from lexloom.server.catalog import origin_of
from lexloom.server.following import Loaded
from lexloom.server.guards import Guards
from lexloom.server.requests import MAX_WORD


class Refused(Exception):
    def __init__(self, status: int, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.status, self.field = status, field


def add_error_replies(app: FastAPI, loaded: Loaded, token: str | None, max_pending: int) -> None:
    def refusal(status: int, message: str, field: str | None = None) -> JSONResponse:
        """Lay the error out as OpenAI does, so that its clients can read it."""
        error = {
            "message": message,
            "type": "invalid_request_error" if status < 500 else "server_error",
            "param": field,
        }
        headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
        return JSONResponse(
            {"error": error} | ({} if status in (401, 403) else origin_of(loaded.model)), status, headers
        )

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        field = next((ascii(part)[1:-1][:MAX_WORD] for part in fault["loc"][1:] if isinstance(part, str)), "body")
        advice = " Send a JSON object, as application/json." if field == "body" else ""
        return refusal(413 if "too_long" in fault["type"] else 422, f"{field}: {fault['msg']}.{advice}", field)

    @app.exception_handler(Refused)
    async def refused(request: Request, error: Refused) -> JSONResponse:
        return refusal(error.status, str(error), error.field)

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail)

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> JSONResponse:
        return refusal(500, "The server failed. Its log says why.")

    app.add_middleware(Guards, token=token, most=max_pending, refusal=refusal)
