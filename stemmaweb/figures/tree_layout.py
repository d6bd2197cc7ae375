"""Positions of a tree's nodes and captions, in pixels from the top left, for screen and print."""

import cmath
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from analysis.model.sigla import get_siglum_sort_key
from analysis.trees.tree import Tree

type Point = tuple[float, float]
type Anchor = Literal["start", "middle", "end"]

LAYOUTS = {"rectangular": "Rectangular", "unrooted": "Unrooted", "stemma": "Top down"}
FONT_SIZE = 16
ROW_HEIGHT = 19
MARGIN = 26
_PAGE_WIDTH = 940
_GENERATION_HEIGHT = 58


class Caption(NamedTuple):
    text: str
    x: float
    # The vertical centre of the text.
    y: float
    anchor: Anchor


@dataclass(frozen=True)
class TreeLayout:
    # Excludes nodes hidden in a collapsed clade.
    points: dict[int, Point]
    # The polyline from each node's parent. Its last segment is not shared with siblings.
    edges: dict[int, list[Point]]
    captions: dict[int, Caption]
    # Lines from nodes to captions that were displaced to avoid overlap.
    leader_lines: list[list[Point]]
    width: float
    height: float
    # Pixels per unit of branch length, or None if lengths are not drawn to scale.
    scale: float | None = None

    @property
    def scale_bar_length(self) -> float | None:
        """The largest power of ten that spans at most 200 pixels, or None without a scale."""
        return self.scale and 10.0 ** math.floor(math.log10(200 / self.scale))

    def interpolate_edge(self, node: int, fraction: float = 0.5) -> Point:
        (x0, y0), (x1, y1) = self.edges[node][-2:]
        return x0 + fraction * (x1 - x0), y0 + fraction * (y1 - y0)


def estimate_text_width(text: str) -> float:
    """Overestimate the width of `text` in pixels, since font metrics are unavailable."""
    return FONT_SIZE * sum(
        0.72 if character.isupper() else 0.28 if character in " .·/" else 0.5 for character in text
    )


class _VisibleTree:
    """The uncollapsed part of a tree, ladderized with small clades first."""

    def __init__(
        self, tree: Tree, collapsed_nodes: Collection[int], to_scale: bool, root_siglum: str | None
    ) -> None:
        self.parents = tree.parents
        self.lengths = tree.lengths if to_scale and tree.lengths and any(tree.lengths) else None
        self.children: dict[int, list[int]] = {}
        self.node_order = [0]
        for node in self.node_order:
            self.children[node] = [] if node in collapsed_nodes else list(tree.children[node])
            self.node_order += self.children[node]
        self.leaf_counts: dict[int, int] = {}
        for node in reversed(self.node_order):
            self.leaf_counts[node] = sum(self.leaf_counts[child] for child in self.children[node]) or 1
            self.children[node].sort(
                key=lambda child: (self.leaf_counts[child], get_siglum_sort_key(tree.labels[child] or ""))
            )
            if len(children := self.children[node]) > 4:
                # In a large polytomy, list clades before single witnesses to keep them in view.
                children[:-1] = sorted(children[:-1], key=lambda child: self.leaf_counts[child] == 1)
        self.children[0].sort(key=lambda child: root_siglum is None or tree.labels[child] != root_siglum)
        # The root witness's leaf, if it is a child of the root.
        self.outgroup = next(
            (
                child
                for child in self.children[0]
                if root_siglum and tree.labels[child] == root_siglum and not tree.children[child]
            ),
            None,
        )
        # The number of leaves that precede each node's subtree.
        self.leaf_offsets = {0: 0}
        for node in self.node_order:
            row = self.leaf_offsets[node]
            for child in self.children[node]:
                self.leaf_offsets[child] = row
                row += self.leaf_counts[child]


def compute_tree_layout(
    tree: Tree,
    layout_name: str,
    captions: Mapping[int, str],
    collapsed_nodes: Collection[int] = (),
    *,
    to_scale: bool = True,
    root_siglum: str | None = None,
) -> TreeLayout:
    """Compute the positions of nodes, edges and captions.

    Args:
        tree: The tree, rooted at node 0.
        layout_name: A key of `LAYOUTS`.
        captions: The text of each captioned node.
        collapsed_nodes: Nodes whose descendants are hidden.
        to_scale: Whether to draw branch lengths to scale, if the tree has them.
        root_siglum: The witness on which the tree is rooted, drawn first as an outgroup.
    """
    visible_tree = _VisibleTree(tree, collapsed_nodes, to_scale, root_siglum)
    visible_captions = {node: captions[node] for node in visible_tree.node_order if node in captions}
    return {
        "rectangular": _compute_rectangular_layout,
        "unrooted": _compute_unrooted_layout,
        "stemma": _compute_top_down_layout,
    }[layout_name](visible_tree, visible_captions)


