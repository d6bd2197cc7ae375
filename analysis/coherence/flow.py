"""Textual flow at one unit: the potential ancestor from which each witness derives its reading."""

from typing import NamedTuple

import numpy as np

from analysis.coherence.comparison import Comparison
from analysis.coherence.relations import Relation, has_relation


class FlowEdge(NamedTuple):
    witness: int
    # None when no ranked potential ancestor is extant here.
    ancestor: int | None
    rank: int | None
    # The ancestor has another reading: no ancestor within the connectivity has the witness's own.
    is_changed: bool


def get_connectivity(comparison: Comparison, row: int) -> int | None:
    """Return the unit's own connectivity, or else the rule set's. None means unlimited."""
    stemma = comparison.collation.units[row].stemma
    return (stemma and stemma.connectivity) or comparison.rules.connectivity


def flow_at(comparison: Comparison, row: int, connectivity: int | None = None) -> list[FlowEdge]:
    """Return an edge for each witness that is extant at the unit, in the collation's order.

    A witness descends from its best-ranked potential ancestor within the connectivity that agrees with
    it; failing that, from the best-ranked one with another reading. Connectivity counts ranks, so an
    ancestor that is missing at the unit still counts towards it.

    Args:
        comparison: The genealogical comparison.
        row: The unit's row.
        connectivity: Overrides the unit's own connectivity.
    """
    tables, flags = comparison.tables, comparison.get_unit_flags(row)
    limit = connectivity or get_connectivity(comparison, row) or len(flags)
    is_shared, agreement_mask = has_relation(flags, Relation.SHARED), has_relation(flags, Relation.AGREE)
    is_ranked = tables.ranks > 0
    agreeing_ancestors = tables.find_closest_eligible(
        is_ranked & agreement_mask & (tables.ranks <= limit)
    ).tolist()
    differing_ancestors = tables.find_closest_eligible(is_ranked & is_shared & ~agreement_mask).tolist()
    flow = []
    for witness in np.flatnonzero(is_shared.diagonal()).tolist():
        ancestor = (
            agreeing_ancestors[witness] if agreeing_ancestors[witness] >= 0 else differing_ancestors[witness]
        )
        if ancestor < 0:
            flow.append(FlowEdge(witness, None, None, False))
        else:
            flow.append(
                FlowEdge(
                    witness, ancestor, int(tables.ranks[witness, ancestor]), agreeing_ancestors[witness] < 0
                )
            )
    return flow
