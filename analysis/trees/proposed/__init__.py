"""The `score` analysis: the parsimony score of a stemma that the editor proposes."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from analysis.core.options import Options
from analysis.core.progress import Monitor
from analysis.framework.declaration import Analysis, Json, Problem
from analysis.trees.fit import compute_unit_fits
from analysis.trees.proposed.matching import ProposedStemma, match_witnesses
from analysis.trees.proposed.parser import parse_stemma
from analysis.trees.proposed.result import ScoreResult, describe_method
from analysis.trees.reconstruction import count_steps


class ScoreOptions(Options):
    stemma: str = Field(
        "",
        max_length=500_000,
        title="Your stemma",
        description="As Newick, such as ((P,S)B,C,(D,E)); where B is the exemplar of P and S, or as DOT, "
        "such as digraph { α -> B; α -> C; B -> P }. A name that is no siglum is a lost manuscript. In "
        "DOT, [style=dashed] marks a line of contamination.",
        json_schema_extra={"document": True},
    )


def _load_stemma(problem: Problem[ScoreOptions]) -> ProposedStemma:
    return match_witnesses(parse_stemma(problem.parameters.stemma), problem.matrix.sigla)


def _validate_problem(problem: Problem[ScoreOptions]) -> None:
    _load_stemma(problem)


def _build_result(problem: Problem[ScoreOptions], outcomes: Sequence[Json], monitor: Monitor) -> ScoreResult:
    stemma = _load_stemma(problem)
    fits = compute_unit_fits(stemma.tree, problem.matrix)
    steps = np.array([fit.steps for fit in fits])
    improved_units = []
    for index, edge in enumerate(stemma.contamination):
        monitor(index / len(stemma.contamination))
        improved_mask = count_steps(stemma.reparent_node(*edge), problem.matrix) < steps
        improved_units.append(tuple(np.flatnonzero(improved_mask).tolist()))
    return ScoreResult(
        kind=problem.matrix.collation.kind, stemma=stemma, fits=tuple(fits), eased=tuple(improved_units)
    )


ANALYSIS = Analysis(
    name="score",
    title="Test your own stemma",
    purpose="How well does a stemma that you have drawn explain the readings, and which units contradict it?",
    parameters=ScoreOptions,
    result=ScoreResult,
    build_result=_build_result,
    describe_methods=describe_method,
    check_problem=_validate_problem,
)
