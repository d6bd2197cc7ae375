"""Figures of contamination: the compatibility matrix, and cumulative votes for two exemplars."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from analysis.contamination.conflicts_result import ConflictsResult
from stemmaweb.figures.style import ACCENT_COLOUR, FOREGROUND_COLOUR, build_layout, escape_label

_MAX_TICKS = 12
_MAX_POINTS = 1000


def _build_axis(unit_names: Sequence[str]) -> dict[str, Any]:
    ticks = list(range(0, len(unit_names), -(-len(unit_names) // _MAX_TICKS)))
    labels = [escape_label(unit_names[tick]) for tick in ticks]
    return {"tickvals": ticks, "ticktext": labels, "automargin": True, "showgrid": False, "zeroline": False}


def _build_reference_line(position: float, axis: str = "x") -> dict[str, Any]:
    other_axis = "y" if axis == "x" else "x"
    endpoints = {
        f"{axis}0": position,
        f"{axis}1": position,
        f"{other_axis}0": 0,
        f"{other_axis}1": 1,
        f"{other_axis}ref": f"{other_axis} domain",
    }
    return {"type": "line", **endpoints, "line": {"color": FOREGROUND_COLOUR, "width": 1.5, "dash": "dash"}}


def build_matrix_figure(result: ConflictsResult) -> dict[str, Any]:
    unit_names = [result.units[start].name for start in result.bounds[:-1]]
    range_labels = [
        escape_label(name if stop - start == 1 else f"{name} to {result.units[stop - 1].name}")
        for name, (start, stop) in zip(unit_names, pairwise(result.bounds), strict=True)
    ]
    percentages = (100 * result.conflicts.array / np.maximum(result.pair_counts, 1)).round(1)
    # Tooltips show the category. The number distinguishes ranges with the same name.
    categories = [f"{number}. {range_label}" for number, range_label in enumerate(range_labels, start=1)]
    heatmap = {
        "type": "heatmap",
        "x": categories,
        "y": categories,
        "z": percentages.tolist(),
        "zmin": 0,
        "zmax": float(percentages.max()) or 100,
        "colorscale": [[0, "#fffefb"], [1, ACCENT_COLOUR]],
        "colorbar": {"ticksuffix": "%", "thickness": 12, "len": 0.5, "outlinewidth": 0},
        "hovertemplate": "%{y}<br>%{x}<br>%{z}% of the pairs conflict<extra></extra>",
    }
    axis = _build_axis(unit_names) | {"type": "category", "constrain": "domain"}
    reference_lines = (
        [_build_reference_line(result.cut - 0.5, axis_name) for axis_name in "xy"]
        if result.cut and result.breakpoint_unit
        else []
    )
    yaxis = axis | {"autorange": "reversed", "scaleanchor": "x"}
    return {
        "data": [heatmap],
        "layout": build_layout(height=780, xaxis=axis, yaxis=yaxis, shapes=reference_lines),
    }


def build_lead_figure(
    unit_names: Sequence[str], cumulative_scores_by_title: dict[str, list[int]], shift_indices: Sequence[int]
) -> dict[str, Any]:
    """Plot the cumulative lead of one exemplar over another along the text.

    Args:
        unit_names: The units, in text order.
        cumulative_scores_by_title: For each curve, at most three, one value per unit.
        shift_indices: The index of the first unit after each change of exemplar.
    """
    sampled_indices = sorted(
        {*range(0, len(unit_names), -(-len(unit_names) // _MAX_POINTS)), len(unit_names) - 1}
    )
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": escape_label(title),
            "x": sampled_indices,
            "y": [cumulative_scores[unit_index] for unit_index in sampled_indices],
            "text": [escape_label(unit_names[unit_index]) for unit_index in sampled_indices],
            "line": {"color": colour, "dash": dash, "shape": "hv"},
            "hovertemplate": "%{text}: %{y}<extra></extra>",
        }
        for (title, cumulative_scores), colour, dash in zip(
            cumulative_scores_by_title.items(),
            (ACCENT_COLOUR, "#0072b2", "#008462"),
            ("solid", "dot", "dashdot"),
            strict=False,
        )
    ]
    layout = build_layout(
        height=400,
        xaxis=_build_axis(unit_names),
        yaxis={"automargin": True, "title": {"text": "Running lead"}},
        shapes=[_build_reference_line(position - 0.5) for position in shift_indices],
        showlegend=True,
        legend={"orientation": "h", "y": 1.12},
    )
    return {"data": traces, "layout": layout}
