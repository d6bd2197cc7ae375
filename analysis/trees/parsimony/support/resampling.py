"""Code shared by the bootstrap (Felsenstein 1985) and the jackknife (Farris et al. 1996)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from analysis.core.arrays import Int64Array
from analysis.core.formatting import format_count
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem, Round, TerminologyResult
from analysis.trees.consensus import SplitCounter
from analysis.trees.parsimony import load_kernels, validate_matrix
from analysis.trees.parsimony.options import Effort, create_effort_field
from analysis.trees.parsimony.support.common import (
    SupportOptions,
    describe_exclusions,
    exclude_fragments,
    find_excluded_fragments,
    find_fragments,
    format_fragment_notes,
    iter_smaller_sides,
)
from analysis.trees.store import unpack_array
from analysis.trees.text_renderer import render_tree_text
from analysis.trees.tree import Tree
lazy from analysis.trees.parsimony.engine.resampling import search_samples

HIGH_SUPPORT_THRESHOLD = 0.7
# A part of this many replicates × matrix cells takes about a second. _MIN_PARTS keeps all workers busy.
_CELLS_PER_PART = 400_000
_MIN_PARTS = 16


class ReplicateBudget(NamedTuple):
    start_count: int
    # Cycles without improvement after which a start ends.
    max_idle_cycles: int


BUDGET_BY_EFFORT = {
    "quick": ReplicateBudget(1, 1),
    "normal": ReplicateBudget(2, 2),
    "thorough": ReplicateBudget(4, 20),
}


class ResamplingOptions(SupportOptions):
    replicates: int = Field(
        1000,
        ge=10,
        le=10_000,
        title="Replicates",
        description="How many times to draw the units afresh and search again. With 1,000, a percentage is "
        "good to about three points; with 100, to about ten.",
    )
    effort: Effort = create_effort_field(
        "How long to look for the shortest trees in each replicate. A careful search makes two starts, and a "
        "long one takes about ten times as long."
    )

    def draw_multiplicities(self, rng: np.random.Generator, unit_count: int) -> Int64Array:
        """Draw the number of times that each unit occurs in one sample, shape (unit_count,)."""
        raise NotImplementedError


class ResamplingResult(TerminologyResult):
    method: str
    replicates: int
    units: int
    fragments: tuple[str, ...]
    left_out: tuple[str, ...]
    # The groups found in more than half of the replicates, with their frequencies as support.
    tree: Tree

    def format_summary(self) -> list[str]:
        percentages = [row[0] for row in self.to_table().rows]
        supported_count = sum(percentage >= 100 * HIGH_SUPPORT_THRESHOLD for percentage in percentages)
        return self.translate_sentences(
            f"The search was repeated on {self.replicates:,} {self.method} samples of the "
            f"{format_count(self.units, 'variation unit')}.",
            f"It found {format_count(len(percentages), 'group')} in more than half of them, and "
            f"{supported_count:,} in at least {HIGH_SUPPORT_THRESHOLD:.0%}.",
            "A percentage says how little a group depends on particular units, not how likely it is to be "
            "true: a group that rests on a single reading seldom scores high, however telling that is.",
        ) + format_fragment_notes(self.fragments, self.left_out, self.vocabulary)

    def to_table(self) -> Table:
        support = self.tree.support or ()
        rows = [
            (round(100 * (support[node] or 0), 2), size, sigla)
            for node, size, sigla in iter_smaller_sides(self.tree)
        ]
        return Table(("percent", "size", "witnesses"), sorted(rows, key=lambda row: (-row[0], row[1])))

    def build_report(self) -> list[str | Table]:
        return [f"Groups in more than half of the replicates (unrooted):\n{render_tree_text(self.tree)}"]

    def as_json(self) -> Json:
        table = self.to_table()
        groups = [dict(zip(table.header, row, strict=True)) for row in table.rows]
        return self.model_dump(mode="json", exclude={"kind", "tree"}) | {
            "trees": [self.tree.to_newick()],
            "groups": groups,
        }


def describe_method(options: ResamplingOptions, result: ResamplingResult, sampling_text: str) -> str:
    starts_text = format_count(BUDGET_BY_EFFORT[options.effort].start_count, "start")
    return result.vocabulary.translate_text(
        f"Support for groups under maximum parsimony (unordered characters; Fitch 1971) was estimated from "
        f"{options.replicates:,} {sampling_text} Units kept their weights. Each replicate was searched from "
        f"{starts_text} by random addition, tree bisection and reconnection (TBR), the ratchet, drifting and "
        "fusing. A group counted only if all the replicate's shortest trees had it, its branch could not "
        "have length zero, and no equally short TBR rearrangement broke it (Goloboff and Farris 2001). "
        "Groups found in more than half of the replicates are shown."
    ) + describe_exclusions(result.left_out, result.vocabulary)


def declare_analysis(name: str, **kwargs: Any) -> Analysis[Any, ResamplingResult]:
    def build_result(problem: Problem[Any], outcomes: Sequence[Json], monitor: Monitor) -> ResamplingResult:
        matrix = exclude_fragments(problem).matrix
        edge_count = 2 * len(matrix.sigla) - 3
        codes = np.vstack([unpack_array(outcome["codes"], "<i2", edge_count) for outcome in outcomes])
        return ResamplingResult(
            kind=matrix.collation.kind,
            method=name,
            replicates=len(codes),
            units=int((matrix.weights > 0).sum()),
            fragments=find_fragments(problem.matrix),
            left_out=find_excluded_fragments(problem),
            tree=SplitCounter(codes, matrix.sigla).build_majority_consensus(),
        )

    return Analysis(
        name=name,
        result=ResamplingResult,
        build_result=build_result,
        partitioning=Partitioning(_plan_round, _run_part),
        check_problem=validate_matrix,
        warm_up=load_kernels,
        seeded=True,
        **kwargs,
    )


def _plan_round(problem: Problem[ResamplingOptions], outcomes: Sequence[Json]) -> Round | None:
    if outcomes:
        return None
    replicate_count = problem.parameters.replicates
    part_size = (
        _CELLS_PER_PART
        // max(problem.matrix.states.size, 1)
        // BUDGET_BY_EFFORT[problem.parameters.effort].start_count
    )
    part_size = max(min(part_size, replicate_count // _MIN_PARTS), 1)
    return Round(
        [
            {"first": start, "end": min(start + part_size, replicate_count)}
            for start in range(0, replicate_count, part_size)
        ],
        0.99,
    )


def _run_part(problem: Problem[ResamplingOptions], part: Json, monitor: Monitor) -> Json:
    options = problem.parameters
    return search_samples(
        exclude_fragments(problem),
        options.draw_multiplicities,
        *BUDGET_BY_EFFORT[options.effort],
        part,
        monitor,
    )
