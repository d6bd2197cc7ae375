"""Assembles the API and its OpenAPI document."""

from functools import cached_property
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import Resolver404, path, resolve
from django.utils.cache import patch_vary_headers
from ninja import NinjaAPI
from ninja.operation import Operation

from stemmaweb.api import errors
from stemmaweb.api.authentication import TOKEN_AUTH
from stemmaweb.api.endpoints import runs, selections, stemmata, traditions, uploads
from stemmaweb.api.requests import ValidatingParser, reject_unknown_parameters
from stemmaweb.api.responses import ApiRenderer
from stemmaweb.core.compression import compress_gzip

_FAST_COMPRESSION_MIN_BYTES = 100_000


class StemmariumApi(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **_: Any) -> Any:
        return self._openapi_document

    @cached_property
    def _openapi_document(self) -> Any:
        document = super().get_openapi_schema(path_prefix="/api/")
        document["components"]["schemas"]["Refusal"] = errors.Refusal.model_json_schema()
        error_response_spec = {
            "description": "The request was rejected; `detail` gives the cause.",
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}},
        }
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["responses"]["4XX"] = error_response_spec
        return document


api = StemmariumApi(
    title="Stemmarium",
    version="1",
    description="Upload collations, run analyses and edit local stemmata, with the rights of your account.",
    docs_url=None,
    urls_namespace="api",
    auth=TOKEN_AUTH,
    parser=ValidatingParser(),
    renderer=ApiRenderer(),
)
api.add_decorator(reject_unknown_parameters)
for error_type in errors.CLIENT_ERROR_TYPES:
    api.add_exception_handler(error_type, errors.handle_client_error)
for module in (traditions, uploads, selections, runs, stemmata):
    api.add_router("", module.router)
urlpatterns = [path("api/", api.urls)]


def dispatch_request(request: HttpRequest) -> HttpResponseBase:
    """Route `request` to its endpoint. An unknown URL or unsupported method also gets a JSON error."""
    try:
        resolver_match = resolve(request.path_info, __name__)
    except Resolver404:
        hint = "Leave out the last slash." if request.path.endswith("/") else "/api/openapi.json lists them."
        return errors.build_error_response(404, f"The API has no such address. {hint}")
    response = resolver_match.func(request, **resolver_match.kwargs)
    if response.status_code == 405:
        return errors.build_error_response(
            405, f"This address takes {response['Allow']}.", Allow=response["Allow"]
        )
    if isinstance(response, HttpResponse) and "gzip" in request.headers.get("Accept-Encoding", ""):
        _compress_response(response)
    return response


def _compress_response(response: HttpResponse) -> None:
    """Gzip large JSON at level 1. On numeric tables, the middleware takes 12 times as long for 20% less."""
    if len(response.content) > _FAST_COMPRESSION_MIN_BYTES and response["Content-Type"].startswith(
        "application/json"
    ):
        response.content = compress_gzip(response.content)
        response.headers["Content-Encoding"] = "gzip"
        patch_vary_headers(response, ["Accept-Encoding"])
