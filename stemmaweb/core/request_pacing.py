"""Staggers the start of requests, because threads that compete for the GIL all take longer."""

import threading
import time

from django.http import HttpRequest, HttpResponse

from stemmaweb.core.middleware import View

# After this time, the next request starts even if the previous one is still running or blocked.
EXCLUSIVE_RUN_SECONDS = 0.08


class RequestPacingMiddleware:
    """Place it after the static file and compression middleware, which rarely hold the GIL."""

    def __init__(self, get_response: View) -> None:
        self._get_response = get_response
        self._admission_lock = threading.Lock()
        self._next_admission_time, self._previous_done_event = 0.0, threading.Event()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        done_event = threading.Event()
        with self._admission_lock:
            self._previous_done_event.wait(self._next_admission_time - time.monotonic())
            self._next_admission_time, self._previous_done_event = (
                time.monotonic() + EXCLUSIVE_RUN_SECONDS,
                done_event,
            )
        try:
            return self._get_response(request)
        finally:
            done_event.set()
