"""The `neighbornet` analysis: a split network from the distances between witnesses."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from analysis.core.arrays import FloatArray
from analysis.core.formatting import format_count
from analysis.core.options import Options
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem
from analysis.networks.neighbornet_result import NeighborNetResult
from analysis.networks.ordering import compute_circular_order
from analysis.networks.planar import CircularSplit
from analysis.networks.weights import compute_split_distances, fit_splits
from analysis.trees.distance.measuring import distance_matrix, find_active_units
from analysis.trees.distance.pipeline import create_distance_field, validate_witnesses
from analysis.trees.parsimony.support.common import find_fragments

MAX_WITNESSES = 600


class NeighborNetOptions(Options):
    distance: Literal["raw", "corrected"] = create_distance_field("raw")


def compute_neighbor_net(
    distances: FloatArray, monitor: Monitor = ignore_progress
) -> tuple[list[int], list[CircularSplit], float]:
    """Run NeighborNet on `distances` [witness, witness].

    Returns:
        The witness indices in circular order, the splits by descending weight, and the least-squares fit.
    """
    order = compute_circular_order(distances, monitor)
    ordered_distances = distances[np.ix_(order, order)]
    starts, stops, weights = fit_splits(ordered_distances, monitor)
    residuals = ordered_distances - compute_split_distances(len(order), starts, stops, weights)
    fit = 1 - float((residuals**2).sum() / ((ordered_distances**2).sum() or 1))
    # Rounded, because the last digits depend on the processor.
    splits = map(CircularSplit, starts.tolist(), stops.tolist(), weights.round(9).tolist(), strict=True)
    return order, sorted(splits, key=lambda split: (-split.weight, split)), round(fit, 9)


def _validate_problem(problem: Problem[NeighborNetOptions]) -> None:
    validate_witnesses(problem.matrix, 3)
    if (witness_count := len(problem.matrix.sigla)) > MAX_WITNESSES:
        witnesses_term = VOCABULARIES[problem.matrix.collation.kind].witnesses
        raise InputError(
            f"NeighborNet takes at most {MAX_WITNESSES} {witnesses_term}, and this selection has "
            f"{witness_count:,}. Select fewer."
        )


def _build_result(
    problem: Problem[NeighborNetOptions], outcomes: Sequence[Json], monitor: Monitor
) -> NeighborNetResult:
    matrix = problem.matrix
    distances = distance_matrix(matrix, corrected=problem.parameters.distance == "corrected")
    order, splits, fit = compute_neighbor_net(distances.values, monitor)
    return NeighborNetResult(
        kind=matrix.collation.kind,
        units=len(find_active_units(matrix)),
        sigla=tuple(matrix.sigla[witness] for witness in order),
        splits=tuple(splits),
        fit=fit,
        estimated=int(distances.estimated_mask.sum()) // 2,
        saturated=int(distances.saturated_mask.sum()) // 2,
        fragments=len(find_fragments(matrix)),
    )


def _describe_methods(options: NeighborNetOptions, result: NeighborNetResult) -> str:
    vocabulary = VOCABULARIES[result.kind]
    method_text = (
        f"A split network of {len(result.sigla):,} {vocabulary.witnesses} was built by NeighborNet (Bryant "
        f"and Moulton 2004) from {format_count(result.units, vocabulary.unit)} of equal weight. The "
        f"distance was {'−ln(1 − p), where p is ' * (options.distance == 'corrected')}the share of "
        f"differences where both have one certain {vocabulary.reading}. Splits were weighted by "
        "non-negative ordinary least squares."
    )
    return " ".join([method_text, *result.describe_imputations()])


ANALYSIS = Analysis(
    name="neighbornet",
    title="NeighborNet",
    purpose="How far from a tree is the tradition, and which witnesses are pulled two ways?",
    parameters=NeighborNetOptions,
    result=NeighborNetResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=_validate_problem,
)
