"""Time the genealogical method, and measure how well it recovers simulated stemmata.

python benchmarks/coherence.py peer COLLATION.xml    against open-cbgm, whose programs must be on PATH
python benchmarks/coherence.py large                 200 witnesses by 8,000 units, simulated
python benchmarks/coherence.py accuracy
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

# Limit BLAS to one core, like open-cbgm. numpy reads this on import.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from analysis.coherence.base import get_cached_comparison
from analysis.coherence.comparison import compare
from analysis.coherence.flow import flow_at
from analysis.coherence.rules import RULE_SETS
from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import Matrix, apply_selection
from analysis.model.selection import Selection
from analysis.simulate import Simulation, simulate

HEAVY_CONTAMINATION_SETTINGS = {"contamination": 0.5, "coincidence": 0.4}


def measure_cpu_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the median CPU time of `repeat_count` calls, including child processes."""

    def read_cpu_clock() -> float:
        child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + child_usage.ru_utime + child_usage.ru_stime

    durations = []
    for _ in range(repeat_count):
        get_cached_comparison.cache_clear()
        start_time = read_cpu_clock()
        function()
        durations.append(read_cpu_clock() - start_time)
    return median(durations)


def time_peer_optimization(directory: str) -> float:
    """Return the CPU time of print_global_stemma between its "Optimizing" and "Finished" lines (Linux)."""
    with subprocess.Popen(
        ["print_global_stemma", "cache.db"], cwd=directory, stdout=subprocess.PIPE
    ) as peer_process:
        ticks = [
            sum(map(int, Path(f"/proc/{peer_process.pid}/stat").read_text().split()[13:15]))
            for line in peer_process.stdout or ()
            if line.startswith((b"Optimizing", b"Finished"))
        ]
    return (ticks[1] - ticks[0]) / os.sysconf("SC_CLK_TCK")


def compare_with_peer(path: Path) -> None:
    if not (shutil.which("populate_db") and shutil.which("print_global_stemma")):
        sys.exit("Put open-cbgm's populate_db and print_global_stemma on PATH.")
    matrix = apply_selection(read_files([str(path)], {}).collation, Selection(declared_only=True))
    with tempfile.TemporaryDirectory() as directory:

        def time_command(*command: object, repeat_count: int = 3) -> float:
            argv = list(map(str, command))
            return measure_cpu_seconds(
                partial(subprocess.run, argv, cwd=directory, check=True, capture_output=True), repeat_count
            )

        def time_stemmarium_command(name: str, format_flag: str) -> float:
            options = ("--rules", "open-cbgm", "--declared-only", format_flag)
            return time_command(sys.executable, "-m", "stemmaweb", name, path, *options)

        pairs_seconds = time_command("populate_db", path, "cache.db", repeat_count=1)
        stemma_seconds = time_command("print_global_stemma", "cache.db")
        optimization_seconds = median(time_peer_optimization(directory) for _ in range(3))
        solve_substemmata = partial(run_analysis, "substemmata", matrix, rules="open-cbgm")
        for task, peer_seconds, stemmarium_seconds in (
            ("all pairs, whole process", pairs_seconds, time_stemmarium_command("coherence", "--csv")),
            ("global stemma once loaded", optimization_seconds, measure_cpu_seconds(solve_substemmata, 5)),
            (
                "the same without alternatives",
                optimization_seconds,
                measure_cpu_seconds(partial(solve_substemmata, alternatives=0), 5),
            ),
            (
                "from the file to the global stemma",
                pairs_seconds + stemma_seconds,
                time_stemmarium_command("substemmata", "--json"),
            ),
        ):
            print(
                f"{task}: open-cbgm {peer_seconds:.2f} s, Stemmarium {stemmarium_seconds:.2f} s, "
                f"{peer_seconds / stemmarium_seconds:.1f}x"
            )


