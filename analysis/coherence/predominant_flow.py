"""The analysis `flow`: predominant textual flow (Spencer, Wachtel and Howe 2002, paragraphs 18-20)."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from analysis.coherence.base import (
    GenealogicalResult,
    check_assessed,
    describe_comparison,
    get_cached_comparison,
)
from analysis.coherence.comparison import ComparisonTables, Relative
from analysis.coherence.diagram import Diagram, Edge, is_weak_direction, lay_out_diagram
from analysis.coherence.rules import RuleOptions
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem

DEPTHS = (1, 2, 3)


class FlowOptions(RuleOptions):
    group: tuple[str, ...] = Field(
        (),
        title="Group",
        description="The witnesses to draw, separated by commas; all if empty. "
        "Their ancestors are sought among all witnesses.",
    )


class FlowResult(GenealogicalResult):
    group: list[str]
    # Siglum -> the relatives linked to it in the deepest diagram. `Relative.witness` indexes `sigla`.
    relatives: dict[str, list[Relative]]
    # With the first one, two and three potential ancestors.
    diagrams: list[Diagram]

    def format_summary(self) -> list[str]:
        scope_text = f"a group of {len(self.group):,}" if self.group else f"{len(self.sigla):,}"
        return [
            f"The predominant textual flow among {scope_text} witnesses, under the {self.rules} rules.",
            "Arrows come from the most similar potential ancestors, whether or not they are needed to "
            "explain a witness; some readings always run against an arrow.",
            *self.list_caveats(),
        ]

    def to_table(self) -> Table:
        rows = [
            (siglum, self.sigla[relative.witness], _classify_direction(relative), *relative[1:6])
            for siglum, relatives in self.relatives.items()
            for relative in relatives
        ]
        return Table(("w1", "w2", "direction", "rank", "shared", "agree", "w1_prior", "w1_posterior"), rows)


def _classify_direction(relative: Relative) -> str:
    return (
        "none"
        if relative.rank is None
        else "weak"
        if is_weak_direction(relative.posterior, relative.prior)
        else "clear"
    )


def list_linked_relatives(tables: ComparisonTables, witness: int, depth: int) -> list[Relative]:
    """Return the first `depth` potential ancestors, and up to `depth` ties closer than the last of them."""
    order = tables.order[witness]
    ancestors = np.flatnonzero(tables.ranks[witness, order] > 0)[:depth]
    closer_witnesses = order[: ancestors[-1]] if len(ancestors) else order
    is_tied = (tables.prior[witness] == tables.posterior[witness]) & ~tables.is_fragment[witness]
    ties = np.flatnonzero(is_tied[closer_witnesses] & (closer_witnesses != witness))[:depth]
    return tables.build_relatives(witness, order[np.union1d(ancestors, ties)])


def _collect_links(tables: ComparisonTables, members: Sequence[int], depth: int) -> dict[int, list[Relative]]:
    """Witnesses from outside the group are traced back by their first ancestor alone."""
    relatives_by_witness = {member: list_linked_relatives(tables, member, depth) for member in members}
    queue = [relative.witness for relatives in relatives_by_witness.values() for relative in relatives]
    for non_member in queue:
        if non_member not in relatives_by_witness:
            relatives_by_witness[non_member] = tables.list_closest_ancestors(non_member, 1)
            queue += [relative.witness for relative in relatives_by_witness[non_member]]
    return dict(sorted(relatives_by_witness.items()))


def _build_diagram(sigla: Sequence[str], relatives_by_witness: dict[int, list[Relative]]) -> Diagram:
    edges: dict[frozenset[int], Edge] = {}
    # Witnesses without an ancestor come first, so that they are the targets of their undirected edges.
    for witness, relatives in sorted(
        relatives_by_witness.items(), key=lambda item: any(relative.rank for relative in item[1])
    ):
        first_ancestor = next((relative for relative in relatives if relative.rank), None)
        for relative in relatives:
            edge = Edge(
                sigla[relative.witness],
                sigla[witness],
                "main" if relative is first_ancestor else "further" if relative.rank else "undirected",
                _classify_direction(relative) == "weak",
                f"agree at {relative.agree} of {relative.shared}, "
                f"direction {relative.posterior}:{relative.prior}",
            )
            edges.setdefault(frozenset((witness, relative.witness)), edge)
    return lay_out_diagram([sigla[witness] for witness in relatives_by_witness], list(edges.values()))


def _check_problem(problem: Problem[FlowOptions]) -> None:
    check_assessed(problem)
    for siglum in problem.parameters.group:
        if siglum not in problem.matrix.collation.column_by_siglum:
            raise InputError(f"There is no witness “{siglum}” among those selected.", place="Group")


def _build_result(problem: Problem[FlowOptions], outcomes: Sequence[Json], monitor: Monitor) -> FlowResult:
    sigla, group = problem.matrix.sigla, list(dict.fromkeys(problem.parameters.group))
    tables = get_cached_comparison(problem.matrix, problem.parameters.rule_set).tables
    members = [problem.matrix.collation.column_by_siglum[siglum] for siglum in group or sigla]
    diagrams = []
    for depth in DEPTHS:
        monitor((depth - 1) / len(DEPTHS))
        relatives_by_witness = _collect_links(tables, members, depth)
        diagrams.append(_build_diagram(sigla, relatives_by_witness))
    relatives = {
        sigla[witness]: linked_relatives for witness, linked_relatives in relatives_by_witness.items()
    }
    return FlowResult.from_problem(problem, group=group, relatives=relatives, diagrams=diagrams)


def _describe_methods(options: FlowOptions, result: FlowResult) -> str:
    return (
        f"{describe_comparison(options, result)} Each witness was joined to its first one, two or three "
        "potential ancestors, and without direction to as many closer witnesses whose readings were prior as "
        "often as posterior. A direction was marked as weak if it rested on one passage, or on less than "
        "three fifths of the passages with a direction."
    )


ANALYSIS = Analysis(
    name="flow",
    title="Textual flow",
    purpose="From which close relatives does each witness, or a group, mostly have its text?",
    parameters=FlowOptions,
    result=FlowResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=_check_problem,
)
