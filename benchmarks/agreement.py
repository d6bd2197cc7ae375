"""Time agreement on simulated traditions with 20% of cells missing: `python benchmarks/agreement.py`.

It also times the distance matrices of phangorn and teiphy, if Rscript and teiphy are on PATH.
Each figure is the CPU time of the counting alone, excluding start-up and parsing.
"""

import os
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

# Limit BLAS to one core. numpy reads this on import.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from analysis.agreement.counting import AgreementCounts, count_pairs
from analysis.agreement.pair_tests import compute_pair_tests
from analysis.agreement.probability import compute_agreement_probabilities
from analysis.agreement.significance import simulate_agreements
from analysis.formats import tei
from analysis.framework.runner import run_analysis
from analysis.model.collation import MissingReason
from analysis.model.matrix import Matrix, apply_selection
from analysis.simulate import Simulation, simulate

PHANGORN_SCRIPT = """
suppressMessages(library(phangorn))
cells <- as.matrix(read.table(commandArgs(TRUE)[1], row.names = 1, colClasses = "character"))
data <- phyDat(cells, type = "USER", levels = setdiff(unique(c(cells)), "-1"), ambiguity = "-1")
timing <- system.time(differences <- dist.hamming(data, ratio = FALSE))
cat(sum(timing[1:2]), sum(differences))
"""
TEIPHY_SCRIPT = """
import sys, time
from lxml import etree
from teiphy import Collation
collation = Collation(etree.parse(sys.argv[1]), missing_reading_types=["lac"])
start = time.process_time()
differences, _ = collation.to_distance_matrix()
print(time.process_time() - start, differences.sum() // 2)
"""
# Beyond this many cells, teiphy takes minutes.
MAX_TEIPHY_CELLS = 160_000


def simulate_matrix(witness_count: int, unit_count: int) -> Matrix:
    """Drop cells independently, so that no two pairs of witnesses share the same set of units."""
    collation = simulate(Simulation(witnesses=witness_count, units=unit_count, lacunae=0), seed=1).collation
    missing_mask = np.random.default_rng(1).random(collation.cells.shape) < 0.2
    return apply_selection(
        replace(collation, cells=np.where(missing_mask, np.int16(MissingReason.LACUNA), collation.cells))
    )


def report_cpu_time(label: str, function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    seconds = time.process_time() - start_time
    print(f"  {label:36} {seconds:7.3f} s", flush=True)
    return seconds


def build_peer_commands(matrix: Matrix, directory: Path) -> dict[str, list[str]]:
    commands = {}
    if shutil.which("Rscript"):
        sigla = np.array(matrix.sigla)[:, None]
        np.savetxt(table_path := directory / "cells.txt", np.hstack([sigla, matrix.states.T]), fmt="%s")
        commands["phangorn"] = ["Rscript", "-e", PHANGORN_SCRIPT.strip().replace("\n", "; "), str(table_path)]
    if (teiphy_path := shutil.which("teiphy")) and matrix.states.size <= MAX_TEIPHY_CELLS:
        (path := directory / "collation.xml").write_bytes(tei.write_tei(matrix.collation))
        commands["teiphy"] = [
            str(Path(teiphy_path).resolve().with_name("python")),
            "-c",
            TEIPHY_SCRIPT,
            str(path),
        ]
    return commands


def report_peers(matrix: Matrix, pair_counts: AgreementCounts, stemmarium_seconds: float) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for name, command in build_peer_commands(matrix, Path(directory)).items():
            process = subprocess.run(command, capture_output=True, text=True, check=False)
            if process.returncode:
                print(f"    {name} failed: {process.stderr.strip()[-200:]}")
                continue
            seconds, difference_count = map(float, process.stdout.split()[-2:])
            verdict = (
                "equal"
                if difference_count == (pair_counts.shared - pair_counts.agree).sum() // 2
                else "UNEQUAL"
            )
            ratio = seconds / stemmarium_seconds
            print(f"    {name:34} {seconds:7.3f} s, {ratio:,.1f}x; total of differences {verdict}")


def main() -> None:
    for witness_count, unit_count in ((200, 800), (200, 8000), (600, 400)):
        print(f"{witness_count} witnesses, {unit_count} units")
        matrix = simulate_matrix(witness_count, unit_count)
        extant_mask, probabilities = matrix.states >= 0, compute_agreement_probabilities(matrix.attestation)
        pair_counts = count_pairs(matrix.states)
        report_peers(
            matrix, pair_counts, report_cpu_time("agreement matrix", partial(count_pairs, matrix.states))
        )
        report_cpu_time(
            "every pair's p-value and threshold",
            partial(compute_pair_tests, extant_mask, probabilities, pair_counts, 0.95),
        )
        report_cpu_time(
            "100,000 Monte Carlo pairs", partial(simulate_agreements, matrix.attestation.tolist(), 100_000, 1)
        )
        for name in ("agreement", "groups", "profile"):
            report_cpu_time(f"the whole of `{name}`", partial(run_analysis, name, matrix))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
