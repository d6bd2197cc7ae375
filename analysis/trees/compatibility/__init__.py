"""Maximum compatibility, optionally weighted. Web processes load this module, so kernels load lazily."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from analysis.core.formatting import format_truncated_list
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem, Round
from analysis.model.matrix import Matrix
from analysis.trees.compatibility.criterion import (
    CompatibilityOptions,
    Criterion,
    build_criterion,
    build_required_mask,
)
from analysis.trees.compatibility.lower_bound import compute_lower_bound, find_required_conflicts
from analysis.trees.compatibility.result import CompatibilityResult, IncompatibleUnit, describe_method
from analysis.trees.consensus import SplitCounter
from analysis.trees.distance import pipeline
from analysis.trees.distance.measuring import distance_matrix, resample_units
from analysis.trees.parsimony.characters import CharacterMatrix
from analysis.trees.store import FORK, pack_array, unpack_array
lazy from analysis.trees.compatibility.search import CompatibilitySearch
lazy from analysis.trees.distance.clustering import build_distance_tree


class SearchBudget(NamedTuple):
    required_hits: int
    max_replicates: int
    # A replicate ends after this many cycles without improvement, or this much work.
    max_idle_cycles: int
    max_work: int


BUDGET_BY_EFFORT = {
    "quick": SearchBudget(2, 4, 10, 10**8),
    "normal": SearchBudget(4, 16, 30, 5 * 10**8),
    "thorough": SearchBudget(10, 100, 150, 15 * 10**8),
}


def _validate_problem(problem: Problem[CompatibilityOptions]) -> None:
    matrix, options = problem.matrix, problem.parameters
    pipeline.validate_witnesses(matrix, 4)
    if not build_required_mask(matrix.collation, options).any():
        return
    criterion = build_criterion(matrix, options)
    if conflicts := find_required_conflicts(criterion):
        conflict_labels = (
            " with ".join(_get_unit_names(matrix, criterion.row_indices[conflict])) for conflict in conflicts
        )
        raise InputError(
            f"No tree fits all the required {VOCABULARIES[matrix.collation.kind].units}. These conflict: "
            f"{format_truncated_list(conflict_labels, 10)}. Require one fewer of each set."
        )


def _get_unit_names(matrix: Matrix, rows: Iterable[int]) -> list[str]:
    return [matrix.units[row].name for row in rows]


def _select_best_outcomes(outcomes: Sequence[Json]) -> list[Json]:
    best_score = min((outcome["score"] for outcome in outcomes), default=0)
    return [outcome for outcome in outcomes if outcome["score"] == best_score]


def _plan_round(problem: Problem[CompatibilityOptions], outcomes: Sequence[Json]) -> Round | None:
    budget, completed_count = BUDGET_BY_EFFORT[problem.parameters.effort], len(outcomes)
    if (
        len(_select_best_outcomes(outcomes)) >= budget.required_hits
        or completed_count >= budget.max_replicates
    ):
        return None
    end = completed_count + budget.required_hits
    return Round(
        [{"replicate": index} for index in range(completed_count, end)], 0.8 * end / budget.max_replicates
    )


def _run_replicate(problem: Problem[CompatibilityOptions], part: Json, monitor: Monitor) -> Json:
    budget = BUDGET_BY_EFFORT[problem.parameters.effort]
    rng = np.random.default_rng([problem.seed, part["replicate"] + 1])
    search = CompatibilitySearch(build_criterion(problem.matrix, problem.parameters), rng, monitor)
    # Neighbour joining on a bootstrap sample gives each replicate a different, reasonable start tree.
    initial_tree = build_distance_tree(
        distance_matrix(problem.matrix, rows=resample_units(problem.matrix, rng)).values
    )
    score, codes = search.run_ratchet(initial_tree.code, budget.max_idle_cycles, budget.max_work)
    return {"score": score, "codes": pack_array(np.array(codes), "<i2")}


def _build_result(
    problem: Problem[CompatibilityOptions], outcomes: Sequence[Json], monitor: Monitor
) -> CompatibilityResult:
    matrix, options, best_outcomes = problem.matrix, problem.parameters, _select_best_outcomes(outcomes)
    criterion = build_criterion(matrix, options)
    initial_codes = np.vstack(
        [unpack_array(outcome["codes"], "<i2", 2 * len(matrix.sigla) - 3) for outcome in best_outcomes]
    )
    search = CompatibilitySearch(criterion, np.random.default_rng([problem.seed, 0]), monitor)
    codes, incompatible_mask, is_sample = search.collect_optimal_trees(list(initial_codes), options.max_trees)
    if (violated_mask := incompatible_mask[0] & criterion.required_mask).any():
        violated_names = _get_unit_names(matrix, criterion.row_indices[violated_mask])
        raise InputError(
            f"No tree was found that fits all the required {VOCABULARIES[matrix.collation.kind].units}. The "
            f"nearest fits all but {format_truncated_list(violated_names, 20)}: require fewer, or "
            "search with more effort."
        )
    score = int(criterion.characters.weights[incompatible_mask[0]].sum())
    bound = compute_lower_bound(criterion, incompatible_mask[0], lambda: monitor(1))
    required_mask = build_required_mask(matrix.collation, options)
    units = [matrix.units[row] for row in criterion.row_indices]
    hit_count = len(best_outcomes) if score == best_outcomes[0]["score"] else 1
    return CompatibilityResult(
        kind=matrix.collation.kind,
        units=int(((matrix.weights > 0) | required_mask).sum()),
        weighted=not np.isin(matrix.weights[~required_mask], (0, 1)).all(),
        required=tuple(_get_unit_names(matrix, np.flatnonzero(required_mask))),
        score=float(score * criterion.weight_scale),
        bound=float(bound * criterion.weight_scale),
        proved=bound == score,
        broken=tuple(
            IncompatibleUnit(unit.key, unit.name, unit.types, unit.weight, on_first_tree, tree_count)
            for unit, on_first_tree, tree_count in zip(
                units, incompatible_mask[0].tolist(), incompatible_mask.sum(axis=0).tolist(), strict=True
            )
            if tree_count
        ),
        hits=hit_count,
        replicates=len(outcomes),
        confirmed=hit_count >= BUDGET_BY_EFFORT[options.effort].required_hits,
        store=pipeline.build_tree_store(matrix.sigla, codes, np.zeros(codes.shape)),
        tree_count=len(codes),
        sampled=is_sample,
        majority=SplitCounter(codes, matrix.sigla).build_majority_consensus(),
    )


def _load_kernels() -> None:
    pipeline.load_kernels()
    ones = np.ones(1, dtype=np.int64)
    characters = CharacterMatrix(
        np.array([[0, 0, 1, 1]], dtype=np.int16), np.empty((0, 3), dtype=np.int64), ones
    )
    search = CompatibilitySearch(
        Criterion(characters, ones == 0, ones, Fraction(1)), np.random.default_rng(0), ignore_progress
    )
    search.run_ratchet(np.array([0, 1, FORK, 2, 3], dtype=np.int16), 0, 1)


ANALYSIS = Analysis(
    name="compatibility",
    title="Maximum compatibility",
    purpose="Which trees fit the most units perfectly, so that none of their readings has to arise twice?",
    parameters=CompatibilityOptions,
    result=CompatibilityResult,
    build_result=_build_result,
    describe_methods=describe_method,
    partitioning=Partitioning(_plan_round, _run_replicate),
    check_problem=_validate_problem,
    warm_up=_load_kernels,
    seeded=True,
)
