"""Time reading and writing TEI, and compare conversion to NEXUS with teiphy, which must be on PATH.

python benchmarks/tei.py [UNITS...]
"""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.formats import tei
from analysis.formats.import_types import Source
from analysis.simulate import Simulation, simulate

WITNESS_COUNT = 200


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the CPU time of `function`, including child processes."""

    def read_cpu_clock() -> float:
        child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + child_usage.ru_utime + child_usage.ru_stime

    start_time = read_cpu_clock()
    function()
    return read_cpu_clock() - start_time


def time_command(*arguments: str | Path) -> float:
    return measure_cpu_seconds(partial(subprocess.run, arguments, check=True, capture_output=True))


def benchmark_conversion(unit_count: int, directory: Path, teiphy_path: str) -> str:
    settings = Simulation(witnesses=WITNESS_COUNT, units=unit_count)
    collation = simulate(settings, seed=1).collation
    # Strip Stemmarium's marker attribute, so that the file is parsed as third-party TEI.
    content = tei.write_tei(collation).replace(b' st:kind="text"', b"")
    path = directory / "collation.xml"
    path.write_bytes(content)
    durations = [
        measure_cpu_seconds(partial(simulate, settings, seed=1)),
        measure_cpu_seconds(partial(tei.write_tei, collation)),
        measure_cpu_seconds(partial(tei.read, Source(path.name, content), {})),
        stemmarium_seconds := time_command(
            sys.executable, "-m", "stemmaweb", "convert", path, "-o", directory / "stemmarium.nex"
        ),
        peer_seconds := time_command(teiphy_path, path, directory / "teiphy.nex"),
    ]
    return (
        f"{unit_count:>6}"
        + "".join(f"{duration:>10.2f}" for duration in durations)
        + f"{peer_seconds / stemmarium_seconds:>9.1f}x"
    )


def main() -> None:
    teiphy_path = shutil.which("teiphy") or sys.exit("teiphy is not on PATH.")
    print(f"Processor seconds for {WITNESS_COUNT} witnesses")
    print(" units  simulate     write      read   convert    teiphy     ratio")
    with TemporaryDirectory() as directory:
        for unit_count in map(int, sys.argv[1:] or ["800", "8000"]):
            print(benchmark_conversion(unit_count, Path(directory), teiphy_path), flush=True)


if __name__ == "__main__":
    main()
