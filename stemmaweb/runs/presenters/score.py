"""Presenter of a scored stemma and the units that contradict it."""

from typing import Any

from analysis.trees.proposed.matching import ProposedStemma
from stemmaweb.core.html import format_html_fast, join_html
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.tree_readings import MAX_FIT_ROWS, render_fit_row
from stemmaweb.runs.presenters.trees import (
    DisplayOptions,
    TreeSpec,
    build_tree_downloads,
    build_viewer_context,
)

TITLE = "Proposed stemma"


def _get_tree_spec(view: ResultView) -> TreeSpec:
    stemma: ProposedStemma = view.result.stemma
    display_options = DisplayOptions(
        "stemma", node_names=dict(enumerate(stemma.names)), contamination_edges=stemma.contamination
    )
    return TreeSpec(stemma.tree, None, display_options)


def _build_context(view: ResultView) -> dict[str, Any]:
    contradictions = view.result.contradictions[:MAX_FIT_ROWS]
    has_contamination = view.result.stemma.contamination
    rows = (
        render_fit_row(
            view,
            fit,
            format_html_fast("<td>{}</td>", ", ".join(edge_labels)) if has_contamination else "",
            "stemma",
        )
        for fit, edge_labels in contradictions
    )
    return build_viewer_context(view, *_get_tree_spec(view)) | {
        "tree_title": TITLE,
        "contradictions": contradictions,
        "contradiction_rows": join_html(rows),
    }


PRESENTER = Presenter(
    _build_context,
    {
        **build_tree_downloads(_get_tree_spec, lambda view: TITLE),
        "stemma.txt": lambda view: view.run.parameters.stemma,
    },
)
