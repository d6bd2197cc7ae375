"""First drafts of local stemmata, from a base text and pre-genealogical coherence.

Spencer, Wachtel and Howe 2002, paragraph 16: where philology cannot decide, the source of a reading is best
sought in the reading that close relatives of its witnesses have. Only counts of agreement are used.
"""

from collections.abc import Container, Iterator
from typing import Literal, NamedTuple

import numpy as np

from analysis.coherence.comparison import ComparisonTables
from analysis.coherence.editing import (
    Edit,
    Passage,
    apply_edit,
    build_working_stemma,
    find_descent_paths,
    list_sources,
)
from analysis.core.arrays import FloatArray, IndexArray
from analysis.model.collation import Cells, Collation, Unit
from analysis.model.matrix import resolve_reading_states

DraftStrategy = Literal["coherence", "base", "unknown"]


class BaseText(NamedTuple):
    """The text whose reading a draft takes as initial."""

    kind: Literal["majority", "lemma", "witness"]
    siglum: str = ""


class SourceCandidate(NamedTuple):
    """The closest pair of witnesses between a reading and a possible source of it."""

    source: str
    witness: int
    relative: int
    similarity: float
    # The number of the reading's witnesses whose closest relative with another reading has `source`.
    nearest_count: int


def compute_similarity(tables: ComparisonTables) -> FloatArray:
    """Return [witness, witness] agreement fractions, minus 1 for a low overlap, and -2 for no overlap.

    A fragment agrees fully with many witnesses by chance, so it is evidence only when there is no other.
    """
    has_low_overlap = tables.is_fragment | tables.is_fragment.T
    return np.where(tables.shared > 0, tables.agree / np.maximum(tables.shared, 1) - has_low_overlap, -2.0)


def find_main_readings(unit: Unit) -> list[int]:
    """Return the index of each reading's main reading or split, or -1 if it is ambiguous."""
    if not any(reading.parent or reading.candidates for reading in unit.readings):
        return list(range(len(unit.readings)))
    detached_readings = [
        reading._replace(parent=None) if "split" in reading.types else reading for reading in unit.readings
    ]
    all_types = frozenset(reading_type for reading in unit.readings for reading_type in reading.types)
    states = resolve_reading_states(unit._replace(readings=tuple(detached_readings)), all_types)
    return [state[0] if len(state) == 1 else -1 for state in states]


def group_columns_by_reading(unit: Unit, cells: Cells) -> dict[str, IndexArray]:
    """Map each attested main reading to its columns and its subreadings'. `cells` is the unit's row."""
    main_indices = np.array([*find_main_readings(unit), -1])[np.maximum(cells, -1)]
    column_groups = (
        (reading.label, np.flatnonzero(main_indices == index)) for index, reading in enumerate(unit.readings)
    )
    return {label: columns for label, columns in column_groups if len(columns)}


def find_base_reading(
    collation: Collation, row: int, base_text: BaseText, columns_by_label: dict[str, IndexArray]
) -> str | None:
    """Return the label of `base_text`'s reading at `row`, or None if it is missing, ambiguous or tied."""
    unit = collation.units[row]
    if base_text.kind == "majority":
        max_witness_count = max(map(len, columns_by_label.values()), default=0)
        labels = {label for label, columns in columns_by_label.items() if len(columns) == max_witness_count}
    else:
        if base_text.kind == "lemma":
            indices = [
                i
                for i, reading in enumerate(unit.readings)
                if unit.lemma is not None and reading.text == unit.lemma
            ]
        else:
            indices = [int(collation.cells[row, collation.column_by_siglum[base_text.siglum]])]
        main_indices = find_main_readings(unit)
        labels = {
            unit.readings[main_indices[index]].label
            for index in indices
            if index >= 0 and main_indices[index] >= 0
        }
    return labels.pop() if len(labels) == 1 else None


