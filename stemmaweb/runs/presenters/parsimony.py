"""Presenter of parsimony results: `tree` selects a tab, and `group` a group to count in the trees."""

import threading
from collections.abc import Callable, Sequence
from math import floor
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from analysis.core.formatting import format_truncated_list
from analysis.errors import InputError
from analysis.formats.spreadsheet import encode_csv
from analysis.framework.option_fields import join_list, split_list
from analysis.trees.adams import build_adams_consensus
from analysis.trees.consensus import SplitCounter, count_trees_with_group
from analysis.trees.fit import UnitFit, build_fit_table, compute_unit_fits
from analysis.trees.parsimony.result import ParsimonyResult
from analysis.trees.store import FORK, TreeCodes
from analysis.trees.tree import Tree, format_nexus_trees
from stemmaweb.core.urls import build_query_string
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.tree_readings import build_fits_context
from stemmaweb.runs.presenters.trees import (
    DisplayOptions,
    TreeSpec,
    build_tree_downloads,
    build_viewer_context,
)
from stemmaweb.runs.services import load_problem

TABS = {
    "strict": "Strict consensus",
    "majority": "Majority rule",
    "adams": "Adams",
    "single": "One shortest tree",
    "stemma": "As a stemma",
    "units": "Fit of the units",
}
_FREQUENCY_TABS = ("majority", "adams")
# Query parameters that apply to one tree only. Tab links drop them.
_TAB_RESET_PARAMS = dict.fromkeys(("node", "above", "fold", "edge", "text", "page", "layout", "group"))


def _get_available_tabs(result: ParsimonyResult) -> dict[str, str]:
    return {
        name: title
        for name, title in TABS.items()
        if result.has_group_frequencies or name not in _FREQUENCY_TABS
    }


def _parse_tree_kind(view: ResultView) -> str:
    """Return a key of `TABS` or "reduced", which shares the strict consensus's tab.

    The default is "reduced" if that consensus is much better resolved than the strict one.
    """
    kind, result = view.query.get("tree", ""), view.result
    if kind in _get_available_tabs(result) or (kind == "reduced" and result.reduced):
        return kind
    return "reduced" if result.reduced and result.reduced.is_better_resolved_than(result.strict) else "strict"


def _should_prune_unstable(view: ResultView) -> bool:
    """Whether the majority and the Adams consensus leave out the unstable witnesses."""
    return bool(view.result.reduced) and view.query.get("unstable") == "no"


def _get_tree_codes(view: ResultView) -> tuple[TreeCodes, Sequence[str]]:
    store = view.result.store
    return (
        view.result.reduced.load_pruned_trees(store)
        if _should_prune_unstable(view)
        else (store.load_codes(), store.sigla)
    )


def _parse_tree_number(view: ResultView) -> int:
    return view.parse_integer("number", 1, 1, view.result.tree_count)


def _parse_threshold(view: ResultView) -> float:
    try:
        percent = float(view.query.get("threshold") or 50)
    except ValueError:
        percent = -1
    if not 0 <= percent < 100:
        raise InputError("The threshold must be a percentage from 0 to less than 100.")
    return percent


def _cache_consensus(
    compute_consensus: Callable[[ResultView, Any], Tree],
) -> Callable[[ResultView, Any], Tree]:
    return cached(
        LRUCache(16),
        key=lambda view, argument: (view.run.key, _should_prune_unstable(view), argument),
        lock=threading.Lock(),
    )(compute_consensus)


@_cache_consensus
def _compute_majority_consensus(view: ResultView, percent: float) -> Tree:
    if percent == 50 and not _should_prune_unstable(view):
        return view.result.majority
    return SplitCounter(*_get_tree_codes(view)).build_majority_consensus(percent / 100)


@_cache_consensus
def _compute_adams_consensus(view: ResultView, root: str) -> Tree:
    codes, sigla = _get_tree_codes(view)
    if root not in sigla:
        raise InputError(f"This tree has no witness “{root}”.")
    return build_adams_consensus(codes, sigla, root)


def _get_tree_spec(view: ResultView) -> TreeSpec:
    """Select the tree to show. Its default root is the collation's first stable witness."""
    result: ParsimonyResult = view.result
    kind, unstable_sigla = _parse_tree_kind(view), result.reduced.sigla if result.reduced else ()
    root = next(siglum for siglum in result.store.sigla if siglum not in unstable_sigla)
    if kind == "reduced" and result.reduced:
        return TreeSpec(result.reduced.tree, root)
    if kind == "strict":
        return TreeSpec(result.strict, root)
    if kind == "majority":
        return TreeSpec(_compute_majority_consensus(view, _parse_threshold(view)), root)
    if kind == "adams":
        return TreeSpec(
            _compute_adams_consensus(view, view.query.get("root") or root),
            root,
            DisplayOptions(has_fixed_root=True),
        )
    display_options = DisplayOptions("stemma" if kind == "stemma" else "rectangular", has_change_lengths=True)
    return TreeSpec(result.load_tree(_parse_tree_number(view) - 1), root, display_options)


