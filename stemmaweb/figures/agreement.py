"""The heatmap, the map of witnesses, agreement along the text, and distributions of chance agreement."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from stemmaweb.figures.markers import COLOURS, SYMBOL_PATHS, MarkerMap
from stemmaweb.figures.style import ACCENT_COLOUR, FOREGROUND_COLOUR, MUTED_COLOUR, build_layout, escape_label

type Figure = dict[str, Any]
_GRID_STYLE = {"gridcolor": "#eee8dc", "zeroline": False, "automargin": True}
_LEGEND_LAYOUT = {"showlegend": True, "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02}}
# Lightness decreases monotonically, so the scale is readable in greyscale.
_COLOUR_SCALE = [[0, "#fdf6e3"], [0.45, "#ecc98a"], [0.7, "#cf7a45"], [0.88, ACCENT_COLOUR], [1, "#2b0f14"]]


def build_heatmap(sigla: Sequence[str], min_percentage: float) -> Figure:
    """Build the heatmap without its cell values, which static/agreement.js fetches.

    Args:
        sigla: The witnesses, in row and column order.
        min_percentage: The lower end of the colour scale.
    """
    labels = [escape_label(siglum) for siglum in sigla]
    axis = {"type": "category", "showgrid": False, "automargin": True, "tickfont": {"size": 12}}
    trace = {
        "type": "heatmap",
        "x": labels,
        "y": labels,
        "z": [],
        "meta": list(sigla),
        "zmin": min_percentage,
        "zmax": 100,
        "colorscale": _COLOUR_SCALE,
        "colorbar": {"ticksuffix": "%", "thickness": 12, "len": 0.5, "outlinewidth": 0},
        "hoverongaps": False,
        "hovertemplate": "%{y} and %{x}<br>%{z:.1f}%: %{customdata} of %{text}<extra></extra>",
    }
    layout = build_layout(
        height=min(max(34 * len(sigla), 420), 1000),
        xaxis={**axis, "side": "top", "tickangle": -90},
        yaxis={**axis, "autorange": "reversed"},
        plot_bgcolor="#c9d3da",
        margin={"l": 60, "r": 10, "t": 80, "b": 10},
    )
    return {"data": [trace], "layout": layout}


def build_witness_map(
    sigla: Sequence[str], coordinates: Sequence[tuple[float, float]], urls: Sequence[str], markers: MarkerMap
) -> Figure:
    """Build a scatter plot. `sigla`, `coordinates` and the link targets `urls` are parallel sequences."""
    trace = {
        "type": "scatter",
        "mode": "markers+text",
        "x": [x for x, _ in coordinates],
        "y": [y for _, y in coordinates],
        "text": [escape_label(siglum) for siglum in sigla],
        "textposition": "top center",
        "textfont": {"size": 13, "color": markers.get_colours(sigla)},
        "marker": markers.build_plotly_marker(sigla),
        "customdata": list(urls),
        "hovertext": [
            f"{escape_label(markers.format_label(siglum))}. Click for its relatives." for siglum in sigla
        ],
        "hoverinfo": "text",
    }
    layout = build_layout(
        height=700, xaxis=_GRID_STYLE, yaxis={**_GRID_STYLE, "scaleanchor": "x"}, hovermode="closest"
    )
    return {"data": [trace], "layout": layout}


class Curve(NamedTuple):
    name: str
    # These three have one item per segment of the text.
    proportions: Sequence[float | None]
    tooltips: Sequence[str]
    urls: Sequence[str]


def build_profile_figure(
    tick_labels: Sequence[str], majority_curve: Curve, relative_curves: Sequence[Curve]
) -> Figure:
    """Plot a witness's agreement by segment. `tick_labels` has one label per segment."""
    styles = [(MUTED_COLOUR, "circle-open", "dot")]
    styles += [(colour, symbol, "solid") for colour, symbol in zip(COLOURS, SYMBOL_PATHS, strict=False)]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": escape_label(curve.name),
            "y": list(curve.proportions),
            "line": {"color": colour, "dash": dash, "width": 1.6},
            "marker": {"symbol": symbol, "size": 8},
            "customdata": list(curve.urls),
            "hovertext": [escape_label(tooltip) for tooltip in curve.tooltips],
            "hoverinfo": "text",
        }
        for curve, (colour, symbol, dash) in zip([majority_curve, *relative_curves], styles, strict=False)
    ]
    tick_indices = list(range(0, len(tick_labels), len(tick_labels) // 16 + 1))
    layout = build_layout(
        height=480,
        xaxis={
            **_GRID_STYLE,
            "tickvals": tick_indices,
            "ticktext": [escape_label(tick_labels[index]) for index in tick_indices],
        },
        yaxis={**_GRID_STYLE, "tickformat": ".0%", "title": {"text": "Agreement"}},
        hovermode="closest",
        **_LEGEND_LAYOUT,
    )
    return {"data": traces, "layout": layout}


def build_distribution_figure(
    levels: Sequence[int],
    bar_heights: Sequence[float],
    threshold: int | None,
    exact_probabilities: Sequence[float] = (),
) -> Figure:
    """Build a histogram of agreement counts.

    Args:
        levels: The agreement counts, ascending.
        bar_heights: The probability or relative frequency of each level.
        threshold: The lowest significant level, or None. Significant bars are hatched.
        exact_probabilities: The exact probability of each level, overlaid as a line if given.
    """
    threshold_index = sum(threshold is None or level < threshold for level in levels)
    hover_template = "%{x} agreements: %{y:.3g}<extra></extra>"
    traces: list[Figure] = [
        {
            "type": "bar",
            "name": name,
            "x": list(levels[level_slice]),
            "y": list(bar_heights[level_slice]),
            "marker": marker,
        }
        for name, level_slice, marker in (
            ("Within chance", slice(threshold_index), {"color": "#cfc3ac"}),
            (
                "Significant",
                slice(threshold_index, None),
                {"color": ACCENT_COLOUR, "pattern": {"shape": "/", "solidity": 0.7}},
            ),
        )
    ]
    if exact_probabilities:
        line = {
            "mode": "lines+markers",
            "line": {"color": FOREGROUND_COLOUR, "width": 1.2},
            "marker": {"size": 4},
        }
        traces.append(
            {"type": "scatter", "name": "Exact", "x": list(levels), "y": list(exact_probabilities), **line}
        )
    layout = build_layout(
        height=400,
        barmode="overlay",
        bargap=0.08,
        xaxis={**_GRID_STYLE, "title": {"text": "Agreements"}, **({"dtick": 1} if len(levels) < 25 else {})},
        yaxis={
            **_GRID_STYLE,
            "title": {"text": "Share of virtual pairs" if exact_probabilities else "Probability"},
        },
        **_LEGEND_LAYOUT,
    )
    return {"data": [trace | {"hovertemplate": hover_template} for trace in traces], "layout": layout}
