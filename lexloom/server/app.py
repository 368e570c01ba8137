"""The server's routes, and its replies to wrong requests."""

import asyncio
import base64
from dataclasses import asdict
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from starlette.exceptions import HTTPException

from lexloom._utils.arrays import Floats, offsets_of, unit_rows
from lexloom.errors import InputError, LexloomError
from lexloom.model.embeddings import Embeddings
from lexloom.model.lookup import Neighbors
from lexloom.search.index import Answer, Index
from lexloom.search.ranking import Method
from lexloom.server.batching import Batcher
from lexloom.server.following import Loaded
from lexloom.server.guards import Guards

MAX_TEXTS, MAX_QUERY, MAX_WORD, MAX_K = 2048, 20_000, 200, 1000
MAX_BATCH, MAX_PENDING = 256, 256


# JSON can hold half a character, which does not encode.
Text = Annotated[str, AfterValidator(lambda text: text.encode().decode())]


class Pinnable(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a misspelt pin would pass unnoticed
    version: int | None = Field(None, ge=1, le=10**9)
    space: str | None = Field(None, description="Refuse to answer from any other space.")


class EmbeddingsRequest(Pinnable):
    input: Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = Field(
        min_length=1, max_length=MAX_TEXTS
    )
    model: str | None = Field(None, max_length=MAX_WORD, description="NAME, NAME@3 or NAME@ALIAS")
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = Field(None, ge=1)
    user: str | None = None


class NeighborsRequest(Pinnable):
    word: str = Field(min_length=1, max_length=MAX_WORD)
    k: int = Field(10, ge=1, le=MAX_K)
    phrases: bool | None = Field(None, description="List phrases too. Unset: only if the query is one.")


class SearchRequest(Pinnable):
    query: str = Field(min_length=1, max_length=MAX_QUERY)
    k: int = Field(10, ge=1, le=MAX_K)
    method: Method = "hybrid"


class Refused(Exception):
    def __init__(self, status: int, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.status, self.field = status, field


def _origin(model: Embeddings) -> dict[str, Any]:
    return {"model": model.label, "version": model.version, "space": model.space}


def _encode(model: Embeddings, requests: list[list[str]]) -> list[tuple[Floats, int]]:
    found, edges = model.tokenizer.encode_texts(list(chain(*requests))), offsets_of(list(map(len, requests)))
    return list(zip(np.split(model.pool(found), edges[1:-1]), np.diff(found.offsets[edges]).tolist(), strict=True))


def _neighbors(key: tuple[Embeddings, int, bool | None], words: list[str]) -> list[tuple[dict[str, Any], Neighbors]]:
    model, k, phrases = key
    kinds = zip(model.origins(words), model.is_phrase(words).tolist(), strict=True)
    about = [{"origin": origin, "phrase": is_phrase} for origin, is_phrase in kinds]
    return list(zip(about, model.neighbors_of(words, k, phrases), strict=True))


def _search(key: tuple[Index, int, Method], queries: list[str]) -> list[Answer]:
    return key[0].search_all(queries, *key[1:])


def _check_pin(request: Pinnable, origin: dict[str, Any], source: str) -> None:
    for field in ("version", "space"):
        if getattr(request, field) not in (None, origin[field]):
            raise Refused(409, field, f"{source} {origin['model']}, in space {origin['space']}.")


async def _chosen(loaded: Loaded, request: Pinnable, name: str | None = None) -> Embeddings:
    model, (name, _, selector) = loaded.model, (name or "").partition("@")
    if name not in ("", model.name):
        raise Refused(404, "model", f"this server has {model.name}.")
    field, selector = ("model", selector) if selector else ("version", str(request.version or ""))
    if selector not in ("", str(model.version)):
        try:
            model = await asyncio.to_thread(loaded.pinned, selector)
        except (LexloomError, OSError) as error:  # its message would show a client the store's paths
            status, problem = (404, "has no such version") if isinstance(error, InputError) else (503, "cannot load it")
            raise Refused(status, field, f"{model.name} {problem}.") from None
    if model is loaded.deleted:
        raise Refused(404 if selector else 503, field, f"{model.label} has been deleted.")
    _check_pin(request, _origin(model), "that would be")
    return model


def _add_error_replies(app: FastAPI, loaded: Loaded, token: str | None, max_pending: int) -> None:
    def refusal(status: int, message: str, field: str | None = None) -> JSONResponse:
        """Lay the error out as OpenAI does, so that its clients can read it."""
        error = {
            "message": message,
            "type": "invalid_request_error" if status < 500 else "server_error",
            "param": field,
        }
        headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
        return JSONResponse({"error": error} | ({} if status in (401, 403) else _origin(loaded.model)), status, headers)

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


def create_app(
    loaded: Loaded, token: str | None, max_batch: int = MAX_BATCH, max_pending: int = MAX_PENDING
) -> FastAPI:
    app = FastAPI(title="lexloom", docs_url=None, redoc_url=None)  # those pages load scripts from elsewhere
    encode, find_neighbors, search = (Batcher(work, max_batch) for work in (_encode, _neighbors, _search))
    _add_error_replies(app, loaded, token, max_pending)

    @app.post("/v1/embeddings")
    async def embeddings(request: EmbeddingsRequest) -> JSONResponse:
        model = await _chosen(loaded, request, request.model)
        if (dim := request.dimensions or model.dim) > model.dim:
            raise Refused(422, "dimensions", f"{model.label} has {model.dim}.")
        vectors, tokens = await encode(model, request.input, sum(map(len, request.input)))
        rows = (unit_rows(vectors @ model.projection(dim)) if dim < model.dim else vectors).astype("<f4")
        values = (
            [base64.b64encode(row).decode() for row in rows] if request.encoding_format == "base64" else rows.tolist()
        )
        data = [{"object": "embedding", "index": at, "embedding": value} for at, value in enumerate(values)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return JSONResponse({"object": "list", "data": data, "usage": usage} | _origin(model))

    @app.post("/neighbors")
    async def neighbors(request: NeighborsRequest) -> JSONResponse:
        model = await _chosen(loaded, request)
        about, nearest = await find_neighbors((model, request.k, request.phrases), request.word, len(request.word))
        found = [{"word": word, "cosine": cosine} for word, cosine in nearest]
        return JSONResponse({"word": request.word, **about, "neighbors": found} | _origin(model))

    @app.post("/search")
    async def passages(request: SearchRequest) -> JSONResponse:
        if (index := loaded.index) is None:
            raise HTTPException(404, "This server has no index. Start it with --index.")
        _check_pin(request, index.about, "the index was built by")
        answer = asdict(await search((index, request.k, request.method), request.query, len(request.query)))
        return JSONResponse(answer | ({"fallback": "the index's model cannot be loaded"} if index.failure else {}))

    @app.get("/neighbors")
    async def neighbors_by_address(request: Annotated[NeighborsRequest, Query()]) -> JSONResponse:
        return await neighbors(request)

    @app.get("/search")
    async def passages_by_address(request: Annotated[SearchRequest, Query()]) -> JSONResponse:
        return await passages(request)

    @app.get("/health")
    async def health() -> JSONResponse:
        """`stale` lists what could not be brought up to date. The status is 503 if the version has been deleted."""
        index = loaded.index and {key: loaded.index.about[key] for key in ("model", "version", "space", "passages")}
        state = {"status": "ok", "stale": sorted(loaded.problems), "dim": loaded.model.dim, "index": index}
        if loaded.model is loaded.deleted:
            return JSONResponse(state | {"status": "deleted"} | _origin(loaded.model), 503)
        return JSONResponse(state | _origin(loaded.model))

    return app