def _compute_rectangular_layout(visible_tree: _VisibleTree, texts: Mapping[int, str]) -> TreeLayout:
    outgroup = visible_tree.outgroup if len(visible_tree.children[0]) > 2 else None
    # Route the outgroup's edge along the margin, so that the other witnesses appear as one clade.
    depths = {
        0: 0.0 if outgroup is None else visible_tree.lengths[outgroup] / 2 if visible_tree.lengths else 1
    }
    rows: dict[int, float] = {}
    for node in visible_tree.node_order[1:]:
        length = visible_tree.lengths[node] if visible_tree.lengths else 1
        depths[node] = depths[visible_tree.parents[node]] + (0 if node == outgroup else length)
    for node in reversed(visible_tree.node_order):
        children = [child for child in visible_tree.children[node] if child != outgroup]
        rows[node] = (
            (rows[children[0]] + rows[children[-1]]) / 2 if children else visible_tree.leaf_offsets[node]
        )
    max_text_width = max(map(estimate_text_width, texts.values()), default=0) + 12
    available_width = max(_PAGE_WIDTH - 2 * MARGIN - max_text_width, 400)
    # Scale for a depth of at least 8, so that a shallow tree does not span the whole page.
    scale = available_width / (
        (max(depths.values()) or 1) if visible_tree.lengths else max(*depths.values(), 8)
    )
    points = {
        node: (MARGIN + scale * depths[node], MARGIN + ROW_HEIGHT * rows[node])
        for node in visible_tree.node_order
    }
    edges = {
        node: [start, (start[0], points[node][1]), points[node]]
        for node in visible_tree.node_order[1:]
        for start in [points[visible_tree.parents[node]]]
    }
    if outgroup is not None:
        # Keep the edge clear of the root node even if its length is zero.
        bend_x = min(MARGIN, points[0][0] - 8)
        edges[outgroup] = [points[0], (bend_x, points[0][1]), (bend_x, points[outgroup][1]), points[outgroup]]
    captions = {
        node: Caption(text, points[node][0] + 7, points[node][1], "start") for node, text in texts.items()
    }
    caption_by_row = {
        rows[node]: caption for node, caption in captions.items() if not visible_tree.children[node]
    }
    for node, caption in captions.items():
        if visible_tree.children[node]:
            # Put an internal node's caption above its outgoing edge, and clear of leaf captions.
            adjacent_captions = (
                caption_by_row[row_index]
                for row_index in (math.floor(rows[node] - 0.3), math.ceil(rows[node] - 0.5))
                if row_index in caption_by_row
            )
            has_overlap = any(
                -estimate_text_width(leaf.text) < leaf.x - caption.x < estimate_text_width(caption.text)
                for leaf in adjacent_captions
            )
            x = caption.x - 14 * has_overlap
            captions[node] = Caption(caption.text, x, caption.y - 7, "end" if has_overlap else "start")
    size = (
        2 * MARGIN + available_width + max_text_width,
        2 * MARGIN + ROW_HEIGHT * (visible_tree.leaf_counts[0] - 1),
    )
    return TreeLayout(points, edges, captions, [], *size, scale if visible_tree.lengths else None)


