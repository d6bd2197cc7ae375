"""Median CPU time to reach the best known length on one core, compared with the peers on PATH.

    python benchmarks/parsimony.py DIRECTORY [NAME ...] [--seeds 5] [--ratio 10] [--no-peers]

DIRECTORY holds NEXUS matrices. For one not in BEST_KNOWN_LENGTHS, the target is our default search's length.
Our time covers packing the matrix, the search and building the result. It excludes reading the file and
loading the kernels, as the times of TreeSearch and phangorn exclude starting R. MPBoot's time covers its
whole process. A peer is stopped at `--ratio` times our median, rounded up to whole seconds.
"""

import argparse
import math
import re
import resource
import shutil
import statistics
import string
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import Matrix, apply_selection
from analysis.trees.parsimony import ANALYSIS

BEST_KNOWN_LENGTHS = {
    "ie_screened": 3616,
    "ephesians": 228,
    "3john": 531,
    # The best that a peer has reached. Ours reaches 3917 in longer searches.
    "mark_intf": 3919,
    "Zhu2013": 624,
    "Zanol2014": 1261,
    "zilla": 16218,
}

R_PREAMBLE = """
suppressMessages(library(phangorn))
args <- commandArgs(TRUE)
cells <- as.matrix(read.table(args[1], row.names = 1, colClasses = "character"))
data <- phyDat(cells, type = "USER", levels = setdiff(unique(c(cells)), "?"), ambiguity = "?")
target <- as.numeric(args[2]); set.seed(as.integer(args[3])); timeout <- as.numeric(args[4])
get_elapsed <- function() sum(proc.time()[1:2]) - start
check_length <- function(length) {
    if (get_elapsed() > timeout) quit()
    if (length <= target) { cat(get_elapsed()); quit() }
}
"""
# One ratchet iteration at a time would restart too often; five keeps the overshoot small.
PHANGORN_SCRIPT = """
start <- sum(proc.time()[1:2])
tree <- random.addition(data)
repeat {
    check_length(parsimony(tree, data))
    tree <- pratchet(data, start = tree, minit = 5, maxit = 5, trace = 0, all = FALSE)
}
"""
# The C++ search of its cpp-search branch, which reports after each phase of a replicate.
TREESEARCH_SCRIPT = """
library(TreeSearch)
report_progress <- function(info)
    check_length(min(Filter(function(x) x > 0, c(info$best_score, info$phase_score, Inf))))
start <- sum(proc.time()[1:2])
MaximizeParsimony(data, maxReplicates = 1e5, targetHits = 1e5, verbosity = 0,
                  progressCallback = report_progress)
"""
# Enough CPU time for R to start and read a matrix.
R_STARTUP_SECONDS = 4

# (matrix, target_length, seed, timeout) -> CPU seconds to reach the target, or infinity.
type Timer = Callable[[Matrix, float, int, float], float]


def time_stemmarium(matrix: Matrix, target_length: float, seed: int, timeout: float) -> float:
    start_time = time.process_time()
    # Copy the matrix, so that no run reuses the packed data cached by the previous one.
    result = run_analysis("parsimony", replace(matrix), seed=seed, stop_at=target_length)
    return time.process_time() - start_time if result.length <= target_length else math.inf


def time_r_search(
    search_script: str, matrix: Matrix, target_length: float, seed: int, timeout: float
) -> float:
    with tempfile.TemporaryDirectory() as directory:
        table_path, script_path = Path(directory, "cells.txt"), Path(directory, "search.R")
        table_path.write_text(
            _format_matrix_rows(matrix, [*map(str, range(matrix.states.max() + 1)), "?"], " ")
        )
        script_path.write_text(R_PREAMBLE + search_script)
        command = ["Rscript", script_path, table_path, str(target_length), str(seed), str(timeout)]
        process = subprocess.run(
            command,
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=_make_cpu_limiter(timeout + R_STARTUP_SECONDS),
        )
    if process.returncode > 0:
        raise RuntimeError(process.stderr)
    return float(process.stdout or math.inf)


