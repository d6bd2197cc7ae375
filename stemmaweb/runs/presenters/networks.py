"""Shared by the network presenters: the `split` query parameter selects a split to highlight."""

from collections.abc import Callable
from typing import Any

from stemmaweb.figures.canvas import Canvas
from stemmaweb.figures.markers import MarkerMap
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.traditions.group_markers import build_group_markers


def create_network_presenter(
    draw_network: Callable[[Any, MarkerMap, int | None, str], Canvas],
    count_splits: Callable[[Any], int],
    build_extra_context: Callable[[ResultView], dict[str, Any]] = lambda view: {},
) -> Presenter:
    """Create a presenter that draws a network and offers it as SVG.

    Args:
        draw_network: Takes the result, the markers, the selected split's index or None, and a title.
        count_splits: Returns the number of splits in a result.
        build_extra_context: Returns further template context.
    """

    def build_figure_context(view: ResultView) -> dict[str, Any]:
        revision = view.run.revision
        markers = build_group_markers(revision.tradition, view.query)
        split_number = view.parse_integer("split", 0, 0, count_splits(view.result))
        title = f"{view.run}. {view.run.data_name}.{' Simulated data.' * revision.simulated}"
        canvas = draw_network(view.result, markers, split_number - 1 if split_number else None, title)
        return {"canvas": canvas, "markers": markers, "selected_split": split_number}

    return Presenter(
        lambda view: build_figure_context(view) | build_extra_context(view),
        {"network.svg": lambda view: build_figure_context(view)["canvas"].render_svg()},
    )
