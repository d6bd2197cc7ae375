"""A diagram of witnesses and its layout by Graphviz, which is stored with the result."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

lazy import networkx as nx
lazy import pygraphviz

from analysis.core.options import FrozenModel

Point = tuple[float, float]
# In points, for 13-point labels.
NODE_HEIGHT = 18
_CHARACTER_WIDTH = 7.5
# With more edges than this, a routed diagram exceeds any page, so only main edges determine the layout.
MAX_ROUTED_EDGES = 90


class Edge(NamedTuple):
    source: str
    target: str
    # "main" comes from the target's closest ancestor, and "further" from any other.
    kind: Literal["main", "further", "undirected"]
    weak: bool
    # A description of the evidence for the edge.
    note: str


class Diagram(FrozenModel):
    # Node positions. Ancestors are on the left; y increases upwards.
    places: dict[str, Point]
    edges: list[Edge]
    # For each edge, the control points of its cubic spline, or none where Graphviz did not route it.
    routes: list[list[Point]]
    # The strongly connected components, and a shortest cycle within each.
    knots: list[list[str]]
    cycles: list[list[str]]

    def describe_cycles(self) -> list[str]:
        if not self.cycles:
            return ["It has no cycle."]
        cycle_text = "; ".join(" → ".join([*cycle, cycle[0]]) for cycle in self.cycles[:3])
        witness_count = sum(map(len, self.knots))
        return [
            f"{witness_count} witnesses lie on cycles, in which a text is its own ancestor: {cycle_text}."
        ]


def compute_node_width(siglum: str) -> float:
    return 14 + _CHARACTER_WIDTH * len(siglum)


def is_weak_direction(posterior_count: int, prior_count: int) -> bool:
    """Whether the margin is at most one passage, or the majority is under 3/5 of the directed passages."""
    return posterior_count - prior_count <= 1 or 2 * posterior_count < 3 * prior_count


def lay_out_diagram(sigla: Sequence[str], edges: list[Edge]) -> Diagram:
    """Lay out the nodes `sigla` and find cycles. Call this in a worker, because Graphviz holds the GIL.

    Graphviz interprets labels, so it receives only node indices.
    """
    node_by_siglum = {siglum: node for node, siglum in enumerate(sigla)}
    lines = [
        "digraph { rankdir=LR;",
        "nodesep=0.2; ranksep=0.55;" if len(edges) <= MAX_ROUTED_EDGES else "nodesep=0.09; ranksep=0.75;",
        f'node [shape=box, fixedsize=true, label="", height={NODE_HEIGHT / 72}]; edge [dir=none];',
        *(
            f"{node} [width={compute_node_width(siglum) / 72:.3f}];"
            for siglum, node in node_by_siglum.items()
        ),
    ]
    main_edge_sigla = {endpoint for edge in edges if edge.kind == "main" for endpoint in edge[:2]}
    for edge_index, edge in enumerate(edges):
        if edge.kind == "main" or len(edges) <= MAX_ROUTED_EDGES or edge.target not in main_edge_sigla:
            weight = 4 if edge.kind == "main" else 1
            is_constraint = edge.kind != "undirected" or edge.target not in main_edge_sigla
            edge_statement = f"{node_by_siglum[edge.source]} -> {node_by_siglum[edge.target]}"
            lines.append(
                f"{edge_statement} [id={edge_index}, weight={weight}, "
                f"constraint={str(is_constraint).lower()}];"
            )
    layout = json.loads(pygraphviz.AGraph(string="\n".join([*lines, "}"])).draw(format="json0", prog="dot"))
    routes: list[list[Point]] = [[] for _ in edges]
    if len(edges) <= MAX_ROUTED_EDGES:
        for element in layout.get("edges", ()):
            routes[int(element["id"])] = [_parse_point(text) for text in element.get("pos", "").split()]
    positions = {sigla[int(element["name"])]: _parse_point(element["pos"]) for element in layout["objects"]}
    components, cycles = _find_cycles(node_by_siglum, edges)
    return Diagram(places=positions, edges=edges, routes=routes, knots=components, cycles=cycles)


def _parse_point(text: str) -> Point:
    x, y = text.split(",")
    return round(float(x), 1), round(float(y), 1)


def _find_cycles(
    node_by_siglum: dict[str, int], edges: list[Edge]
) -> tuple[list[list[str]], list[list[str]]]:
    graph = nx.DiGraph(
        [
            (node_by_siglum[edge.source], node_by_siglum[edge.target])
            for edge in edges
            if edge.kind != "undirected"
        ]
    )
    components = sorted(
        sorted(component) for component in nx.strongly_connected_components(graph) if len(component) > 1
    )
    cycles = []
    for component in components:
        subgraph = graph.subgraph(component).copy()
        cycles.append(
            min(
                (nx.shortest_path(subgraph, target, source) for source, target in sorted(subgraph.edges)),
                key=len,
            )
        )
    sigla = list(node_by_siglum)
    return (
        [[sigla[node] for node in nodes] for nodes in components],
        [[sigla[node] for node in nodes] for nodes in cycles],
    )
