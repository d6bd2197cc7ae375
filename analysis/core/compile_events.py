"""Detects kernel compilation, which makes the first run of a method slow."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core.event import Event, Listener, install_listener


class _FirstCompilationListener(Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback, self._is_notified = callback, False

    def on_start(self, event: Event) -> None:
        if not self._is_notified:
            self._callback()
        self._is_notified = True

    def on_end(self, event: Event) -> None:
        pass


def install_compilation_listener(callback: Callable[[], None]) -> AbstractContextManager[Listener]:
    """Return a context manager that calls `callback` once, when the first uncached kernel is compiled."""
    return install_listener("numba:compile", _FirstCompilationListener(callback))
