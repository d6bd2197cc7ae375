"""The analysis `substemmata`: each witness's optimal substemma, and the global stemma built from them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from pydantic import Field

from analysis.coherence.base import (
    GenealogicalResult,
    check_assessed,
    describe_comparison,
    get_cached_comparison,
)
from analysis.coherence.comparison import Comparison
from analysis.coherence.diagram import Diagram, Edge, is_weak_direction, lay_out_diagram
from analysis.coherence.evidence import collect_evidence
from analysis.coherence.rules import RuleOptions, RuleSetName, create_rules_field
from analysis.coherence.set_cover import COST_SCALE, Cover, SetCoverInstance, find_best_covers
from analysis.core.options import FrozenModel
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.framework.declaration import Analysis, Json, Partitioning, Problem, Round

# A part processes about this many cells, which takes about a second.
_CELLS_PER_PART = 16_000_000
_WITNESSES_PER_PART = 40
COST_DESCRIPTIONS = {
    "one": "the number of ancestors",
    "path lengths": "the steps by which the witness's readings descend from each ancestor's, added up",
    "disagreements": "the disagreements with each ancestor, added up",
}
_FEWEST_ANCESTORS_CAVEAT = (
    "The Münster rules take the fewest ancestors, so a remote one, often the initial text, can displace "
    "the closest ones and hide contamination. To look for exemplars, choose the open-cbgm classic rules."
)


class SubstemmataOptions(RuleOptions):
    rules: RuleSetName = create_rules_field(_FEWEST_ANCESTORS_CAVEAT)
    alternatives: int = Field(
        9,
        ge=0,
        le=100,
        title="Alternatives",
        description="How many tied or next-best combinations of ancestors to keep for each witness.",
        json_schema_extra={"advanced": True},
    )
    effort: int = Field(
        1,
        ge=1,
        le=100,
        title="Effort",
        description="Multiplies the work allowed for a witness. Raise it if a substemma is not proved.",
        json_schema_extra={"advanced": True},
    )


class Combination(FrozenModel):
    # The main ancestor, which agrees at the most passages, comes first.
    ancestors: list[str]
    cost: float
    # Passages at which some ancestor agrees.
    agreements: int


class Substemma(Combination):
    potential_ancestors: int
    # Passages with a local stemma at which the witness is extant.
    passages: int
    # The names of those that no potential ancestor explains. Empty if it has no potential ancestor.
    unexplained: list[str]
    # No combination costs less.
    bound: float
    # Proved to have the minimum cost and, among ties, the fewest ancestors, then the most agreements.
    proved: bool
    alternatives: list[Combination]
    # No combination that is better than the last alternative is missing.
    alternatives_complete: bool

    @property
    def status(self) -> str:
        if not self.potential_ancestors:
            return "no potential ancestor"
        if self.proved:
            return "optimal"
        if self.bound == self.cost:
            return "least cost; another may agree more"
        return f"not proved; none costs less than {self.bound:g}"


class SubstemmataResult(GenealogicalResult):
    substemmata: dict[str, Substemma]
    stemma: Diagram
    prefers_fewest: bool

    def format_summary(self) -> list[str]:
        substemmata = [substemma for substemma in self.substemmata.values() if substemma.ancestors]
        unproved_count = sum(not substemma.proved for substemma in substemmata)
        return [
            f"A global stemma of {len(self.sigla):,} witnesses, under the {self.rules} rules.",
            "Each descends from its substemma: the least costly set of potential ancestors whose readings "
            "equal, or gave rise to, its own.",
            f"Substemmata not proved optimal, and marked so: {unproved_count:,}."
            if unproved_count
            else "Every substemma is proved optimal, though others may tie with it.",
            *self.stemma.describe_cycles(),
            *([_FEWEST_ANCESTORS_CAVEAT] if self.prefers_fewest else []),
            *self.list_caveats(),
        ]

    def to_table(self) -> Table:
        rows = [
            (
                siglum,
                ", ".join(substemma.ancestors),
                substemma.cost,
                substemma.agreements,
                len(substemma.unexplained),
                substemma.status,
            )
            for siglum, substemma in self.substemmata.items()
        ]
        return Table(("witness", "ancestors", "cost", "agreements", "unexplained", "status"), rows)


def find_substemma(
    comparison: Comparison,
    witness: int,
    options: SubstemmataOptions,
    report_progress: Callable[[], None] = lambda: None,
) -> Substemma:
    collation, tables = comparison.collation, comparison.tables
    witness_order = tables.order[witness]
    candidates = witness_order[(tables.posterior[witness] > tables.prior[witness])[witness_order]].tolist()
    evidence = collect_evidence(comparison, witness, candidates)
    agreement_counts = evidence.agreement_mask.sum(axis=0)
    # Among tied covers the search keeps the first, so sort the closest candidates first.
    order = np.lexsort((-agreement_counts, evidence.costs))
    instance = SetCoverInstance(
        evidence.explanation_mask[:, order], evidence.agreement_mask[:, order], evidence.costs[order].tolist()
    )
    solution = find_best_covers(instance, options.alternatives + 1, options.effort, report_progress)

    def build_combination(cover: Cover) -> Combination:
        members = sorted(
            order[list(cover.members)].tolist(),
            key=lambda candidate: (-agreement_counts[candidate], candidate),
        )
        ancestors = [collation.sigla[candidates[member]] for member in members]
        return Combination(
            ancestors=ancestors, cost=cover.cost / COST_SCALE, agreements=-cover.negated_agreement_count
        )

    best_combination, *alternatives = map(build_combination, solution.covers)
    unexplained_rows = evidence.rows[~evidence.explanation_mask.any(axis=1)].tolist() if candidates else []
    return Substemma(
        **best_combination.model_dump(),
        potential_ancestors=len(candidates),
        passages=len(evidence.rows),
        unexplained=[collation.units[row].name for row in unexplained_rows],
        bound=solution.lower_bound / COST_SCALE,
        proved=solution.is_optimal,
        alternatives=alternatives,
        alternatives_complete=solution.is_complete,
    )


def _plan_round(problem: Problem[SubstemmataOptions], outcomes: Sequence[Json]) -> Round | None:
    if outcomes:
        return None
    witness_count = len(problem.matrix.sigla)
    part_size = (
        min(_CELLS_PER_PART // problem.matrix.states.size, _WITNESSES_PER_PART) // problem.parameters.effort
        or 1
    )
    return Round(
        [
            {"first": start, "end": min(start + part_size, witness_count)}
            for start in range(0, witness_count, part_size)
        ],
        0.95,
    )


def _run_part(problem: Problem[SubstemmataOptions], part: Json, monitor: Monitor) -> Json:
    comparison = get_cached_comparison(problem.matrix, problem.parameters.rule_set)
    witnesses = range(part["first"], part["end"])
    substemmata = []
    for done_count, witness in enumerate(witnesses):
        report_progress = partial(monitor, done_count / len(witnesses))
        report_progress()
        substemmata.append(
            find_substemma(comparison, witness, problem.parameters, report_progress).model_dump(mode="json")
        )
    return {"substemmata": substemmata}


def _build_edges(comparison: Comparison, substemmata: dict[str, Substemma]) -> list[Edge]:
    tables, sigla = comparison.tables, comparison.collation.sigla
    column_by_siglum = comparison.collation.column_by_siglum
    connected_sigla = {ancestor for entry in substemmata.values() for ancestor in entry.ancestors}
    connected_sigla |= {siglum for siglum, entry in substemmata.items() if entry.ancestors}
    edges = []
    for witness, (siglum, substemma) in enumerate(substemmata.items()):
        for index, ancestor in enumerate(substemma.ancestors):
            pair = witness, column_by_siglum[ancestor]
            posterior_count, prior_count = int(tables.posterior[pair]), int(tables.prior[pair])
            note = (
                f"agree at {tables.agree[pair]} of {tables.shared[pair]}, "
                f"direction {posterior_count}:{prior_count}"
            )
            edges.append(
                Edge(
                    ancestor,
                    siglum,
                    "further" if index else "main",
                    is_weak_direction(posterior_count, prior_count),
                    note,
                )
            )
        if siglum not in connected_sigla:
            # Attach an isolated witness, often a fragment, to its closest connected relative.
            relatives = (
                entry for entry in tables.list_relatives(witness) if sigla[entry.witness] in connected_sigla
            )
            if closest_relative := min(relatives, key=lambda entry: entry.fragment, default=None):
                note = f"closest relative: agree at {closest_relative.agree} of {closest_relative.shared}"
                edges.append(Edge(sigla[closest_relative.witness], siglum, "undirected", False, note))
    return edges


def _build_result(
    problem: Problem[SubstemmataOptions], outcomes: Sequence[Json], monitor: Monitor
) -> SubstemmataResult:
    sigla = problem.matrix.sigla
    parsed_substemmata = (
        Substemma.model_validate(substemma_json)
        for outcome in outcomes
        for substemma_json in outcome["substemmata"]
    )
    substemmata = dict(zip(sigla, parsed_substemmata, strict=True))
    edges = _build_edges(get_cached_comparison(problem.matrix, problem.parameters.rule_set), substemmata)
    prefers_fewest = problem.parameters.rule_set.cost_criterion == "one"
    stemma = lay_out_diagram(sigla, edges)
    return SubstemmataResult.from_problem(
        problem, substemmata=substemmata, stemma=stemma, prefers_fewest=prefers_fewest
    )


def _describe_methods(options: SubstemmataOptions, result: SubstemmataResult) -> str:
    rules = options.rule_set
    source_text = "one step earlier in" if rules.explains_one_step else "ancestral to it in"
    proved_count = sum(substemma.proved for substemma in result.substemmata.values() if substemma.ancestors)
    total_count = sum(bool(substemma.ancestors) for substemma in result.substemmata.values())
    return (
        f"{describe_comparison(options, result)} A reading was explained by an ancestor that agreed with it, "
        f"or whose reading was {source_text} the local stemma. For each witness, a set of potential "
        "ancestors was sought that explained every assessed passage that any of them could, "
        f"at the least cost: {COST_DESCRIPTIONS[rules.cost_criterion]}. "
        "Ties went to fewer ancestors, then to more passages explained by agreement. "
        f"Branch and bound proved {proved_count:,} of {total_count:,} substemmata optimal."
    )


ANALYSIS = Analysis(
    name="substemmata",
    title="Global stemma",
    purpose="Which few ancestors explain all the readings of each witness, contamination included?",
    parameters=SubstemmataOptions,
    result=SubstemmataResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    partitioning=Partitioning(_plan_round, _run_part),
    check_problem=check_assessed,
)
