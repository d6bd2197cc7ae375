"""The evidence for a substemma: which of a witness's readings each other witness explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.coherence.comparison import UnitRelations
from analysis.coherence.relations import Relation, has_relation
from analysis.coherence.set_cover import COST_SCALE
from analysis.core.arrays import BoolArray, IndexArray, Int64Array


class AncestorContribution(NamedTuple):
    """The rows of the units that one ancestor of a combination accounts for."""

    ancestor: int
    # Each unit is credited once: to the first ancestor that agrees, or else the first with a prior reading.
    agreement_rows: IndexArray
    descent_rows: IndexArray
    # No other ancestor of the combination explains these.
    exclusive_rows: IndexArray


class SubstemmaScore(NamedTuple):
    cost: float
    # The main ancestor, which agrees at the most units, comes first.
    contributions: list[AncestorContribution]
    unexplained_rows: IndexArray

    @property
    def agreement_count(self) -> int:
        return sum(len(contribution.agreement_rows) for contribution in self.contributions)


@dataclass(frozen=True, eq=False)
class Evidence:
    # The units to be explained: those with a local stemma at which the witness is extant.
    rows: IndexArray
    # Both [one of `rows`, other witness].
    explanation_mask: BoolArray
    agreement_mask: BoolArray
    # [other witness], multiplied by `COST_SCALE` and rounded.
    costs: Int64Array


def collect_evidence(unit_relations: UnitRelations, witness: int, candidates: Sequence[int]) -> Evidence:
    """Collect the units of `witness` that each of the `candidates` explains or agrees at.

    Units without a local stemma are omitted, because it is undefined which reading explains which.
    """
    offsets = unit_relations.compute_offsets(witness, np.array(candidates, dtype=np.intp))
    flags = unit_relations.relations.flags[offsets]
    agreement_mask = has_relation(flags, Relation.AGREE)
    costs: NDArray[np.number]
    if unit_relations.rules.cost_criterion == "path lengths":
        costs = unit_relations.relations.lengths[offsets].sum(axis=0)
    elif unit_relations.rules.cost_criterion == "disagreements":
        costs = (has_relation(flags, Relation.SHARED) & ~agreement_mask).sum(axis=0)
    else:
        costs = np.ones(len(candidates))
    rows = np.flatnonzero(
        has_relation(unit_relations.get_pair_flags(witness, witness), Relation.SHARED)
        & unit_relations.is_assessed
    )
    explanation_mask = has_relation(flags[rows], Relation.EXPLAINED)
    return Evidence(
        rows, explanation_mask, agreement_mask[rows], np.rint(costs * COST_SCALE).astype(np.int64)
    )


def score_substemma(unit_relations: UnitRelations, witness: int, ancestors: Sequence[int]) -> SubstemmaScore:
    """Evaluate how well any combination of `ancestors` explains `witness`. Both are columns."""
    evidence = collect_evidence(unit_relations, witness, ancestors)
    order = np.argsort(-evidence.agreement_mask.sum(axis=0), kind="stable")
    agreement_mask, explanation_mask = evidence.agreement_mask[:, order], evidence.explanation_mask[:, order]
    agreement_credit = agreement_mask & (agreement_mask.cumsum(axis=1) == 1)
    descent_credit = (
        explanation_mask & (explanation_mask.cumsum(axis=1) == 1) & ~agreement_mask.any(axis=1, keepdims=True)
    )
    exclusive_credit = explanation_mask & (explanation_mask.sum(axis=1, keepdims=True) == 1)
    contributions = [
        AncestorContribution(
            ancestors[index],
            *(
                evidence.rows[mask[:, position]]
                for mask in (agreement_credit, descent_credit, exclusive_credit)
            ),
        )
        for position, index in enumerate(order.tolist())
    ]
    return SubstemmaScore(
        int(evidence.costs.sum()) / COST_SCALE, contributions, evidence.rows[~explanation_mask.any(axis=1)]
    )
