"""Presenter of compatibility results: the majority consensus, or the optimal tree given by `number`."""

from typing import Any

from analysis.core.formatting import format_count
from analysis.trees.compatibility.result import CompatibilityResult
from analysis.trees.tree import format_nexus_trees
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.trees import (
    DisplayOptions,
    TreeSpec,
    build_tree_downloads,
    build_viewer_context,
)

MAX_LISTED_UNITS = 500


def _parse_tree_number(view: ResultView) -> int | None:
    return view.parse_integer("number", 1, 1, view.result.tree_count) if view.query.get("number") else None


def _get_tree_spec(view: ResultView) -> TreeSpec:
    result: CompatibilityResult = view.result
    if tree_number := _parse_tree_number(view):
        return TreeSpec(
            result.load_tree(tree_number - 1), result.store.sigla[0], DisplayOptions(has_change_lengths=True)
        )
    return TreeSpec(result.majority, result.store.sigla[0])


def _format_title(view: ResultView) -> str:
    tree_count_text = format_count(view.result.tree_count, "most compatible tree")
    return (
        f"Number {tree_number:,} of {tree_count_text}"
        if (tree_number := _parse_tree_number(view))
        else f"Majority consensus of {tree_count_text}"
    )


def _build_context(view: ResultView) -> dict[str, Any]:
    incompatible_units = sorted(view.result.broken, key=lambda unit: not unit.on_first_tree)[
        :MAX_LISTED_UNITS
    ]
    extra_context = {
        "tree_title": _format_title(view),
        "tree_number": _parse_tree_number(view),
        "incompatible_units": incompatible_units,
    }
    return build_viewer_context(view, *_get_tree_spec(view)) | extra_context


PRESENTER = Presenter(
    _build_context,
    {
        **build_tree_downloads(_get_tree_spec, _format_title),
        "best-trees.nwk": lambda view: "\n".join(view.result.store.iter_newicks()) + "\n",
        "best-trees.nex": lambda view: format_nexus_trees(
            view.result.store.sigla, view.result.store.iter_newicks()
        ),
    },
)
