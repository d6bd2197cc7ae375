"""Tanglegrams: two facing trees, ordered to reduce crossings between their witnesses' connectors."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from analysis.trees.comparison import extract_groups, find_shared_witnesses, get_smaller_side
from analysis.trees.tree import Tree
from stemmaweb.figures.canvas import Canvas, estimate_label_width
from stemmaweb.figures.style import ACCENT_COLOUR, FOREGROUND_COLOUR, MUTED_COLOUR

_WIDTH, _GAP_WIDTH, _ROW_HEIGHT, _TOP_MARGIN = 1120, 130, 18, 44
_UNTANGLE_ITERATIONS = 4


def draw_tanglegram(
    trees: Sequence[Tree], titles: Sequence[str], pairs: Collection[Sequence[str]] = ()
) -> Canvas:
    """Draw two trees, with thick edges for the splits that they share.

    Args:
        trees: The left and right trees.
        titles: Their headings.
        pairs: Pairs of sigla to highlight.
    """
    common_sigla = find_shared_witnesses(trees)
    common_splits = extract_groups(trees[0], common_sigla) & extract_groups(trees[1], common_sigla)
    rows = [_assign_rows(trees[0], {}), {}]
    for iteration in range(1, _UNTANGLE_ITERATIONS + 1):
        rows[iteration % 2] = _assign_rows(trees[iteration % 2], rows[1 - iteration % 2])
    paired_sigla = {siglum for pair in pairs for siglum in pair}
    canvas = Canvas(" beside ".join(titles), _WIDTH, _TOP_MARGIN + _ROW_HEIGHT * max(map(len, rows)))
    connectors_by_siglum = {
        siglum: [complex(0, _TOP_MARGIN + _ROW_HEIGHT * side[siglum]) for side in rows]
        for siglum in sorted(common_sigla)
    }
    for is_highlighted in False, True:
        connectors = (
            endpoints
            for siglum, endpoints in connectors_by_siglum.items()
            if (siglum in paired_sigla) == is_highlighted
        )
        polylines = [
            (left + (_WIDTH - _GAP_WIDTH) / 2, right + (_WIDTH + _GAP_WIDTH) / 2)
            for left, right in connectors
        ]
        canvas.draw_lines(
            polylines, ACCENT_COLOUR if is_highlighted else "#b9ad98", 1.2 if is_highlighted else 0.8
        )
    for side, (tree, title) in enumerate(zip(trees, titles, strict=True)):
        leaf_x = (_WIDTH - _GAP_WIDTH) / 2 - min(estimate_label_width(rows[side]), 260)
        positions = _compute_positions(tree, rows[side], leaf_x)

        def transform_point(point: complex, is_mirrored: int = side) -> complex:
            return _WIDTH - point.conjugate() if is_mirrored else point

        anchor = "end" if side else "start"
        canvas.draw_text(transform_point(10 + 16j), title, anchor, font_size=17, bold=True)
        edge_lines, common_edge_lines, leader_lines = [], [], []
        for node, (parent, label, position) in enumerate(
            zip(tree.parents, tree.labels, positions, strict=True)
        ):
            if node:
                corner = complex(positions[parent].real, position.imag)
                edge_lines.append([*map(transform_point, (positions[parent], corner, position))])
                if get_smaller_side(tree.members[node], common_sigla) in common_splits:
                    common_edge_lines.append([*map(transform_point, (corner, position))])
            if label is not None:
                leaf_point = complex(leaf_x, position.imag)
                colour = (
                    ACCENT_COLOUR
                    if label in paired_sigla
                    else FOREGROUND_COLOUR
                    if label in common_sigla
                    else MUTED_COLOUR
                )
                canvas.draw_text(
                    transform_point(leaf_point + 5), label, anchor, colour=colour, bold=label in paired_sigla
                )
                if tree.children[node]:
                    canvas.draw_dot(transform_point(position), 3)
                    leader_lines.append([transform_point(position), transform_point(leaf_point)])
        canvas.draw_lines(leader_lines, MUTED_COLOUR, 0.7, dashed=True)
        canvas.draw_lines(edge_lines, FOREGROUND_COLOUR, 0.9)
        canvas.draw_lines(common_edge_lines, ACCENT_COLOUR, 4.5)
    return canvas


def _assign_rows(tree: Tree, opposite_rows: Mapping[str, int]) -> dict[str, int]:
    """Assign a row to each labelled node, ordering children by their mean row in `opposite_rows`."""

    def compute_barycentre(members: Sequence[str]) -> float:
        member_rows = [opposite_rows[siglum] for siglum in members if siglum in opposite_rows]
        return fmean(member_rows) if member_rows else len(members)

    rows: dict[str, int] = {}
    stack = [0]
    while stack:
        node = stack.pop()
        if (label := tree.labels[node]) is not None:
            rows[label] = len(rows)
        stack += sorted(tree.children[node], key=lambda child: -compute_barycentre(tree.members[child]))
    return rows


def _compute_positions(tree: Tree, rows: Mapping[str, int], leaf_x: float) -> list[complex]:
    levels, heights = [0] * len(tree.parents), [0.0] * len(tree.parents)
    for node in reversed(range(len(levels))):
        children, label = tree.children[node], tree.labels[node]
        levels[node] = 1 + max((levels[child] for child in children), default=-1)
        child_heights = [heights[child] for child in children]
        heights[node] = rows[label] if label is not None else (min(child_heights) + max(child_heights)) / 2
    level_width = (leaf_x - 10) / max(levels[0], 1)
    return [
        complex(leaf_x - level_width * x, _TOP_MARGIN + _ROW_HEIGHT * y)
        for x, y in zip(levels, heights, strict=True)
    ]
