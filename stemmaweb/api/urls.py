"""URL patterns for the API, its reference and the token page."""

from django.urls import path, register_converter
from django.urls.converters import PathConverter

from stemmaweb.api import views


class CatchAllConverter(PathConverter):
    """Also matches line breaks, so that every invalid API URL gets a JSON error."""

    regex = r"[\s\S]+"


register_converter(CatchAllConverter, "catch_all")

urlpatterns = [
    path("tokens/", views.manage_tokens, name="tokens"),
    path("api/", views.show_api_reference, name="api-reference"),
    path("api/<catch_all:endpoint>", views.dispatch_api_request, name="api"),
]
