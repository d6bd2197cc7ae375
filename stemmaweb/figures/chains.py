"""Figures that show whether Markov chains have converged."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stemmaweb.figures.markers import COLOURS
from stemmaweb.figures.style import FOREGROUND_COLOUR, MUTED_COLOUR, build_layout

_DASH_STYLES = ("solid", "dot", "dash", "dashdot")
_GRID_STYLE = {"gridcolor": "rgba(0,0,0,.07)", "zeroline": False, "automargin": True}


def build_trace_figure(name: str, cycles: NDArray[Any], runs: NDArray[Any], burn_in: int) -> dict[str, Any]:
    """Plot one MCMC variable. The y-axis excludes the burn-in, whose range would flatten the rest.

    Args:
        name: The variable's name.
        cycles: The cycle number of each point, shape (points,).
        runs: The variable's values, shape (runs, points).
        burn_in: The last cycle of the burn-in.
    """
    post_burn_in = runs[:, cycles > burn_in]
    margin = 0.15 * float(np.ptp(post_burn_in)) or 1
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": f"Run {run_index + 1}",
            "x": cycles.tolist(),
            "y": values.round(4).tolist(),
            "opacity": 0.75,
            "line": {
                "width": 1,
                "color": COLOURS[run_index % len(COLOURS)],
                "dash": _DASH_STYLES[run_index % 4],
            },
        }
        for run_index, values in enumerate(runs)
    ]
    burn_in_shape = {
        "type": "rect",
        "yref": "paper",
        "x0": 0,
        "x1": burn_in,
        "y0": 0,
        "y1": 1,
        "line": {"width": 0},
    }
    y_range = [float(post_burn_in.min()) - margin, float(post_burn_in.max()) + margin]
    layout = build_layout(
        height=260,
        showlegend=True,
        xaxis={"title": {"text": "Cycle"}, **_GRID_STYLE},
        yaxis={"title": {"text": name.capitalize()}, "range": y_range, "tickformat": ",~r", **_GRID_STYLE},
        shapes=[{**burn_in_shape, "fillcolor": MUTED_COLOUR, "opacity": 0.15}],
    )
    return {"data": traces, "layout": layout}


def build_run_agreement_figure(frequencies: NDArray[Any]) -> dict[str, Any]:
    """Plot each group's lowest against its highest frequency. `frequencies` has shape (runs, groups)."""
    diagonal = {
        "type": "line",
        "x0": 0,
        "y0": 0,
        "x1": 100,
        "y1": 100,
        "line": {"color": MUTED_COLOUR, "width": 1},
    }
    scatter_trace = {
        "type": "scatter",
        "mode": "markers",
        "x": (100 * frequencies.min(axis=0)).round(1).tolist(),
        "y": (100 * frequencies.max(axis=0)).round(1).tolist(),
        "marker": {"color": FOREGROUND_COLOUR, "size": 7, "opacity": 0.6},
        "hovertemplate": "from %{x}% to %{y}%<extra></extra>",
    }
    axis = {"range": [-3, 103], "constrain": "domain", **_GRID_STYLE}
    layout = build_layout(
        height=380,
        xaxis={"title": {"text": "Lowest in any run, %"}, **axis},
        yaxis={"title": {"text": "Highest in any run, %"}, "scaleanchor": "x", **axis},
        shapes=[diagonal],
    )
    return {"data": [scatter_trace], "layout": layout}
