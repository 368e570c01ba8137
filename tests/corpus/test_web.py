"""Corpora, vectors and stores over HTTP, from servers that misbehave."""

import gzip
import os
import pickle
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from gensim.models import FastText
from gensim.models.fasttext import save_facebook_model

from lexloom._utils import web
from lexloom.corpus.files import find_files
from lexloom.errors import InputError, is_io_error
from lexloom.formats.reading import read_vectors
from lexloom.formats.rows import Wanted
from lexloom.storage.place import Place

from support.corpora import save, sentences
from support.servers import free_port, web_server

TEXT = b"Some words\n"


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    monkeypatch.setattr(web, "RETRY_DELAYS", [0, 0])
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(f"{self.command} {self.path}")
        with suppress(ConnectionError):
            self.server.answer(self)

    do_CONNECT = do_GET

    def send(self, body=TEXT, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    """Starts a server that calls `answer` with each request."""
    with ExitStack() as stack:

        def start(answer):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.answer, server.requests, server.done = answer, [], threading.Event()
            server.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.done.set)
            return server

        yield start


@pytest.mark.parametrize(
    ("status", "message", "is_retried"),
    [
        (401, "401 Unauthorized. Give a valid login", False),
        (403, "403 Forbidden", False),
        (404, "404 Not Found", False),
        (206, "206 Partial Content", False),
        (429, "429 Too Many Requests", True),
        (500, "500 Internal Server Error", True),
        (503, "503 Service Unavailable", True),
    ],
)
def test_a_status_is_reported_as_what_it_is(serve, status, message, is_retried):
    server = serve(lambda request: request.send(status=status))
    with pytest.raises(OSError if is_retried else InputError, match=f"/a.txt: the server answered {message}") as raised:
        find_files(server.url.replace("//", "//jo:hunter2@") + "/a.txt?token=hunter2")
    assert is_io_error(raised.value) == is_retried and len(server.requests) == (3 if is_retried else 1)
    assert "hunter2" not in str(raised.value)


def test_a_server_that_recovers_is_read(serve, tokenize):
    server = serve(lambda request: request.send(status=503 if len(server.requests) < 3 else 200))
    assert tokenize(f"{server.url}/a.txt") == ["some words"]


def test_a_refused_connection_is_no_missing_file():
    with pytest.raises(ConnectionError, match=r"a\.txt: the connection failed"):
        find_files(f"http://127.0.0.1:{free_port()}/a.txt")


def test_a_download_has_no_time_limit_on_any_worker(serve):
    [file] = find_files(f"{serve(Handler.send).url}/a.txt").files
    file = pickle.loads(pickle.dumps(file))
    with file.open() as data:
        assert data.read() == TEXT
    assert file.fs._session.timeout.total is None


@pytest.mark.parametrize("starts", [False, True])
def test_a_stall_is_named(serve, monkeypatch, starts):
    def stall(request):
        if starts:
            request.send(Content_Length=1000)
        server.done.wait()

    server = serve(stall)
    monkeypatch.setattr(web, "STALL_SECONDS", 0.2)
    with pytest.raises(ConnectionError, match=r"a\.txt: the connection timed out"):
        find_files(f"{server.url}/a.txt").files[0].open().read()


@pytest.mark.parametrize(
    ("name", "body", "headers"),
    [
        ("a.txt", TEXT, {"Content_Length": 1000}),
        ("a.txt.gz", gzip.compress(TEXT), {"Content_Length": 1000}),
        ("a.txt", b"b\r\n" + TEXT + b"\r\n", {"Content_Length": None, "Transfer_Encoding": "chunked"}),
    ],
    ids=["length", "packed", "chunks"],
)
def test_a_truncated_download_is_never_whole(serve, tokenize, name, body, headers):
    server = serve(lambda request: request.send(body, **headers))
    with pytest.raises(ConnectionError, match="cut short"):
        tokenize(f"{server.url}/{name}")


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.txt.gz?signature=a/b.c"])
def test_a_content_encoding_is_undone_once(serve, tokenize, name):
    server = serve(lambda request: request.send(gzip.compress(TEXT), Content_Encoding="gzip"))
    assert tokenize(f"{server.url}/{name}") == ["some words"]


@pytest.mark.parametrize("path", ["", "/", "/deep", "/deep/"])
def test_a_directory_listing_is_refused(tmp_path, path):
    save(tmp_path / "deep/a.txt", TEXT)
    with web_server(tmp_path) as address, pytest.raises(InputError, match=r"is a directory listing.*/\*\.txt"):
        find_files(f"http://{address}{path}")


