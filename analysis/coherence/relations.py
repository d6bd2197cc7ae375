"""Relations between the readings of each unit, derived from its local stemma and a rule set."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.coherence.rules import RuleSet
from analysis.core.arrays import BoolArray, FloatArray, IndexArray
from analysis.model.collation import Unit
from analysis.model.selection import Selection

# Bitwise combinations of `Relation` values.
type RelationFlags = NDArray[np.uint8]
_NO_NODE = -1


class Relation(IntFlag):
    """The relation of one reading to another. No flag is set if either is missing."""

    AGREE = 1
    PRIOR = 2
    POSTERIOR = 4
    UNCLEAR = 8
    NOREL = 16
    SHARED = 32
    # The other reading accounts for this one in a substemma.
    EXPLAINED = 64


def has_relation(flags: RelationFlags, relation: Relation) -> BoolArray:
    return flags & relation.value != 0


@dataclass(frozen=True, eq=False)
class Relations:
    """One flattened square block per unit, concatenated. Slot 0 is "missing"; slot i + 1 is reading i."""

    flags: RelationFlags
    # Parallel to `flags`: the length of the shortest path from the second reading to the first.
    lengths: FloatArray
    starts: IndexArray
    sizes: IndexArray

    def get_block(self, row: int) -> RelationFlags:
        start, node_count = self.starts[row], self.sizes[row]
        return self.flags[start : start + node_count * node_count].reshape(node_count, node_count)

    def replace_rows(self, rows: IndexArray, replacement: Relations) -> Relations:
        starts, sizes = self.starts.copy(), self.sizes.copy()
        starts[rows], sizes[rows] = replacement.starts + len(self.flags), replacement.sizes
        return Relations(
            np.r_[self.flags, replacement.flags], np.r_[self.lengths, replacement.lengths], starts, sizes
        )


class _Graph(NamedTuple):
    # The node of each reading.
    nodes: list[int]
    # For each node, the node of the main reading whose letter it shares.
    letters: list[int]
    arcs: list[tuple[int, int, float]]
    initial: int


def compute_relations(units: Sequence[Unit], rules: RuleSet, selection: Selection) -> Relations:
    """Compute the relations of `units`. Graphs of equal size are batched as one stack of small matrices."""
    fold_types, drop_types = frozenset(selection.fold), frozenset(selection.drop)
    graphs = [_build_graph(unit, rules, fold_types, drop_types) for unit in units]
    rows_by_shape = defaultdict(list)
    for row, graph in enumerate(graphs):
        rows_by_shape[len(graph.nodes), len(graph.letters)].append(row)
    sizes = np.array([len(graph.nodes) + 1 for graph in graphs], dtype=np.intp)
    starts = np.cumsum(sizes**2) - sizes**2
    flags = np.zeros((sizes**2).sum(), dtype=np.uint8)
    lengths = np.zeros(len(flags))
    for (reading_count, _), rows in rows_by_shape.items():
        if reading_count:
            slots = np.arange(1, reading_count + 1)
            offsets = starts[rows, None, None] + slots[:, None] * (reading_count + 1) + slots
            flags[offsets], lengths[offsets] = _compute_batch_relations([graphs[row] for row in rows], rules)
    return Relations(flags, lengths, starts, sizes)


def _build_graph(
    unit: Unit, rules: RuleSet, fold_types: frozenset[str], drop_types: frozenset[str]
) -> _Graph:
    readings, stemma = unit.readings, unit.stemma
    index_by_label = {reading.label: index for index, reading in enumerate(readings)}
    for label in stemma.nodes if stemma else ():
        index_by_label.setdefault(label, len(index_by_label))
    nodes = list(range(len(index_by_label)))
    letters = nodes.copy()
    arcs = [
        (index_by_label[source], index_by_label[target], 1.0 if weight is None else max(weight, 0.0))
        for source, target, weight in (stemma.arcs if stemma else ())
    ]
    annotated_indices = [
        index
        for index, reading in enumerate(readings)
        if reading.types or reading.parent or reading.candidates
    ]
    if annotated_indices:
        if rules.agrees_by_letter:
            arcs = _merge_subreadings(unit, annotated_indices, index_by_label, nodes, letters, arcs)
        else:
            arcs = _reweight_folded_arcs(unit, annotated_indices, index_by_label, nodes, fold_types, arcs)
        if dropped_indices := {
            index for index in annotated_indices if not drop_types.isdisjoint(readings[index].types)
        }:
            nodes = [
                _NO_NODE if {index, node} & dropped_indices else node for index, node in enumerate(nodes)
            ]
            arcs = [arc for arc in arcs if dropped_indices.isdisjoint(arc[:2])]
    initial_node = (
        nodes[index_by_label[stemma.initial]] if stemma and stemma.initial in index_by_label else _NO_NODE
    )
    return _Graph(nodes[: len(readings)], letters, arcs, initial_node)


def _merge_subreadings(
    unit: Unit,
    annotated_indices: list[int],
    index_by_label: dict[str, int],
    nodes: list[int],
    letters: list[int],
    arcs: list[tuple[int, int, float]],
) -> list[tuple[int, int, float]]:
    """A subreading joins the node of its main reading; a split keeps its node and shares only the letter."""
    readings = unit.readings
    ambiguous_indices = [index for index in annotated_indices if readings[index].candidates]
    for index in annotated_indices:
        chain = [index]
        while (parent := index_by_label.get(readings[chain[-1]].parent or "", -1)) not in chain:
            if not 0 <= parent < len(readings):
                break
            chain.append(parent)
        letters[index] = chain[-1]
        nodes[index] = next(
            (reading_index for reading_index in chain if "split" in readings[reading_index].types), chain[-1]
        )
    for index in ambiguous_indices:
        candidates = [
            index_by_label[label] for label in readings[index].candidates if label in index_by_label
        ]
        candidate_nodes, candidate_letters = (
            {nodes[reading_index] for reading_index in candidates},
            {letters[reading_index] for reading_index in candidates},
        )
        nodes[index] = (
            _NO_NODE
            if len(candidate_letters) != 1
            else candidate_nodes.pop()
            if len(candidate_nodes) == 1
            else candidate_letters.pop()
        )
    arcs = [arc for arc in arcs if arc[0] not in ambiguous_indices and arc[1] not in ambiguous_indices]
    # The source of a subreading is not that of its main reading, unless the main reading arose from it.
    subreading_targets = {target for source, target, _ in arcs if nodes[source] == target}
    return [
        (nodes[source], nodes[target], weight)
        for source, target, weight in arcs
        if nodes[source] != nodes[target] and (nodes[target] == target or nodes[target] in subreading_targets)
    ]


def _reweight_folded_arcs(
    unit: Unit,
    annotated_indices: list[int],
    index_by_label: dict[str, int],
    nodes: list[int],
    fold_types: frozenset[str],
    arcs: list[tuple[int, int, float]],
) -> list[tuple[int, int, float]]:
    """Give arcs into a folded reading weight 0, and map a repeated citation to its last reading."""
    folded_indices, zero_weight_arcs = set(), []
    for index in annotated_indices:
        reading = unit.readings[index]
        types = set(reading.types) - {"split"}
        parent = index_by_label.get(reading.parent or "")
        if types == {"repeated"} and reading.candidates:
            nodes[index] = index_by_label[reading.candidates[-1]]
        elif types and types <= fold_types:
            folded_indices.add(index)
            if unit.assessment is None and parent is not None:
                zero_weight_arcs.append((parent, index, 0.0))
        if "split" in fold_types and "split" in reading.types and parent is not None:
            zero_weight_arcs += [(parent, index, 0.0), (index, parent, 0.0)]
    return [
        (source, target, 0.0 if target in folded_indices else weight) for source, target, weight in arcs
    ] + zero_weight_arcs


def _compute_batch_relations(graphs: list[_Graph], rules: RuleSet) -> tuple[RelationFlags, FloatArray]:
    """Return the flags and path lengths of equally sized `graphs`, both [unit, reading, reading]."""
    graph_count, node_count = len(graphs), len(graphs[0].letters)
    weights = np.full((graph_count, node_count, node_count), np.inf)
    arcs = np.array([(row, *arc) for row, graph in enumerate(graphs) for arc in graph.arcs]).reshape(-1, 4)
    np.minimum.at(weights, tuple(arcs[:, :3].astype(np.intp).T), arcs[:, 3])
    weights[:, np.arange(node_count), np.arange(node_count)] = np.inf
    adjacency = np.isfinite(weights)
    lengths = _compute_shortest_paths(weights)
    reachability = np.isfinite(lengths)

    if rules.agrees_by_letter:
        letters = np.array([graph.letters for graph in graphs])
        is_agreement = letters[:, :, None] == letters[:, None, :]
    else:
        is_agreement = _has_common_source(lengths == 0)
    is_prior = (reachability if rules.any_path else adjacency) & ~is_agreement
    is_undirected = ~(is_agreement | is_prior | is_prior.mT)
    is_root = ~adjacency.any(axis=1)
    if rules.unclear_criterion == "unknown source":
        has_unknown_source = is_root & (
            np.arange(node_count) != np.array([graph.initial for graph in graphs])[:, None]
        )
        is_unclear = has_unknown_source[:, :, None] | has_unknown_source[:, None, :]
    else:
        is_unclear = ~_has_common_source(reachability & is_root[:, :, None])
    explanation_mask = reachability
    if rules.explains_one_step:
        explanation_mask = _compute_shortest_paths(np.where(adjacency, weights > 0, np.inf)) <= 1

    flags = np.full(weights.shape, Relation.SHARED.value, dtype=np.uint8)
    for relation, mask in (
        (Relation.AGREE, is_agreement),
        (Relation.PRIOR, is_prior),
        (Relation.POSTERIOR, is_prior.mT),
        (Relation.UNCLEAR, is_undirected & is_unclear),
        (Relation.NOREL, is_undirected & ~is_unclear),
        (Relation.EXPLAINED, is_agreement | explanation_mask.mT),
    ):
        flags |= mask * np.uint8(relation.value)
    nodes = np.array([graph.nodes for graph in graphs])
    pairs = np.arange(graph_count)[:, None, None], nodes[:, :, None], nodes[:, None, :]
    is_present = (pairs[1] != _NO_NODE) & (pairs[2] != _NO_NODE)
    return flags[pairs] * is_present, np.where(is_prior, lengths, 0).mT[pairs] * is_present


def _compute_shortest_paths(weights: FloatArray) -> FloatArray:
    """Run the Floyd-Warshall algorithm on [graph, source, target] `weights`; infinity means no arc."""
    adjacency = np.isfinite(weights)
    lengths = weights.copy()
    for intermediate in np.flatnonzero((adjacency.any(axis=1) & adjacency.any(axis=2)).any(axis=0)):
        np.minimum(
            lengths, lengths[:, :, intermediate, None] + lengths[:, None, intermediate, :], out=lengths
        )
    diagonal = np.arange(weights.shape[1])
    lengths[:, diagonal, diagonal] = 0
    return lengths


def _has_common_source(reachability: BoolArray) -> BoolArray:
    paths = reachability.astype(np.float32)
    return paths.mT @ paths > 0
