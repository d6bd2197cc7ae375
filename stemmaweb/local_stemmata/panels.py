"""Template context for the panels of the passage page: stemma, edit effect and coherence."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.utils.safestring import SafeString

from analysis.coherence.comparison import Comparison
from analysis.coherence.conflicts import ReadingOrigin, find_origins, list_attestation_labels
from analysis.coherence.drafts import rank_source_candidates
from analysis.coherence.editing import (
    Edit,
    Passage,
    apply_edit,
    build_working_stemma,
    describe_origin,
    get_passage,
    list_sources,
)
from analysis.coherence.effect import compute_edit_effect
from analysis.coherence.flow import flow_at, get_connectivity
from analysis.model.collation import Collation, LocalStemma, MissingReason, Unit
from analysis.model.sigla import get_siglum_sort_key
from stemmaweb.core.html import format_html_fast, join_html
from stemmaweb.local_stemmata.incremental_comparison import IncrementalComparison
from stemmaweb.local_stemmata.layout import compute_flow_layout, compute_stemma_layout

type PanelContext = dict[str, Any]
_MAX_RELATIVES, _MAX_ANCESTORS, _MAX_SUGGESTIONS, _MAX_DIRECTION_CHANGES = 10, 10, 4, 100


def _remove_implied_ambiguities(stemma: LocalStemma, unit: Unit) -> LocalStemma:
    """Remove ambiguous leaves whose sources are exactly their candidates; the apparatus shows those."""
    implied_labels = {
        reading.label
        for reading in unit.readings
        if reading.candidates and set(reading.candidates) == set(list_sources(stemma, reading.label))
    }.difference(arc.source for arc in stemma.arcs)
    return stemma._replace(
        nodes=tuple(node for node in stemma.nodes if node not in implied_labels),
        arcs=tuple(arc for arc in stemma.arcs if arc.target not in implied_labels),
    )


def build_stemma_panel(passage: Passage, draft: Edit | None = None) -> PanelContext:
    """Build the context of stemma.html. Elements added by `draft` get `is_draft` and are drawn dashed."""
    base_stemma = build_working_stemma(passage.unit)
    stemma = build_working_stemma(apply_edit(passage, draft).unit) if draft else base_stemma
    layout = compute_stemma_layout(_remove_implied_ambiguities(stemma, passage.unit))
    readings = {reading.label: reading for reading in passage.unit.readings}
    nodes = []
    for label, (x, y) in layout.positions.items():
        is_root = not list_sources(stemma, label)
        nodes.append(
            {
                "label": label,
                "x": x,
                "y": y,
                "reading": readings.get(label),
                "count": len(passage.list_witnesses(label)),
                "origin": describe_origin(passage.unit, label),
                "sources": json.dumps(list_sources(base_stemma, label)),
                "marker": "initial" if label == stemma.initial else "unknown" if is_root else "",
                "is_draft": label == stemma.initial != base_stemma.initial or not passage.unit.assessment,
            }
        )
    arrows = [
        {
            "path": path,
            "is_draft": arc not in base_stemma.arcs,
            "weight": arc.weight,
            "end": layout.positions[arc.target],
        }
        for arc, path in layout.paths
    ]
    return {"layout": layout, "nodes": nodes, "arrows": arrows}


def suggest_sources(comparison_state: IncrementalComparison, unit_key: str, label: str) -> list[PanelContext]:
    selected_collation, tables = comparison_state.comparison.collation, comparison_state.comparison.tables
    attestations = (
        comparison_state.get_attestations(unit_key) if unit_key in selected_collation.row_by_key else {}
    )
    return [
        {
            "source": link.source,
            "witness": selected_collation.sigla[link.witness],
            "relative": selected_collation.sigla[link.relative],
            "agree": int(tables.agree[link.witness, link.relative]),
            "shared": int(tables.shared[link.witness, link.relative]),
            "is_fragment": link.similarity < 0,
            "nearest_count": link.nearest_count,
            "witness_count": len(attestations[label]),
        }
        for link in rank_source_candidates(label, attestations, comparison_state.similarity)[
            :_MAX_SUGGESTIONS
        ]
    ]


def build_effect_panel(old_comparison: Comparison, new_comparison: Comparison) -> PanelContext | None:
    """Build the context of effect.html. Return None if the comparisons have different witnesses."""
    sigla = new_comparison.collation.sigla
    if sigla != old_comparison.collation.sigla:
        return None
    effect = compute_edit_effect(old_comparison.tables, new_comparison.tables, _MAX_DIRECTION_CHANGES)
    names = [*sigla, "none"]
    return {
        "direction_change_count": effect.direction_change_count,
        "direction_changes": [
            (
                names[direction_change.witness],
                names[direction_change.other_witness],
                direction_change.before,
                direction_change.after,
            )
            for direction_change in effect.direction_changes
        ],
        "ancestor_changes": [
            [names[column] for column in ancestor_change] for ancestor_change in effect.ancestor_changes
        ],
    }


def build_coherence_panel(
    comparison: Comparison, row: int, label: str, siglum: str, full_collation: Collation | None = None
) -> PanelContext:
    """Build the context of coherence.html: flow between readings, flow within one, and relatives.

    Args:
        comparison: The comparison of the selected witnesses.
        row: Index of the unit in `comparison.collation`.
        label: The reading whose attestation is drawn.
        siglum: The witness whose relatives are listed. If unknown, a witness of `label` is used.
        full_collation: The collation before the selection, to which split edits apply.
    """
    collation = comparison.collation
    sigla, labels = collation.sigla, list_attestation_labels(comparison, row)
    readings = collation.units[row].readings
    cells = collation.cells[row].tolist()
    label = next((labels[index] for index, reading in enumerate(readings) if reading.label == label), label)
    origins = find_origins(comparison, [row])[row]
    flow = {edge.witness: edge for edge in flow_at(comparison, row)}
    members = sorted(
        (column for column in flow if labels[cells[column]] == label),
        key=lambda column: get_siglum_sort_key(sigla[column]),
    )

    origin_by_witness = {origin.witness: origin for origin in origins}
    focus_witness = collation.column_by_siglum.get(siglum)
    if focus_witness is None:
        focus_witness = next(
            (column for column in members if column in origin_by_witness), members[0] if members else None
        )

    children, roots = defaultdict(list), []
    member_set = set(members)
    for member in members:
        ancestor = flow[member].ancestor
        if ancestor is not None and ancestor in member_set and not flow[member].is_changed:
            children[ancestor].append(member)
        else:
            roots.append(member)
    cycle_roots = _find_cycle_roots(
        members, roots, children, {member: flow[member].ancestor for member in members}
    )

    trees, isolated_sigla = [], []
    for root in [*roots, *cycle_roots]:
        ancestor = flow[root].ancestor
        if ancestor is None and not children.get(root):
            isolated_sigla.append(sigla[root])
            continue
        layout = compute_flow_layout(root, children, sigla)
        lineage = {sigla[column] for column, _, _ in layout.positions}
        trees.append(
            {
                "layout": layout,
                "sigla": [sigla[column] for column, _, _ in layout.positions],
                "buttons": join_html(
                    _render_flow_button(
                        sigla[column], x, y, flow[column].rank, is_focus=column == focus_witness
                    )
                    for column, x, y in layout.positions
                ),
                "ancestor": None if ancestor is None else sigla[ancestor],
                "source": None if ancestor is None else labels[cells[ancestor]],
                "origin": origin_by_witness.get(root),
                "is_cycle": root in cycle_roots,
                "split_edit": _serialize_split_edit(
                    full_collation or collation, collation, row, label, lineage
                )
                if len(lineage) < len(members)
                else "",
            }
        )
    return {
        "label": label,
        "count": len(members),
        "connectivity": get_connectivity(comparison, row),
        "transitions": _group_reading_transitions(origins, [reading.label for reading in readings], sigla),
        "trees": sorted(trees, key=lambda tree: (tree["ancestor"] is not None, -len(tree["sigla"]))),
        "isolated_sigla": isolated_sigla,
        "witness": None if focus_witness is None else _build_relatives_panel(comparison, row, focus_witness),
    }


def _render_flow_button(siglum: str, x: float, y: float, rank: int | None, *, is_focus: bool) -> SafeString:
    return format_html_fast(
        '<button class="siglum{1}" name="inspect" value="{0}" style="left: {2}px; top: {3}px"{4}>'
        "{0}</button>",
        *(siglum, " focus" * is_focus + " remote" * ((rank or 0) > 1), x, y),
        format_html_fast(' title="From its potential ancestor of rank {}"', rank) if rank else "",
    )


def _serialize_split_edit(
    full_collation: Collation, selected_collation: Collation, row: int, label: str, lineage: Collection[str]
) -> str:
    """Return the JSON edit that splits `lineage` off reading `label`, or "" unless it is a proper subset.

    Unselected hands follow their manuscript, because it may have the reading from one of them.
    """
    attestation = get_passage(full_collation, selected_collation.units[row].key).list_witnesses(label)
    names = tuple(
        siglum
        for siglum in attestation
        if siglum in lineage
        or (
            siglum not in selected_collation.column_by_siglum
            and full_collation.witnesses[full_collation.column_by_siglum[siglum]].manuscript in lineage
        )
    )
    is_proper_subset = 0 < len(names) < len(attestation)
    return Edit(action="split", reading=label, names=names).model_dump_json() if is_proper_subset else ""


def _find_cycle_roots(
    members: Sequence[int], roots: Sequence[int], children: dict[int, list[int]], ancestors: dict[int, Any]
) -> list[int]:
    """Return one witness of each cycle. Cycles occur because potential ancestry is not transitive."""
    visited: set[int] = set()
    cycle_roots = []
    for start in [*roots, *members]:
        if start in visited:
            continue
        if start not in roots:
            for _ in members:
                start = ancestors[start]
            cycle_roots.append(start)
        lineage = [start]
        for witness in lineage:
            lineage += [child for child in children.get(witness, ()) if child != start]
        visited.update(lineage)
    return cycle_roots


def _group_reading_transitions(
    origins: Sequence[ReadingOrigin], labels: list[str], sigla: Sequence[str]
) -> list[PanelContext]:
    groups = defaultdict(list)
    for origin in origins:
        groups[origin.reading, origin.source, origin.consistency].append(
            (sigla[origin.ancestor], sigla[origin.witness])
        )
    return [
        {"reading": reading, "source": source, "consistency": consistency, "pairs": pairs}
        for (reading, source, consistency), pairs in sorted(
            groups.items(), key=lambda group: (labels.index(group[0][0]), -len(group[1]))
        )
    ]


def _build_relatives_panel(comparison: Comparison, row: int, witness: int) -> PanelContext:
    """List the closest relatives of `witness`, and its first potential ancestors even if they are distant."""
    collation = comparison.collation
    cells, readings = collation.cells[row].tolist(), collation.units[row].readings

    def get_reading_label(column: int) -> str:
        return readings[cells[column]].label if cells[column] >= 0 else MissingReason(cells[column]).label

    relatives = comparison.tables.list_relatives(witness)
    visible_relatives = [relative for relative in relatives if not relative.fragment][:_MAX_RELATIVES]
    visible_relatives += [relative for relative in relatives if relative.rank][:_MAX_ANCESTORS]
    return {
        "siglum": collation.sigla[witness],
        "reading": get_reading_label(witness),
        "relatives": [
            (
                collation.sigla[relative.witness],
                relative,
                get_reading_label(relative.witness),
                cells[relative.witness] >= 0,
            )
            for relative in relatives
            if relative in visible_relatives
        ],
    }
