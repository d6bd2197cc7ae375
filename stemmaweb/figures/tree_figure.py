"""The interactive tree. static/tree.js finds its traces by name."""

from collections.abc import Sequence
from typing import Any

from stemmaweb.figures.style import ACCENT_COLOUR, FOREGROUND_COLOUR, MUTED_COLOUR, build_layout, escape_label
from stemmaweb.figures.tree_layout import MARGIN, Caption, Point, estimate_text_width
from stemmaweb.figures.tree_scene import SMALL_FONT_SIZE, Stroke, TreeScene

_TEXT_POSITION_BY_ANCHOR = {"start": "middle right", "middle": "middle center", "end": "middle left"}


def build_tree_figure(
    scene: TreeScene, node_ids: Sequence[int], names: Sequence[str], descriptions: Sequence[str]
) -> dict[str, Any]:
    """Build the plotly figure of `scene`.

    Args:
        scene: The tree with its layout and markers.
        node_ids: For each node, its id in URLs.
        names: For each node, its display name.
        descriptions: For each node, its tooltip text.
    """
    tree, layout = scene.tree, scene.layout

    def build_hover_data(nodes: Sequence[int]) -> dict[str, Any]:
        tooltips = [f"{escape_label(descriptions[node])}. Click for its text." for node in nodes]
        return {"customdata": [node_ids[node] for node in nodes], "hovertext": tooltips, "hoverinfo": "text"}

    def build_caption_trace(name: str, nodes: list[int], **font: Any) -> dict[str, Any]:
        font["color"] = [scene.get_colour(node) for node in nodes]
        return _build_text_trace(name, [layout.captions[node] for node in nodes], font) | build_hover_data(
            nodes
        )

    def format_edge_tooltip(node: int) -> str:
        length_text = f", length {tree.lengths[node]:.4g}" if tree.lengths else ""
        return escape_label(
            f"{names[tree.parents[node]]} → {names[node]}{length_text}. Click for its changes."
        )

    # Plotly reports clicks only on points, so each edge gets a row of invisible ones.
    edge_hit_points = []
    for node, line in layout.edges.items():
        point_count = min(int(abs(complex(*line[-1]) - complex(*line[-2])) / 24) + 1, 12)
        edge_hit_points += [
            (node, layout.interpolate_edge(node, (step + 0.5) / point_count)) for step in range(point_count)
        ]
    # Captions need them too, because plotly hit-tests only their anchor point.
    caption_hit_points = [
        (node, hit_point)
        for node, caption in layout.captions.items()
        for hit_point in _compute_hit_points(caption)
    ]
    marker_nodes = [
        node
        for node in layout.points
        if node in scene.markers or node not in layout.captions or layout.captions[node].anchor != "middle"
    ]
    markers = [scene.markers.get(node) for node in marker_nodes]
    traces = [
        *map(_build_line_trace, scene.build_strokes()),
        _build_text_trace(
            "support", scene.build_support_captions(), {"size": SMALL_FONT_SIZE + 1, "color": ACCENT_COLOUR}
        ),
        _build_scatter_trace(
            "edges", [point for _, point in edge_hit_points], mode="markers", marker={"size": 4, "opacity": 0}
        )
        | {
            "customdata": [node_ids[node] for node, _ in edge_hit_points],
            "hovertext": [format_edge_tooltip(node) for node, _ in edge_hit_points],
            "hoverinfo": "text",
        },
        _build_scatter_trace(
            "names",
            [hit_point for _, hit_point in caption_hit_points],
            mode="markers",
            marker={"size": 4, "opacity": 0},
        )
        | build_hover_data([node for node, _ in caption_hit_points]),
        _build_scatter_trace(
            "nodes", [scene.get_marker_position(node) for node in marker_nodes], mode="markers"
        )
        | build_hover_data(marker_nodes)
        | {
            "marker": {
                "symbol": [marker.symbol if marker else "circle" for marker in markers],
                "size": [9 if marker else 5 for marker in markers],
                "color": [
                    scene.get_colour(node) if node in scene.markers or tree.labels[node] else "#fff"
                    for node in marker_nodes
                ],
                "line": {"color": MUTED_COLOUR, "width": [0 if marker else 1 for marker in markers]},
                "opacity": 1,
            }
        },
        build_caption_trace(
            "lost", [node for node in layout.captions if tree.labels[node] is None], style="italic"
        ),
        build_caption_trace("witnesses", [node for node in layout.captions if tree.labels[node] is not None]),
    ]
    height = layout.height
    if layout.scale and layout.scale_bar_length:
        scale_bar_end = MARGIN + layout.scale * layout.scale_bar_length
        scale_caption = Caption(f"{layout.scale_bar_length:g}", scale_bar_end + 4, height, "start")
        traces[:0] = [
            _build_line_trace(Stroke([[(MARGIN, height), (scale_bar_end, height)]], FOREGROUND_COLOUR)),
            _build_text_trace("scale", [scale_caption], {"size": SMALL_FONT_SIZE + 2}),
        ]
        height += MARGIN
    return {
        "data": traces,
        "layout": build_layout(
            height=round(height),
            margin={"l": 0, "r": 0, "t": 0, "b": 0},
            xaxis={"range": [0, layout.width], "visible": False},
            yaxis={"range": [height, 0], "visible": False},
            hovermode="closest",
        ),
    }


def _compute_hit_points(caption: Caption) -> list[Point]:
    width = estimate_text_width(caption.text)
    left = caption.x - width * {"start": 0, "middle": 0.5, "end": 1}[caption.anchor]
    point_count = int(width / 30) + 1
    return [(left + width * (step + 0.5) / point_count, caption.y) for step in range(point_count)]


def _build_scatter_trace(name: str, points: Sequence[Point | None], **trace: Any) -> dict[str, Any]:
    x, y = ([point and round(point[axis], 1) for point in points] for axis in (0, 1))
    return {"type": "scatter", "name": name, "x": x, "y": y, "hoverinfo": "skip", **trace}


def _build_line_trace(stroke: Stroke) -> dict[str, Any]:
    colour = MUTED_COLOUR if stroke.colour == FOREGROUND_COLOUR and stroke.width == 1 else stroke.colour
    line = {"color": colour, "width": 1.2 * stroke.width, "dash": "5px,4px" if stroke.is_dashed else "solid"}
    return _build_scatter_trace(
        "lines", [point for polyline in stroke.lines for point in (*polyline, None)], mode="lines", line=line
    )


def _build_text_trace(name: str, captions: Sequence[Caption], font: dict[str, Any]) -> dict[str, Any]:
    return _build_scatter_trace(
        name,
        [(caption.x, caption.y) for caption in captions],
        mode="text",
        text=[escape_label(caption.text) for caption in captions],
        textposition=[_TEXT_POSITION_BY_ANCHOR[caption.anchor] for caption in captions],
        textfont=font,
    )
