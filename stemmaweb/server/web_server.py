"""Starts the Waitress web server in a background thread."""

import threading
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from waitress.server import create_server

from analysis.core.limits import MAX_UNPACKED_BYTES
from analysis.errors import InputError
from stemmaweb.server.preload import preload_caches
from stemmaweb.wsgi import application

# Bodies up to this size are buffered in memory, so that responses still work when the disk is full.
_BUFFER_BYTES = 32 * 2**20


def start_web_server(host: str, port: int) -> None:
    if not (settings.PUBLIC_URL or ip_address(host).is_loopback):
        raise InputError("To serve other computers, set STEMMARIUM_URL to the address that they will use.")
    try:
        server = create_server(
            application,
            host=host,
            port=port,
            threads=8,
            ident="Stemmarium",
            connection_limit=500,
            inbuf_overflow=_BUFFER_BYTES,
            outbuf_overflow=_BUFFER_BYTES,
            max_request_body_size=2 * MAX_UNPACKED_BYTES,
            **_build_proxy_options(),
        )
    except OSError as error:
        raise InputError(
            f"Port {port} is not available ({error.strerror}). Choose another with --port."
        ) from None
    for task in (server.run, preload_caches):
        threading.Thread(target=task, daemon=True).start()


def _build_proxy_options() -> dict[str, Any]:
    """Waitress does not support TLS, so a site with an https URL is reachable only through its proxy."""
    if not (settings.PUBLIC_URL and settings.PUBLIC_URL.scheme == "https"):
        return {}
    return {
        "url_scheme": "https",
        "trusted_proxy": "*",
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
