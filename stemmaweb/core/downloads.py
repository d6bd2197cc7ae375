"""HTTP responses for file downloads."""

from pathlib import PurePath

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

# The `mimetypes` table differs between systems, and lacks several of these.
CONTENT_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".json": "application/json",
    ".pdf": "application/pdf",
    ".svg": "image/svg+xml",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".xml": "application/xml",
    ".zip": "application/zip",
}


def build_download_response(content: bytes | str, name: str) -> HttpResponse:
    return HttpResponse(content, headers=build_download_headers(name))


def build_download_headers(name: str) -> dict[str, str]:
    """Return attachment headers for the filename `name`, whose stem is slugified."""
    path = PurePath(name.replace("/", " "))
    filename = (slugify(path.stem, allow_unicode=True) or "stemmarium") + path.suffix
    return {
        "Content-Type": CONTENT_TYPES.get(path.suffix, "text/plain; charset=utf-8"),
        "Content-Disposition": content_disposition_header(True, filename) or "",
    }
