"""CPU time of the distance, compatibility and Bayesian methods, against phangorn and MrBayes on PATH.

python benchmarks/tree_methods.py nj
python benchmarks/tree_methods.py compatibility FILE...
python benchmarks/tree_methods.py bayesian FILE
"""

import argparse
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from analysis.formats.reader import read_files
from analysis.framework.registry import find_analysis
from analysis.framework.runner import run_analysis
from analysis.model.collation import Collation, Reading, Unit, Witness
from analysis.model.matrix import Matrix, apply_selection
from analysis.model.selection import Selection
from analysis.trees.bayesian.binary_encoding import encode_binary_columns
from analysis.trees.bayesian.convergence import compute_ess_and_r_hat
from analysis.trees.distance.clustering import build_distance_tree
from analysis.trees.distance.measuring import distance_matrix

PHANGORN_SCRIPT = """
suppressMessages(library(phangorn))
d <- as.dist(as.matrix(read.table(commandArgs(TRUE)[1])))
for (method in c(NJ, upgma)) {
  method(d)
  cat(system.time(for (i in 1:20) method(d))[["user.self"]] / 20, "")
}
"""

MRBAYES_TEMPLATE = """#NEXUS
begin data; dimensions ntax={tips} nchar={columns}; format datatype=restriction missing=?; matrix
{rows}
; end;
begin mrbayes; set autoclose=yes nowarn=yes seed=1 swapseed=1;
lset coding=noabsencesites rates=gamma; prset statefreqpr=fixed(empirical);
mcmc nruns=2 nchains=1 ngen={generations} samplefreq=100 printfreq=100000 diagnfreq=100000 filename=out; end;
"""


def measure_cpu_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    start_time = time.process_time()
    for _ in range(repeat_count):
        function()
    return (time.process_time() - start_time) / repeat_count


def simulate_random_copying(witness_count: int, unit_count: int) -> Matrix:
    """Simulate witnesses that each copy an earlier one and resample 5% of its readings."""
    rng, cells = np.random.default_rng(1), np.zeros((unit_count, witness_count), dtype=np.int16)
    for copy_column in range(1, witness_count):
        exemplar = cells[:, rng.integers(copy_column)]
        cells[:, copy_column] = np.where(
            rng.random(unit_count) < 0.05, rng.integers(3, size=unit_count), exemplar
        )
    units = tuple(Unit(f"u{n}", f"u{n}", tuple(map(Reading, "abc"))) for n in range(unit_count))
    return apply_selection(Collation(tuple(Witness(f"w{n}") for n in range(witness_count)), units, cells))


def time_distances(directory: Path) -> None:
    for witness_count in 150, 600:
        matrix = simulate_random_copying(witness_count, 400)
        distances = distance_matrix(matrix, corrected=True).values
        run_analysis("nj", matrix)
        nj_seconds, upgma_seconds = (
            measure_cpu_seconds(partial(build_distance_tree, distances, rooted=rooted), 20)
            for rooted in (False, True)
        )
        total_seconds = measure_cpu_seconds(partial(run_analysis, "nj", matrix), 5)
        print(
            f"{witness_count} witnesses: NJ {nj_seconds:.4f} s, UPGMA {upgma_seconds:.4f} s; "
            f"readings to NJ tree {total_seconds:.4f} s"
        )
        if shutil.which("Rscript"):
            np.savetxt(directory / "distances", distances)
            (directory / "peer.R").write_text(PHANGORN_SCRIPT)
            output = subprocess.check_output(["Rscript", "peer.R", "distances"], cwd=directory, text=True)
            print("  phangorn: NJ {} s, UPGMA {} s".format(*output.split()))


def time_compatibility(matrix: Matrix) -> None:
    for seed in 1, 2, 3:
        start_time = time.process_time()
        result = run_analysis("compatibility", matrix, seed=seed)
        print(
            f"  score {result.score:g}, bound {result.bound:g}, {time.process_time() - start_time:.2f} s",
            flush=True,
        )


def time_bayesian(matrix: Matrix, directory: Path, generation_count: int) -> None:
    start_time = time.process_time()
    result = run_analysis("bayesian", matrix, runs=2, effort="quick", until_converged=False)
    report_ess_rates(
        "ours", time.process_time() - start_time, [estimate.ess for estimate in result.convergence.estimates]
    )
    if not shutil.which("mb"):
        return
    columns = encode_binary_columns(matrix)
    table = np.repeat(
        columns.patterns[: columns.observed_count], columns.counts[: columns.observed_count].astype(int), 0
    )
    rows = "\n".join(f"w{n} {''.join(row)}" for n, row in enumerate(np.array(list("01?"))[table.T]))
    commands = MRBAYES_TEMPLATE.format(
        tips=table.shape[1], columns=len(table), rows=rows, generations=generation_count
    )
    (directory / "run.nex").write_text(commands)
    start_seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run(
        ["mb", "run.nex"], cwd=directory, check=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    elapsed_seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start_seconds
    traces = np.array([np.loadtxt(directory / f"out.run{run}.p", skiprows=2) for run in (1, 2)])
    post_burn_in = traces[:, traces.shape[1] // 4 :]
    report_ess_rates(
        "MrBayes",
        elapsed_seconds,
        [compute_ess_and_r_hat(post_burn_in[..., column])[0] for column in (1, 3, 4)],
    )


def report_ess_rates(name: str, elapsed_seconds: float, effective_sizes: list[float]) -> None:
    rates = "log-likelihood {:.1f}, tree length {:.1f}, shape {:.1f}".format(
        *(size / elapsed_seconds for size in effective_sizes)
    )
    print(f"  {name}: {elapsed_seconds:.1f} s; ESS a second: {rates}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("method", choices=["nj", "compatibility", "bayesian"])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--generations", type=int, default=200_000, help="For each of MrBayes's two runs.")
    args = parser.parse_args()
    find_analysis(args.method).warm_up()
    with tempfile.TemporaryDirectory() as directory:
        if args.method == "nj":
            time_distances(Path(directory))
        for file in args.files:
            matrix = apply_selection(read_files([file]).collation, Selection(unweighted=True))
            print(f"{Path(file).name}: {len(matrix.sigla)} x {len(matrix.units)}")
            if args.method == "bayesian":
                time_bayesian(matrix, Path(directory), args.generations)
            else:
                time_compatibility(matrix)


if __name__ == "__main__":
    main()