def rank_source_candidates(
    label: str, columns_by_label: dict[str, IndexArray], similarity: FloatArray
) -> list[SourceCandidate]:
    """Return the evidence for each other reading as the source of `label`, closest first."""
    if label not in columns_by_label or len(columns_by_label) < 2:
        return []
    blocks = {
        source: similarity[np.ix_(columns_by_label[label], columns)]
        for source, columns in columns_by_label.items()
        if source != label
    }
    max_similarities = np.max([block.max(axis=1) for block in blocks.values()], axis=0)
    candidates = []
    for source, block in blocks.items():
        block_row, block_column = divmod(int(block.argmax()), block.shape[1])
        pair = int(columns_by_label[label][block_row]), int(columns_by_label[source][block_column])
        candidates.append(
            SourceCandidate(
                source, *pair, float(block.max()), int((block.max(axis=1) == max_similarities).sum())
            )
        )
    return sorted(candidates, key=lambda candidate: (-candidate.similarity, -candidate.nearest_count))


def _grow_spanning_tree(
    initial_label: str, columns_by_label: dict[str, IndexArray], similarity: FloatArray
) -> Iterator[tuple[str, str]]:
    """Yield the (source, target) arcs of a maximum spanning tree from `initial_label` (Prim's algorithm)."""
    labels = list(columns_by_label)
    columns = np.concatenate(list(columns_by_label.values()))
    starts = np.cumsum([0, *map(len, columns_by_label.values())])[:-1]
    best_edges: dict[int, tuple[float, int]] = dict.fromkeys(range(len(labels)), (-np.inf, 0))
    current_node = labels.index(initial_label)
    del best_edges[current_node]
    while best_edges:
        edge_weights = np.maximum.reduceat(
            similarity[columns_by_label[labels[current_node]]].max(axis=0)[columns], starts
        )
        best_edges.update(
            {
                index: (edge_weights[index], current_node)
                for index in best_edges
                if edge_weights[index] > best_edges[index][0]
            }
        )
        current_node = max(best_edges, key=lambda index: best_edges[index][0])
        yield labels[best_edges.pop(current_node)[1]], labels[current_node]


def build_draft(
    unit: Unit,
    initial_label: str,
    columns_by_label: dict[str, IndexArray],
    similarity: FloatArray,
    strategy: DraftStrategy,
) -> Edit:
    """Return a draft as an edit. Readings without a selected witness keep an unknown source.

    Args:
        unit: The unit to assess.
        initial_label: The initial reading.
        columns_by_label: The result of `group_columns_by_reading`.
        similarity: [witness, witness], from `compute_similarity`.
        strategy: "coherence" links the closest readings, "base" derives all from the initial reading, and
            "unknown" adds no arcs.
    """
    arcs: list[tuple[str, str]] = []
    if strategy == "base":
        implied_stemma = build_working_stemma(unit)
        arcs = [
            (initial_label, node)
            for node in implied_stemma.nodes
            if node != initial_label and not list_sources(implied_stemma, node)
        ]
    elif strategy == "coherence" and initial_label in columns_by_label:
        arcs = list(_grow_spanning_tree(initial_label, columns_by_label, similarity))
    return Edit(action="draft", reading=initial_label, arcs=tuple(arcs))


def filter_draft(passage: Passage, draft_edit: Edit, fixed_labels: Container[str]) -> Edit:
    """Return the part of `draft_edit` that changes neither `fixed_labels` nor an existing arc."""
    passage = apply_edit(passage, Edit(action="initial", reading=draft_edit.reading))
    arcs = []
    for source, target in draft_edit.arcs:
        stemma = build_working_stemma(passage.unit)
        if (
            target not in fixed_labels
            and not list_sources(stemma, target)
            and source not in find_descent_paths(stemma, target)
        ):
            passage = apply_edit(passage, Edit(action="sources", reading=target, names=(source,)))
            arcs.append((source, target))
    return Edit(action="draft", reading=draft_edit.reading, arcs=tuple(arcs))
