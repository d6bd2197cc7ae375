"""A witness diagram as DOT for print. Graphviz only renders the stored layout, and sigla remain text."""

import math
import re
from textwrap import wrap

from analysis.coherence.diagram import NODE_HEIGHT, Point, compute_node_width
from stemmaweb.figures.diagram_geometry import DiagramGeometry, RoutedEdge
from stemmaweb.figures.markers import MarkerMap

_ARROWHEAD_LENGTH = 6
_DOT_LINE_STYLES = {"solid": "solid", "dash": "dashed", "dot": "dotted"}


def render_diagram_dot(geometry: DiagramGeometry, caption: str, markers: MarkerMap) -> str:
    """Return DOT source. `neato -n2` keeps its positions, and `dot` computes a new layout."""
    sigla = list(geometry.positions)
    node_ids = {siglum: f"w{index}" for index, siglum in enumerate(sigla)}
    legend_lines = [
        f"{marker.group}: {', '.join(members)}."
        for marker in markers.legend
        if (members := [siglum for siglum in sigla if markers.by_siglum.get(siglum) == marker])
    ]
    label = "".join(
        f"{_escape_label(line)}\\l" for text in (caption, *legend_lines) for line in wrap(text, 100)
    )
    return "\n".join(
        [
            "digraph stemma {",
            "  graph [rankdir=LR, outputorder=edgesfirst, pad=0.25, fontname=serif, fontsize=9];",
            f'  label=" \\l{label}";',
            "  node [shape=box, style=filled, fillcolor=white, fixedsize=shape, margin=0, penwidth=0.5, "
            f"fontname=serif, fontsize=11, height={NODE_HEIGHT / 72}];",
            "  edge [arrowsize=0.6];",
            *(
                f'  {node_ids[siglum]} [label="{_escape_label(siglum)}", '
                f'pos="{_format_point(geometry.positions[siglum])}", '
                f'width={compute_node_width(siglum) / 72:.3f}, fontcolor="{colour}"];'
                for siglum, colour in zip(sigla, markers.get_colours(sigla), strict=True)
            ),
            *(
                f"  {node_ids[routed_edge.edge.source]} -> {node_ids[routed_edge.edge.target]} "
                f"[{_format_edge_attributes(routed_edge)}];"
                for routed_edge in geometry.routed_edges
            ),
            "}\n",
        ]
    )


def _format_edge_attributes(routed_edge: RoutedEdge) -> str:
    style, (*route, tip) = routed_edge.style, routed_edge.route
    style_attributes = (
        f'color="{style.colour}", penwidth={style.width * 0.7:.1f}, style={_DOT_LINE_STYLES[style.dash]}'
    )
    if not style.has_arrowhead:
        return f'{style_attributes}, dir=none, pos="{" ".join(map(_format_point, routed_edge.route))}"'
    # Graphviz expects the spline to end at the base of the arrowhead.
    fraction = _ARROWHEAD_LENGTH / (math.dist(route[-1], tip) or 1)
    arrowhead_base = (
        tip[0] + (route[-1][0] - tip[0]) * fraction,
        tip[1] + (route[-1][1] - tip[1]) * fraction,
    )
    arrowhead_style = "empty" if routed_edge.edge.weak else "normal"
    spline = " ".join(map(_format_point, (tip, *route, arrowhead_base)))
    return f'{style_attributes}, arrowhead={arrowhead_style}, pos="e,{spline}"'


def _format_point(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


def _escape_label(text: str) -> str:
    """Graphviz interprets backslashes and entities in a label, and XML forbids control characters."""
    sanitized_text = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text)
    return sanitized_text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
