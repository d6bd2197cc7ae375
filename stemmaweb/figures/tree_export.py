"""Tree export as SVG or PDF, with editable text and vector lines."""

import html
import threading
from textwrap import wrap
from typing import NamedTuple

from django.template.loader import render_to_string
lazy import pygraphviz

from stemmaweb.figures.graphviz import render_dot
from stemmaweb.figures.markers import SYMBOL_PATHS, Marker
from stemmaweb.figures.style import FOREGROUND_COLOUR
from stemmaweb.figures.tree_layout import FONT_SIZE, MARGIN, ROW_HEIGHT, Caption, Point, estimate_text_width
from stemmaweb.figures.tree_scene import SMALL_FONT_SIZE, Stroke, TreeScene

# Gives sigla a size of 9.6 points in SVG.
POINTS_PER_PIXEL = 0.6
# PDF viewers reject larger pages.
_MAX_PDF_POINTS = 14_000
_CAPTION_FONT_SIZE = 13
# PDFs use the server's fonts, most of which are wider than Garamond.
_PDF_FONT_SCALE = 0.87
# The Unicode glyph for each marker symbol.
_GLYPHS = dict(zip(SYMBOL_PATHS, "■▲◆✚▼★⧗◀⧓▶", strict=True))
# Graphviz keeps its state in globals.
_graphviz_lock = threading.Lock()


class StyledText(NamedTuple):
    caption: Caption
    font_size: float = FONT_SIZE
    colour: str = FOREGROUND_COLOUR
    is_italic: bool = False


class PageLayout(NamedTuple):
    width: float
    height: float
    strokes: list[Stroke]
    texts: list[StyledText]
    markers: list[tuple[Point, Marker]]


def _build_page_layout(scene: TreeScene, caption: str) -> PageLayout:
    layout, strokes = scene.layout, scene.build_strokes()
    texts = [
        StyledText(node_caption, FONT_SIZE, scene.get_colour(node), scene.tree.labels[node] is None)
        for node, node_caption in layout.captions.items()
    ]
    texts += [StyledText(node_caption, SMALL_FONT_SIZE) for node_caption in scene.build_support_captions()]
    markers = [
        (scene.get_marker_position(node), marker)
        for node, marker in scene.markers.items()
        if node in layout.points
    ]
    used_markers = {marker for _, marker in markers}
    width, y = max(layout.width, 500), layout.height
    if layout.scale and layout.scale_bar_length:
        scale_bar_end = MARGIN + layout.scale * layout.scale_bar_length
        strokes.append(Stroke([[(MARGIN, y), (scale_bar_end, y)]]))
        texts.append(
            StyledText(
                Caption(f"{layout.scale_bar_length:g}", scale_bar_end + 4, y, "start"), _CAPTION_FONT_SIZE
            )
        )
        y += ROW_HEIGHT
    wrap_width = int((width - 2 * MARGIN) / (0.55 * _CAPTION_FONT_SIZE))
    legend_entries: list[tuple[str, Marker | None]] = [
        (marker.group, marker) for marker in scene.legend if marker in used_markers
    ]
    for text, marker in [*legend_entries, (caption, None)]:
        if marker:
            markers.append(((MARGIN + 4, y), marker))
        for line in wrap(text, wrap_width):
            texts.append(
                StyledText(Caption(line, MARGIN + 14 * bool(marker), y, "start"), _CAPTION_FONT_SIZE)
            )
            y += ROW_HEIGHT
    return PageLayout(width, y + MARGIN - ROW_HEIGHT, strokes, texts, markers)


def render_tree_svg(scene: TreeScene, caption: str) -> str:
    page = _build_page_layout(scene, caption)
    paths = [
        ("".join("M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in line) for line in stroke.lines), stroke)
        for stroke in page.strokes
    ]
    size = [dimension * POINTS_PER_PIXEL for dimension in (page.width, page.height)]
    return render_to_string(
        "figures/tree.svg", {"page": page, "paths": paths, "size": size, "title": caption}
    )


def render_tree_pdf(scene: TreeScene, caption: str) -> bytes:
    """Render `scene` as PDF. Graphviz does no layout: it only typesets, with font fallback by script."""
    page = _build_page_layout(scene, caption)
    scale = min(POINTS_PER_PIXEL, _MAX_PDF_POINTS / max(page.width, page.height))

    def format_coordinates(x: float, y: float) -> tuple[str, str]:
        return f"{x * scale:.2f}", f"{(page.height - y) * scale:.2f}"

    # In xdot, Graphviz's drawing language, strings are prefixed with their length.
    operations = []
    for stroke in page.strokes:
        styles = f"setlinewidth({stroke.width * scale:.2f})", "dashed" if stroke.is_dashed else "solid"
        operations += [f"c 7 -{stroke.colour}", *(f"S {len(style)} -{style}" for style in styles)]
        operations += [
            f"L {len(line)} {' '.join(' '.join(format_coordinates(*point)) for point in line)}"
            for line in stroke.lines
        ]
    glyphs = [
        StyledText(Caption(_GLYPHS[marker.symbol], *point, "middle"), 10, marker.colour)
        for point, marker in page.markers
    ]
    with _graphviz_lock:
        graph = pygraphviz.AGraph(_background=" ".join(operations), pad=0, margin=0, notranslate="true")
        graph.node_attr.update(shape="plaintext", fixedsize="true", margin=0, height=0.25, width=0.02)
        # Graphviz sizes the page to the nodes' bounding box, so add empty corner nodes.
        for corner in ((0, page.height), (page.width, 0)):
            graph.add_node(str(corner), label="", pos=",".join(format_coordinates(*corner)))
        for index, (line, font_size, colour, is_italic) in enumerate([*page.texts, *glyphs]):
            # Graphviz positions a node by its centre, so offset the box and justify its text to the anchor.
            box_width = (1.25 * estimate_text_width(line.text) + 12) * font_size / FONT_SIZE
            offset_sign, justification = {"start": (1, "l"), "middle": (0, "n"), "end": (-1, "r")}[
                line.anchor
            ]
            graph.add_node(
                index,
                label=html.escape(line.text or " ", quote=False).replace("\\", "\\\\") + "\\" + justification,
                pos=",".join(format_coordinates(line.x + offset_sign * box_width / 2, line.y)),
                width=f"{box_width * scale / 72:.4f}",
                fontsize=f"{_PDF_FONT_SCALE * font_size * scale:.2f}",
                fontcolor=colour,
                fontname=f"EB Garamond,Times New Roman,serif{' Italic' * is_italic}",
            )
        dot_source = graph.string()
    return render_dot(dot_source, "pdf")
