"""Maximum parsimony. Web processes load this module, so it imports the compiled engine lazily."""

import math
import time
from collections.abc import Sequence
from typing import Any

from analysis.core.progress import Monitor
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem
from analysis.trees.parsimony.constraints import parse_constraints
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.parsimony.planner import plan_round, plan_summary, remove_constraints
from analysis.trees.parsimony.result import ParsimonyResult, describe_method
lazy from analysis.trees.parsimony.engine import collection_stages, search, summary_stages
lazy from analysis.trees.parsimony.engine.result_builder import build_result, warm_up_kernels

__all__ = ["ANALYSIS", "ParsimonyOptions", "ParsimonyResult", "load_kernels", "validate_matrix"]


def validate_matrix(problem: Problem[Any]) -> None:
    if (witness_count := len(problem.matrix.sigla)) < 4:
        raise InputError(
            f"Parsimony needs at least four witnesses to choose between trees; there are {witness_count}."
        )
    for unit, weight in zip(problem.matrix.units, problem.matrix.weights.tolist(), strict=True):
        if not 0 <= weight < math.inf:
            raise InputError(
                f"Parsimony needs a weight of zero or more, not {weight:g}.", place=f"unit {unit.name}"
            )


def _validate_problem(problem: Problem[ParsimonyOptions]) -> None:
    validate_matrix(problem)
    parse_constraints(problem.parameters, problem.matrix.sigla)


def load_kernels() -> None:
    warm_up_kernels()


def _run_part(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    handler_by_stage = {
        "free": search.run_search_part,
        "search": search.run_search_part,
        "collect": collection_stages.run_stream_walks,
        "gather": collection_stages.collect_trees,
        "consensus": summary_stages.build_consensus,
        "unstable": summary_stages.find_unstable_witnesses,
        "measure": summary_stages.measure_branch_lengths,
        "prune": summary_stages.prune_trees,
    }
    # Load before timing starts, so that compilation does not count towards the time limit.
    load_kernels()
    stage, start_time = part["stage"], time.time()
    outcome = handler_by_stage[stage](
        remove_constraints(problem) if stage == "free" else problem, part, monitor
    )
    return outcome | {"stage": stage, "period": [start_time, time.time()]}


def _build_result(
    problem: Problem[ParsimonyOptions], outcomes: Sequence[Json], monitor: Monitor
) -> ParsimonyResult:
    load_kernels()
    outcomes = list(outcomes)
    # A small or interrupted search has few trees, so its summary stages run here.
    while next_round := plan_summary(problem.parameters, outcomes):
        outcomes += [_run_part(problem, part, monitor) for part in next_round.parts]
    return build_result(problem, outcomes, monitor)


ANALYSIS = Analysis(
    name="parsimony",
    title="Parsimony stemma",
    purpose="Which family trees of the witnesses explain their readings with the fewest changes?",
    parameters=ParsimonyOptions,
    result=ParsimonyResult,
    build_result=_build_result,
    describe_methods=describe_method,
    partitioning=Partitioning(plan_round, _run_part, lambda outcome: outcome.get("reached", False)),
    check_problem=_validate_problem,
    warm_up=load_kernels,
    seeded=True,
)
