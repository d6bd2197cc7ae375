"""CPU time to write and read a random collation in each format, compared with DendroPy's NEXUS reader.

python benchmarks/formats.py [--limit]

With --limit: time and peak memory of `stemmarium inspect` on the largest files that are accepted.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dendropy
import numpy as np

from analysis.formats.import_types import Source
from analysis.formats.reader import read_sources
from analysis.formats.writer import write_matrix
from analysis.model.collation import Collation, Reading, Unit, Witness
from analysis.model.matrix import Matrix, apply_selection


def generate_random_matrix(
    witness_count: int, unit_count: int, text_template: str = "λόγος{row}{label}"
) -> Matrix:
    states = np.array([0, 1, 2, -2], dtype=np.int16)
    cells = np.random.default_rng(1).choice(states, (unit_count, witness_count), p=[0.7, 0.15, 0.05, 0.1])
    units = (
        Unit(
            f"u{row}",
            f"u{row}",
            tuple(Reading(label, text_template.format(row=row, label=label)) for label in "abc"),
        )
        for row in range(unit_count)
    )
    witnesses = tuple(Witness(f"W{column}") for column in range(witness_count))
    return apply_selection(Collation(witnesses, tuple(units), cells))


def report_cpu_time(label: str, function: Callable[[], object], repeat_count: int) -> object:
    """Print the minimum CPU time of `repeat_count` calls, and return the last result."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.process_time()
        result = function()
        durations.append(time.process_time() - start_time)
    print(f"{label:32}{min(durations):7.3f} s", flush=True)
    return result


def benchmark_typical_sizes() -> None:
    for unit_count, repeat_count in ((800, 5), (8000, 1)):
        matrix = generate_random_matrix(200, unit_count)
        for format_name in ("nexus", "phylip", "tnt", "csv", "xlsx"):
            content = report_cpu_time(
                f"200 x {unit_count} write {format_name}",
                partial(write_matrix, matrix, format_name),
                repeat_count,
            )
            report_cpu_time(
                f"200 x {unit_count} read {format_name}",
                partial(read_sources, [Source(format_name, content)]),
                repeat_count,
            )
            if format_name == "nexus":
                read_with_dendropy = partial(
                    dendropy.StandardCharacterMatrix.get, data=content.decode(), schema="nexus"
                )
                report_cpu_time(f"200 x {unit_count} DendroPy", read_with_dendropy, repeat_count)


def benchmark_size_limits() -> None:
    for format_name, unit_count, text_template in (
        ("csv", 100_000, "{label}"),
        ("csv", 29_000, "λόγος{row}{label}"),
        ("nexus", 100_000, "λόγος{row}{label}"),
        ("tei", 89_000, "λόγος{row}{label}"),
    ):
        content = write_matrix(generate_random_matrix(200, unit_count, text_template), format_name).replace(
            b' st:kind="text"', b""
        )
        with TemporaryDirectory() as directory:
            byte_count = Path(directory, format_name).write_bytes(content)
            del content
            # Use an intermediate process: a direct child would inherit this process's peak RSS.
            command = [
                sys.executable,
                "-c",
                _RESOURCE_USAGE_SCRIPT,
                sys.executable,
                "-m",
                "stemmaweb",
                "inspect",
                format_name,
            ]
            usage_report = subprocess.check_output(command, cwd=directory, text=True).strip()
        print(f"200 x {unit_count} {format_name}, {byte_count / 1e6:.0f} MB: {usage_report}", flush=True)


_RESOURCE_USAGE_SCRIPT = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{usage.ru_utime + usage.ru_stime:.1f} s, peak {usage.ru_maxrss / 1000:.0f} MB")"""

if __name__ == "__main__":
    benchmark_size_limits() if "--limit" in sys.argv else benchmark_typical_sizes()