def _compute_unrooted_layout(visible_tree: _VisibleTree, texts: Mapping[int, str]) -> TreeLayout:
    """Felsenstein's equal-angle layout. Overlapping captions are moved outward until they are clear."""
    # Without branch lengths, leaves extend to the perimeter, where their captions fit.
    heights: dict[int, float] = {}
    for node in reversed(visible_tree.node_order):
        heights[node] = max((heights[child] + 1 for child in visible_tree.children[node]), default=0)
    angles, positions = {0: 0.0}, {0: 0j}
    for node in visible_tree.node_order[1:]:
        parent = visible_tree.parents[node]
        length = (
            visible_tree.lengths[node]
            if visible_tree.lengths
            else heights[parent] ** 0.5 - heights[node] ** 0.5
        )
        angles[node] = (
            math.tau
            * (visible_tree.leaf_offsets[node] + visible_tree.leaf_counts[node] / 2)
            / visible_tree.leaf_counts[0]
        )
        positions[node] = positions[parent] + cmath.rect(length, angles[node])
    xs, ys = (
        [position.real for position in positions.values()],
        [position.imag for position in positions.values()],
    )
    span = max(max(xs) - min(xs), max(ys) - min(ys)) or 1
    scale = min(max(6.5 * visible_tree.leaf_counts[0], 560), 3000) / span
    points = {node: (scale * position.real, scale * position.imag) for node, position in positions.items()}
    captions, leader_lines = {}, []
    # (left, right, y) of the captions placed so far, by horizontal band.
    boxes_by_band: dict[int, list[tuple[float, float, float]]] = {}
    for node in sorted(texts, key=lambda node: abs(positions[node])):
        cosine, sine, width = math.cos(angles[node]), math.sin(angles[node]), estimate_text_width(texts[node])
        distance = 8
        while True:
            x, y = points[node][0] + distance * cosine, points[node][1] + distance * sine
            left, band = x if cosine >= 0 else x - width, round(y / FONT_SIZE)
            nearby_boxes = (
                box for band_index in (band - 1, band, band + 1) for box in boxes_by_band.get(band_index, ())
            )
            if not any(
                a - 4 < left + width and left < b + 4 and abs(y - box_y) < FONT_SIZE - 1
                for a, b, box_y in nearby_boxes
            ):
                break
            distance += 6
        boxes_by_band.setdefault(band, []).append((left, left + width, y))
        captions[node] = Caption(texts[node], x, y, "start" if cosine >= 0 else "end")
        if distance > 14:
            leader_lines.append([points[node], (x, y)])
    corners = [
        *points.values(),
        *((x, box[2]) for boxes in boxes_by_band.values() for box in boxes for x in box[:2]),
    ]
    xs, ys = [x for x, _ in corners], [y for _, y in corners]

    def translate_point(point: Point) -> Point:
        return point[0] - min_x + MARGIN, point[1] - min_y + MARGIN

    min_x, min_y = min(xs), min(ys)
    return TreeLayout(
        {node: translate_point(point) for node, point in points.items()},
        {
            node: [translate_point(points[visible_tree.parents[node]]), translate_point(points[node])]
            for node in visible_tree.node_order[1:]
        },
        {
            node: Caption(caption.text, *translate_point((caption.x, caption.y)), caption.anchor)
            for node, caption in captions.items()
        },
        [[translate_point(point) for point in leader_line] for leader_line in leader_lines],
        max(xs) - min_x + 2 * MARGIN,
        max(ys) - min_y + 2 * MARGIN,
        scale if visible_tree.lengths else None,
    )


def _compute_top_down_layout(visible_tree: _VisibleTree, texts: Mapping[int, str]) -> TreeLayout:
    """Pack sibling subtrees as closely as their contours allow (Reingold and Tilford 1981)."""
    # For each subtree, the (left, right) bounds at each depth, relative to its root.
    contours: dict[int, list[tuple[float, float]]] = {}
    offsets: dict[int, float] = {}
    for node in reversed(visible_tree.node_order):
        merged_contour: list[tuple[float, float]] = []
        # Put the largest subtree in the middle, to keep the stemma balanced.
        children = visible_tree.children[node][::2] + visible_tree.children[node][1::2][::-1]
        for child in children:
            child_contour = contours.pop(child)
            offsets[child] = shift = max(
                (b - a for (_, b), (a, _) in zip(merged_contour, child_contour, strict=False)), default=0
            )
            left_bounds = [left for left, _ in merged_contour] + [
                left + shift for left, _ in child_contour[len(merged_contour) :]
            ]
            right_bounds = [right + shift for _, right in child_contour] + [
                right for _, right in merged_contour[len(child_contour) :]
            ]
            merged_contour = list(zip(left_bounds, right_bounds, strict=True))
        centre_offset = offsets[children[-1]] / 2 if children else 0
        for child in children:
            offsets[child] -= centre_offset
        half_width = estimate_text_width(texts.get(node, "")) / 2 + 12
        contours[node] = [
            (-half_width, half_width),
            *((left - centre_offset, right - centre_offset) for left, right in merged_contour),
        ]
    left_bounds, right_bounds = [left for left, _ in contours[0]], [right for _, right in contours[0]]
    points: dict[int, Point] = {0: (MARGIN - min(left_bounds), MARGIN)}
    edges = {}
    for node in visible_tree.node_order[1:]:
        x, y = points[visible_tree.parents[node]]
        points[node] = x + offsets[node], y + _GENERATION_HEIGHT
        edges[node] = [(x, y + 11), (points[node][0], points[node][1] - 11)]
    captions = {node: Caption(text, *points[node], "middle") for node, text in texts.items()}
    size = (
        max(right_bounds) - min(left_bounds) + 2 * MARGIN,
        _GENERATION_HEIGHT * (len(left_bounds) - 1) + 2 * MARGIN,
    )
    return TreeLayout(points, edges, captions, [], *size)
