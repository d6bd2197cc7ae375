"""Bayesian tree inference after Gray and Atkinson.

Web processes import this module, so the compiled kernels are imported lazily.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.agreement.serialization import PackedArray
from analysis.core.arrays import FloatArray
from analysis.core.progress import Monitor
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem
from analysis.trees.bayesian.binary_encoding import BinaryColumns
from analysis.trees.bayesian.convergence import compute_group_frequencies, compute_group_keys
from analysis.trees.bayesian.options import BayesianOptions
from analysis.trees.bayesian.result import BayesianResult, describe_method
from analysis.trees.bayesian.sampling import (
    collect_samples,
    compute_sampling_schedule,
    get_cached_columns,
    plan_round,
    run_part,
    stack_by_run,
)
from analysis.trees.consensus import SplitCounter
from analysis.trees.distance import pipeline
from analysis.trees.distance.measuring import find_active_units
from analysis.trees.store import FORK, TreeCodes, find_subtree_ends
from analysis.trees.tree import Tree
lazy from analysis.trees.bayesian.chain import MarkovChain

# Limit on witnesses times patterns. Each cell takes 88 bytes per chain.
MAX_CELLS = 6_000_000
_MAX_TRACE_POINTS = 500
_MAX_PLOTTED_GROUPS = 300
_MAX_STORED_TREES = 1000


def _validate_problem(problem: Problem[BayesianOptions]) -> None:
    matrix, vocabulary = problem.matrix, VOCABULARIES[problem.matrix.collation.kind]
    pipeline.validate_witnesses(matrix, 4)
    columns = get_cached_columns(matrix)
    if columns.presence_frequency == 1:
        raise InputError(
            f"The {vocabulary.witnesses} never differ, so there is nothing to infer a tree from."
        )
    if columns.patterns.size > MAX_CELLS:
        raise InputError(
            f"{len(matrix.sigla):,} {vocabulary.witnesses} with {len(columns.patterns):,} distinct binary "
            f"columns exceed this method's limit of {MAX_CELLS:,} cells. Select fewer "
            f"{vocabulary.witnesses} or {vocabulary.units}."
        )


def _build_result(
    problem: Problem[BayesianOptions], outcomes: Sequence[Json], monitor: Monitor
) -> BayesianResult:
    matrix, run_count = problem.matrix, problem.parameters.runs
    samples = collect_samples(problem, outcomes)
    columns = get_cached_columns(matrix)
    thinning_interval = compute_sampling_schedule(problem)[1]
    code_length, sample_count = samples.codes.shape[2], samples.traces.shape[1]
    codes = samples.codes.reshape(-1, code_length)
    lengths = stack_by_run(outcomes, run_count, "lengths", "<f4", code_length)[:, samples.burn_in :].reshape(
        -1, code_length
    )
    trace_indices = _sample_indices_evenly(sample_count, _MAX_TRACE_POINTS)
    stored_indices = _sample_indices_evenly(len(codes), _MAX_STORED_TREES)
    group_frequencies = compute_group_frequencies(list(samples.codes))
    weights = matrix.weights[find_active_units(matrix)]
    return BayesianResult(
        kind=matrix.collation.kind,
        units=len(weights),
        columns=columns.column_count,
        frequency=columns.presence_frequency,
        weights_ignored=bool(np.ptp(weights)),
        runs=run_count,
        cycles=sample_count * thinning_interval,
        burn_in_cycles=samples.burn_in * thinning_interval,
        samples=len(codes),
        convergence=samples.compute_convergence(),
        tree=_build_consensus(codes, lengths, matrix.sigla),
        traces=PackedArray.from_array(samples.traces[:, trace_indices]),
        trace_cycles=PackedArray.from_array((trace_indices + 1) * thinning_interval),
        group_shares=PackedArray.from_array(
            group_frequencies[
                :, np.argsort(-group_frequencies.std(axis=0), kind="stable")[:_MAX_PLOTTED_GROUPS]
            ]
        ),
        store=pipeline.build_tree_store(matrix.sigla, codes[stored_indices], lengths[stored_indices]),
        stored_trees=len(stored_indices),
    )


def _sample_indices_evenly(count: int, max_count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, max_count)).astype(np.int64)


def _build_consensus(codes: TreeCodes, lengths: FloatArray, sigla: Sequence[str]) -> Tree:
    """Build the majority consensus. A branch's length is its mean over the trees that have the branch."""
    tree, fork_mask = SplitCounter(codes, sigla).build_majority_consensus(), codes < 0
    leaf_lengths = np.bincount(codes[~fork_mask], lengths[~fork_mask]) / len(codes)
    mean_lengths = {
        frozenset([siglum]): length for siglum, length in zip(sigla, leaf_lengths.tolist(), strict=True)
    }
    _, first_indices, group_indices, counts = np.unique(
        compute_group_keys(codes), return_index=True, return_inverse=True, return_counts=True
    )
    length_sums = np.bincount(group_indices, lengths[fork_mask])
    majority_indices = np.flatnonzero(2 * counts > len(codes))
    tree_indices, starts = np.unravel_index(
        np.flatnonzero(fork_mask)[first_indices[majority_indices]], codes.shape
    )
    ends = find_subtree_ends(codes[tree_indices]) if len(tree_indices) else ()
    # Like the consensus, a chain's codes are rooted next to witness 0, so their clades match.
    for code, start, end_positions, mean in zip(
        codes[tree_indices],
        starts,
        ends,
        length_sums[majority_indices] / counts[majority_indices],
        strict=True,
    ):
        mean_lengths[
            frozenset(sigla[entry] for entry in code[start : end_positions[start] + 1] if entry >= 0)
        ] = float(mean)
    return replace(tree, lengths=(0.0, *(mean_lengths[frozenset(members)] for members in tree.members[1:])))


def _load_kernels() -> None:
    pipeline.load_kernels()
    empty_columns = BinaryColumns(np.zeros((0, 4), dtype=np.int8), np.zeros(0), 0, 0.5)
    MarkovChain(
        empty_columns, np.array([0, 1, FORK, 2, 3], dtype=np.int16), np.ones(5), 1, np.random.default_rng(0)
    )


ANALYSIS = Analysis(
    name="bayesian",
    title="Bayesian tree (Gray and Atkinson)",
    purpose="How probable is each group of witnesses, under a model in which readings are gained and lost?",
    parameters=BayesianOptions,
    result=BayesianResult,
    build_result=_build_result,
    describe_methods=describe_method,
    partitioning=Partitioning(plan_round, run_part),
    check_problem=_validate_problem,
    warm_up=_load_kernels,
    seeded=True,
)
