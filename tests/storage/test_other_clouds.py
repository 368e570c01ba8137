"""The URLs and errors of Azure and Google Cloud. Their clients are not installed, so errors are made by name."""

import pytest

from lexloom._utils.redaction import redact
from lexloom.errors import is_io_error


@pytest.mark.parametrize("scheme", ["abfs", "abfss", "ABFSS", "az", "wasb", "wasbs", "oci", "simplecache::abfss"])
def test_a_container_is_not_a_login(scheme):
    url = f"{scheme}://my-container@account.example/corpus"
    assert redact(f"Cannot open {url}?sig=secret") == f"Cannot open {url}"
    assert redact(f"{scheme}://user:secret@account.example/corpus") == f"{scheme}://account.example/corpus"


def test_a_bare_token_is_still_a_login():
    assert redact("abfss://c@a.example/x https://token@b.example/x") == "abfss://c@a.example/x https://b.example/x"


@pytest.mark.parametrize(
    ("name", "is_retried"),
    [
        ("gcsfs.retry.HttpError", True),
        ("gcsfs.retry.ChecksumError", True),
        ("google.auth.exceptions.TransportError", True),
        ("google.api_core.exceptions.ServiceUnavailable", True),
        ("azure.core.exceptions.ServiceResponseError", True),
        ("botocore.exceptions.EndpointConnectionError", True),
        ("google.protobuf.message.DecodeError", False),
    ],
)
def test_a_storage_clients_errors_are_retried(name, is_retried):
    module, _, kind = name.rpartition(".")
    error, wrapper = type(kind, (Exception,), {"__module__": module})(), RuntimeError("Failed to upload block")
    assert not is_io_error(wrapper)
    wrapper.__cause__ = error
    assert is_io_error(error) == is_io_error(wrapper) == is_retried
