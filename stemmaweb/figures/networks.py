"""The drawings of a NeighborNet and of a median network."""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence

from analysis.core.formatting import format_truncated_list
from analysis.networks.median_result import MedianResult
from analysis.networks.neighbornet_result import NeighborNetResult
from analysis.networks.planar import CircularSplit, build_split_network, compute_direction
from stemmaweb.figures.canvas import Canvas, estimate_label_width
from stemmaweb.figures.markers import MarkerMap
from stemmaweb.figures.style import ACCENT_COLOUR, FOREGROUND_COLOUR, MUTED_COLOUR

_LEADER_LINE_COLOUR = "#b9ad98"


def draw_neighbornet(
    result: NeighborNetResult, markers: MarkerMap, selected_index: int | None, title: str
) -> Canvas:
    """Draw the network with its labels on a circle, where they cannot overlap.

    `selected_index` is the index in `result.splits` of the split to highlight, or None.
    """
    witness_count = len(result.sigla)
    splits, clamped_sigla = _clamp_outlier_splits(result)
    network = build_split_network(witness_count, splits)
    radius = max(400, witness_count * 15 / math.tau)
    half_size = radius + estimate_label_width(result.sigla) + 16
    canvas, centre = (
        Canvas(title, round(2 * half_size), round(2 * half_size) + 20),
        complex(half_size, half_size),
    )
    layout_centre = _compute_centre(network.points)
    scale = (radius - 16) / (max(abs(point - layout_centre) for point in network.points) or 1)
    points = [centre + (point - layout_centre) * scale for point in network.points]
    highlighted_sigla = (
        set() if selected_index is None else set(result.get_smaller_side(result.splits[selected_index]))
    )
    leader_lines = []
    for index, (siglum, colour) in enumerate(
        zip(result.sigla, markers.get_colours(result.sigla), strict=True)
    ):
        outward_vector, point = (
            compute_direction(index, witness_count),
            points[network.point_by_position[index]],
        )
        leader_lines.append((point, centre + radius * outward_vector))
        canvas.draw_dot(point, 2.2 if witness_count < 60 else 1.4, markers.by_siglum.get(siglum))
        is_left = outward_vector.real < 0
        canvas.draw_text(
            centre + (radius + 5) * outward_vector,
            siglum,
            "end" if is_left else "start",
            angle=round(math.degrees(cmath.phase(outward_vector))) + 180 * is_left,
            colour=ACCENT_COLOUR if siglum in highlighted_sigla else colour,
            bold=siglum in highlighted_sigla,
        )
    canvas.draw_lines(leader_lines, _LEADER_LINE_COLOUR, 0.7, dashed=True)
    edges_by_split = defaultdict(list)
    for source, target, split in network.edges:
        edges_by_split[split].append((points[source], points[target]))
    selected_edges = edges_by_split.pop(selected_index) if selected_index is not None else []
    canvas.draw_lines(
        (edge for split_edges in edges_by_split.values() for edge in split_edges),
        FOREGROUND_COLOUR,
        0.7 if witness_count < 60 else 0.45,
    )
    canvas.draw_lines(selected_edges, ACCENT_COLOUR, 2.2)
    scale_bar_length, scale_bar_origin = (
        10 ** math.floor(math.log10(200 / scale)),
        complex(12, 2 * half_size + 4),
    )
    canvas.draw_lines(
        [(scale_bar_origin, scale_bar_origin + scale_bar_length * scale)], FOREGROUND_COLOUR, 1.5
    )
    canvas.draw_text(
        scale_bar_origin + scale_bar_length * scale + 6, f"distance {scale_bar_length:g}", font_size=14
    )
    if clamped_sigla:
        canvas.draw_text(
            scale_bar_origin + 2 * half_size - 24,
            f"Lines shortened: {format_truncated_list(clamped_sigla, 5)}",
            "end",
            font_size=14,
        )
    return canvas


def _clamp_outlier_splits(result: NeighborNetResult) -> tuple[list[CircularSplit], list[str]]:
    """Cap the weights of trivial splits; return all splits and the sigla of those capped.

    Otherwise one distant witness, often a small fragment, would shrink the rest of the network to a point.
    """
    witness_count = len(result.sigla)
    trivial_splits = [split for split in result.splits if split.stop - split.start in (1, witness_count - 1)]
    max_internal_weight = max(
        (split.weight for split in result.splits if split not in trivial_splits), default=0
    )
    max_weight = 2 * max(
        max_internal_weight, trivial_splits[len(trivial_splits) // 10].weight if trivial_splits else 0
    )
    outlier_splits = [split for split in trivial_splits if split.weight > max_weight]
    splits = [
        split._replace(weight=max_weight) if split in outlier_splits else split for split in result.splits
    ]
    return splits, [result.get_smaller_side(split)[0] for split in outlier_splits]


def draw_median_network(
    result: MedianResult, markers: MarkerMap, selected_index: int | None, title: str
) -> Canvas:
    """Draw the network. `selected_index` is the index in `result.divisions` to highlight, or None."""
    positions = [complex(node.x, node.y) for node in result.nodes]
    layout_centre = _compute_centre(positions)
    # Rotate the principal axis to the horizontal.
    rotation = cmath.rect(1, -cmath.phase(sum((position - layout_centre) ** 2 for position in positions)) / 2)
    positions = [position * rotation for position in positions]
    layout_centre = _compute_centre(positions)
    names = [format_truncated_list(node.sigla, 3) for node in result.nodes]
    margin, width = min(estimate_label_width(names, 17) + 12, 260), 1100
    max_x_offset, max_y_offset = (
        max(abs(getattr(position - layout_centre, axis)) for position in positions)
        for axis in ("real", "imag")
    )
    scale = min((width / 2 - margin) / (max_x_offset or 1), 400 / (max_y_offset or 1))
    canvas = Canvas(title, width, round(2 * max_y_offset * scale) + 70)
    points = [
        complex(width, canvas.height) / 2 + (position - layout_centre) * scale for position in positions
    ]
    outward_vectors = [0j] * len(points)
    for source, target, split_index in result.edges:
        start, end = points[source], points[target]
        unit_vector = (end - start) / (abs(end - start) or 1)
        outward_vectors[source] -= unit_vector
        outward_vectors[target] += unit_vector
        unit_names = [name for _, name in result.divisions[split_index].units]
        colour, line_width = (ACCENT_COLOUR, 3) if split_index == selected_index else (MUTED_COLOUR, 1.1)
        canvas.draw_lines([(start, end)], colour, line_width, title=format_truncated_list(unit_names))
        if len(unit_names) > 1:
            canvas.draw_text(
                (start + end) / 2 + 8j * unit_vector,
                str(len(unit_names)),
                "middle",
                font_size=12,
                colour=MUTED_COLOUR,
            )
    for node, point, name, outward_vector in zip(result.nodes, points, names, outward_vectors, strict=True):
        marker = markers.by_siglum.get(node.sigla[0]) if name else None
        canvas.draw_dot(point, 4.5 if name else 1.6, marker)
        if name:
            outward_vector = outward_vector / abs(outward_vector) if outward_vector else 1
            anchor = (
                "start" if outward_vector.real > 0.3 else "end" if outward_vector.real < -0.3 else "middle"
            )
            canvas.draw_text(
                point + 13 * outward_vector,
                name,
                anchor,
                font_size=17,
                colour=marker.colour if marker else FOREGROUND_COLOUR,
            )
    return canvas


def _compute_centre(points: Sequence[complex]) -> complex:
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return complex(min(xs) + max(xs), min(ys) + max(ys)) / 2
