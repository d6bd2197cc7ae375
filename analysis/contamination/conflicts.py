"""The `conflicts` analysis: the compatibility matrix in text order (Jakobsen and Easteal 1996)."""

from collections.abc import Sequence

import numpy as np

from analysis.agreement.serialization import PackedArray
from analysis.contamination.conflicts_result import ConflictsResult, UnitConflicts, count_segment_pairs
from analysis.contamination.permutation import (
    ShuffleOptions,
    compute_p_value,
    compute_segment_bounds,
    generate_permutations,
    select_ordered_rows,
)
from analysis.core.arrays import FloatArray, IndexArray
from analysis.core.progress import Monitor
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem
from analysis.model.matrix import Matrix
lazy from analysis.contamination.pairwise import count_conflicts

MAX_INFORMATIVE_UNITS = 20_000
MAX_SEGMENTS = 160
MIN_UNITS_FOR_TEST = 10


def _compute_excess_conflict(conflict_rates: FloatArray) -> FloatArray:
    """U-centre the rates [segment, segment], removing row and column effects (Székely and Rizzo 2014)."""
    size, off_diagonal = len(conflict_rates), ~np.eye(len(conflict_rates), dtype=bool)
    sums = (conflict_rates * off_diagonal).sum(axis=1)
    return (
        conflict_rates - (sums[:, None] + sums) / (size - 2) + sums.sum() / (size - 1) / (size - 2)
    ) * off_diagonal


def _run_permutation_test(conflict_rates: FloatArray, permutation_count: int, seed: int) -> tuple[int, float]:
    """Return the breakpoint with the greatest excess conflict across it, and its permutation p-value."""
    size, excess = len(conflict_rates), _compute_excess_conflict(conflict_rates)
    breakpoints = np.arange(max(size // 10, 2), size - max(size // 10, 2) + 1)
    lower_triangle = np.tri(size, k=-1)

    def score_breakpoints(order: IndexArray) -> FloatArray:
        # Every row sums to zero, so the sum across a breakpoint follows from the sum within one side.
        within_sums = (excess[order][:, order] * lower_triangle).sum(axis=1).cumsum()
        return (-within_sums[breakpoints - 1] / (breakpoints * (size - breakpoints))).round(12)

    scores = np.array(
        [score_breakpoints(order) for order in generate_permutations(size, permutation_count, seed)]
    )
    return int(breakpoints[scores[0].argmax()]), compute_p_value(scores[0].max(), scores[1:].max(axis=1))


def _select_informative_rows(matrix: Matrix) -> IndexArray:
    return select_ordered_rows(matrix, (matrix.attestation > 1).sum(axis=1) > 1)


def _validate_problem(problem: Problem[ShuffleOptions]) -> None:
    vocabulary = VOCABULARIES[problem.matrix.collation.kind]
    if not 2 <= (count := len(_select_informative_rows(problem.matrix))) <= MAX_INFORMATIVE_UNITS:
        raise InputError(
            f"The compatibility matrix needs from 2 to {MAX_INFORMATIVE_UNITS:,} informative "
            f"{vocabulary.units} (those with two {vocabulary.readings} that each have two "
            f"{vocabulary.witnesses}); this selection has {count:,}."
        )


def _load_kernels() -> None:
    count_conflicts(np.zeros((2, 4), dtype=np.int16), compute_segment_bounds(2, 2))


def _build_result(
    problem: Problem[ShuffleOptions], outcomes: Sequence[Json], monitor: Monitor
) -> ConflictsResult:
    matrix, options, rows = problem.matrix, problem.parameters, _select_informative_rows(problem.matrix)
    bounds = compute_segment_bounds(len(rows), MAX_SEGMENTS)
    conflicts, unit_conflicts = count_conflicts(matrix.states[rows], bounds, monitor)
    conflict_rates = conflicts / np.maximum(count_segment_pairs(bounds), 1)
    breakpoint_index, p_value = (
        _run_permutation_test(conflict_rates, options.permutations, problem.seed)
        if len(rows) >= MIN_UNITS_FOR_TEST
        else (None, None)
    )
    units = zip((matrix.units[row] for row in rows), unit_conflicts.tolist(), strict=True)
    return ConflictsResult(
        kind=matrix.collation.kind,
        level=options.level,
        units=tuple(UnitConflicts(unit.key, unit.name, count) for unit, count in units),
        bounds=tuple(bounds.tolist()),
        conflicts=PackedArray.from_array(conflicts),
        cut=breakpoint_index,
        p_value=p_value,
    )


def _describe_methods(options: ShuffleOptions, result: ConflictsResult) -> str:
    vocabulary = VOCABULARIES[result.kind]
    matrix_text = (
        f"Every two of {len(result.units):,} informative {vocabulary.units} were tested for compatibility "
        f"(Estabrook and Landrum 1975) among the {vocabulary.witnesses} with one certain "
        f"{vocabulary.reading} at both, and set out in order as a compatibility matrix (Sneath et al. 1975; "
        "Jakobsen and Easteal 1996)."
    )
    test_text = (
        f" They were cut into {len(result.bounds) - 1} stretches. The greatest excess of conflict across any "
        f"one cut, beyond each stretch's own rate, was compared with that in {options.permutations:,} "
        "permutations of the stretches."
    )
    return matrix_text + test_text * (result.p_value is not None)


ANALYSIS = Analysis(
    name="conflicts",
    title="Compatibility matrix",
    purpose="Which units contradict each other, and do affiliations change along the text?",
    parameters=ShuffleOptions,
    result=ConflictsResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=_validate_problem,
    warm_up=_load_kernels,
    seeded=True,
)
