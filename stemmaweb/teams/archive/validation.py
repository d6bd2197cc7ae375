"""Validates an archive's tables: every revision must load, and every result must be displayable."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from analysis.coherence.editing import Passage
from analysis.core.limits import MAX_UNPACKED_BYTES, check_dimensions
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.registry import ANALYSIS_MODULES, find_analysis
from analysis.model import collation
from analysis.model.selection import Selection
from stemmaweb.core.compression import decompress_zlib
from stemmaweb.reviews.models import Milestone, Proposal
from stemmaweb.runs.models import Run, StoredResult
from stemmaweb.teams.archive.reader import Table, Tables, require_condition, translate_corruption_errors
from stemmaweb.traditions import models
from stemmaweb.traditions.loader import CELL_DTYPE
from stemmaweb.traditions.models import Recheck

_StringTuple = tuple[str, ...]
_JSON_COLUMN_TYPES: list[tuple[Any, str, Any]] = [
    (models.VariationUnit, "types", _StringTuple),
    (models.VariationUnit, "cited_as", tuple[tuple[str, str], ...]),
    (models.Reading, "types", _StringTuple | None),
    (models.Reading, "candidates", _StringTuple | None),
    (models.LocalStemma, "graph", collation.LocalStemma | None),
    (models.SavedSelection, "values", Selection),
    (models.WitnessGroup, "sigla", _StringTuple),
    (Proposal, "passage", Passage),
    (Run, "selection_values", Selection),
    (Run, "versions", dict[str, str]),
]


def validate_tables(tables: Tables) -> None:
    for model, column, column_type in _JSON_COLUMN_TYPES:
        with translate_corruption_errors(f"its {model._meta.verbose_name} table, column “{column}”"):
            adapter = TypeAdapter(column_type)
            for value in tables[model][column]:
                adapter.validate_python(value)
    revisions, units = tables[models.Revision], tables[models.VariationUnit]
    with translate_corruption_errors("its revisions"):
        [head_number] = tables[models.Tradition]["head"]
        require_condition(head_number == len(revisions["number"]) > 0)
        require_condition(sorted(revisions["number"]) == list(range(1, head_number + 1)))
        referenced_revisions = (
            tables[Proposal]["seen"] + tables[Recheck]["before"] + tables[Milestone]["number"]
        )
        require_condition(set(referenced_revisions) <= set(revisions["number"]))
        require_condition(set(revisions["kind"]) <= set(VOCABULARIES))
        require_condition(all(map(_is_canonical_graph, filter(None, tables[models.LocalStemma]["graph"]))))
        witness_counts, unit_counts = (
            _count_rows_by_revision(tables[models.Witness], head_number, "siglum"),
            _count_rows_by_revision(units, head_number, "key"),
        )
        require_condition(dict(zip(revisions["number"], revisions["unit_count"], strict=True)) == unit_counts)
    for revision_number, witness_count in witness_counts.items():
        check_dimensions(witness_count, unit_counts[revision_number])
    with translate_corruption_errors("its readings"):
        _check_cells(units, tables[models.Reading], witness_counts)
    if unknown_analyses := set(tables[Run]["analysis_name"]) - set(ANALYSIS_MODULES):
        raise InputError(f"This release has no analysis “{min(unknown_analyses)}”. Update this site first.")
    with translate_corruption_errors("its results"):
        _check_results(tables[Run], tables[StoredResult])


def _is_canonical_graph(graph: Any) -> bool:
    """Check the exact JSON types. Pydantic coerces "5" to 5 and a dict to an arc, but the loader does not."""
    return (
        isinstance(graph, dict)
        and isinstance(graph.get("connectivity"), int | None)
        and all(
            isinstance(arc, list) and not any(isinstance(arc_attribute, str) for arc_attribute in arc[2:])
            for arc in graph["arcs"]
        )
    )


def _count_rows_by_revision(table: Table, head_number: int, name_column: str) -> dict[int, int]:
    """Count the rows valid in each revision. Require contiguous positions from 0 and unique names."""
    changes_by_revision: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    for start_revision, end_revision, *row in zip(
        table["since"], table["until"], table["position"], table[name_column], strict=True
    ):
        require_condition(
            1 <= start_revision <= head_number
            and (end_revision is None or start_revision < end_revision <= head_number)
        )
        changes_by_revision[start_revision].append((True, *row))
        changes_by_revision[end_revision].append((False, *row))
    name_by_position: dict[int, str] = {}
    row_counts = {}
    for revision_number in range(1, head_number + 1):
        for is_insertion, position, row_name in sorted(changes_by_revision[revision_number]):
            if is_insertion:
                require_condition(position not in name_by_position)
                name_by_position[position] = row_name
            else:
                del name_by_position[position]
        if changes_by_revision[revision_number]:
            require_condition(
                max(name_by_position, default=-1) + 1
                == len(name_by_position)
                == len(set(name_by_position.values()))
            )
        row_counts[revision_number] = len(name_by_position)
    return row_counts


def _check_cells(units: Table, readings: Table, witness_counts: dict[int, int]) -> None:
    reading_counts = Counter(readings["unit"])
    unit_label_pairs = set(zip(readings["unit"], readings["label"], strict=True))
    require_condition(len(unit_label_pairs) == len(readings["unit"]) and min(units["weight"], default=0) >= 0)
    for unit, candidates in zip(readings["unit"], readings["candidates"], strict=True):
        require_condition(all((unit, label) in unit_label_pairs for label in candidates or ()))
    resize_revisions = [
        revision_number
        for revision_number in witness_counts
        if revision_number > 1 and witness_counts[revision_number] != witness_counts[revision_number - 1]
    ]
    for pk, start_revision, end_revision, cell_bytes in zip(
        units["id"], units["since"], units["until"], units["cells"], strict=True
    ):
        cells = np.frombuffer(cell_bytes, dtype=CELL_DTYPE)
        require_condition(
            len(cells) == witness_counts[start_revision]
            and min(collation.MissingReason) <= cells.min()
            and cells.max() < reading_counts[pk]
        )
        require_condition(
            not any(
                start_revision < revision_number and (end_revision is None or revision_number < end_revision)
                for revision_number in resize_revisions
            )
        )


def _check_results(runs: Table, results: Table) -> None:
    content_by_run_id = dict(zip(results["run"], results["content"], strict=True))
    require_condition(None not in runs["witness_count"] + runs["unit_count"])
    remaining_bytes = 4 * MAX_UNPACKED_BYTES
    for pk, analysis_name, parameter_values in zip(
        runs["id"], runs["analysis_name"], runs["parameter_values"], strict=True
    ):
        analysis = find_analysis(analysis_name)
        analysis.parameters.model_validate(parameter_values)
        text = decompress_zlib(content_by_run_id[pk], MAX_UNPACKED_BYTES)
        remaining_bytes -= len(text)
        require_condition(remaining_bytes > 0)
        analysis.result.model_validate_json(text)
