"""Pixel layouts of the two diagrams on the passage page. Both are fast enough to run in a request."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from analysis.model.collation import Arc, LocalStemma

_NODE_HEIGHT, _LEVEL_SPACING, _MARGIN = 46, 80, 26
# Columns shrink to fit the panel, down to the minimum width of a label.
_PANEL_WIDTH, _MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 546, 60, 180
_LINE_HEIGHT, _CHARACTER_WIDTH, _BRANCH_GAP, _MAX_LEAF_ROW_WIDTH = 19, 8.2, 20, 190


class StemmaLayout(NamedTuple):
    width: int
    height: int
    node_width: int
    # The centre of each node's top edge, ordered by level and then from left to right.
    positions: dict[str, tuple[int, int]]
    paths: list[tuple[Arc, str]]


def _compute_levels(stemma: LocalStemma) -> dict[str, int]:
    """Assign each node a level below all its sources. A cycle (possible in imports) is broken arbitrarily."""
    sources = defaultdict(set)
    for source, target, _ in stemma.arcs:
        sources[target].add(source)
    levels: dict[str, int] = {}
    while pending_nodes := [node for node in stemma.nodes if node not in levels]:
        for node in [node for node in pending_nodes if sources[node] <= levels.keys()] or pending_nodes[:1]:
            levels[node] = 1 + max((levels.get(source, -1) for source in sources[node]), default=-1)
    return levels


def compute_stemma_layout(stemma: LocalStemma) -> StemmaLayout:
    levels = _compute_levels(stemma)
    parent_by_node = {
        target: source for source, target, _ in reversed(stemma.arcs) if levels[source] == levels[target] - 1
    }
    sorted_nodes = sorted(stemma.nodes, key=lambda node: (levels[node], node != stemma.initial))
    children = defaultdict(list)
    for node in sorted_nodes:
        children[parent_by_node.get(node)].append(node)
    widths: dict[str, int] = {}
    for node in reversed(sorted_nodes):
        widths[node] = sum(widths[child] for child in children[node]) or 1
    # Trees that do not fit side by side wrap to a new row, unless the stemma has non-tree arcs.
    can_wrap = len(stemma.arcs) == len(parent_by_node)
    root_rows: list[list[str]] = [[]]
    for root in children[None]:
        if (
            can_wrap
            and root_rows[-1]
            and sum(map(widths.__getitem__, [*root_rows[-1], root])) * _MIN_COLUMN_WIDTH > _PANEL_WIDTH
        ):
            root_rows.append([])
        root_rows[-1].append(root)
    column_count = max(sum(map(widths.__getitem__, root_row)) for root_row in root_rows)
    column_width = min(max(_PANEL_WIDTH // max(column_count, 1), _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH)
    positions: dict[str, tuple[int, int]] = {}
    top = _MARGIN
    for root_row in root_rows:
        sibling_queue = [(root_row, 0)]
        for siblings, column in sibling_queue:
            for node in siblings:
                positions[node] = (
                    round((column + widths[node] / 2) * column_width),
                    top + levels[node] * _LEVEL_SPACING,
                )
                sibling_queue.append((children[node], column))
                column += widths[node]
        top = max((y for _, y in positions.values()), default=0) + _LEVEL_SPACING
    positions = dict(sorted(positions.items(), key=lambda item: item[1][::-1]))
    paths = [
        (arc, _build_arrow_path(positions[arc.source], positions[arc.target], column_width))
        for arc in stemma.arcs
    ]
    return StemmaLayout(
        column_count * column_width,
        top - _LEVEL_SPACING + _NODE_HEIGHT + 10,
        column_width - 8,
        positions,
        paths,
    )


def _build_arrow_path(source: tuple[int, int], target: tuple[int, int], column_width: int) -> str:
    (x0, y0), (x1, y1) = source, target
    y0 += _NODE_HEIGHT
    if y1 - y0 < _LEVEL_SPACING:
        return f"M{x0},{y0} C{x0},{y0 + 20} {x1},{y1 - 30} {x1},{y1 - 9} V{y1 - 1}"
    # An arrow that skips a level is routed through the gap between two columns.
    channel_x = x1 - column_width // 2 if x0 <= x1 else x1 + column_width // 2
    vertical_segment = f"C{x0},{y0 + 20} {channel_x},{y0 + 10} {channel_x},{y0 + 34} V{y1 - 34}"
    return f"M{x0},{y0} {vertical_segment} Q{channel_x},{y1 - 18} {(channel_x + 2 * x1) // 3},{y1 - 1}"


class FlowLayout(NamedTuple):
    width: int
    height: int
    # (witness, x, y), with x at the left edge of the siglum and y at its vertical centre.
    positions: list[tuple[int, int, int]]
    path: str


def compute_flow_layout(root: int, children: Mapping[int, Sequence[int]], sigla: Sequence[str]) -> FlowLayout:
    """Lay out the tree below `root` from left to right. Sibling leaves share lines to reduce the height."""
    positions, path_segments, line_index, right = [], [], 0, 0

    def get_label_end_x(witness: int, x: int) -> int:
        return x + round(len(sigla[witness]) * _CHARACTER_WIDTH)

    def get_line_center_y() -> int:
        return line_index * _LINE_HEIGHT + _LINE_HEIGHT // 2

    # Each entry is one branch: a witness with descendants, or a list of sibling leaves.
    stack: list[tuple[Sequence[int], int, int | None]] = [([root], 2, None)]
    while stack:
        members, left, parent_y = stack.pop()
        if parent_y is not None:
            path_segments.append(
                f"M{left - _BRANCH_GAP + 3},{parent_y} h6 V{get_line_center_y()} H{left - 3}"
            )
        x = left
        for witness in members:
            if x > left and get_label_end_x(witness, x) > left + _MAX_LEAF_ROW_WIDTH:
                x, line_index = left, line_index + 1
            positions.append((witness, x, get_line_center_y()))
            right = max(right, get_label_end_x(witness, x))
            x = get_label_end_x(witness, x) + 7
        child_nodes = [child for child in children.get(members[0], ()) if child != root]
        leaves = [child for child in child_nodes if not children.get(child)]
        branches = ([leaves] if leaves else []) + [[child] for child in child_nodes if children.get(child)]
        stack += [
            (branch, get_label_end_x(members[0], left) + _BRANCH_GAP, get_line_center_y())
            for branch in reversed(branches)
        ]
        line_index += not branches
    return FlowLayout(right + 6, line_index * _LINE_HEIGHT, positions, " ".join(path_segments))
