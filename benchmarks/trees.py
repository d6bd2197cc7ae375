"""CPU time for consensus and reconstruction on a collation's shortest trees.

python benchmarks/trees.py FILE
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

lazy import dendropy

from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.trees.adams import build_adams_consensus
from analysis.trees.consensus import SplitCounter
from analysis.trees.fit import compute_unit_fits
from analysis.trees.parsimony.engine.pruner import ParsimonyPruner
from analysis.trees.parsimony.preprocessing import prepare_matrix
from analysis.trees.reconstruction import METHOD_LABELS, reconstruct_ancestral_states
from analysis.trees.rogue_witnesses import find_stable_witnesses


def report_cpu_time(title: str, function: Callable[[], object], repeat_count: int = 3) -> None:
    durations = []
    for _ in range(repeat_count):
        start_time = time.process_time()
        function()
        durations.append(time.process_time() - start_time)
    print(f"{title:32}{min(durations):8.3f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--peers", action="store_true", help="Also time DendroPy on 100 trees.")
    args = parser.parse_args()
    matrix = apply_selection(read_files([args.file]).collation)
    result = run_analysis("parsimony", matrix, effort=args.effort)
    codes, sigla, tree = result.store.load_codes(), matrix.sigla, result.load_tree(0)
    print(f"{len(sigla)} witnesses, {len(matrix.units)} units, {len(codes)} trees")

    def compute_consensus_trees() -> None:
        split_counter = SplitCounter(codes, sigla)
        split_counter.build_strict_consensus()
        split_counter.build_majority_consensus()

    report_cpu_time("strict and majority", compute_consensus_trees)
    report_cpu_time("Adams", partial(build_adams_consensus, codes, sigla, sigla[0]))
    pruner = ParsimonyPruner(prepare_matrix(matrix), lambda: None)
    report_cpu_time("unstable witnesses", partial(find_stable_witnesses, codes[::20], pruner))
    for method in METHOD_LABELS:
        report_cpu_time(method.upper(), partial(reconstruct_ancestral_states, tree, matrix, method))
    report_cpu_time("indices of every unit", partial(compute_unit_fits, tree, matrix))
    if args.peers:
        time_peers("\n".join(result.list_newicks()[:100]))


def time_peers(newicks: str) -> None:
    trees = dendropy.TreeList.get(data=newicks, schema="newick", rooting="force-unrooted")
    report_cpu_time("DendroPy majority, 100 trees", trees.consensus, 1)


if __name__ == "__main__":
    main()
