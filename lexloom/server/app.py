"""The server's routes."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import FastAPI, Header, Path, Query
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from lexloom.errors import InputError, LexloomError, is_io_error
from lexloom.model.embeddings import Embeddings
from lexloom.model.neighbors import Neighbors
from lexloom.search.index import Answer, Index
from lexloom.search.ranking import Method
from lexloom.server.batching import Batcher
from lexloom.server.catalog import describe, list_models, origin_of
from lexloom.server.encoding import Encoder
from lexloom.server.following import Loaded
from lexloom.server.metrics import Measuring, Metrics
from lexloom.server.refusals import Refused, add_error_replies
from lexloom.server.requests import MAX_WORD, EmbeddingsRequest, NeighborsRequest, Pinnable, SearchRequest

MAX_BATCH, MAX_PENDING = 256, 256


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
        except Exception as error:  # its message would show a client the store's paths
            if not isinstance(error, LexloomError) and not is_io_error(error):
                raise
            status, problem = (404, "has no such version") if isinstance(error, InputError) else (503, "cannot load it")
            raise Refused(status, field, f"{model.name} {problem}.") from None
    if model is loaded.deleted:
        raise Refused(404 if selector else 503, field, f"{model.label} has been deleted or replaced.")
    _check_pin(request, origin_of(model), "that would be")
    return model


def create_app(
    loaded: Loaded, token: str | None, max_batch: int = MAX_BATCH, max_pending: int = MAX_PENDING
) -> FastAPI:
    app = FastAPI(title="lexloom", docs_url=None, redoc_url=None)  # those pages load scripts from elsewhere
    metrics = Metrics(loaded)
    encoder, find_neighbors, search = (
        Encoder(max_batch, metrics),
        Batcher(_neighbors, max_batch),
        Batcher(_search, max_batch),
    )
    add_error_replies(app, loaded, token, max_pending)
    app.add_middleware(Measuring, metrics=metrics, routes=app.routes)  # The last is outermost, and sees refusals too.

    @app.post("/v1/embeddings")
    async def embeddings(request: EmbeddingsRequest) -> JSONResponse:
        model = await _chosen(loaded, request, request.model)
        return JSONResponse(await encoder.answer(model, request) | origin_of(model))

    @app.get("/v1/models")
    async def models() -> JSONResponse:
        data = await asyncio.to_thread(list_models, loaded)
        return JSONResponse({"object": "list", "data": data, "has_more": False} | origin_of(loaded.model))

    @app.get("/v1/models/{model}")
    async def one_model(model: Annotated[str, Path(max_length=MAX_WORD)]) -> JSONResponse:
        return JSONResponse(describe(model, (await _chosen(loaded, Pinnable(), model)).manifest))

    @app.post("/neighbors")
    async def neighbors(request: NeighborsRequest) -> JSONResponse:
        model = await _chosen(loaded, request)
        about, nearest = await find_neighbors((model, request.k, request.phrases), request.word, len(request.word))
        found = [{"word": word, "cosine": cosine} for word, cosine in nearest]
        return JSONResponse({"word": request.word, **about, "neighbors": found} | origin_of(model))

    @app.post("/search")
    async def passages(request: SearchRequest) -> JSONResponse:
        if (index := loaded.index) is None:
            raise HTTPException(404, "This server has no index. Start it with --index.")
        _check_pin(request, index.about, "the index was built by")
        answer = asdict(await search((index, request.k, request.method), request.query, len(request.query)))
        if answer["fallback"]:
            metrics.fallbacks.inc()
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
            return JSONResponse(state | {"status": "deleted"} | origin_of(loaded.model), 503)
        return JSONResponse(state | origin_of(loaded.model))

    @app.get("/metrics")
    async def prometheus(accept: Annotated[str, Header()] = "") -> Response:
        return metrics.reply(accept)

    return app