def time_mpboot(matrix: Matrix, target_length: float, seed: int, timeout: float) -> float:
    sequence_type, symbols = (
        ("DNA", "ACGT") if matrix.states.max() < 4 else ("MORPH", string.digits + string.ascii_uppercase)
    )
    start_seconds = _get_child_cpu_seconds()
    has_reached_target = False
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "cells.phy")
        path.write_text(
            f"{len(matrix.sigla)} {len(matrix.units)}\n{_format_matrix_rows(matrix, [*symbols, '-'], '')}"
        )
        command = ["mpboot", "-s", path, "-st", sequence_type, "-seed", str(seed), "-numstop", "1000000"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, preexec_fn=_make_cpu_limiter(timeout)
        ) as process:
            for line in process.stdout or ():
                score_match = re.search(r"(?i)(?:BETTER TREE FOUND at iteration \d+|score): -?(\d+)", line)
                if score_match and int(score_match[1]) <= target_length:
                    has_reached_target = True
                    process.kill()
                    break
    if process.returncode > 0:
        raise RuntimeError("MPBoot failed.")
    return _get_child_cpu_seconds() - start_seconds if has_reached_target else math.inf


def _make_cpu_limiter(seconds: float) -> Callable[[], None]:
    """Limit CPU time rather than wall time, so that machine load does not penalize a peer."""
    return partial(resource.setrlimit, resource.RLIMIT_CPU, (math.ceil(seconds),) * 2)


def _find_peer_timers() -> dict[str, Timer]:
    peers: dict[str, Timer] = {"MPBoot": time_mpboot} if shutil.which("mpboot") else {}
    for package, search_script in (("TreeSearch", TREESEARCH_SCRIPT), ("phangorn", PHANGORN_SCRIPT)):
        command = ["Rscript", "-e", f"find.package('{package}')"]
        if (
            shutil.which("Rscript")
            and not subprocess.run(command, capture_output=True, check=False).returncode
        ):
            peers[package] = partial(time_r_search, search_script)
    return peers


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _format_matrix_rows(matrix: Matrix, symbols: list[str], separator: str) -> str:
    """`symbols[-1]` encodes missing and ambiguous cells, which can only make a peer's target easier."""
    return "".join(
        f"w{witness} {separator.join(symbols[max(state, -1)] for state in states)}\n"
        for witness, states in enumerate(matrix.states.T.tolist())
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--ratio", type=float, default=10)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()

    timers = {"stemmarium": time_stemmarium} | ({} if arguments.no_peers else _find_peer_timers())
    assert ANALYSIS.warm_up
    ANALYSIS.warm_up()
    for path in sorted(arguments.directory.glob("*.nex")):
        if arguments.names and path.stem not in arguments.names:
            continue
        matrix = apply_selection(read_files([path]).collation)
        target_length = BEST_KNOWN_LENGTHS.get(path.stem) or run_analysis("parsimony", matrix).length
        timeout = math.inf
        for name, timer in timers.items():
            durations: list[float] = []
            # Once most seeds have missed the target, the rest cannot change the median.
            while len(durations) < arguments.seeds and 2 * durations.count(math.inf) <= arguments.seeds:
                durations.append(timer(matrix, target_length, len(durations) + 1, timeout))
            median = statistics.median(durations)
            median_text = f"{median:.3f} s" if median < math.inf else f"over {timeout:g} s"
            success_text = f"{sum(map(math.isfinite, durations))} of {len(durations)} reached"
            print(f"{path.stem:20}{target_length:>8}  {name:12}{median_text:>10}  {success_text}", flush=True)
            if timer is time_stemmarium:
                timeout = math.ceil(arguments.ratio * min(median, 60))


if __name__ == "__main__":
    main()
