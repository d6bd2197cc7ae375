"""Assembly of a `ParsimonyResult` from the outcomes of all stages."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import compress

import numpy as np
from pydantic import TypeAdapter

from analysis.core.progress import Monitor
from analysis.framework.declaration import Json, Problem
from analysis.model.matrix import Matrix
from analysis.trees.consensus import SplitCounter
from analysis.trees.parsimony.bit_packing import pack_characters
from analysis.trees.parsimony.characters import CharacterMatrix
from analysis.trees.parsimony.constraints import format_group, parse_constraints
from analysis.trees.parsimony.engine import plateau
from analysis.trees.parsimony.engine.collection_stages import find_shortest_trees
from analysis.trees.parsimony.engine.collector import TreeCollector
from analysis.trees.parsimony.engine.search import create_rng
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.parsimony.planner import SearchStatus, filter_by_stage, remove_constraints
from analysis.trees.parsimony.preprocessing import prepare_matrix
from analysis.trees.parsimony.result import ConstraintCost, ParsimonyResult, has_group_frequencies
from analysis.trees.parsimony.time_budget import compute_active_seconds, compute_deadline
from analysis.trees.rogue_witnesses import ReducedConsensus, build_reduced_consensus
from analysis.trees.store import TreeBlock, TreeStore, unpack_codes
from analysis.trees.tree import Tree

_TREE_ADAPTER = TypeAdapter(Tree)


def build_result(
    problem: Problem[ParsimonyOptions], outcomes: Sequence[Json], monitor: Monitor
) -> ParsimonyResult:
    options, matrix = problem.parameters, problem.matrix
    status = SearchStatus(options, filter_by_stage("search", outcomes))
    prepared_matrix = prepare_matrix(matrix)
    [merge_outcome], [consensus] = filter_by_stage("gather", outcomes), filter_by_stage("consensus", outcomes)
    length = prepared_matrix.convert_full_length(merge_outcome["steps"])
    strict_consensus, majority_consensus = (
        _TREE_ADAPTER.validate_python(consensus[kind]) for kind in ("strict", "majority")
    )
    lengths = [block for outcome in filter_by_stage("measure", outcomes) for block in outcome["lengths"]]
    blocks = [
        TreeBlock(codes=codes, **length_fields)
        for codes, length_fields in zip(merge_outcome["blocks"], lengths, strict=True)
    ]
    search_outcomes = [
        outcome for outcome in outcomes if outcome["stage"] in ("free", "search", "collect", "gather")
    ]
    return ParsimonyResult(
        kind=matrix.collation.kind,
        length=length,
        weighted=bool((matrix.weights != 1).any()),
        units=len(matrix.units),
        informative_units=int(prepared_matrix.characters.informative_mask.sum()),
        tree_count=merge_outcome["count"],
        capped=merge_outcome["capped"],
        hits=merge_outcome["hits"],
        replicates=len(status.trees),
        ending=merge_outcome["ending"],
        constraints=_compute_constraint_cost(problem, outcomes, merge_outcome["steps"], monitor),
        **prepared_matrix.compute_fit_indices(length),
        strict=strict_consensus,
        reduced=_assemble_reduced_consensus(matrix, strict_consensus, outcomes),
        majority=majority_consensus
        if has_group_frequencies(merge_outcome["ending"], merge_outcome["capped"], merge_outcome["count"])
        else strict_consensus,
        search_seconds=compute_active_seconds(search_outcomes),
        store=TreeStore(sigla=matrix.sigla, blocks=tuple(blocks)),
    )


def _assemble_reduced_consensus(
    matrix: Matrix, strict_consensus: Tree, outcomes: Sequence[Json]
) -> ReducedConsensus | None:
    if not (parts := filter_by_stage("prune", outcomes)):
        return None
    sigla = list(compress(matrix.sigla, filter_by_stage("unstable", outcomes)[0]["kept"]))
    tree = SplitCounter(
        unpack_codes([part["shared"] for part in parts], len(sigla)), sigla
    ).build_strict_consensus()
    return build_reduced_consensus(
        matrix, strict_consensus, tree, [part["weak"] for part in parts if part["weak"]]
    )


def _compute_constraint_cost(
    problem: Problem[ParsimonyOptions], outcomes: Sequence[Json], steps: int, monitor: Monitor
) -> ConstraintCost | None:
    if not problem.parameters.has_constraints:
        return None
    unconstrained_problem, sigla = remove_constraints(problem), problem.matrix.sigla
    status = SearchStatus(unconstrained_problem.parameters, filter_by_stage("free", outcomes))
    unconstrained_trees = find_shortest_trees(
        unconstrained_problem, status, monitor, compute_deadline(status.remaining_seconds)
    )
    prepared_matrix = prepare_matrix(problem.matrix)
    workspace = Workspace(prepared_matrix.full_data, create_rng(0))
    workspace.load_tree(unconstrained_trees.codes[0])
    # A constrained tree is also a valid solution of the unconstrained search.
    unconstrained_steps = min(workspace.length, steps)
    forced_labels, forbidden_labels = (
        tuple(format_group(group, sigla) for group in groups)
        for groups in parse_constraints(problem.parameters, sigla)
    )
    return ConstraintCost(
        forced=forced_labels,
        forbidden=forbidden_labels,
        free_length=prepared_matrix.convert_full_length(unconstrained_steps),
        cost=prepared_matrix.convert_steps(steps - unconstrained_steps),
        free_proved=unconstrained_trees.is_optimal,
    )


@cache
def warm_up_kernels() -> None:
    """Call every kernel once, to compile it or load it from the cache."""
    states = np.array([[0, 0, 1, 1, 1], [0, 1, 1, 0, 1]], dtype=np.int16)
    characters = CharacterMatrix(states, np.empty((0, 3), dtype=np.int64), np.ones(2, dtype=np.int64))
    workspace = Workspace(pack_characters(characters), create_rng(0))
    collector = TreeCollector(
        workspace, ParsimonyOptions(effort="quick", max_trees=10), math.inf, lambda fraction, length: None
    )
    workspace.build_random_addition_tree()
    collector.enumerate_shortest_trees(workspace.length)
    collector.collect_islands([collector.codes[0].copy()])
    workspace.encode_tbr_collapsed()
    workspace.run_tbr_pass()
    workspace.fuse_tree(workspace.copy_links())
    workspace.restore_links(workspace.copy_links())
    plateau.measure_branches(workspace.state, collector.codes, np.empty(collector.codes.shape))
