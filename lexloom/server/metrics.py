"""The server's Prometheus metrics. No label takes its value from a request, so none can hold a user's text."""

import time
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lexloom.server.catalog import origin_of
from lexloom.server.following import Loaded

# The library's own buckets start at 5 ms, which is longer than most requests take.
BUCKETS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30


class _State(Collector):
    """What is being served is read at each scrape, so an earlier version leaves no series behind."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    def collect(self) -> Iterator[Metric]:
        loaded = self._loaded
        model, index = loaded.model, loaded.index
        origin = origin_of(model)
        yield InfoMetricFamily("lexloom_model", "The version being served.", {key: str(origin[key]) for key in origin})
        yield GaugeMetricFamily("lexloom_model_deleted", "1 if the store no longer has it.", model is loaded.deleted)
        if index is not None:
            labels = {key: str(index.about[key] or "") for key in origin}
            yield InfoMetricFamily("lexloom_index", "The version that built the index.", labels)
        stale = GaugeMetricFamily("lexloom_stale", "1 if it could not be brought up to date.", labels=["part"])
        for part in ["model"] if index is None else ["model", "index"]:
            stale.add_metric([part], part in loaded.problems)
        yield stale


class Metrics:
    def __init__(self, loaded: Loaded) -> None:
        self._registry = own = CollectorRegistry()
        own.register(_State(loaded))
        ProcessCollector(registry=own)
        self.requests = Counter("lexloom_requests", "Requests answered.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "lexloom_request_duration_seconds", "Time to answer.", ["route"], buckets=BUCKETS, registry=own
        )
        self.in_progress = Gauge("lexloom_requests_in_progress", "Requests being answered.", registry=own)
        self.fallbacks = Counter("lexloom_search_fallbacks", "Searches that fell back on keywords.", registry=own)
        self._texts = Counter("lexloom_texts", "Texts encoded.", registry=own)
        self._empty = Counter("lexloom_empty_texts", "Texts that had no usable word.", registry=own)
        self._tokens = Counter("lexloom_tokens", "Tokens of the texts encoded.", registry=own)

    def count_texts(self, texts: int, empty: int, tokens: int) -> None:
        self._texts.inc(texts)
        self._empty.inc(empty)
        self._tokens.inc(tokens)

    def reply(self, accept: str) -> Response:
        encode, media_type = choose_encoder(accept)
        return Response(encode(self._registry), media_type=media_type)


class Measuring:
    """Count and time each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Sequence[BaseRoute]) -> None:
        self._app, self._metrics = app, metrics
        self._routes = [route for route in routes if isinstance(route, Route)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # The route is matched here because a request that the guards refuse never reaches the router.
        route = next((each.path for each in self._routes if each.path_regex.match(scope["path"])), "other")
        status, start = 500, time.perf_counter()  # The reply to an exception is sent from further out.

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._metrics.in_progress.track_inprogress():
                return await self._app(scope, receive, noting)
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - start)
