"""The stages that prove optimality and collect all trees as short as the best ones found."""

import math
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from analysis.core.progress import Monitor
from analysis.errors import InputError
from analysis.framework.declaration import Json, Problem
from analysis.trees.parsimony.constraints import format_group
from analysis.trees.parsimony.engine.branch_and_bound import prove_optimality
from analysis.trees.parsimony.engine.collector import MAX_PROBES, TreeCollector
from analysis.trees.parsimony.engine.search import create_rng, unpack_tree_code
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.options import EARLY_TERMINATIONS, ParsimonyOptions, TerminationReason
from analysis.trees.parsimony.planner import STREAM_COUNT, SearchStatus, limit_work_to_deadline
from analysis.trees.parsimony.preprocessing import PreparedMatrix, prepare_matrix
from analysis.trees.parsimony.time_budget import compute_deadline
from analysis.trees.store import TreeCodes, pack_array, pack_codes, unpack_array

# Trees sampled to select the unstable witnesses, and to probe the consensus without them.
_SAMPLE_SIZE = 500


class ShortestTrees(NamedTuple):
    # Expanded to include every witness.
    codes: list[TreeCodes]
    length: int | float
    is_optimal: bool


def find_shortest_trees(
    problem: Problem[ParsimonyOptions], status: SearchStatus, monitor: Monitor, deadline: float = math.inf
) -> ShortestTrees:
    """Return the best trees of `status`, or a shorter tree if branch and bound finds one by `deadline`."""
    prepared_matrix = prepare_matrix(problem.matrix, problem.parameters)
    codes, length, is_optimal = (
        [unpack_tree_code(tree) for tree in status.shortest_trees],
        status.best_length,
        False,
    )
    workspace = Workspace(prepared_matrix.core_data, create_rng(problem.seed, 2))
    workspace.heartbeat = lambda: monitor(0, note="Proving that no tree is shorter")
    workspace.load_tree(codes[0])
    if status.should_collect:
        code, is_optimal = prove_optimality(
            workspace, codes[0], limit_work_to_deadline(status.budget.exact_search_work, deadline)
        )
        if prepared_matrix.convert_core_length(workspace.length) < length:
            codes, length = [code], prepared_matrix.convert_core_length(workspace.length)
    if workspace.length >= prepared_matrix.core_data.penalty:
        groups_text = ", ".join(
            format_group(group, problem.matrix.sigla)
            for group in prepared_matrix.constraints.forbidden_groups
        )
        forced_clause = " and has the forced ones" if prepared_matrix.constraints.forced_groups else ""
        verb = "exists" if is_optimal else "was found"
        raise InputError(f"No tree {verb} that lacks all of {groups_text}{forced_clause}.")
    return ShortestTrees([prepared_matrix.expand_core_code(code) for code in codes], length, is_optimal)


