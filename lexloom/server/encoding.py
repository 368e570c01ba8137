"""Answer a request for embeddings, in OpenAI's layout."""

import base64
from itertools import chain
from typing import Any

import numpy as np

from lexloom._utils.arrays import Floats, blocks, filled_rows, offsets_of, unit_rows
from lexloom.model.embeddings import Embeddings
from lexloom.model.sentences import Pooling
from lexloom.server.batching import BATCH_CHARACTERS, Batcher
from lexloom.server.metrics import Metrics
from lexloom.server.refusals import Refused
from lexloom.server.requests import EmbeddingsRequest

LISTED = 20  # empty texts in an error


def _encode(key: tuple[Embeddings, Pooling | None], requests: list[list[str]]) -> list[tuple[Floats, int]]:
    model, pooling = key
    found, edges = model.tokenizer.encode_texts(list(chain(*requests))), offsets_of(list(map(len, requests)))
    vectors = np.split(model.pool(found, pooling), edges[1:-1])
    return list(zip(vectors, np.diff(found.offsets[edges]).tolist(), strict=True))


def _refuse_empty(empty: list[int]) -> Refused:
    more = f" and {len(empty) - LISTED:,} more" if len(empty) > LISTED else ""
    listed = ", ".join(map(str, empty[:LISTED]))
    return Refused(422, "input", f"no usable word at index {listed}{more}. Leave out such texts, or unset on_empty.")


class Encoder:
    def __init__(self, max_batch: int, metrics: Metrics) -> None:
        self._batcher, self._metrics = Batcher(_encode, max_batch), metrics

    async def _in_parts(self, model: Embeddings, texts: list[str], pooling: Pooling | None) -> tuple[Floats, int]:
        """A large request queues again for each part, so that small ones need not wait for the whole of it."""
        offsets = offsets_of(list(map(len, texts)))
        parts = [
            await self._batcher((model, pooling), texts[first:end], offsets[end] - offsets[first])
            for first, end in blocks(offsets, BATCH_CHARACTERS)
        ]
        vectors, tokens = zip(*parts, strict=True)
        return np.concatenate(vectors), sum(tokens)

    async def answer(self, model: Embeddings, request: EmbeddingsRequest) -> dict[str, Any]:
        if (dim := request.dimensions or model.dim) > model.dim:
            raise Refused(422, "dimensions", f"{model.label} has {model.dim}.")
        vectors, tokens = await self._in_parts(model, request.input, request.pooling)
        empty = np.flatnonzero(~filled_rows(vectors)).tolist()
        self._metrics.count_texts(len(vectors), len(empty), tokens)
        if empty and request.on_empty == "error":
            raise _refuse_empty(empty)
        if dim < model.dim:
            vectors = unit_rows(vectors @ model.projection(dim))
        rows = vectors.astype("<f4")
        values = (
            [base64.b64encode(row).decode() for row in rows] if request.encoding_format == "base64" else rows.tolist()
        )
        data = [{"object": "embedding", "index": at, "embedding": value} for at, value in enumerate(values)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"object": "list", "empty": empty, "data": data, "usage": usage}
