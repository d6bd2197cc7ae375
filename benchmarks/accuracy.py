"""Measure each method's accuracy on simulated traditions: python benchmarks/accuracy.py

Prints two Markdown tables. Each cell is a mean with its standard error.
"""

import argparse
import multiprocessing
import time
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from analysis.framework.runner import run_analysis
from analysis.model.matrix import MISSING, Matrix, apply_selection
from analysis.simulate import Simulation, simulate
from analysis.trees.comparison import build_flow_tree, compute_robinson_foulds, compute_sign_similarity
from analysis.trees.reconstruction import reconstruct_ancestral_states
from analysis.trees.stemma import promote_extant_ancestors
from analysis.trees.tree import Tree

OPTIONS_BY_METHOD: dict[str, dict[str, Any]] = {
    "parsimony": {},
    "compatibility": {},
    "nj": {},
    "upgma": {},
    "bayesian": {"effort": "quick", "runs": 2},
    "flow": {},
}
# (fraction of manuscripts lost, fraction of copies contaminated)
SCENARIOS = [(0, 0), (0.5, 0), (0.8, 0), (0.5, 0.3), (0.5, 0.6), (0.8, 0.6)]


def convert_to_stemma(tree: Tree, matrix: Matrix) -> Tree:
    """Promote each witness on a zero-length branch to its parent node, as the tree viewer does."""
    coverage_by_siglum = dict(
        zip(matrix.sigla, (matrix.states != MISSING).mean(axis=0).tolist(), strict=True)
    )
    return promote_extant_ancestors(
        replace(tree, lengths=reconstruct_ancestral_states(tree, matrix).lengths), coverage_by_siglum
    )[0]


def run_trial(
    scenario: tuple[float, float], seed: int, methods: list[str]
) -> list[tuple[float, float, float]]:
    """Return (sign similarity, normalized Robinson-Foulds distance, CPU seconds) for each method."""
    simulation = simulate(
        Simulation(witnesses=20, units=200, loss=scenario[0], contamination=scenario[1]), seed
    )
    matrix, true_tree = apply_selection(simulation.collation), simulation.to_tree()
    scores = []
    for name in methods:
        start_time = time.process_time()
        result = run_analysis(name, matrix, **OPTIONS_BY_METHOD[name])
        seconds = time.process_time() - start_time
        stemma = (
            build_flow_tree(result.diagrams[0])
            if name == "flow"
            else convert_to_stemma(result.main_tree(), matrix)
        )
        scores.append(
            (
                compute_sign_similarity(true_tree, stemma),
                compute_robinson_foulds(true_tree, stemma).normalized_distance,
                seconds,
            )
        )
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traditions", type=int, default=4, help="For each setting.")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--without", nargs="+", default=[], choices=list(OPTIONS_BY_METHOD))
    args = parser.parse_args()
    methods = [name for name in OPTIONS_BY_METHOD if name not in args.without]
    with multiprocessing.Pool(args.jobs) as pool:
        trials = pool.starmap(run_trial, product(SCENARIOS, range(args.traditions), [methods]), 1)
    scores = np.reshape(trials, (len(SCENARIOS), args.traditions, len(methods), 3))
    for column, title in enumerate(("Average sign similarity, %", "Robinson-Foulds distance, %")):
        print(f"\n{title}\n\n| Lost | Contaminated | {' | '.join(methods)} |")
        print("| ---: " * (2 + len(methods)) + "|")
        for (loss, contamination), scenario_scores in zip(SCENARIOS, 100 * scores[..., column], strict=True):
            cells = (
                f"{method_scores.mean():.0f} ± {method_scores.std(ddof=1) / len(method_scores) ** 0.5:.0f}"
                for method_scores in scenario_scores.T
            )
            print(f"| {loss:.0%} | {contamination:.0%} | {' | '.join(cells)} |")
    print(
        "\nCPU seconds:", dict(zip(methods, scores[..., 2].sum(axis=(0, 1)).round(1).tolist(), strict=True))
    )


if __name__ == "__main__":
    main()
