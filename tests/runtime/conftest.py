import pytest

from support.webhooks import webhook


@pytest.fixture
def hook():
    with webhook() as hook:
        yield hook
