"""Polling for asynchronous conditions."""

import time


def wait_until(condition, timeout_seconds=60):
    start_time = time.monotonic()
    while not (result := condition()):
        elapsed_seconds = time.monotonic() - start_time
        assert elapsed_seconds < timeout_seconds, f"Condition still false after {timeout_seconds} s."
        time.sleep(min(0.05 + elapsed_seconds / 20, 0.5))
    return result
