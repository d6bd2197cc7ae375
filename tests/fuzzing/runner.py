"""Runs a parser on mutated seeds. See docs/formats.md for longer runs."""

import os
import signal
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import psutil

from analysis.errors import InputError
from tests.fuzzing.mutations import Mutator

EFFORT = int(os.environ.get("FUZZ_EFFORT", "1"))
SEED = os.environ.get("FUZZ_SEED", "1")
_MAX_REPEATS = 1_200 if EFFORT == 1 else 20_000
_MAX_MEMORY_BYTES = 1_000_000_000


class ResourceLimitError(BaseException):
    """Derives from BaseException, so that parsers cannot catch it as an input error."""


@contextmanager
def limit_resources(input_size):
    """Raise `ResourceLimitError` if memory use, or CPU time for `input_size` bytes, exceeds its limit."""
    process, cpu_seconds = psutil.Process(), 0.0
    initial_rss = process.memory_info().rss

    def check_usage(*_):
        nonlocal cpu_seconds
        cpu_seconds += 0.1
        if (
            cpu_seconds > 2 + input_size / 300_000
            or process.memory_info().rss - initial_rss > _MAX_MEMORY_BYTES
        ):
            raise ResourceLimitError(f"stopped after {cpu_seconds:.1f} s on {input_size:,} bytes")

    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGPROF, check_usage)
    signal.setitimer(signal.ITIMER_PROF, 0.1, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous_handler)


def generate_case(name, seed, case_index):
    """Return the mutated seed and the random generator for further choices."""
    mutator = Mutator(rng := Random(f"{SEED} {name} {case_index}"), _MAX_REPEATS)
    return mutator.mutate_file(seed) if isinstance(seed, bytes) else mutator.mutate_text(seed), rng


def run_fuzzer(name, seed, check_input, case_count):
    """Check that `check_input` accepts `seed`, and raises nothing but `InputError` on its mutations."""
    check_input(seed, Random(0))
    for case_index in range(case_count * EFFORT):
        content, rng = generate_case(name, seed, case_index)
        try:
            with suppress(InputError):
                check_input(content, rng)
        except (Exception, ResourceLimitError) as error:
            failure_path = Path(tempfile.mkdtemp(prefix="fuzz-"), name)
            failure_path.write_bytes(
                content if isinstance(content, bytes) else content.encode(errors="replace")
            )
            raise AssertionError(
                f"Case {case_index} of seed {SEED} fails. Its input is in {failure_path}."
            ) from error
