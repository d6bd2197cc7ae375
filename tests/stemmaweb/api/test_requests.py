"""Request validation, error responses and compression in the API."""

import gzip

import pytest
from django.db import OperationalError

from stemmaweb.api import application
from stemmaweb.api.endpoints import traditions

pytestmark = pytest.mark.database

RUN_BODY_TEMPLATE = b'{"analysis": "parsimony", "parameters": {%s}}'


def test_unstorable_values_return_400(api_client, tradition_path):
    for parameters, expected_message in (
        (b'"force": "\\u0000"', "control character"),
        (b'"\\u0000": 1', "control character"),
        (b'"force": "\\ud800"', "not JSON"),
        (b'"force": "\xff"', "not JSON"),
        (b'"time_limit": NaN', "not JSON"),
        (b'"time_limit": 1e999', "A number"),
        (b'"max_trees": ' + b"9" * 400, "A number"),
        (b'"force": ' + b"[" * 5000, "not JSON"),
    ):
        assert expected_message in api_client.request_error(
            400, "POST", f"{tradition_path}/runs", RUN_BODY_TEMPLATE % parameters
        )


def test_invalid_request_returns_descriptive_error(api_client, tradition_path):
    for expected_status, method, url, body, expected_message in (
        (422, "GET", "traditions/a%00", None, "control character"),
        (422, "GET", f"{tradition_path}/proposals?unit=%00", None, "control character"),
        (404, "GET", f"{tradition_path}/unit?unit=%ED%A0%80", None, "no unit"),
        (422, "GET", f"{tradition_path}/selections/{10**30}", None, "selection"),
        (422, "GET", f"{tradition_path}/units?offset={10**30}", None, "offset"),
        (
            422,
            "GET",
            f"{tradition_path}/units?revison=1",
            None,
            "“revison” here. There are: revision, offset, limit.",
        ),
        (422, "GET", f"{tradition_path}/unit?unit=u1&unit=u2", None, "more than once"),
        (422, "POST", f"{tradition_path}/runs", None, "The JSON body: This is required."),
        (422, "POST", f"{tradition_path}/runs", [], "The JSON body"),
        (422, "POST", f"{tradition_path}/runs", {"analysis": "nj", "sed": 2}, "sed: There is no such field."),
        (413, "POST", f"{tradition_path}/runs", b" " * 3_000_000, "bytes"),
        (404, "GET", "traditions/", None, "last slash"),
        (404, "GET", "traditions/a%0A", None, "no such"),
        (404, "POST", "tradition", None, "openapi.json"),
        (405, "PUT", "traditions", None, "GET"),
    ):
        assert expected_message in api_client.request_error(expected_status, method, url, body), url
    malformed_response = api_client.client.generic("POST", "/api/traditions", b"x", "multipart/form-data")
    assert malformed_response.status_code == 400 and "boundary" in malformed_response.json()["detail"]


def test_large_response_is_gzipped_once_when_accepted(api_client, tradition_path, monkeypatch):
    monkeypatch.setattr(application, "_FAST_COMPRESSION_MIN_BYTES", 0)
    gzip_response = api_client.client.get(f"/api/{tradition_path}/units", headers={"Accept-Encoding": "gzip"})
    assert (
        gzip.decompress(gzip_response.content)
        == api_client.send_request("GET", f"{tradition_path}/units").content
    )
    assert int(gzip_response["Content-Length"]) == len(gzip_response.content)


def test_database_error_propagates(api_client, tradition_path, monkeypatch):
    def raise_database_error(*_):
        raise OperationalError

    monkeypatch.setattr(traditions, "get_tradition_for_user", raise_database_error)
    with pytest.raises(OperationalError):
        api_client.get_json(tradition_path)
