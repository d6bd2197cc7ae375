"""Compare NeighborNet with phangorn, and evaluate the contamination tests, on simulated traditions.

python benchmarks/networks.py speed | phangorn | alarms | power. The second needs Rscript on PATH.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from analysis.core.arrays import FloatArray
from analysis.framework.runner import run_analysis
from analysis.model.matrix import Matrix, apply_selection
from analysis.networks.neighbornet import compute_neighbor_net
from analysis.networks.weights import fit_splits
from analysis.simulate import Simulation, simulate
from analysis.trees.distance.measuring import distance_matrix

PHANGORN_SCRIPT = """suppressMessages(library(phangorn))
for (file in commandArgs(TRUE)) {
  d <- as.matrix(read.table(file)); rownames(d) <- colnames(d) <- seq_len(nrow(d)) - 1
  seconds <- system.time(s <- neighborNet(as.dist(d))$splits)
  cat(seconds[1] + seconds[2], "|", attr(s, "labels")[attr(s, "cycle")], "|", attr(s, "weights"), "\\n")
}"""
PHANGORN_CPU_SECONDS = 10
TRIAL_COUNT = 500
UNCONTAMINATED_SETTINGS = {"witnesses": 20, "units": 400, "contamination": 0}


def simulate_matrix(seed: int, **settings: float) -> Matrix:
    return apply_selection(simulate(Simulation.from_values(settings), seed).collation)


def benchmark_speed() -> None:
    run_analysis("conflicts", simulate_matrix(1))
    for witness_count, unit_count in (150, 800), (200, 8000), (600, 400):
        matrix = simulate_matrix(1, witnesses=witness_count, units=unit_count)
        for name in "neighbornet", "conflicts", "exemplars":
            start_time = time.process_time()
            run_analysis(name, matrix)
            print(
                f"{witness_count} x {unit_count}  {name:12}{time.process_time() - start_time:7.2f} s",
                flush=True,
            )


def run_phangorn(distance_matrices: list[FloatArray]) -> list[list[list[float]]]:
    with tempfile.TemporaryDirectory() as directory:
        files = [str(Path(directory, f"{index}.txt")) for index in range(len(distance_matrices))]
        for file, distances in zip(files, distance_matrices, strict=True):
            np.savetxt(file, distances)
        Path(directory, "net.R").write_text(PHANGORN_SCRIPT)
        output = subprocess.check_output(
            ["Rscript", f"{directory}/net.R", *files],
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (PHANGORN_CPU_SECONDS,) * 2),
        )
    return [[[*map(float, part.split())] for part in line.split("|")] for line in output.splitlines()]


def compare_with_phangorn() -> None:
    distance_matrices = [
        distance_matrix(simulate_matrix(seed, witnesses=12, units=300, contamination=0.4)).values
        for seed in range(20)
    ]
    match_count, max_difference = 0, 0.0
    for distances, (_, order, weights) in zip(
        distance_matrices, run_phangorn(distance_matrices), strict=True
    ):
        circular_order = np.array(order, dtype=int)
        peer_weights = np.sort(weights + [0] * 66)[-66:]
        stemmarium_weights = [split.weight for split in compute_neighbor_net(distances)[1]]
        match_count += np.allclose(np.sort(stemmarium_weights + [0] * 66)[-66:], peer_weights, atol=1e-6)
        refitted_weights = fit_splits(distances[np.ix_(circular_order, circular_order)])[2].tolist()
        max_difference = max(
            max_difference, np.abs(np.sort(refitted_weights + [0] * 66)[-66:] - peer_weights).max()
        )
    print(
        f"The same splits in {match_count} of 20; "
        f"on phangorn's circle, weights differ by at most {max_difference:.1g}"
    )
    for witness_count in 50, 150:
        distances = distance_matrix(simulate_matrix(1, witnesses=witness_count, units=800)).values
        start_time = time.process_time()
        compute_neighbor_net(distances)
        print(
            f"{witness_count} witnesses: {time.process_time() - start_time:.3f} s; phangorn ",
            end="",
            flush=True,
        )
        try:
            print(f"{run_phangorn([distances])[0][0][0]:.1f} s")
        except subprocess.CalledProcessError as error:
            print(
                f"ended with code {error.returncode}; -9 is its limit of {PHANGORN_CPU_SECONDS} CPU seconds"
            )


def inject_exemplar_shift(matrix: Matrix, rng: np.random.Generator) -> tuple[Matrix, str, int]:
    """Make one witness a copy, with 2% errors, of one exemplar and then of another.

    Returns:
        The modified matrix, the copy's siglum, and the index of the first unit after the shift.
    """
    unit_count, witness_count = matrix.states.shape
    copy_column, first_exemplar, second_exemplar = rng.choice(witness_count, 3, replace=False)
    shift_index = int(rng.integers(unit_count // 5, 4 * unit_count // 5))
    cells = matrix.collation.cells.copy()
    cells[:, copy_column] = np.concatenate(
        [cells[:shift_index, first_exemplar], cells[shift_index:, second_exemplar]]
    )
    for row in np.flatnonzero(rng.random(unit_count) < 0.02):
        cells[row, copy_column] = rng.integers(len(matrix.units[row].readings))
    return apply_selection(replace(matrix.collation, cells=cells)), matrix.sigla[copy_column], shift_index


def measure_false_positives(lacuna_rate: float) -> None:
    exemplar_positives = conflict_positives = 0
    first_seed = round(100_000 * lacuna_rate)
    for seed in range(first_seed, first_seed + TRIAL_COUNT):
        matrix = simulate_matrix(seed, lacunae=lacuna_rate, **UNCONTAMINATED_SETTINGS)
        exemplar_positives += bool(
            run_analysis("exemplars", matrix, seed=seed, permutations=99).significant_findings
        )
        conflict_positives += bool(
            run_analysis("conflicts", matrix, seed=seed, permutations=99).breakpoint_unit
        )
    print(
        f"Lacunae {lacuna_rate:.0%}: false alarms in {TRIAL_COUNT}: "
        f"exemplars {exemplar_positives}, conflicts {conflict_positives}"
    )


def measure_power() -> None:
    detected_count = localized_count = matrix_detected_count = 0
    for seed in range(100):
        matrix, siglum, shift_index = inject_exemplar_shift(
            simulate_matrix(seed, **UNCONTAMINATED_SETTINGS), np.random.default_rng(seed)
        )
        findings = run_analysis("exemplars", matrix, permutations=199).significant_findings
        detected_indices = [
            change.place for finding in findings if finding.witness == siglum for change in finding.changes
        ]
        detected_count += bool(detected_indices)
        localized_count += any(
            abs(index - shift_index) <= 0.05 * len(matrix.units) for index in detected_indices
        )
        matrix_detected_count += bool(run_analysis("conflicts", matrix, permutations=99).breakpoint_unit)
    print(
        f"Of 100 planted changes: {detected_count} found, {localized_count} within 5% of the text; "
        f"the matrix shows {matrix_detected_count}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["speed", "phangorn", "alarms", "power"])
    parser.add_argument("--lacunae", type=float, default=0.03, help="For alarms.")
    args = parser.parse_args()
    {
        "speed": benchmark_speed,
        "phangorn": compare_with_phangorn,
        "alarms": lambda: measure_false_positives(args.lacunae),
        "power": measure_power,
    }[args.task]()
