"""Presenter of Bayesian results: the consensus tree and convergence diagnostics."""

from typing import Any

from analysis.framework.option_fields import split_list
from analysis.trees.bayesian import convergence
from analysis.trees.bayesian.result import BayesianResult
from analysis.trees.tree import format_nexus_trees
from stemmaweb.figures.chains import build_run_agreement_figure, build_trace_figure
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.trees import TreeSpec, build_tree_downloads, build_viewer_context


def _get_tree_spec(view: ResultView) -> TreeSpec:
    return TreeSpec(view.result.tree, view.result.store.sigla[0])


def _format_title(view: ResultView) -> str:
    warning = "" if view.result.convergence.has_converged else "; the runs had not converged"
    return f"Bayesian majority consensus, with posterior probabilities in per cent{warning}"


def _build_context(view: ResultView) -> dict[str, Any]:
    result: BayesianResult = view.result
    traces = [
        (name, build_trace_figure(name, result.trace_cycles.array, runs, result.burn_in_cycles))
        for name, runs in zip(
            convergence.TRACE_VARIABLES, result.traces.array.transpose(2, 0, 1), strict=True
        )
    ]
    return build_viewer_context(view, *_get_tree_spec(view)) | {
        "tree_title": _format_title(view),
        "traces": traces,
        "run_agreement_figure": build_run_agreement_figure(result.group_shares.array),
        "limits": convergence,
        "probable_groups": [
            (probability, group_size, split_list(sigla))
            for probability, group_size, sigla in result.to_table().rows
        ],
    }


def _render_sampled_trees(view: ResultView) -> str:
    store = view.result.store
    return format_nexus_trees(
        store.sigla, (store.load_tree(index).to_newick() for index in range(view.result.stored_trees))
    )


PRESENTER = Presenter(
    _build_context,
    {**build_tree_downloads(_get_tree_spec, _format_title), "sampled-trees.nex": _render_sampled_trees},
)
