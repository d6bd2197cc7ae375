"""The analysis `coherence`: the genealogical comparison of all pairs of witnesses."""

from collections.abc import Sequence

import numpy as np

from analysis.coherence.base import (
    GenealogicalResult,
    check_assessed,
    describe_comparison,
    get_cached_comparison,
)
from analysis.coherence.comparison import STORED_COUNT_NAMES, ComparisonTables
from analysis.coherence.rules import RuleOptions
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.framework.declaration import Analysis, Json, Problem


class CoherenceResult(GenealogicalResult):
    options: RuleOptions
    # Each [w1][w2], in the order of `sigla`. In `prior`, w1 has the prior reading.
    shared: list[list[int]]
    agree: list[list[int]]
    prior: list[list[int]]
    unclear: list[list[int]]
    norel: list[list[int]]

    def build_tables(self) -> ComparisonTables:
        counts = (np.array(getattr(self, count_name), dtype=np.int32) for count_name in STORED_COUNT_NAMES)
        return ComparisonTables(self.options.rule_set, *counts)

    def format_summary(self) -> list[str]:
        return [
            f"{len(self.sigla):,} witnesses are compared at {self.unit_count:,} passages, "
            f"under the {self.rules} rules.",
            "One is a potential ancestor of another when its reading is the prior one more often than not.",
            *self.list_caveats(),
        ]

    def to_table(self) -> Table:
        posterior = zip(*self.prior, strict=True)
        matrix_rows = zip(
            self.shared, self.agree, self.prior, posterior, self.norel, self.unclear, strict=True
        )
        return Table(
            ("w1", "w2", "shared", "agree", "w1_prior", "w1_posterior", "norel", "unclear"),
            [
                (siglum, *values)
                for siglum, matrix_row in zip(self.sigla, matrix_rows, strict=True)
                for values in zip(self.sigla, *matrix_row, strict=True)
            ],
        )

    def build_report(self) -> list[str | Table]:
        tables = self.build_tables()
        rows = [
            (
                siglum,
                self.sigla[ancestor.witness],
                ancestor.rank,
                ancestor.agree,
                ancestor.shared,
                ancestor.posterior,
                ancestor.prior,
            )
            for witness, siglum in enumerate(self.sigla)
            for ancestor in tables.list_closest_ancestors(witness, 3)
        ]
        header = ("witness", "ancestor", "rank", "agree", "shared", "ancestor prior", "witness prior")
        return ["The three closest potential ancestors; --csv gives every pair.", Table(header, rows)]


def _build_result(
    problem: Problem[RuleOptions], outcomes: Sequence[Json], monitor: Monitor
) -> CoherenceResult:
    tables = get_cached_comparison(problem.matrix, problem.parameters.rule_set).tables
    counts = {count_name: getattr(tables, count_name).tolist() for count_name in STORED_COUNT_NAMES}
    return CoherenceResult.from_problem(problem, options=problem.parameters, **counts)


ANALYSIS = Analysis(
    name="coherence",
    title="Potential ancestors",
    purpose="By your local stemmata, which witnesses have an earlier text than which?",
    parameters=RuleOptions,
    result=CoherenceResult,
    build_result=_build_result,
    describe_methods=describe_comparison,
    check_problem=check_assessed,
)