def run_stream_walks(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    """Run the "collect" stage for one stream."""
    prepared_matrix = prepare_matrix(problem.matrix, problem.parameters)
    workspace = Workspace(prepared_matrix.full_data, create_rng(problem.seed, 3, part["lane"]))
    collector = _create_collector(
        problem, prepared_matrix, workspace, compute_deadline(part["seconds"]), monitor, is_single_stream=True
    )
    start_codes = [prepared_matrix.expand_core_code(unpack_tree_code(tree)) for tree in part["starts"]]
    offset = part["lane"] * len(start_codes) // STREAM_COUNT
    has_more_trees = collector.walk_islands(start_codes[offset:] + start_codes[:offset])
    work = workspace.work
    probes = (
        collector.sample_probe_trees(MAX_PROBES // STREAM_COUNT) if has_more_trees else collector.codes[:0]
    )
    return {
        "length": prepared_matrix.convert_full_length(collector.length),
        "codes": pack_array(collector.codes, "<i2"),
        "probes": pack_array(probes, "<i2"),
        "hashes": collector.hashes,
        "work": work,
        "out_of_time": collector.timed_out,
    }


def collect_trees(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    """Run the "gather" stage. "blocks" are the trees to store; "others" only affect the consensus."""
    status, deadline = SearchStatus(problem.parameters, part["searched"]), compute_deadline(part["seconds"])
    assert status.termination_reason
    prepared_matrix = prepare_matrix(problem.matrix, problem.parameters)
    shortest_trees = find_shortest_trees(problem, status, monitor, deadline)
    workspace = Workspace(prepared_matrix.full_data, create_rng(problem.seed, 1))
    collector = _create_collector(problem, prepared_matrix, workspace, deadline, monitor)
    termination_reason: TerminationReason = (
        "proved" if shortest_trees.is_optimal else status.termination_reason
    )
    probes = np.empty((0, workspace.edge_count), dtype=np.int16)
    collector.reset_trees(shortest_trees.codes)
    if not prepared_matrix.characters.informative_mask.any() and not any(prepared_matrix.constraints):
        collector.is_complete, termination_reason = True, "exact"
    elif not status.should_collect:
        # After `stop_at` or a timeout, return at once; the summary says that the consensus is provisional.
        probes = collector.sample_probe_trees(1)
    elif shortest_trees.is_optimal and collector.enumerate_shortest_trees(collector.length):
        termination_reason = "exact"
    else:
        probes = _merge_streams(collector, prepared_matrix, shortest_trees, part["lanes"])
        if not collector.is_complete and not len(probes):
            probes = collector.sample_probe_trees()
    has_improved = prepared_matrix.convert_full_length(collector.length) < status.best_length
    if collector.timed_out or (
        termination_reason != "exact" and any(stream["out_of_time"] for stream in part["lanes"])
    ):
        termination_reason = "time_limit"
    elif has_improved and not shortest_trees.is_optimal:
        termination_reason = "budget"
    extra_codes = np.vstack([probes, collector.overflow_codes])
    sample = extra_codes[:0]
    if termination_reason not in EARLY_TERMINATIONS and prepared_matrix.characters.informative_mask.any():
        # Even a complete collection holds only one resolution of each collapsed tree; probes give others.
        extra_codes = collector.sample_probe_trees(100) if collector.is_complete else extra_codes
        trees = [*collector.codes, *extra_codes]
        sample = np.array([trees[index] for index in create_rng(0).permutation(len(trees))[:_SAMPLE_SIZE]])
    return {
        "steps": collector.length,
        "ending": termination_reason,
        "hits": 1 if has_improved else status.hit_count,
        "count": len(collector.codes),
        "capped": not collector.is_complete,
        "blocks": pack_codes(collector.codes),
        "others": pack_codes(extra_codes),
        "sample": pack_codes(sample),
    }


def _merge_streams(
    collector: TreeCollector,
    prepared_matrix: PreparedMatrix,
    shortest_trees: ShortestTrees,
    stream_outcomes: Sequence[Json],
) -> TreeCodes:
    """Continue collecting from the streams' trees. Return their probes, unless a shorter tree was found."""
    edge_count = collector.workspace.edge_count
    length = min([shortest_trees.length, *(stream["length"] for stream in stream_outcomes)])
    stream_outcomes = [stream for stream in stream_outcomes if stream["length"] == length]

    def unpack_trees(key: str) -> list[TreeCodes]:
        return [unpack_array(stream[key], "<i2", edge_count).astype(np.int16) for stream in stream_outcomes]

    stream_codes = unpack_trees("codes")
    start_codes = (
        shortest_trees.codes if length == shortest_trees.length else [codes[0] for codes in stream_codes]
    )
    # Interleave, so that even the first few trees come from all streams.
    stream_iterators = [
        zip(stream["hashes"], codes, strict=True)
        for stream, codes in zip(stream_outcomes, stream_codes, strict=True)
    ]
    hashed_trees = filter(None, chain.from_iterable(zip_longest(*stream_iterators)))
    collector.collect_islands(start_codes, hashed_trees, sum(stream["work"] for stream in stream_outcomes))
    empty_codes = np.empty((0, edge_count), dtype=np.int16)
    return (
        np.vstack([empty_codes, *unpack_trees("probes")])
        if prepared_matrix.convert_full_length(collector.length) == length
        else empty_codes
    )


def _create_collector(
    problem: Problem[ParsimonyOptions],
    prepared_matrix: PreparedMatrix,
    workspace: Workspace,
    deadline: float,
    monitor: Monitor,
    *,
    is_single_stream: bool = False,
) -> TreeCollector:
    def report_progress(fraction: float, length: int) -> None:
        monitor(
            0.9 * fraction,
            best=prepared_matrix.convert_full_length(length),
            note="Collecting equally short trees",
        )

    return TreeCollector(
        workspace, problem.parameters, deadline, report_progress, is_single_stream=is_single_stream
    )
