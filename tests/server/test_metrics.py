"""The server's metrics, as Prometheus reads them."""

from collections import Counter

from fastapi.testclient import TestClient
from prometheus_client.openmetrics import parser as open_metrics
from prometheus_client.parser import text_string_to_metric_families

from lexloom.server.app import create_app
from lexloom.server.following import Loaded


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    return Counter({(each.name, *each.labels.values()): each.value for family in families for each in family.samples})


def test_requests_texts_and_fallbacks_are_counted(server, published):
    before = scrape(server)
    server.post("/v1/embeddings", json={"input": ["fruit river", "?!", "metal"]})
    server.post("/v1/embeddings", json={})
    server.get("/health", headers={"Host": "example.com"})
    for query in "river", "ψωξ":
        server.get("/search", params={"query": query})
    after = scrape(server)
    expected = {
        ("lexloom_requests_total", "/v1/embeddings", "200"): 1,
        ("lexloom_requests_total", "/v1/embeddings", "422"): 1,
        ("lexloom_requests_total", "/health", "403"): 1,
        ("lexloom_request_duration_seconds_count", "/search"): 2,
        ("lexloom_texts_total",): 3,
        ("lexloom_empty_texts_total",): 1,
        ("lexloom_tokens_total",): 3,
        ("lexloom_search_fallbacks_total",): 1,
    }
    assert {key: after[key] - before[key] for key in expected} == expected
    assert after["lexloom_requests_in_progress",] == 1
    for name in "lexloom_model_info", "lexloom_index_info":
        assert after[name, "model@1", published.summary.space, "1"] == 1


def test_nothing_that_a_client_writes_enters_a_label(server):
    for path in "/xylquist", "/v1/models/xylquist", "/v1/models/model@xylquist", "/neighbors?word=xylquist":
        server.get(path)
    server.request("PATCH", "/search?query=xylquist")
    for field in "input", "model", "user", "space", "pooling", "xylquist":
        server.post("/v1/embeddings", json={"input": "fruit", field: "xylquist"})
    found = scrape(server)
    assert found["lexloom_requests_total", "other", "404"]
    assert found["lexloom_requests_total", "/v1/models/{model}", "404"]
    assert "xylquist" not in server.get("/metrics").text


def test_it_speaks_open_metrics_when_asked(server):
    reply = server.get("/metrics", headers={"Accept": "application/openmetrics-text;version=1.0.0"})
    assert reply.headers["Content-Type"].startswith("application/openmetrics-text")
    assert "lexloom_model" in [family.name for family in open_metrics.text_string_to_metric_families(reply.text)]


def test_a_failure_of_the_server_is_counted(published):
    loaded = Loaded("model", published.store, None)
    loaded.model.pool = lambda *arguments: 1 / 0
    with TestClient(create_app(loaded, None), "http://localhost", raise_server_exceptions=False) as client:
        assert client.post("/v1/embeddings", json={"input": "fruit"}).status_code == 500
        assert scrape(client)["lexloom_requests_total", "/v1/embeddings", "500"] == 1
