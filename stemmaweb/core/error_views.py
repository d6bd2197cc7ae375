"""The response to server errors and outages."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from stemmaweb.core.outages import Outage, detect_outage

_HTTP_STATUS_BY_OUTAGE = {Outage.DISK_FULL: 507, Outage.DATABASE_UNAVAILABLE: 503, None: 500}
_INTERNAL_ERROR_MESSAGE = (
    "Stemmarium itself has failed. Your stored work is unharmed. The site’s log has the details."
)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. It runs while the exception is being handled, and uses no database."""
    outage = detect_outage(sys.exception())
    message, status = outage.value if outage else _INTERNAL_ERROR_MESSAGE, _HTTP_STATUS_BY_OUTAGE[outage]
    headers = {"Retry-After": "5"} if outage is Outage.DATABASE_UNAVAILABLE else {}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status, headers=headers)
    return HttpResponse(render_to_string("500.html", {"cause": message}), status=status, headers=headers)
