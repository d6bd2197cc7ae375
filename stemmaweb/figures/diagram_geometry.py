"""Node positions and edge routes for a stored diagram, or for one witness's ancestry in it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analysis.coherence.diagram import NODE_HEIGHT, Diagram, Edge, Point, compute_node_width
from stemmaweb.figures.style import ACCENT_COLOUR, FOREGROUND_COLOUR, MUTED_COLOUR

_COLUMN_GAP = 46
_ROW_HEIGHT = NODE_HEIGHT + 12
_EDGE_COLOURS = {"main": FOREGROUND_COLOUR, "further": "#2f6b94", "undirected": MUTED_COLOUR}


class EdgeStyle(NamedTuple):
    colour: str
    width: float
    dash: str
    has_arrowhead: bool


class RoutedEdge(NamedTuple):
    edge: Edge
    # The control points of a cubic spline, from source to target.
    route: Sequence[Point]
    is_on_cycle: bool

    @property
    def style(self) -> EdgeStyle:
        kind = self.edge.kind
        colour = _EDGE_COLOURS[kind]
        dash = {"main": "solid", "further": "dash", "undirected": "dot"}[kind]
        if self.is_on_cycle:
            return EdgeStyle(ACCENT_COLOUR, 2.6, dash, True)
        return EdgeStyle(
            colour, {"main": 1.2, "further": 1, "undirected": 1.6}[kind], dash, kind != "undirected"
        )


class DiagramGeometry(NamedTuple):
    positions: Mapping[str, Point]
    routed_edges: Sequence[RoutedEdge]


def build_full_geometry(diagram: Diagram, *, main_only: bool = False) -> DiagramGeometry:
    """With `main_only`, omit secondary edges unless their target has no main edge."""
    main_edge_nodes = {endpoint for edge in diagram.edges if edge.kind == "main" for endpoint in edge[:2]}
    edge_routes = [
        (edge, route)
        for edge, route in zip(diagram.edges, diagram.routes, strict=True)
        if not main_only or edge.kind == "main" or edge.target not in main_edge_nodes
    ]
    return _build_geometry(diagram, diagram.places, edge_routes)


def build_ancestry_geometry(diagram: Diagram, siglum: str) -> DiagramGeometry:
    """Lay out the ancestry of `siglum`: a column per generation, a row per witness in stored order."""
    edges_by_target = defaultdict(list)
    for edge in diagram.edges:
        if edge.kind != "undirected" or edge.target == siglum:
            edges_by_target[edge.target].append(edge)
    # Depth-first search that ignores back edges, since the graph may have cycles.
    generation_by_siglum: dict[str, int] = {}
    path, visited = [siglum], {siglum}
    while path:
        sources = [edge.source for edge in edges_by_target[path[-1]]]
        if unvisited := [source for source in sources if source not in visited]:
            visited.add(unvisited[0])
            path.append(unvisited[0])
        else:
            generation_by_siglum[path.pop()] = 1 + max(
                (generation_by_siglum.get(source, -1) for source in sources), default=-1
            )
    column_width = max(map(compute_node_width, generation_by_siglum)) + _COLUMN_GAP
    ordered_sigla = sorted(generation_by_siglum, key=lambda node: diagram.places[node][::-1])
    positions = {
        node: (generation_by_siglum[node] * column_width, float(row * _ROW_HEIGHT))
        for row, node in enumerate(ordered_sigla)
    }
    edge_routes = []
    for edge in (edge for node in positions for edge in edges_by_target[node]):
        # Offset the arrowheads, because overlapping ones would hide which is hollow.
        incoming_edges = sorted(edges_by_target[edge.target], key=lambda item: positions[item.source][1])
        y_offset = (incoming_edges.index(edge) - (len(incoming_edges) - 1) / 2) * min(
            7, NODE_HEIGHT / len(incoming_edges)
        )
        edge_routes.append((edge, _route_along_row(_route_edge(edge, positions, y_offset))))
    return _build_geometry(diagram, positions, edge_routes)


def _build_geometry(
    diagram: Diagram, positions: Mapping[str, Point], edge_routes: Sequence[tuple[Edge, list[Point]]]
) -> DiagramGeometry:
    component_by_siglum = {
        siglum: index for index, component in enumerate(diagram.knots) for siglum in component
    }
    routed_edges = [
        RoutedEdge(
            edge,
            route or _route_edge(edge, positions),
            edge.kind != "undirected"
            and component_by_siglum.get(edge.source, -1) == component_by_siglum.get(edge.target),
        )
        for edge, route in edge_routes
    ]
    return DiagramGeometry(positions, routed_edges)


def _route_along_row(curve: list[Point]) -> list[Point]:
    """Bend a long edge into its target's row immediately, so that it crosses no other node."""
    (start, y0), (end, y1) = curve[0], curve[-1]
    if end - start < 2 * _COLUMN_GAP:
        return curve
    middle_x, bend_x = start + _COLUMN_GAP / 2, start + _COLUMN_GAP
    return [(start, y0), (middle_x, y0), (middle_x, y1), (bend_x, y1), (bend_x, y1), (end - 9, y1), (end, y1)]


def _route_edge(edge: Edge, positions: Mapping[str, Point], y_offset: float | None = None) -> list[Point]:
    """Route from the source's right side to the target's left. Secondary edges are offset vertically."""
    (x0, y0), (x1, y1) = positions[edge.source], positions[edge.target]
    start, end = x0 + compute_node_width(edge.source) / 2, x1 - compute_node_width(edge.target) / 2
    if y_offset is not None:
        y1 += y_offset
    elif edge.kind != "main":
        y1 += 6 if y0 > y1 else -6
    if end > start:
        middle_x = (start + end) / 2
        return [(start, y0), (middle_x, y0), (middle_x, y1), (end, y1)]
    # The target is not to the right of the source, so curve round to its right side.
    end = x1 + compute_node_width(edge.target) / 2
    control_x = max(start, end) + 20 + min(abs(y1 - y0) / 8, 60)
    return [(start, y0), (control_x, y0), (control_x, y1), (end, y1)]
