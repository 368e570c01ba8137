"""One server for the tests that only ask."""

import pytest

import lexloom

from support.serving import serving


@pytest.fixture(scope="session")
def server(published, tmp_path_factory):
    index = lexloom.build_index("model", published.corpus, tmp_path_factory.mktemp("served") / "i", published.store)
    with serving(published, "--index", index.folder) as client:
        client.index = index
        yield client
