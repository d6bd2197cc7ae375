"""The tree viewer, shared by every method that produces trees: templates/runs/tree_viewer.html.

A presenter adds `build_viewer_context(view, *tree_spec)` to its context and `build_tree_downloads` to its
downloads; its template includes runs/tree_head.html in its head block.
"""

from collections.abc import Callable
from typing import Any

from analysis.core.formatting import format_count, format_truncated_list
from analysis.formats.spreadsheet import encode_csv
from analysis.trees.reconstruction import METHOD_LABELS
from analysis.trees.tree import Tree, format_nexus_trees
from stemmaweb.core.html import format_html_fast, join_html
from stemmaweb.figures.tree_export import render_tree_pdf, render_tree_svg
from stemmaweb.figures.tree_figure import build_tree_figure
from stemmaweb.figures.tree_layout import LAYOUTS, compute_tree_layout
from stemmaweb.figures.tree_scene import TreeScene
from stemmaweb.runs.presenters import DownloadRenderers, ResultView, get_presenter
from stemmaweb.runs.presenters.tree_readings import (
    UnitOverlay,
    build_changes_table,
    build_inspector_context,
    build_text_table,
    build_unit_overlay,
)
from stemmaweb.runs.presenters.tree_view import DEFAULT_DISPLAY_OPTIONS, DisplayOptions, TreeDisplay, TreeSpec
from stemmaweb.traditions.group_markers import build_group_markers

_FORMAT_LABELS = {"tree.svg": "SVG", "tree.pdf": "PDF", "tree.nwk": "Newick", "tree.nex": "NEXUS"}
_MAX_LISTED_UNITS = 1500


def build_viewer_context(
    view: ResultView,
    tree: Tree,
    default_root: str | None,
    display_options: DisplayOptions = DEFAULT_DISPLAY_OPTIONS,
) -> dict[str, Any]:
    display = TreeDisplay(view, TreeSpec(tree, default_root, display_options))
    overlay = build_unit_overlay(display)
    scene = _build_scene(display, overlay)
    markers = build_group_markers(view.run.revision.tradition, view.query)
    descriptions = [
        markers.format_label(name) if label else f"{name}, above {_format_members(display, node)}"
        for node, (name, label) in enumerate(zip(display.node_names, display.tree.labels, strict=True))
    ]
    labels = display.tree.labels
    nodes = sorted(
        range(len(descriptions)),
        key=lambda node: display.rank_by_siglum.get(labels[node] or "", len(display.rank_by_siglum)),
    )
    downloads, units = get_presenter(view.run).downloads, display.matrix.units
    return {
        "figure": build_tree_figure(scene, display.node_ids, display.node_names, descriptions),
        "markers": markers,
        "display": display,
        "tree_width": round(scene.layout.width),
        "layouts": LAYOUTS,
        "reconstruction_methods": METHOD_LABELS,
        "node_options": join_html(
            format_html_fast(
                '<option value="{}"{}>{}</option>',
                display.node_ids[node],
                format_html_fast(' data-siglum="{}"', labels[node]) if labels[node] else "",
                descriptions[node],
            )
            for node in nodes
        ),
        "sigla": list(display.rank_by_siglum),
        "root_witness": display.root_siglum if display.root_kind == "witness" else None,
        "listed_units": {unit.key: unit.name for unit in units} if len(units) <= _MAX_LISTED_UNITS else (),
        "overlay_unit_key": overlay and overlay.unit.key,
        "overlay": overlay,
        "inspector": build_inspector_context(display),
        "tree_formats": {name: title for name, title in _FORMAT_LABELS.items() if name in downloads},
        "has_reading_downloads": "changes.csv" in downloads,
    }


def build_tree_downloads(
    get_tree_spec: Callable[[ResultView], TreeSpec], format_title: Callable[[ResultView], str]
) -> DownloadRenderers:
    def build_display(view: ResultView) -> TreeDisplay:
        return TreeDisplay(view, get_tree_spec(view))

    def render_nexus(display: TreeDisplay) -> str:
        tree = display.tree.move_witnesses_to_leaves()
        return format_nexus_trees(
            tree.members[0], [tree.to_newick()], rooted=display.root_kind in ("own", "edge")
        )

    return {
        "tree.svg": lambda view: render_tree_svg(*_prepare_export(build_display(view), format_title(view))),
        "tree.pdf": lambda view: render_tree_pdf(*_prepare_export(build_display(view), format_title(view))),
        "tree.nwk": lambda view: build_display(view).tree.to_newick() + "\n",
        "tree.nex": lambda view: render_nexus(build_display(view)),
        "changes.csv": lambda view: encode_csv(build_changes_table(build_display(view))),
        "text.csv": lambda view: encode_csv(build_text_table(build_display(view))),
    }


def _format_members(display: TreeDisplay, node: int) -> str:
    return format_truncated_list(display.list_members(node), 3) or "no witness"


def _build_scene(display: TreeDisplay, overlay: UnitOverlay | None) -> TreeScene:
    tree, view = display.tree, display.view
    captions = {
        node: name
        for node, name in enumerate(display.node_names)
        if display.layout == "stemma" or tree.labels[node] or not tree.children[node]
    }
    for node in display.collapsed_nodes:
        count_text = format_count(len(tree.members[node]), "witness", "witnesses")
        summary = count_text if display.layout == "stemma" else _format_members(display, node)
        captions[node] = f"{display.node_names[node]} [{summary}]"
    for node, annotation in overlay.annotations.items() if overlay else ():
        captions[node] = f"{captions[node]} · {annotation}" if node in captions else annotation
    to_scale = view.query.get("lengths") != "no"
    layout = compute_tree_layout(
        tree,
        display.layout,
        captions,
        display.collapsed_nodes,
        to_scale=to_scale,
        root_siglum=display.root_siglum if display.root_kind == "witness" else None,
    )
    pairs = display.display_options.contamination_edges if display.root_kind == "own" else ()
    contamination_edges = [
        (display.node_by_id[source], display.node_by_id[target]) for source, target in pairs
    ]
    if overlay:
        legend = [marker for _, marker, _ in overlay.readings]
        return TreeScene(tree, layout, overlay.markers, legend, overlay.changed_nodes, contamination_edges)
    group_markers = build_group_markers(view.run.revision.tradition, view.query)
    markers = {
        node: marker
        for node, label in enumerate(tree.labels)
        if (marker := group_markers.by_siglum.get(label or ""))
    }
    return TreeScene(tree, layout, markers, group_markers.legend, None, contamination_edges)


def _prepare_export(display: TreeDisplay, title: str) -> tuple[TreeScene, str]:
    revision, overlay = display.view.run.revision, build_unit_overlay(display)
    sentences = [f"{display.view.run.data_name}.", f"{title}."]
    if display.root_kind == "witness" and display.layout != "unrooted":
        sentences.append(f"Drawn from {display.root_siglum}.")
    if overlay:
        sentences.append(f"Readings at {overlay.unit.name}; a bar marks a change.")
    if overlay or display.display_options.has_change_lengths:
        sentences.append(f"Changes placed by {display.method.upper()}.")
    if revision.simulated:
        sentences.append("Simulated data.")
    return _build_scene(display, overlay), " ".join(sentences)
