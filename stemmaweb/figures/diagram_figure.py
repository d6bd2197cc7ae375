"""A diagram of witnesses as a plotly figure."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from analysis.coherence.diagram import MAX_ROUTED_EDGES, NODE_HEIGHT, Point, compute_node_width
from analysis.core.arrays import FloatArray
from stemmaweb.figures.diagram_geometry import DiagramGeometry, EdgeStyle, RoutedEdge
from stemmaweb.figures.markers import MarkerMap
from stemmaweb.figures.style import ACCENT_COLOUR, MUTED_COLOUR, build_layout, escape_label

_PADDING = 16
_BEZIER_PARAMETERS = np.linspace(0, 1, 13)[:, None]
_BEZIER_BASIS = np.hstack(
    [
        (1 - _BEZIER_PARAMETERS) ** 3,
        3 * _BEZIER_PARAMETERS * (1 - _BEZIER_PARAMETERS) ** 2,
        3 * _BEZIER_PARAMETERS**2 * (1 - _BEZIER_PARAMETERS),
        _BEZIER_PARAMETERS**3,
    ]
)


def build_diagram_figure(
    geometry: DiagramGeometry, markers: MarkerMap, highlighted_sigla: Collection[str] = ()
) -> dict[str, Any]:
    """Build the figure at its natural size, so that sigla stay legible in large diagrams."""
    sigla = list(geometry.positions)
    x, y = np.array(list(geometry.positions.values())).T
    curves = [_sample_spline(routed_edge.route) for routed_edge in geometry.routed_edges]
    half_widths = np.array([compute_node_width(siglum) / 2 for siglum in sigla])
    extent = np.vstack([np.c_[x - half_widths, y], np.c_[x + half_widths, y], *curves])
    (left, bottom), (right, top) = extent.min(axis=0) - _PADDING, extent.max(axis=0) + _PADDING
    scale = float(np.clip(1080 / (right - left), 1, 1.3))

    tooltips_by_target = defaultdict(list)
    for edge, _, _ in geometry.routed_edges:
        relation = "beside" if edge.kind == "undirected" else "from"
        tooltips_by_target[edge.target].append(
            f"{relation} {edge.source}: {edge.note}{', weak' if edge.weak else ''}"
        )
    label_trace = {
        "name": "witnesses",
        "mode": "text",
        "x": x.tolist(),
        "y": y.tolist(),
        "text": [
            f"<b>{escape_label(siglum)}</b>" if siglum in highlighted_sigla else escape_label(siglum)
            for siglum in sigla
        ],
        "textfont": {"size": 13.5 * scale, "color": markers.get_colours(sigla)},
        "customdata": sigla,
        "hovertext": [
            "<br>".join(map(escape_label, [markers.format_label(siglum), *tooltips_by_target[siglum]]))
            for siglum in sigla
        ],
        "hoverinfo": "text",
    }
    marker_indices = [index for index, siglum in enumerate(sigla) if siglum in markers.by_siglum]
    marker_trace = {
        "mode": "markers",
        "x": (x + half_widths)[marker_indices].tolist(),
        "y": (y + NODE_HEIGHT / 3)[marker_indices].tolist(),
        "marker": markers.build_plotly_marker([sigla[index] for index in marker_indices], 3),
        "hoverinfo": "skip",
    }
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
    outlines = [
        corners * (half_width, NODE_HEIGHT / 2) + position
        for half_width, position in zip(half_widths, np.c_[x, y], strict=True)
    ]
    box_traces = [
        _build_polyline_trace(
            [
                box
                for box, siglum in zip(outlines, sigla, strict=True)
                if (siglum in highlighted_sigla) == is_highlighted
            ]
        )
        | {"fill": "toself", "fillcolor": fill, "line": {"color": colour, "width": width}}
        for is_highlighted, fill, colour, width in (
            (False, "#fffefb", MUTED_COLOUR, 0.6),
            (True, "#f3ecdd", ACCENT_COLOUR, 1.4),
        )
    ]
    axis = {"visible": False, "fixedrange": True}
    layout = build_layout(
        width=max(round((right - left) * scale), 10),
        height=max(round((top - bottom) * scale), 10),
        margin=dict.fromkeys("lrtb", 0),
        xaxis=axis | {"range": [left, right]},
        yaxis=axis | {"range": [bottom, top]},
        hovermode="closest",
        dragmode=False,
    )
    return {
        "data": [*_build_edge_traces(geometry.routed_edges, curves), *box_traces, marker_trace, label_trace],
        "layout": layout,
    }


def _build_edge_traces(
    routed_edges: Sequence[RoutedEdge], curves: Sequence[FloatArray]
) -> list[dict[str, Any]]:
    """Build a line trace and an arrowhead trace per style. A hollow arrowhead marks a weak direction."""
    indices_by_style: dict[tuple[EdgeStyle, bool, bool], list[int]] = defaultdict(list)
    for index, routed_edge in enumerate(routed_edges):
        # In a dense diagram, secondary edges are dimmed until the user hovers over a witness.
        is_dimmed = (
            len(routed_edges) > MAX_ROUTED_EDGES
            and routed_edge.edge.kind != "main"
            and not routed_edge.is_on_cycle
        )
        indices_by_style[routed_edge.style, routed_edge.edge.weak, is_dimmed].append(index)
    traces: list[dict[str, Any]] = []
    for (style, is_weak, is_dimmed), indices in sorted(
        indices_by_style.items(), key=lambda style_item: not style_item[0][2]
    ):
        opacity_style = {"opacity": 0.45 if is_dimmed else 1}
        line_style = {"color": style.colour, "width": style.width}
        dash = {"solid": "solid", "dash": "5px,3px", "dot": "1.5px,3px"}[style.dash]
        # static/diagram.js highlights a witness's edges using `meta`, which lists their endpoints.
        endpoints = [routed_edges[index].edge[:2] for index in indices]
        polyline_trace = _build_polyline_trace([curves[index] for index in indices])
        traces.append(
            polyline_trace | opacity_style | {"line": line_style | {"dash": dash}, "meta": endpoints}
        )
        if style.has_arrowhead:
            fill = {
                "fill": "toself",
                "fillcolor": "#fff" if is_weak else style.colour,
                "line": line_style | {"width": 1},
            }
            traces.append(
                _build_polyline_trace([_build_arrowhead(curves[index]) for index in indices])
                | opacity_style
                | fill
            )
    return traces


def _sample_spline(route: Sequence[Point]) -> FloatArray:
    points = np.array(route)
    return np.vstack([_BEZIER_BASIS @ points[start : start + 4] for start in range(0, len(points) - 3, 3)])


def _build_arrowhead(curve: FloatArray) -> FloatArray:
    tip = curve[-1]
    # Align with the curve's last 7 units of length, which determine its perceived direction.
    back_vector = curve[np.abs(np.hypot(*(curve - tip).T) - 7)[:-1].argmin()] - tip
    back_vector *= 7 / (np.hypot(*back_vector) or 1)
    normal_vector = np.array([-back_vector[1], back_vector[0]]) * 0.4
    return np.array([tip, tip + back_vector + normal_vector, tip + back_vector - normal_vector, tip])


def _build_polyline_trace(shapes: Sequence[FloatArray]) -> dict[str, Any]:
    x, y = (
        [value for shape in shapes for value in (*shape[:, axis].round(1).tolist(), None)] for axis in (0, 1)
    )
    return {"mode": "lines", "x": x, "y": y, "hoverinfo": "skip"}
