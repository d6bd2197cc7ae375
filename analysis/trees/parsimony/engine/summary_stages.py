"""The stages that compute branch lengths and consensus trees from the collected trees."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from analysis.core.progress import Monitor
from analysis.framework.declaration import Json, Problem
from analysis.trees.consensus import SplitCounter
from analysis.trees.parsimony.engine import plateau
from analysis.trees.parsimony.engine.pruner import ParsimonyPruner
from analysis.trees.parsimony.engine.search import create_rng
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.parsimony.preprocessing import prepare_matrix
from analysis.trees.rogue_witnesses import find_stable_witnesses
from analysis.trees.store import TreeCodes, pack_array, pack_lengths, pack_weak_flags, unpack_codes


def measure_branch_lengths(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    prepared_matrix = prepare_matrix(problem.matrix)
    workspace = Workspace(prepared_matrix.full_data, create_rng(0))
    # FORK and WEAK_FORK are negative, so they index the two appended zeros.
    terminal_steps = np.append(prepared_matrix.terminal_steps, [0, 0])
    lengths = []
    for index, block in enumerate(part["blocks"]):
        monitor(index / len(part["blocks"]), note="Measuring branches")
        codes = _unpack_trees(problem, [block])
        steps = np.empty(codes.shape)
        plateau.measure_branches(workspace.state, codes, steps)
        lengths.append(pack_lengths((steps + terminal_steps[codes]) * float(prepared_matrix.weight_scale)))
    return {"lengths": lengths}


def build_consensus(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    monitor(0, note="Making the consensus")
    split_counter = SplitCounter(_unpack_trees(problem, part["blocks"]), problem.matrix.sigla)
    strict_consensus = split_counter.build_strict_consensus(
        extra_codes=_unpack_trees(problem, part["others"])
    )
    return {"strict": asdict(strict_consensus), "majority": asdict(split_counter.build_majority_consensus())}


def find_unstable_witnesses(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    return {
        "kept": find_stable_witnesses(
            _unpack_trees(problem, part["sample"]), _create_pruner(problem, monitor)
        ).tolist()
    }


def prune_trees(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    """Prune the unstable witnesses; return the strict consensus and, if stored, the weak branch flags."""
    pruner, witness_mask = _create_pruner(problem, monitor), np.array(part["kept"])
    codes = (pruner.prune_and_probe if part["probing"] else pruner.prune_and_collapse)(
        _unpack_trees(problem, part["blocks"]), witness_mask
    )
    consensus_code = SplitCounter(
        codes, np.array(problem.matrix.sigla)[witness_mask].tolist()
    ).build_strict_code()
    return {
        "shared": pack_array(consensus_code, "<i2"),
        "weak": pack_weak_flags(codes) if part["stored"] else None,
    }


def _unpack_trees(problem: Problem[ParsimonyOptions], blocks: Sequence[str]) -> TreeCodes:
    return unpack_codes(blocks, len(problem.matrix.sigla))


def _create_pruner(problem: Problem[ParsimonyOptions], monitor: Monitor) -> ParsimonyPruner:
    heartbeat = partial(monitor, 0, note="Looking for unstable witnesses")
    return ParsimonyPruner(prepare_matrix(problem.matrix, problem.parameters), heartbeat)
