"""Presenter of textual flow: `ancestors` selects how many potential ancestors are drawn."""

from typing import Any

from analysis.coherence.diagram import Diagram
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.genealogy import (
    build_common_context,
    build_diagram_context,
    build_diagram_downloads,
    build_pairs,
    build_pairs_context,
)

DEPTH_LABELS = {
    1: "First potential ancestor",
    2: "First two potential ancestors",
    3: "First three potential ancestors",
}


def _parse_depth(view: ResultView) -> int:
    return view.parse_integer("ancestors", 1, 1, len(DEPTH_LABELS))


def _get_diagram(view: ResultView) -> Diagram:
    return view.result.diagrams[_parse_depth(view) - 1]


def _format_legend(view: ResultView) -> str:
    return (
        f"{DEPTH_LABELS[_parse_depth(view)]}. "
        "Solid arrows come from the first, and dashed arrows from the others; "
        "dotted lines have no direction."
    )


def _build_context(view: ResultView) -> dict[str, Any]:
    context, diagram, tradition = build_common_context(view), _get_diagram(view), view.run.revision.tradition
    edge_pairs = {frozenset(edge[:2]) for edge in diagram.edges}
    pairs = [
        pair
        for siglum, relatives in view.result.relatives.items()
        if context["witness"] in ("", siglum)
        for pair in build_pairs(view, siglum, relatives)
        if frozenset(pair[:2]) in edge_pairs
    ]
    selected_sigla = set(view.result.sigla)
    groups = [
        (group.name, [member for member in group.sigla if member in selected_sigla])
        for group in tradition.groups.all()
    ]
    return context | {
        **build_diagram_context(view, diagram, view.result.group),
        "depths": DEPTH_LABELS,
        "depth": _parse_depth(view),
        **build_pairs_context(view, pairs),
        "groups": [(name, ", ".join(members)) for name, members in groups if members],
        "saved_selection": tradition.selections.filter(name=view.run.selection_name).first(),
    }


PRESENTER = Presenter(_build_context, build_diagram_downloads(_get_diagram, _format_legend))
