"""`lexloom serve`, over real HTTP."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi.testclient import TestClient

import lexloom
from lexloom.server import guards
from lexloom.server.app import create_app
from lexloom.server.batching import Batcher
from lexloom.server.following import Loaded
from lexloom.storage.registry import Registry

from support.corpora import TOPIC_OF, sentences
from support.servers import eventually
from support.serving import serving


def test_neighbours_search_and_health_name_their_version(server, published):
    near, found = server.get("/neighbors?word=Fruit&k=3").json(), server.post("/search", json={"query": "river"}).json()
    assert [TOPIC_OF[each["word"]] for each in near["neighbors"]] == ["fruit"] * 3 and near["origin"] == "known"
    assert [hit["id"] for hit in found["results"]] == [hit.id for hit in server.index.search("river").results]
    for reply in near, found, server.get("/health").json(), server.get("/nothing").json():
        assert (reply["version"], reply["space"]) == (1, published.summary.space)


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("/v1/embeddings", b"{}", 422, "input"),
        ("/v1/embeddings", b'{"input": [[1, 2]]}', 422, "input"),
        ("/v1/embeddings", b'{"input": "\\ud800"}', 422, "input"),
        ("/v1/embeddings", b'{"input": "a", "dimensions": 13}', 422, "dimensions"),
        ("/v1/embeddings", b'{"input": "a", "model": "other"}', 404, "model"),
        ("/v1/embeddings", b'{"input": "a", "model": "model@../x"}', 404, "model"),
        ("/v1/embeddings", b'{"input": "a", "space": "other"}', 409, "space"),
        ("/v1/embeddings", b'{"input": "a", "versoin": 2}', 422, "versoin"),
        ("/v1/embeddings", b'{"input": ', 422, "body"),
        pytest.param("/v1/embeddings", b'{"input": [%s""]}' % (b'"",' * 2048), 413, "input", id="many"),
        pytest.param("/v1/embeddings", b" " * 32_000_001, 413, None, id="long"),
        pytest.param("/v1/embeddings", [b" " * 1_000_001] * 32, 413, None, id="chunked"),
        pytest.param("/v1/embeddings", b'{"input": "%s"}' % (b"a" * 2_000_001), 413, "input", id="long text"),
        ("/v1/embeddings", b'{"input": []}', 422, "input"),
        ("/v1/embeddings", b'{"input": "a", "pooling": "cls"}', 422, "pooling"),
        ("/v1/embeddings", b'{"input": "a", "on_empty": "skip"}', 422, "on_empty"),
        ("/neighbors", b'{"word": "a", "k": 0}', 422, "k"),
        ("/search", b'{"query": "a", "version": 2}', 409, "version"),
    ],
)
def test_a_wrong_request_is_refused_by_field(server, path, body, status, field):
    reply = server.post(path, content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, reply.json()["error"]["param"]) == (status, field)


def test_only_loopback_does_without_a_token(server, published):
    refused = published.cli("serve", "model", "--host", "0.0.0.0")
    assert refused.returncode == 2 and "LEXLOOM_TOKEN" in refused.stderr
    assert server.get("/health", headers={"Host": "example.com"}).status_code == 403
    with serving(published, "--max-pending", 1, LEXLOOM_TOKEN="secret") as client:
        statuses = [
            client.get("/health", headers={"Authorization": f"Bearer {t}"}).status_code for t in ("no", "secret")
        ]
        assert statuses == [401, 200] and client.get("/neighbors?word=a").status_code == 401
        assert client.get("/metrics").status_code == client.get("/v1/models").status_code == 401
        client.headers["Authorization"] = "Bearer secret"
        with socket.create_connection((client.base_url.host, client.base_url.port)) as slow:
            # The server asks for the body only once the request has its place.
            slow.sendall(b"POST /neighbors HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer secret\r\n")
            slow.sendall(b"Content-Length: 9\r\nExpect: 100-continue\r\n\r\n")
            assert b"100 Continue" in slow.recv(99) and client.get("/neighbors?word=a").status_code == 503
            assert 'lexloom_requests_total{route="/neighbors",status="503"} 1' in client.get("/metrics").text
        assert eventually(lambda: client.get("/neighbors?word=a").is_success)


def test_the_bodies_in_progress_have_a_limit_and_give_their_room_back(published, monkeypatch):
    monkeypatch.setattr(guards, "MAX_HELD", 100)
    with TestClient(create_app(Loaded("model", published.store, None), None), "http://localhost") as client:
        replies = [client.post("/v1/embeddings", json={"input": "a" * size}) for size in (60, 120, 60, 60)]
    assert [reply.status_code for reply in replies] == [200, 503, 200, 200]


def test_it_follows_an_alias_with_no_request_dropped_and_past_a_damaged_version(trained):
    registry, texts, replies, stopping = Registry(trained.store, "model"), sentences(8), [], threading.Event()
    for seed in 2, 3:
        trained.train({"seed": seed}, promote=False)
    expected = {number: trained.load(f"model@{number}").encode(texts) for number in (1, 2)}

    def ask(number):
        while not stopping.is_set():
            replies.append((number, client.post("/v1/embeddings", json={"input": texts[number]})))

    def serves(version):
        return eventually(lambda: client.get("/health").json()["version"] == version)

    with serving(trained) as client, ThreadPoolExecutor(8) as pool:
        asking = [pool.submit(ask, number) for number in range(8)]
        try:
            registry.promote(2), serves(2)
            assert client.get("/neighbors?word=fruit&version=1").json()["version"] == 1
            registry.rollback(), serves(1)
            (registry.folder(3) / "vectors.npy").write(b"damaged")
            registry.production.move(registry.production.last(), 3, "promote")
            assert eventually(lambda: client.get("/health").json()["stale"]) == ["model"] and serves(1)
        finally:
            stopping.set()
        assert not any(each.result() for each in asking)
    for number, reply in replies:
        found = reply.raise_for_status().json()
        np.testing.assert_allclose(found["data"][0]["embedding"], expected[found["version"]][number], atol=1e-6)


def test_it_stops_answering_from_a_deleted_version(trained):
    index = lexloom.build_index("model", trained.corpus, trained.root / "index", trained.store)
    trained.train({"seed": 2})
    with serving(trained, "--index", index.folder) as following, serving(trained, model="model@1") as fixed:
        assert following.get("/neighbors?word=fruit&version=1").is_success and fixed.get("/health").is_success
        assert following.get("/search?query=river").json()["method"] == "hybrid"
        assert trained.json("gc", "--keep", "0")["versions"] == ["model@1"]
        eventually(lambda: following.get("/neighbors?word=fruit&version=1").status_code == 404)
        eventually(lambda: following.get("/search?query=river").json()["method"] == "keywords")
        assert following.get("/neighbors?word=fruit").json()["version"] == 2
        eventually(lambda: fixed.get("/health").status_code == 503)
        assert fixed.get("/neighbors?word=fruit").status_code == 503
        assert "lexloom_model_deleted 1" in fixed.get("/metrics").text
        assert {each["version"] for each in fixed.get("/v1/models").json()["data"]} == {2}
        assert fixed.post("/v1/embeddings", json={"input": "fruit", "version": 1}).status_code == 404


def test_requests_that_arrive_during_a_batch_form_the_next_and_a_fault_stays_its_own():
    batches, released = [], threading.Event()

    def work(key, items):
        batches.append(items)
        released.wait()
        return [key / item for item in items]

    async def requests():
        batcher = Batcher(work, 3)
        alone = asyncio.create_task(batcher(6, 1, 1))
        while not batches:
            await asyncio.sleep(0.001)
        others = [asyncio.create_task(batcher(6, item, 1)) for item in (2, 0, 3, 6)]
        await asyncio.sleep(0)
        released.set()
        return await asyncio.gather(alone, *others, return_exceptions=True)

    results = asyncio.run(requests())
    assert batches[:2] == [[1], [2, 0, 3]] and isinstance(results.pop(2), ZeroDivisionError) and results == [6, 3, 2, 1]
