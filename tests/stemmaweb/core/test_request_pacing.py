"""The request pacing middleware."""

import threading
from concurrent.futures import ThreadPoolExecutor

from stemmaweb.core import request_pacing


def test_short_requests_run_serially(monkeypatch):
    monkeypatch.setattr(request_pacing, "EXCLUSIVE_RUN_SECONDS", 60)
    exclusive_lock = threading.Lock()

    def get_response(request):
        assert exclusive_lock.acquire(blocking=False)
        threading.Event().wait(0.002)
        exclusive_lock.release()
        return request

    middleware = request_pacing.RequestPacingMiddleware(get_response)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(middleware, range(40))) == list(range(40))


def test_blocked_request_allows_concurrent_requests():
    barrier = threading.Barrier(3, timeout=30)
    middleware = request_pacing.RequestPacingMiddleware(lambda request: barrier.wait())
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(middleware, range(3))) == [0, 1, 2]
