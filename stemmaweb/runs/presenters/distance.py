"""Presenter of neighbour-joining and UPGMA trees: templates/runs/distance.html."""

from typing import Any

from analysis.trees.distance.result import DistanceResult
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.trees import TreeSpec, build_tree_downloads, build_viewer_context


def _get_tree_spec(view: ResultView) -> TreeSpec:
    result: DistanceResult = view.result
    return TreeSpec(result.tree, None if result.rooted else result.sigla[0])


def _format_title(view: ResultView) -> str:
    result: DistanceResult = view.result
    support_text = ", with bootstrap percentages" if result.replicates else ""
    return f"{result.method} on {'corrected' if result.corrected else 'raw'} distances{support_text}"


def _build_context(view: ResultView) -> dict[str, Any]:
    return build_viewer_context(view, *_get_tree_spec(view)) | {"tree_title": _format_title(view)}


PRESENTER = Presenter(_build_context, build_tree_downloads(_get_tree_spec, _format_title))
