"""A renderer-independent description of a tree drawing, used for plotly, SVG and PDF."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from analysis.trees.tree import Tree
from stemmaweb.figures.markers import Marker
from stemmaweb.figures.style import FOREGROUND_COLOUR
from stemmaweb.figures.tree_layout import Caption, Point, TreeLayout, estimate_text_width

SMALL_FONT_SIZE = 11


class Stroke(NamedTuple):
    lines: list[list[Point]]
    colour: str = FOREGROUND_COLOUR
    width: float = 1
    is_dashed: bool = False


@dataclass(frozen=True)
class TreeScene:
    tree: Tree
    layout: TreeLayout
    # For each node, the marker of its group or of its reading.
    markers: Mapping[int, Marker] = field(default_factory=dict)
    legend: Sequence[Marker] = ()
    # With a unit overlay, the nodes whose parent edge has a change; markers then also colour the edges.
    changed_nodes: Collection[int] | None = None
    # (source node, target node)
    contamination_edges: Sequence[tuple[int, int]] = ()

    def get_colour(self, node: int) -> str:
        return self.markers[node].colour if node in self.markers else FOREGROUND_COLOUR

    def build_strokes(self) -> list[Stroke]:
        layout, has_reading_colours = self.layout, self.changed_nodes is not None
        lines_by_colour: dict[str, list[list[Point]]] = {}
        for node, line in layout.edges.items():
            # An edge has its parent's reading up to its midpoint, where a change is marked.
            parent_colour, child_colour = (
                (self.get_colour(self.tree.parents[node]), self.get_colour(node))
                if has_reading_colours
                else (FOREGROUND_COLOUR, FOREGROUND_COLOUR)
            )
            if parent_colour == child_colour:
                lines_by_colour.setdefault(child_colour, []).append(line)
            else:
                lines_by_colour.setdefault(parent_colour, []).append(
                    [*line[:-1], layout.interpolate_edge(node)]
                )
                lines_by_colour.setdefault(child_colour, []).append([layout.interpolate_edge(node), line[-1]])
        strokes = [
            Stroke(lines, colour, 1 if colour == FOREGROUND_COLOUR else 1.8)
            for colour, lines in lines_by_colour.items()
        ]
        change_ticks = [
            self._build_change_tick(node) for node in self.changed_nodes or () if node in layout.edges
        ]
        arrows = [
            self._build_arrow(*pair) for pair in self.contamination_edges if set(pair) <= layout.points.keys()
        ]
        strokes += [
            Stroke(layout.leader_lines, "#bbb2a2", 0.6),
            Stroke(change_ticks, FOREGROUND_COLOUR, 2.5),
            Stroke([shaft for shaft, _ in arrows], is_dashed=True),
            Stroke([arrowhead for _, arrowhead in arrows]),
        ]
        return [stroke for stroke in strokes if stroke.lines]

    def get_marker_position(self, node: int) -> Point:
        """Return the position of `node`, shifted left of its caption if that is centred on it."""
        x, y = self.layout.points[node]
        caption = self.layout.captions.get(node)
        return (
            (x - estimate_text_width(caption.text) / 2 - 6, y)
            if caption and caption.anchor == "middle"
            else (x, y)
        )

    def build_support_captions(self) -> list[Caption]:
        captions = []
        for node, line in self.layout.edges.items():
            if text := self.tree.format_support(node):
                x, y = line[-1] if len(line) == 3 else self.layout.interpolate_edge(node)
                captions.append(Caption(text, x - 3, y - 7, "end"))
        return captions

    def _build_change_tick(self, node: int) -> list[Point]:
        start, end = (complex(*point) for point in self.layout.edges[node][-2:])
        normal_vector = 6j * (end - start) / abs(end - start) if end != start else 6j
        return _to_points((start + end) / 2 - normal_vector, (start + end) / 2 + normal_vector)

    def _build_arrow(self, source: int, target: int) -> tuple[list[Point], list[Point]]:
        """Return the shaft and the arrowhead. The shaft is curved to avoid nodes of the same generation."""
        start, end = complex(*self.layout.points[source]), complex(*self.layout.edges[target][-1])
        control_point = (start + end) / 2 + 0.2j * (end - start)
        curve = [
            (1 - t) ** 2 * start + 2 * t * (1 - t) * control_point + t**2 * end
            for t in (i / 60 for i in range(61))
        ]
        curve = [point for point in curve if abs(point - start) > 13 and abs(point - end) > 4] or curve
        back_vector = 8 * (control_point - curve[-1]) / (abs(control_point - curve[-1]) or 1)
        return _to_points(*curve), _to_points(
            curve[-1] + back_vector * 1j**0.3, curve[-1], curve[-1] + back_vector / 1j**0.3
        )


def _to_points(*positions: complex) -> list[Point]:
    return [(position.real, position.imag) for position in positions]