@pytest.mark.parametrize(
    ("kind", "page"),
    [
        ("text/html", "<html>\n<head><title>Index of /data/</title></head>"),
        ("text/html", "<html><head><title>files.example - /data/</title>"),
        ("text/html", '<pre>\n<a href="a.txt">a.txt</a>\n</pre>'),
        ("application/xml", '<?xml version="1.0"?>\n<ListBucketResult xmlns="x">'),
    ],
)
def test_other_servers_listings_are_refused(serve, kind, page):
    server = serve(lambda request: request.send(page.encode(), Content_Type=kind))
    with pytest.raises(InputError, match="is a directory listing"):
        find_files(f"{server.url}/data/")


def test_a_page_and_a_pattern_are_read(tmp_path, tokenize):
    save(tmp_path / "site/post/index.html", "<!DOCTYPE html><title>Index of terms</title><p>Some words")
    for name in ("a.txt", "deep/b.txt", "_temporary/c.txt"):
        save(tmp_path / "site/data" / name, f"Text of {name[-5]}")
    with web_server(tmp_path / "site") as address:
        assert tokenize(f"http://{address}/post/") == tokenize(f"http://{address}/post/index.html") == ["some words"]
        assert tokenize(f"http://{address}/data/*.txt") == ["text of a"]
        assert tokenize(f"http://{address}/data/*") == ["text of a", "text of b"]
        with pytest.raises(InputError, match="404"):
            tokenize(f"http://{address}/missing/*.txt")


def test_a_pattern_misses_no_folder_that_fails(serve, tokenize):
    def answer(request):
        if request.path == "/":
            links = b'<title>Index of /</title><a href="?C=N"></a><a href="a.txt"></a><a href="deep/"></a>'
            request.send(links, Content_Type="text/html")
        else:
            request.send(status=503 if "deep" in request.path else 200, ETag='"1"')

    server = serve(answer)
    assert tokenize(f"{server.url}/*.txt") == ["some words"]
    with pytest.raises(ConnectionError, match="503"):
        find_files(f"{server.url}/**/*.txt")


@pytest.mark.parametrize("name", ["word2vec.bin", "word2vec.bin.gz", "fasttext.bin", "gensim.kv"])
def test_binary_vectors_are_imported(tmp_path, name):
    model = FastText([line.split() for line in sentences(100)], vector_size=600, bucket=99, min_count=1, epochs=1)
    path = str(tmp_path / name)
    if name.startswith("word2vec"):
        model.wv.save_word2vec_format(path, binary=True)
    elif name.startswith("fasttext"):
        save_facebook_model(model, path)
    else:
        model.wv.save(path)
    with web_server(tmp_path) as address:
        [file] = find_files(f"http://{address}/{name}").files
        _, words, vectors, _ = read_vectors(file, tmp_path / "out.npy", Wanted(None, None, "utf-8", False), True)
    assert words == model.wv.index_to_key and np.allclose(vectors, model.wv.vectors, atol=1e-6)


def test_proxies_come_from_the_environment(serve, tokenize, monkeypatch):
    origin = serve(Handler.send)
    proxy = serve(lambda request: request.send(b"By proxy", 407 if request.command == "CONNECT" else 200))
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, proxy.url.replace("//", "//jo:hunter2@"))
    assert tokenize(f"{origin.url}/a.txt") == ["by proxy"] and not origin.requests
    with (Place.at(origin.url) / "a.txt").open() as data:
        assert data.read() == b"By proxy"
    with pytest.raises(InputError, match="the proxy answered 407") as raised:
        find_files(f"https://127.0.0.1:{origin.server_port}/a.txt")
    assert proxy.requests[-1] == f"CONNECT 127.0.0.1:{origin.server_port}" and "hunter2" not in str(raised.value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert tokenize(f"{origin.url}/a.txt") == ["some words"]


def test_a_store_tells_a_missing_file_from_a_failure(serve, tmp_path):
    store = Place.at(serve(lambda request: request.send(b"[1]", int(request.path[1:4]))).url)
    assert (store / 200).read_json() == [1] and (store / 404).read_json() is None and (store / 404).names() == []
    for attempt in ((store / 503).read_json, (store / 503).names, lambda: store.download(["503"], tmp_path)):
        with pytest.raises(ConnectionError, match="503 Service Unavailable"):
            attempt()
