"""Readings on a tree: an edge's changes (`edge`), a node's text (`text`) and a unit overlay (`unit`)."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.core.paginator import Page, Paginator
from django.utils.safestring import SafeString

from analysis.core.table import Table
from analysis.errors import InputError
from analysis.framework.option_fields import join_list
from analysis.model.apparatus import find_unit_row
from analysis.model.collation import Reading, Unit
from analysis.model.matrix import MISSING, Matrix
from analysis.trees.fit import UnitFit, compute_unit_fits
from analysis.trees.tree import Tree
from stemmaweb.core.html import format_decimal, format_html_fast, join_html
from stemmaweb.core.urls import build_query_string
from stemmaweb.figures.markers import Marker, assign_markers
from stemmaweb.runs.presenters import ResultView
from stemmaweb.runs.presenters.tree_view import TreeDisplay
from stemmaweb.runs.services import load_problem
from stemmaweb.traditions.templatetags.readings import build_unit_url

ROWS_PER_PAGE = 150
# More rows would make the page slow; the download has all of them.
MAX_FIT_ROWS = 1000


class ReadingChange(NamedTuple):
    unit: Unit
    parent_reading: Reading
    child_reading: Reading
    # Every most parsimonious reconstruction has a change here.
    is_unambiguous: bool
    # The unit's number of changes in the whole tree.
    step_count: int


class ReconstructedReading(NamedTuple):
    unit: Unit
    reading: Reading | None
    alternatives: list[Reading]
    # True where an extant witness has a lacuna, so that the reading is reconstructed.
    is_inferred: bool
    is_changed: bool


def list_edge_changes(display: TreeDisplay, node: int) -> list[ReadingChange]:
    reconstruction, source = display.reconstruction, display.source_nodes[node]
    rows = np.flatnonzero(reconstruction.changes[source])
    columns = (
        rows,
        reconstruction.states[display.rooted_tree.parents[source], rows],
        reconstruction.states[source, rows],
        reconstruction.unambiguous_changes[source, rows],
        reconstruction.changes[:, rows].sum(axis=0),
    )
    units = display.matrix.units
    return [
        ReadingChange(
            units[row],
            units[row].readings[parent_state],
            units[row].readings[child_state],
            is_unambiguous,
            step_count,
        )
        for row, parent_state, child_state, is_unambiguous, step_count in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def reconstruct_node_text(display: TreeDisplay, node: int, rows: Sequence[int]) -> list[ReconstructedReading]:
    reconstruction, source, matrix = display.reconstruction, display.text_source_nodes[node], display.matrix
    alternatives = reconstruction.get_node_alternatives(source)
    column = matrix.collation.column_by_siglum.get(display.tree.labels[node] or "")
    lacuna_mask = np.zeros(len(matrix.units), bool) if column is None else matrix.states[:, column] == MISSING
    columns = reconstruction.states[source], lacuna_mask, reconstruction.changes[display.source_nodes[node]]
    return [
        ReconstructedReading(
            matrix.units[row],
            None if state == MISSING else matrix.units[row].readings[state],
            [matrix.units[row].readings[alternative] for alternative in alternatives.get(row, ())],
            is_inferred,
            is_changed,
        )
        for row, state, is_inferred, is_changed in zip(
            rows, *(column[list(rows)].tolist() for column in columns), strict=True
        )
    ]


def build_changes_table(display: TreeDisplay) -> Table:
    """Build the table of changes on the edge given by the `edge` parameter, or else on all edges."""
    edge = display.parse_node("edge")
    rows = [
        (
            *endpoints,
            unit.name,
            parent_reading.label,
            parent_reading.text,
            child_reading.label,
            child_reading.text,
            _format_boolean(is_unambiguous),
            step_count,
        )
        for node in ([edge] if edge else range(1, len(display.node_names)))
        for endpoints in [(display.node_names[display.tree.parents[node]], display.node_names[node])]
        for unit, parent_reading, child_reading, is_unambiguous, step_count in list_edge_changes(
            display, node
        )
    ]
    header = (
        "from",
        "to",
        "unit",
        "before",
        "before_text",
        "after",
        "after_text",
        "certain",
        "changes_in_tree",
    )
    return Table(header, rows)


def build_text_table(display: TreeDisplay) -> Table:
    all_rows = range(len(display.matrix.units))
    rows = [
        (unit.name, reading and reading.label, reading and reading.text, labels, _format_boolean(is_inferred))
        for unit, reading, alternatives, is_inferred, _ in reconstruct_node_text(
            display, display.parse_node("text") or 0, all_rows
        )
        for labels in [join_list(alternative.label for alternative in alternatives)]
    ]
    return Table(("unit", "reading", "text", "equally_possible", "lacuna"), rows)


def _format_boolean(value: bool) -> str:
    return "yes" if value else "no"


def build_inspector_context(display: TreeDisplay) -> dict[str, Any] | None:
    edge, query = display.parse_node("edge"), display.view.query
    node = display.parse_node("text") if edge is None else edge
    if node is None:
        return None
    page: Page[Any]
    if edge:
        changes = list_edge_changes(display, node)
        ambiguous_count = sum(not change.is_unambiguous for change in changes)
        page = Paginator(changes, ROWS_PER_PAGE).get_page(query.get("page"))
    else:
        alternatives = display.reconstruction.get_node_alternatives(display.text_source_nodes[node])
        ambiguous_rows = sorted(row for row, states in alternatives.items() if states)
        ambiguous_count, rows = (
            len(ambiguous_rows),
            ambiguous_rows if query.get("only") else range(len(display.matrix.units)),
        )
        row_page = Paginator(rows, ROWS_PER_PAGE).get_page(query.get("page"))
        page = Page(reconstruct_node_text(display, node, list(row_page)), row_page.number, row_page.paginator)
    parent, node_id = display.tree.parents[node], display.node_ids[node]
    members = display.list_members(node)
    toggled_collapse_value = ".".join(
        str(display.node_ids[collapsed_node]) for collapsed_node in sorted(display.collapsed_nodes ^ {node})
    )
    # In the result's tree, an edge is identified by its child, the endpoint with the higher id.
    endpoints = (node_id, display.rooted_node_ids[display.rooted_tree.parents[display.source_nodes[node]]])
    return {
        "is_edge": bool(edge),
        "node_id": node_id,
        "name": display.node_names[node],
        "is_extant": display.tree.labels[node] is not None,
        "parent": display.node_names[parent] if node else None,
        "members": members if display.tree.children[node] else None,
        "group": join_list(members),
        "is_collapsed": node in display.collapsed_nodes,
        "toggled_fold": toggled_collapse_value or None,
        "edge_id": max(endpoints) if node and max(endpoints) < display.node_count else None,
        "ambiguous_count": ambiguous_count,
        "page": page,
    }


class UnitOverlay(NamedTuple):
    unit: Unit
    # Each reading on the tree, with its marker and witness count.
    readings: list[tuple[Reading, Marker, int]]
    # By node. An ambiguous node has the selected reading's marker, and an annotation listing all readings.
    markers: dict[int, Marker]
    annotations: dict[int, str]
    changed_nodes: list[int]


def build_unit_overlay(display: TreeDisplay) -> UnitOverlay | None:
    if not (unit_reference := display.view.query.get("unit", "").strip()):
        return None
    matrix, reconstruction = display.matrix, display.reconstruction
    row = _find_unit_row(display, unit_reference)
    unit, alternatives = matrix.units[row], reconstruction.get_unit_alternatives(row)
    states = reconstruction.states[display.text_source_nodes, row].tolist()
    distinct_states = sorted(set(states) - {MISSING})
    legend_groups = {
        f"{unit.readings[state].label} {_format_reading_text(unit.readings[state])}".strip(): ()
        for state in distinct_states
    }
    marker_by_state = dict(zip(distinct_states, assign_markers(legend_groups).legend, strict=True))
    counts, annotations = dict.fromkeys(distinct_states, 0), {}
    for node, (state, label) in enumerate(zip(states, display.tree.labels, strict=True)):
        column = matrix.collation.column_by_siglum.get(label or "")
        candidates = [state, *alternatives.get(display.text_source_nodes[node], ())]
        if column is not None and matrix.states[row, column] == MISSING:
            annotations[node] = "lac."
        elif state != MISSING and (label is not None or len(candidates) > 1):
            annotations[node] = "/".join(unit.readings[candidate].label for candidate in candidates)
            counts[state] += column is not None and matrix.states[row, column] == state
    return UnitOverlay(
        unit,
        [(unit.readings[state], marker_by_state[state], int(counts[state])) for state in distinct_states],
        {node: marker_by_state[state] for node, state in enumerate(states) if state != MISSING},
        annotations,
        np.flatnonzero(reconstruction.changes[display.source_nodes, row]).tolist(),
    )


def _format_reading_text(reading: Reading) -> str:
    return "" if reading.text is None else reading.text or "om."


def _find_unit_row(display: TreeDisplay, unit_reference: str) -> int:
    """Resolve `unit_reference` as a key (from links), or else as a case-insensitive name (from the form)."""
    if unit_reference not in display.matrix.collation.row_by_key:
        matching_keys = [
            unit.key for unit in display.matrix.units if unit.name.casefold() == unit_reference.casefold()
        ]
        if len(matching_keys) > 1:
            raise InputError(
                f"Several units are called “{unit_reference}”. "
                f"Give one of the keys {', '.join(matching_keys[:8])}."
            )
        unit_reference = matching_keys[0] if matching_keys else unit_reference
    return find_unit_row(display.matrix.collation, unit_reference)


def render_fit_row(
    view: ResultView, fit: UnitFit, extra_cells: SafeString | str, target_label: str, **query: str
) -> SafeString:
    """Render a table row: the unit's steps, extra steps and CI, `extra_cells`, and an overlay link.

    The link reads "On the `target_label`", and adds `query` to the current query parameters.
    """
    return format_html_fast(
        '<tr><td><a href="{}" dir="auto">{}</a></td><td class="n">{}</td><td class="n">{}</td>'
        '<td class="n">{}</td>{}<td class="n"><a href="{}#tree">On the {}</a></td></tr>',
        build_unit_url(fit.key, view.run.revision),
        *(fit.name, fit.steps, fit.extra_steps, format_decimal(fit.ci, 3), extra_cells),
        build_query_string(view.query, **query, unit=fit.key),
        target_label,
    )


@lru_cache(maxsize=4)
def _rank_unit_fits(tree: Tree, matrix: Matrix) -> tuple[list[UnitFit], int]:
    variable_fits = sorted(
        (fit for fit in compute_unit_fits(tree, matrix) if fit.steps), key=lambda fit: -fit.extra_steps
    )
    return variable_fits[:MAX_FIT_ROWS], len(variable_fits)


def build_fits_context(view: ResultView, tree: Tree) -> dict[str, Any]:
    """Build the context of templates/runs/unit_fits.html: the variable units, worst fit first."""
    fits, fit_count = _rank_unit_fits(Tree(tree.parents, tree.labels), load_problem(view.run).matrix)
    rows = (
        render_fit_row(
            view,
            fit,
            format_html_fast(
                '<td class="n">{}</td><td class="n">{}</td>',
                format_decimal(fit.ri, 3),
                format_decimal(fit.rc, 3),
            ),
            "tree",
            tree="single",
        )
        for fit in fits
    )
    return {"fits": fits, "fit_count": fit_count, "fit_rows": join_html(rows)}
