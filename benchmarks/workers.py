"""Wall-clock time and memory of parsimony commands on one worker and two. It needs two idle cores.

    python benchmarks/workers.py 3john.nex [--large]

Each figure is for a whole command, including start-up and output. --large adds simulated traditions
of 600 x 400 and 200 x 8,000, which take some minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.trees.adams import build_adams_consensus


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    # Peak RSS of the largest process.
    megabytes: float


def run_command(*arguments: str | Path) -> ResourceUsage:
    start_time = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "stemmaweb", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(process.returncode)
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return ResourceUsage(time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, megabytes)


def compare_worker_counts(title: str, *arguments: str | Path) -> None:
    serial_usage, parallel_usage = (run_command(*arguments, "--jobs", worker_count) for worker_count in "12")
    speed_up = serial_usage.wall_seconds / parallel_usage.wall_seconds
    timings = (
        f"{serial_usage.wall_seconds:8.1f} s{parallel_usage.wall_seconds:8.1f} s"
        f"{speed_up:9.2f}{serial_usage.cpu_seconds:8.1f} s"
    )
    print(f"{title:30}{timings}{serial_usage.megabytes:7.0f} MB", flush=True)


def time_three_consensus_trees(path: Path) -> None:
    start_time = time.perf_counter()
    result = run_analysis("parsimony", apply_selection(read_files([path]).collation))
    build_adams_consensus(result.store.load_codes(), result.store.sigla, result.store.sigla[0])
    seconds = time.perf_counter() - start_time
    print(
        f"{result.tree_count:,} trees with strict, majority and Adams consensus, one worker: {seconds:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    # Compile the kernels, unless they are cached.
    run_command("parsimony", args.file, "--time-limit", "0.01")
    time_three_consensus_trees(args.file)
    print(f"{'':30}{'1 worker':>10}{'2 workers':>10}{'speed-up':>9}{'CPU, 1':>10}{'memory, 1':>10}")
    compare_worker_counts("Default search", "parsimony", args.file)
    compare_worker_counts("100,000 trees", "parsimony", args.file, "--max-trees", "100000")
    compare_worker_counts("1,000 bootstrap replicates", "bootstrap", args.file)
    with tempfile.TemporaryDirectory() as directory:
        for witness_count, unit_count in (("600", "400"), ("200", "8000")) if args.large else ():
            path = Path(directory, "simulated.xml")
            run_command("simulate", "--witnesses", witness_count, "--units", unit_count, "-o", path)
            compare_worker_counts(f"Simulated {witness_count} x {unit_count}", "parsimony", path)


if __name__ == "__main__":
    main()
