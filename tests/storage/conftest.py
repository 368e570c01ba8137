"""S3 services on loopback: moto, whose replies a test can replace, and MinIO, if it is installed."""

import os
import shutil
import subprocess
import threading
import uuid
from types import SimpleNamespace

import pytest
import s3fs
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from support.servers import answers, eventually, free_port

KEY, SECRET = "test", "not-a-real-secret"


def new_bucket(endpoint, monkeypatch, tmp_path):
    for name, value in {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "LEXLOOM_CACHE": str(tmp_path / "downloads"),
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(s3fs.S3FileSystem, "cachable", False)
    fs, name = s3fs.S3FileSystem(use_listings_cache=False), uuid.uuid4().hex
    fs.mkdir(name)
    return {"fs": fs, "name": name, "url": f"s3://{name}", "secret": SECRET}


@pytest.fixture
def s3(monkeypatch, tmp_path):
    """`s3.refuses` chooses requests to fail, and `s3.requests` lists them all.

    `s3.intercepts` is given each WSGI request. It may change it, or return a status and an error code to reply with.
    """
    moto = DomainDispatcherApplication(create_backend_app)
    control = SimpleNamespace(requests=[], refuses=lambda method, path: False, intercepts=lambda request: None)

    def application(request, respond):
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        control.requests.append((method, path))
        error = ("400 Bad Request", "IncompleteBody") if control.refuses(method, path) else control.intercepts(request)
        if error:
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            respond(error[0], [])
            return [f"<Error><Code>{error[1]}</Code></Error>".encode()]
        return moto(request, respond)

    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    vars(control).update(new_bucket(f"http://127.0.0.1:{server.port}", monkeypatch, tmp_path))
    yield control
    server.shutdown()


@pytest.fixture(scope="session")
def minio_endpoint(tmp_path_factory):
    if not shutil.which("minio"):
        pytest.skip("minio is not on the PATH. .ci/s3-server installs it.")
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    environment |= {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    command = ["minio", "server", "--quiet", "--address", address, folder / "data"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: server.poll() is not None or answers(f"http://{address}/minio/health/cluster"))
            assert server.poll() is None, "minio did not start"
            yield f"http://{address}"
        finally:
            server.kill()


@pytest.fixture
def minio(minio_endpoint, monkeypatch, tmp_path):
    return SimpleNamespace(**new_bucket(minio_endpoint, monkeypatch, tmp_path))


@pytest.fixture(params=["s3", "minio"])
def bucket(request):
    """A bucket on each service in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["disk", "s3", "minio"])
def work(request, tmp_path):
    """An empty work folder on a disk, and on each service in turn."""
    from lexloom.storage.place import Place

    root = tmp_path if request.param == "disk" else request.getfixturevalue(request.param).url
    return Place.at(f"{root}/work")
