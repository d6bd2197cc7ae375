"""Middleware for the public host name, compression and input errors."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from analysis.errors import InputError, LimitError

type View = Callable[[HttpRequest], HttpResponse]

_TEXT_CONTENT_TYPES = ("text/", "application/json", "application/xml", "image/svg+xml")


def public_host_middleware(get_response: View) -> View:
    """Override the Host header, so that absolute URLs use `PUBLIC_URL` whichever host a proxy forwards."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.PUBLIC_URL:
            request.META["HTTP_HOST"] = settings.PUBLIC_URL.netloc
        return get_response(request)

    return middleware


class TextGZipMiddleware(GZipMiddleware):
    """Compresses text responses, except those requested by another site."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        is_text = response.headers.get("Content-Type", "").startswith(_TEXT_CONTENT_TYPES)
        # BREACH infers a page's secrets from its compressed size over many cross-site requests.
        is_cross_origin = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        return super().process_response(request, response) if is_text and not is_cross_origin else response


class InputErrorMiddleware(MiddlewareMixin):
    """Renders an uncaught InputError, as from a mistyped URL, as a 400 or 429 page instead of a 500."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, LimitError):
            return render(request, "429.html", {"cause": exception}, status=429)
        if isinstance(exception, InputError):
            return render(request, "400.html", {"cause": exception}, status=400)
        return None