def _format_title(view: ResultView) -> str:
    result, kind = view.result, _parse_tree_kind(view)
    trees_text = f"{result.tree_count:,} shortest trees{' (a sample)' if result.capped else ''}"
    exclusion_text = (
        f" without the unstable witnesses {', '.join(result.reduced.sigla)}" if result.reduced else ""
    )
    trees_text += exclusion_text * _should_prune_unstable(view)
    if kind == "reduced":
        return f"Strict consensus{exclusion_text}"
    if kind == "majority":
        return f"Majority-rule consensus (over {_parse_threshold(view):g}%) of {trees_text}"
    if kind == "adams":
        return f"Adams-2 consensus of {trees_text}"
    return (
        TABS[kind]
        if kind == "strict"
        else f"Shortest tree {_parse_tree_number(view):,} of {result.tree_count:,}"
    )


def _compute_unit_fits(view: ResultView) -> list[UnitFit]:
    return compute_unit_fits(
        view.result.load_tree(_parse_tree_number(view) - 1), load_problem(view.run).matrix
    )


def _build_group_context(view: ResultView) -> dict[str, Any] | None:
    result: ParsimonyResult = view.result
    sigla, unstable_sigla = result.store.sigla, result.reduced.sigla if result.reduced else ()
    input_items = split_list(view.query.get("group", ""))
    group = list(
        dict.fromkeys(token for item in input_items for token in ([item] if item in sigla else item.split()))
    )
    if not group:
        return None
    if unknown_sigla := [siglum for siglum in group if siglum not in sigla]:
        return {"error": f"Not in these trees: {format_truncated_list(unknown_sigla)}."}

    def build_frequency(count: int) -> dict[str, Any]:
        return {"count": count, "percent": floor(10_000 * count / result.tree_count) / 100}

    codes = result.store.load_codes()
    context: dict[str, Any] = {
        "sigla": group,
        "supported": build_frequency(count_trees_with_group(codes, sigla, group)),
    }
    if unstable_sigla and len(set(group).difference(unstable_sigla)) > 1:
        context["without_unstable"] = build_frequency(
            count_trees_with_group(np.maximum(codes, FORK), sigla, group, unstable_sigla)
        )
    return context


def _build_context(view: ResultView) -> dict[str, Any]:
    kind = _parse_tree_kind(view)
    saved_groups = view.run.revision.tradition.groups.values_list("name", "sigla")
    if kind == "units":
        context = build_fits_context(view, view.result.load_tree(_parse_tree_number(view) - 1))
    else:
        context = build_viewer_context(view, *_get_tree_spec(view))
    return context | {
        "tabs": [
            (name, title, _build_tab_url(view, name))
            for name, title in _get_available_tabs(view.result).items()
        ],
        "is_pruned": _should_prune_unstable(view),
        "tab": "strict" if kind == "reduced" else kind,
        "kind": kind,
        "tree_number": _parse_tree_number(view),
        "threshold": _parse_threshold(view),
        "tree_title": _format_title(view),
        "group": _build_group_context(view),
        "has_group_frequencies": view.result.has_group_frequencies,
        "saved_groups": [(name, join_list(sigla)) for name, sigla in saved_groups],
        "sticky_root": _get_sticky_root(view),
    }


def _build_tab_url(view: ResultView, name: str) -> str:
    # The first tab omits `tree`, so that it opens the reduced consensus if that is the default.
    kind = None if name == "strict" else name
    return build_query_string(view.query, tree=kind, root=_get_sticky_root(view), **_TAB_RESET_PARAMS)


def _get_sticky_root(view: ResultView) -> str | None:
    """Return the root to preserve across tabs, or None for an unstable witness, which some tabs omit."""
    root = view.query.get("root")
    return None if view.result.reduced and root in view.result.reduced.sigla else root


PRESENTER = Presenter(
    _build_context,
    {
        **build_tree_downloads(_get_tree_spec, _format_title),
        "units.csv": lambda view: encode_csv(build_fit_table(_compute_unit_fits(view))),
        "shortest-trees.nwk": lambda view: "\n".join(view.result.list_newicks()) + "\n",
        "shortest-trees.nex": lambda view: format_nexus_trees(
            view.result.store.sigla, view.result.store.iter_newicks()
        ),
    },
)
