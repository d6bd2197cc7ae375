"""The health check endpoint."""

from django.http import HttpRequest, HttpResponse

from stemmaweb.jobs.models import Worker


def check_health(request: HttpRequest) -> HttpResponse:
    """Return 503 if no worker is live. With `?workers=no`, check only the web server and the database."""
    if Worker.objects.filter_live().exists() or request.GET.get("workers") == "no":
        return HttpResponse("ok\n", content_type="text/plain")
    response = HttpResponse("no worker is running\n", content_type="text/plain", status=503)
    # Expected while the site starts, so it is kept out of the error log.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response
