"""Presenter of genealogical coherence: lists of relatives, ancestors and descendants."""

from typing import Any

from analysis.coherence.comparison import ComparisonTables
from stemmaweb.core.cache import memoize
from stemmaweb.local_stemmata.incremental_comparison import BYTES_PER_PAIR
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.genealogy import (
    build_common_context,
    build_pairs,
    build_pairs_context,
    get_witness_column,
)

LIST_TITLES = {
    "relatives": "All relatives",
    "ancestors": "Potential ancestors",
    "descendants": "Potential descendants",
}


@memoize(200, lambda tables: BYTES_PER_PAIR * tables.shared.size, lambda view: view.run.key)
def _load_tables(view: ResultView) -> ComparisonTables:
    """Memoized, because the tables cache their sort order and ranks."""
    return view.result.build_tables()


def _build_context(view: ResultView) -> dict[str, Any]:
    context, tables = build_common_context(view), _load_tables(view)
    if siglum := context["witness"]:
        kind = view.query.get("list", "")
        kind = kind if kind in LIST_TITLES else "relatives"
        list_witnesses = {
            "relatives": tables.list_relatives,
            "ancestors": tables.ancestors,
            "descendants": tables.list_descendants,
        }[kind]
        relatives = list_witnesses(get_witness_column(view, siglum))
        return (
            context
            | {"list_titles": LIST_TITLES, "kind": kind}
            | build_pairs_context(view, build_pairs(view, siglum, relatives))
        )
    closest_pairs_by_siglum = {
        siglum: build_pairs(view, siglum, tables.list_closest_ancestors(witness, 3))
        for witness, siglum in enumerate(view.result.sigla)
    }
    return context | {
        **build_pairs_context(view, [pair for pairs in closest_pairs_by_siglum.values() for pair in pairs]),
        "sigla_without_ancestor": [siglum for siglum, pairs in closest_pairs_by_siglum.items() if not pairs],
    }


PRESENTER = Presenter(_build_context)
