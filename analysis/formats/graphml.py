"""Variant graphs in GraphML, from Stemmaweb and CollateX. Each rank of the graph is a unit."""

from collections import defaultdict
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor
from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.formats.alignment import select_unit_rows
from analysis.formats.format_detection import NotACollationError
from analysis.formats.import_types import ImportResult
from analysis.formats.markup import PARSE_PROGRESS_FRACTION, Element, iter_descendants
from analysis.formats.notation import LACUNA
from analysis.formats.report import Report
from analysis.formats.word_alignment import collate_words
from analysis.model.collation import Unit, Witness
from analysis.model.hands import create_layer, normalize_layer_name
from analysis.model.sigla import get_siglum_sort_key

type Attributes = dict[str, str]
# Maps each node id to its successor in one witness.
type WitnessPath = dict[str, str]

_TRUE_VALUES = ("1", "true")
_SUBREADING_RELATIONS = ("orthographic", "spelling", "punctuation")


class _Edge(NamedTuple):
    source: str
    target: str
    data: Attributes


class _Graph(NamedTuple):
    title: str
    nodes: dict[str, Attributes]
    edges: list[_Edge]
    paths: dict[Witness, WitnessPath]


def read_graphml(root: Element, report: Report, monitor: Monitor) -> ImportResult:
    name_by_key = {key.get("id", ""): key.get("attr.name", "") for key in iter_descendants(root, "key")}
    title, nodes, edges, paths = _parse_graph(root, name_by_key)
    position_by_node = _sort_topologically(paths)
    ranks = _compute_ranks(nodes, position_by_node, paths)
    text_by_node = {name: text for name, data in nodes.items() if (text := _get_node_text(data))}
    row_by_rank = {rank: row for row, rank in enumerate(sorted({ranks[name] for name in text_by_node}))}
    row_by_node = {name: row_by_rank[ranks[name]] for name in text_by_node}
    check_dimensions(len(paths), len(row_by_rank))

    witnesses = sorted(paths, key=lambda witness: get_siglum_sort_key(witness.siglum))
    columns = []
    for witness_index, witness in enumerate(witnesses):
        monitor(PARSE_PROGRESS_FRACTION + (1 - PARSE_PROGRESS_FRACTION) * witness_index / len(witnesses))
        # A layer has edges only where it differs from the main text.
        main_path = paths.get(Witness(witness.manuscript), {})
        columns.append(
            _build_column(
                _traverse_path(main_path | paths[witness], position_by_node),
                nodes,
                text_by_node,
                row_by_node,
                len(row_by_rank),
            )
        )
    lemmas = {
        row_by_node[name]: text
        for name, text in text_by_node.items()
        if nodes[name].get("is_lemma") in _TRUE_VALUES
    }
    units = [
        Unit(str(rank), str(rank), (), lemmas.get(row), place=f"rank {rank}")
        for rank, row in row_by_rank.items()
    ]
    collation = collate_words([column_witness.siglum for column_witness in witnesses], columns, units, report)
    collation = replace(
        collation, title=title, units=_apply_relations(collation.units, edges, text_by_node, row_by_node)
    )
    format_name = "CollateX GraphML" if "tokens" in name_by_key.values() else "Stemmaweb GraphML"
    return report.build_result(select_unit_rows(collation, report), format_name)


def _parse_graph(root: Element, name_by_key: dict[str, str]) -> _Graph:
    def read_attributes(element: Element) -> Attributes:
        return {
            name_by_key.get(child.get("key", ""), ""): child.text or ""
            for child in element.iterchildren("{*}data")
        }

    edges = [
        _Edge(edge.get("source", ""), edge.get("target", ""), read_attributes(edge))
        for edge in iter_descendants(root, "edge")
    ]
    if not (paths := _build_witness_paths(edges)):
        raise NotACollationError("This GraphML is not a variant graph: its edges name no witnesses.")
    path_nodes = {node for path in paths.values() for step in path.items() for node in step}
    nodes: dict[str, Attributes] = {}
    for node in iter_descendants(root, "node"):
        # The relation graph repeats the nodes without their text.
        if (name := node.get("id", "")) in path_nodes and name not in nodes:
            nodes[name] = read_attributes(node)
    if unknown_nodes := path_nodes - nodes.keys():
        raise InputError(f"An edge leads to “{min(unknown_nodes)}”, which is not a node.")
    title = next((read_attributes(graph).get("name", "") for graph in iter_descendants(root, "graph")), "")
    return _Graph(normalize_text(title), nodes, edges, paths)


def _get_node_text(data: Attributes) -> str:
    if any(data.get(flag) in _TRUE_VALUES for flag in ("is_start", "is_end", "is_lacuna", "is_ph")):
        return ""
    return normalize_text(data.get("text") or data.get("tokens") or data.get("token") or "")


