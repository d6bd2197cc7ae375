"""Options, partitioned bootstrap and result building, shared by neighbour joining and UPGMA."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from analysis.agreement.serialization import PackedArray
from analysis.core.arrays import BoolArray, FloatArray
from analysis.core.options import Options
from analysis.core.progress import Monitor
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem, Round
from analysis.model.matrix import Matrix
from analysis.trees.consensus import InternalBranches
from analysis.trees.distance.measuring import (
    DistanceMatrix,
    distance_matrix,
    find_active_units,
    resample_units,
)
from analysis.trees.distance.result import DistanceResult, IndexPairs, describe_method
from analysis.trees.store import FORK, TREES_PER_BLOCK, WEAK_FORK, TreeBlock, TreeCodes, TreeStore
from analysis.trees.tree import Tree
lazy from analysis.trees.distance.clustering import build_distance_tree

_LENGTH_EPSILON = 1e-9
# Pairs times (units + witnesses), where witnesses accounts for clustering; about one second of work.
_WORK_PER_PART = 4 * 10**9
_MAX_REPLICATES_PER_PART = 250


def create_distance_field(default: str) -> Any:
    return Field(
        default,
        title="Distance",
        description="A second change in the same place hides the first, so the raw share of differences "
        "understates long distances. The correction is −ln(1 − share).",
        json_schema_extra={"labels": {"raw": "raw: the share of differences", "corrected": "corrected"}},
    )


class DistanceOptions(Options):
    rooted: ClassVar[bool]

    distance: Literal["raw", "corrected"] = create_distance_field("corrected")
    replicates: int = Field(
        0,
        ge=0,
        le=10_000,
        title="Bootstrap replicates",
        description="How many times to resample the data and build the tree again, to see which groups "
        "are firm. 1,000 is usual for publication; 0 gives the tree alone.",
    )
    use_weights: bool = Field(
        False,
        title="Use the weights",
        description="Count each difference at its weight. Otherwise each counts once.",
    )

    def compute_distances(self, matrix: Matrix, rows: Any = None) -> DistanceMatrix:
        is_corrected = self.distance == "corrected"
        return distance_matrix(matrix, corrected=is_corrected, weighted=self.use_weights, rows=rows)


def declare_analysis(**kwargs: Any) -> Analysis[Any, DistanceResult]:
    return Analysis(
        result=DistanceResult,
        build_result=_build_result,
        describe_methods=describe_method,
        partitioning=Partitioning(_plan_round, _run_bootstrap_part),
        check_problem=_validate_problem,
        warm_up=load_kernels,
        seeded=True,
        **kwargs,
    )


def validate_witnesses(matrix: Matrix, min_count: int) -> None:
    """Raise InputError if there are fewer than `min_count` witnesses, or no two of them share a unit."""
    vocabulary = VOCABULARIES[matrix.collation.kind]
    if (witness_count := len(matrix.sigla)) < min_count:
        raise InputError(
            f"This method needs at least {min_count} {vocabulary.witnesses}; there are {witness_count}."
        )
    if not ((matrix.states[find_active_units(matrix)] >= 0).sum(axis=1) > 1).any():
        raise InputError(
            f"No two {vocabulary.witnesses} have a {vocabulary.unit} in common, so none can be compared."
        )


def build_tree_store(sigla: tuple[str, ...], codes: TreeCodes, lengths: FloatArray) -> TreeStore:
    """Pack `codes` and their branch `lengths`, both [tree, position]."""
    split_indices = range(TREES_PER_BLOCK, len(codes), TREES_PER_BLOCK)
    return TreeStore(
        sigla=sigla,
        blocks=tuple(
            map(
                TreeBlock.from_arrays,
                np.split(codes, split_indices),
                np.split(lengths, split_indices),
                strict=True,
            )
        ),
    )


def load_kernels() -> None:
    build_distance_tree(1 - np.eye(4))


def _validate_problem(problem: Problem[DistanceOptions]) -> None:
    validate_witnesses(problem.matrix, 3)


def _plan_round(problem: Problem[DistanceOptions], outcomes: Sequence[Json]) -> Round | None:
    replicate_count = problem.parameters.replicates
    if outcomes or not replicate_count:
        return None
    unit_count, witness_count = problem.matrix.states.shape
    part_size = min(
        max(_WORK_PER_PART // (witness_count**2 * (unit_count + witness_count)), 4), _MAX_REPLICATES_PER_PART
    )
    return Round(
        [
            {"first": start, "end": min(start + part_size, replicate_count)}
            for start in range(0, replicate_count, part_size)
        ],
        0.98,
    )


def _run_bootstrap_part(problem: Problem[DistanceOptions], part: Json, monitor: Monitor) -> Json:
    """Count how many of the replicates `part["first"]:part["end"]` have each split of the reference tree."""
    matrix, options = problem.matrix, problem.parameters
    full_mask = np.ones(len(matrix.sigla) + options.rooted, dtype=bool)
    reference_code = build_distance_tree(options.compute_distances(matrix).values, rooted=options.rooted).code
    codes: list[TreeCodes] = []
    for replicate in range(part["first"], part["end"]):
        monitor(len(codes) / (part["end"] - part["first"]))
        rng = np.random.default_rng([problem.seed, replicate])
        values = options.compute_distances(matrix, resample_units(matrix, rng)).values
        # Shuffle the witnesses, or ties would always break the same way and appear as support.
        permutation = rng.permutation(len(values))
        code, lengths = build_distance_tree(values[np.ix_(permutation, permutation)], rooted=options.rooted)
        fork_codes = np.where(lengths > _LENGTH_EPSILON, FORK, WEAK_FORK)
        codes.append(np.where(code < 0, fork_codes, np.append(permutation, len(permutation))[code]))
    replicate_keys = np.sort(InternalBranches(np.array(codes, dtype=np.int16)).compute_keys(full_mask))
    keys = InternalBranches(reference_code[None]).compute_keys(full_mask)
    return {
        "counts": (
            np.searchsorted(replicate_keys, keys, "right") - np.searchsorted(replicate_keys, keys)
        ).tolist()
    }


def _build_result(
    problem: Problem[DistanceOptions], outcomes: Sequence[Json], monitor: Monitor
) -> DistanceResult:
    matrix, options = problem.matrix, problem.parameters
    distances = options.compute_distances(matrix)
    code, lengths = build_distance_tree(distances.values, rooted=options.rooted)
    tree = _build_tree(
        code, np.where(lengths > _LENGTH_EPSILON, lengths, 0), matrix.sigla, rooted=options.rooted
    )
    if outcomes:
        frequencies = iter(
            (np.sum([outcome["counts"] for outcome in outcomes], axis=0) / options.replicates).tolist()
        )
        support = [None if label is not None else next(frequencies) for label in tree.labels[1:]]
        tree = replace(tree, support=(None, *support))
    weights = matrix.weights[find_active_units(matrix)]
    has_unequal_weights = bool(np.ptp(weights))
    return DistanceResult(
        kind=matrix.collation.kind,
        rooted=options.rooted,
        corrected=options.distance == "corrected",
        weighted=has_unequal_weights and options.use_weights,
        weights_ignored=has_unequal_weights and not options.use_weights,
        units=len(weights),
        replicates=options.replicates,
        sigla=matrix.sigla,
        tree=tree,
        negative_branches=int((lengths < -_LENGTH_EPSILON).sum()),
        distances=PackedArray.from_array(distances.values[np.tri(len(matrix.sigla), k=-1, dtype=bool)]),
        estimated=_list_pairs(distances.estimated_mask),
        saturated=_list_pairs(distances.saturated_mask),
    )


def _build_tree(code: TreeCodes, lengths: FloatArray, sigla: tuple[str, ...], *, rooted: bool) -> Tree:
    tree = build_tree_store((*sigla, "") if rooted else sigla, code[None], lengths[None]).load_tree(0)
    return Tree(tree.parents[:-1], tree.labels[:-1], (tree.lengths or ())[:-1]) if rooted else tree


def _list_pairs(pair_mask: BoolArray) -> IndexPairs:
    return tuple((i, j) for i, j in np.argwhere(np.triu(pair_mask)).tolist())
