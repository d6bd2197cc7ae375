"""Presenter of bootstrap, jackknife and Bremer support: templates/runs/support.html."""

from typing import Any

from analysis.framework.option_fields import split_list
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.trees import TreeSpec, build_tree_downloads, build_viewer_context


def _get_tree_spec(view: ResultView) -> TreeSpec:
    tree = view.result.tree
    return TreeSpec(tree, next(label for label in tree.labels if label is not None))


def _format_title(view: ResultView) -> str:
    return view.run.analysis.title + (", in per cent" if view.result.tree.support_is_share else "")


def _build_context(view: ResultView) -> dict[str, Any]:
    table = view.result.to_table()
    groups = [dict(zip(table.header, row, strict=True), sigla=split_list(row[-1])) for row in table.rows]
    return build_viewer_context(view, *_get_tree_spec(view)) | {
        "tree_title": _format_title(view),
        "supported_groups": groups,
    }


PRESENTER = Presenter(_build_context, build_tree_downloads(_get_tree_spec, _format_title))