def _build_witness_paths(edges: list[_Edge]) -> dict[Witness, WitnessPath]:
    steps: dict[tuple[str, str], WitnessPath] = defaultdict(dict)
    for source, target, data in edges:
        if "witness" in data:
            steps[data["witness"].strip(), data.get("extra", "").strip()][source] = target
        elif data.get("neolabel", "SEQUENCE") == "SEQUENCE":
            # Stemmarest lists the witnesses of each layer under the layer's name.
            for key, siglum_list in data.items():
                if key == "witnesses" or siglum_list.startswith("["):
                    for siglum in siglum_list.strip("[]").split(","):
                        steps[siglum.strip(), "" if key == "witnesses" else key][source] = target
    return {
        create_layer(normalize_text(siglum), normalize_layer_name(layer) or layer.strip("()"))
        if layer
        else Witness(normalize_text(siglum)): path
        for (siglum, layer), path in steps.items()
        if siglum
    }


def _sort_topologically(paths: dict[Witness, WitnessPath]) -> dict[str, int]:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for source, target in dict.fromkeys(step for path in paths.values() for step in path.items()):
        sorter.add(target, source)
    try:
        return {node: position for position, node in enumerate(sorter.static_order())}
    except CycleError as error:
        raise InputError(f"The witnesses' paths contain a cycle through node “{error.args[1][0]}”.") from None


def _compute_ranks(
    nodes: dict[str, Attributes], position_by_node: dict[str, int], paths: dict[Witness, WitnessPath]
) -> dict[str, int]:
    """Return each node's declared rank, increased where necessary so that ranks ascend along every path."""
    declared_ranks = {name: data.get("rank", "").strip() for name, data in nodes.items()}
    ranks = {name: int(rank[:18]) if rank.isdecimal() else 0 for name, rank in declared_ranks.items()}
    steps = {step for path in paths.values() for step in path.items()}
    for source, target in sorted(steps, key=lambda step: position_by_node[step[0]]):
        ranks[target] = max(ranks[target], ranks[source] + 1)
    return ranks


def _traverse_path(path: WitnessPath, position_by_node: dict[str, int]) -> list[str]:
    node_sequence = [min(path, key=position_by_node.__getitem__)]
    while node_sequence[-1] in path:
        node_sequence.append(path[node_sequence[-1]])
    return node_sequence


def _build_column(
    node_sequence: list[str],
    nodes: dict[str, Attributes],
    text_by_node: dict[str, str],
    row_by_node: dict[str, int],
    row_count: int,
) -> list[str]:
    """Return one witness's text per row. Skipped ranks are omissions, or lacunae around a lacuna node."""
    column: list[str] = [""] * row_count
    text_positions = [
        (-1, -1),
        *((step, row_by_node[name]) for step, name in enumerate(node_sequence) if name in row_by_node),
    ]
    for (step, row), (next_step, next_row) in pairwise([*text_positions, (len(node_sequence), row_count)]):
        if row >= 0:
            column[row] = text_by_node[node_sequence[step]]
        if any(nodes[name].get("is_lacuna") in _TRUE_VALUES for name in node_sequence[step + 1 : next_step]):
            column[row + 1 : next_row] = [LACUNA] * (next_row - row - 1)
    return column


def _apply_relations(
    units: tuple[Unit, ...], edges: list[_Edge], text_by_node: dict[str, str], row_by_node: dict[str, int]
) -> tuple[Unit, ...]:
    """Turn spelling relations into subreadings, and record other relations in the unit's note."""
    updated_units = list(units)
    notes: dict[int, dict[str, None]] = defaultdict(dict)
    for source, target, data in edges:
        relation_type = data.get("type", "").lower()
        if (
            source not in row_by_node
            or target not in row_by_node
            or "witnesses" in data
            or relation_type in ("", "collated", "path")
        ):
            continue
        row = row_by_node[source]
        if relation_type in _SUBREADING_RELATIONS and row == row_by_node[target]:
            updated_units[row] = _mark_subreading(
                updated_units[row], (text_by_node[source], text_by_node[target]), relation_type
            )
        else:
            notes[row][f"{text_by_node[source][:500]} / {text_by_node[target][:500]}: {relation_type}"] = None
    for row, lines in notes.items():
        updated_units[row] = updated_units[row]._replace(note="; ".join(lines))
    return tuple(updated_units)


def _mark_subreading(unit: Unit, pair: tuple[str, str], relation_type: str) -> Unit:
    """Relations are undirected, so the later reading and its subreadings join the earlier reading."""
    root_labels = {reading.parent or reading.label for reading in unit.readings if reading.text in pair}
    if len(root_labels) < 2:
        return unit
    parent_label, child_label = (reading.label for reading in unit.readings if reading.label in root_labels)
    readings = (
        member._replace(parent=parent_label, types=tuple(dict.fromkeys((*member.types, relation_type))))
        if child_label in (member.label, member.parent)
        else member
        for member in unit.readings
    )
    return unit._replace(readings=tuple(readings))
