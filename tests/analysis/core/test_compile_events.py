from numba import njit

from analysis.core.compile_events import install_compilation_listener


def test_listener_fires_once_on_compilation_only():
    first_kernel, second_kernel, events = njit(lambda: 1), njit(lambda: 2), []
    with install_compilation_listener(lambda: events.append("compiling")):
        first_kernel(), second_kernel()
    with install_compilation_listener(lambda: events.append("running")):
        first_kernel()
    assert events == ["compiling"]
