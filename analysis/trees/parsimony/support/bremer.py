"""Bremer (1988) support: the extra length of the shortest tree that lacks a group.

The "search" stage is followed by "groups", which lists the groups of the best trees, and "break", which
searches once per group with that group forbidden. If such a search finds a shorter tree, both are repeated.
"""

from collections.abc import Sequence

from analysis.core.formatting import format_count
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem, Round, TerminologyResult
from analysis.trees import parsimony
from analysis.trees.parsimony.options import Effort, ParsimonyOptions, create_effort_field
from analysis.trees.parsimony.planner import filter_by_stage, plan_search
from analysis.trees.parsimony.support.common import (
    SupportOptions,
    describe_exclusions,
    exclude_fragments,
    find_excluded_fragments,
    find_fragments,
    format_fragment_notes,
    iter_smaller_sides,
)
from analysis.trees.text_renderer import render_tree_text
from analysis.trees.tree import Tree
lazy from analysis.trees.parsimony.engine import bremer_search

# A part of this many groups × matrix cells takes about a second. _MIN_PARTS keeps all workers busy.
_CELLS_PER_PART = 100_000
_MIN_PARTS = 8


class BremerOptions(SupportOptions):
    effort: Effort = create_effort_field(
        "How long to look for the shortest trees, and then for the shortest without each group. More effort "
        "can lower a value that is an upper bound."
    )


class BremerResult(TerminologyResult):
    length: int | float
    # Whether `length` is proved to be minimal.
    proved: bool
    # The groups of all the shortest trees found. Their support is in changes of reading.
    tree: Tree
    # The nodes whose support is exact. At other nodes it is an upper bound.
    exact_nodes: tuple[int, ...]
    fragments: tuple[str, ...]
    left_out: tuple[str, ...]

    def format_summary(self) -> list[str]:
        groups_text = format_count(self.tree.group_count, "group")
        return self.translate_sentences(
            f"The shortest trees found have length {self.length:,.12g} and share {groups_text}.",
            "The Bremer support of a group is how many more changes of reading a tree needs in order to do "
            "without it, each counted at its unit's weight.",
            self.describe_certainty(),
        ) + format_fragment_notes(self.fragments, self.left_out, self.vocabulary)

    def describe_certainty(self) -> str:
        if not self.proved:
            return (
                "Not every possible tree was tried, so the values are upper bounds: a longer search might "
                "break a group more cheaply, or find a shorter tree."
            )
        if upper_bound_count := self.tree.group_count - len(self.exact_nodes):
            return (
                f"No tree is shorter, but for {format_count(upper_bound_count, 'group')} the value is an "
                "upper bound: a longer search might break the group more cheaply."
            )
        return "Every possible tree was accounted for, so the values are exact."

    def to_table(self) -> Table:
        support = self.tree.support or ()
        rows = [
            (support[node] or 0, "exact" if node in self.exact_nodes else "upper bound", size, sigla)
            for node, size, sigla in iter_smaller_sides(self.tree)
        ]
        rows.sort(key=lambda row: (-row[0], row[2]))
        return Table(("bremer", "certainty", "size", "witnesses"), rows)

    def build_report(self) -> list[str | Table]:
        return [
            "Groups of all the shortest trees, with their Bremer support (unrooted):\n"
            f"{render_tree_text(self.tree)}"
        ]

    def as_json(self) -> Json:
        table = self.to_table()
        groups = [dict(zip(table.header, row, strict=True)) for row in table.rows]
        fields = self.model_dump(mode="json", include={"length", "proved", "left_out"})
        return fields | {"trees": [self.tree.to_newick()], "groups": groups}


def _to_parsimony_problem(problem: Problem[BremerOptions]) -> Problem[ParsimonyOptions]:
    return Problem(
        exclude_fragments(problem).matrix, ParsimonyOptions(effort=problem.parameters.effort), problem.seed
    )


def _plan_round(problem: Problem[BremerOptions], outcomes: Sequence[Json]) -> Round | None:
    options = _to_parsimony_problem(problem).parameters
    if next_round := plan_search("search", options, outcomes, 0, 0.3):
        return next_round
    group_outcomes = filter_by_stage("groups", outcomes)
    if not group_outcomes:
        return Round([{"stage": "groups", "searched": filter_by_stage("search", outcomes)}], 0.32)
    group_outcome = group_outcomes[-1]
    constrained_trees = [
        group for outcome in filter_by_stage("break", outcomes) for group in outcome["groups"]
    ]
    shortest_tree = min(constrained_trees, key=lambda group: group["steps"], default=group_outcome)
    if shortest_tree["steps"] < group_outcome["steps"]:
        return Round([{"stage": "groups", "shorter": shortest_tree}], 0.95)
    completed_groups = {group["members"] for group in constrained_trees}
    pending_groups = [members for members in group_outcome["groups"] if members not in completed_groups]
    part_size = max(
        min(_CELLS_PER_PART // max(problem.matrix.states.size, 1), len(pending_groups) // _MIN_PARTS), 1
    )
    common_fields = {
        "stage": "break",
        **{name: group_outcome[name] for name in ("starts", "steps", "proved")},
    }
    parts = [
        common_fields | {"groups": pending_groups[start : start + part_size]}
        for start in range(0, len(pending_groups), part_size)
    ]
    return Round(parts, 0.95) if parts else None


def _run_part(problem: Problem[BremerOptions], part: Json, monitor: Monitor) -> Json:
    assert parsimony.ANALYSIS.partitioning
    handler_by_stage = {
        "search": parsimony.ANALYSIS.partitioning.run_part,
        "groups": bremer_search.list_groups,
        "break": bremer_search.search_without_groups,
    }
    return handler_by_stage[part["stage"]](_to_parsimony_problem(problem), part, monitor) | {
        "stage": part["stage"]
    }


def _build_result(
    problem: Problem[BremerOptions], outcomes: Sequence[Json], monitor: Monitor
) -> BremerResult:
    group_outcome = filter_by_stage("groups", outcomes)[-1]
    constrained_trees = [
        group for outcome in filter_by_stage("break", outcomes) for group in outcome["groups"]
    ]
    tree, exact_nodes = bremer_search.build_support_tree(
        exclude_fragments(problem).matrix, group_outcome, constrained_trees
    )
    return BremerResult(
        kind=problem.matrix.collation.kind,
        length=group_outcome["length"],
        proved=group_outcome["proved"],
        tree=tree,
        exact_nodes=exact_nodes,
        fragments=find_fragments(problem.matrix),
        left_out=find_excluded_fragments(problem),
    )


def _describe_method(options: BremerOptions, result: BremerResult) -> str:
    return (
        "Bremer support (Bremer 1988) was calculated under maximum parsimony (unordered characters; Fitch "
        f"1971) for the groups common to the shortest trees found (length {result.length:,.12g}). For each, "
        "the trees that lack it were searched by tree bisection and reconnection, the ratchet, drifting and "
        "fusing, and by branch and bound where that was feasible; a tree found for one group also counted "
        f"against every other that it lacked. {result.describe_certainty()}"
    ) + describe_exclusions(result.left_out, result.vocabulary)


ANALYSIS = Analysis(
    name="bremer",
    title="Bremer support",
    purpose="How many more changes of reading would it take to break each group of the parsimony stemma?",
    parameters=BremerOptions,
    result=BremerResult,
    build_result=_build_result,
    describe_methods=_describe_method,
    partitioning=Partitioning(_plan_round, _run_part),
    check_problem=parsimony.validate_matrix,
    warm_up=parsimony.load_kernels,
    seeded=True,
)