def time_large_matrix(matrix: Matrix, rules: str) -> None:
    pairs_seconds = measure_cpu_seconds(partial(compare, matrix, RULE_SETS[rules]), 3)
    comparison, collation = compare(matrix, RULE_SETS[rules]), matrix.collation
    edited_collation = replace(
        collation, units=(collation.units[0]._replace(stemma=None), *collation.units[1:])
    )
    edit_seconds = measure_cpu_seconds(lambda: flow_at(comparison.updated(edited_collation), 0), 5)
    start_time, results = time.perf_counter(), []
    stemma_seconds = measure_cpu_seconds(
        lambda: results.append(run_analysis("substemmata", matrix, jobs=2, rules=rules))
    )
    substemmata = results[0].substemmata.values()
    print(
        f"  {rules}: all pairs {pairs_seconds:.2f} s; one edit and its flow {edit_seconds * 1000:.0f} ms; "
        f"global stemma {stemma_seconds:.1f} s "
        f"({time.perf_counter() - start_time:.1f} s on the clock with two workers), "
        f"{sum(substemma.proved for substemma in substemmata)} of {len(substemmata)} proved",
        flush=True,
    )


def benchmark_large_tradition(rule_names: Sequence[str], is_heavy: bool) -> None:
    settings = Simulation(witnesses=200, units=8000, **(HEAVY_CONTAMINATION_SETTINGS if is_heavy else {}))
    matrix = apply_selection(simulate(settings, 11).collation)
    for rules in rule_names:
        time_large_matrix(matrix, rules)
    for name, usage_scope in (("main process", resource.RUSAGE_SELF), ("worker", resource.RUSAGE_CHILDREN)):
        print(f"peak memory of the {name}: {resource.getrusage(usage_scope).ru_maxrss / 1024:.0f} MB")


def count_recovered_edges(settings: Simulation, rules: str, seed: int) -> Counter[str]:
    simulation = simulate(settings, seed)
    substemmata = run_analysis(
        "substemmata", apply_selection(simulation.collation), rules=rules, alternatives=0
    ).substemmata
    ancestors, counts = simulation.ancestors(), Counter[str]()
    for manuscript in simulation.manuscripts:
        if not manuscript.lost:
            inferred_ancestors = set(substemmata[manuscript.siglum].ancestors)
            for kind, true_sources in (
                ("exemplars", {manuscript.exemplar}),
                ("sources", set(manuscript.sources)),
            ):
                counts[kind] += len(true_sources & substemmata.keys())
                counts[f"{kind} found"] += len(true_sources & inferred_ancestors)
            counts["arrows"] += len(inferred_ancestors)
            counts["arrows found"] += len(inferred_ancestors & ancestors[manuscript.siglum])
    return counts


def benchmark_accuracy(rule_names: Sequence[str]) -> None:
    print(
        "lost, contaminated, rules: surviving exemplars; surviving second sources; arrows from true ancestors"
    )
    for loss, contamination in ((0, 0.1), (0, 0.3), (0.5, 0.1), (0.5, 0.3)):
        settings = Simulation(witnesses=50, units=800, loss=loss, contamination=contamination)
        for rules in rule_names:
            counts = sum(
                (count_recovered_edges(settings, rules, seed) for seed in range(1, 11)), Counter[str]()
            )
            cells = (
                f"{counts[f'{kind} found']} of {counts[kind]} ({counts[f'{kind} found'] / counts[kind]:.0%})"
                for kind in ("exemplars", "sources", "arrows")
            )
            print(f"| {loss:.0%} | {contamination:.0%} | {rules} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=("peer", "large", "accuracy"))
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--rules", nargs="+", choices=RULE_SETS, default=list(RULE_SETS))
    parser.add_argument("--heavy", action="store_true", help="With much contamination and coincidence.")
    args = parser.parse_args()
    if args.task == "peer":
        compare_with_peer(args.file.resolve() if args.file else parser.error("Name a TEI collation."))
    elif args.task == "large":
        benchmark_large_tradition(args.rules, args.heavy)
    else:
        benchmark_accuracy(args.rules)
