"""JSON summaries of a collation, for the upload preview and the overview and selection pages."""

from collections import defaultdict
from collections.abc import Iterable

from analysis.errors import InputError
from analysis.formats.import_types import ImportResult, Question
from analysis.framework.declaration import Json
from analysis.model.collation import Collation, MissingReason
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from analysis.model.sigla import get_siglum_sort_key
from stemmaweb.core.cache import SizedLRUCache, memoize_weakly

SAMPLE_UNIT_COUNT = 12
SAMPLE_WITNESS_COUNT = 12


def build_preview(imported: ImportResult) -> Json:
    collation = imported.collation
    return {
        "format": imported.format,
        "title": collation.title,
        "kind": collation.kind,
        "simulated": collation.simulated,
        "counts": compute_collation_counts(collation),
        "sample": build_matrix_sample(collation),
        "sigla": _serialize_witnesses(collation),
        "notices": [notice._asdict() for notice in imported.notices],
        **serialize_questions(imported.questions),
    }


def serialize_questions(questions: Iterable[Question]) -> Json:
    """Return the preview of a file that cannot be parsed until `questions` are answered."""
    return {"questions": [question._asdict() for question in questions]}


def compute_collation_counts(collation: Collation, evidence: Collation | None = None) -> Json:
    """Count witnesses, units and stemmata. `evidence` (see `load_evidence`) improves cache reuse."""
    layer_count = sum(witness.layer for witness in collation.witnesses)
    return {
        "witnesses": len(collation.witnesses) - layer_count,
        "layers": layer_count,
        "units": len(collation.units),
        "stemmata": sum(unit.assessment is not None for unit in collation.units),
        **_summarize_variation(evidence or collation),
    }


@memoize_weakly
def _summarize_variation(collation: Collation) -> Json:
    matrix = apply_selection(collation, Selection(min_extant=0))
    return {"missing": float((matrix.collation.cells < 0).mean()), **matrix.count_unit_classes()}


@memoize_weakly
def _get_selection_summary_cache(collation: Collation) -> SizedLRUCache[str, Json]:
    return SizedLRUCache(1, lambda summary: 5_000)


def summarize_selection(collation: Collation, selection: Selection) -> Json:
    return dict(
        _get_selection_summary_cache(collation).get(
            selection.model_dump_json(), lambda: _compute_selection_summary(collation, selection)
        )
    )


def _compute_selection_summary(collation: Collation, selection: Selection) -> Json:
    try:
        # Bypass the matrix cache: the form requests a summary per keystroke, which would evict everything.
        matrix = apply_selection(collation, selection)
    except InputError as error:
        return {"error": str(error)}
    return {"witnesses": len(matrix.sigla), "units": len(matrix.units), **matrix.count_unit_classes()}


def build_matrix_sample(collation: Collation) -> Json:
    """Return the first units and witnesses of `collation` as a table."""
    rows = []
    for unit, cells in zip(
        collation.units[:SAMPLE_UNIT_COUNT], collation.cells[:, :SAMPLE_WITNESS_COUNT], strict=False
    ):
        serialized_cells = []
        for cell in cells.tolist():
            if cell < 0:
                serialized_cells.append({"absent": MissingReason(cell).label})
            else:
                serialized_cells.append(
                    {"label": unit.readings[cell].label, "text": unit.readings[cell].text}
                )
        rows.append({"unit": unit.name, "cells": serialized_cells})
    return {"sigla": collation.sigla[:SAMPLE_WITNESS_COUNT], "rows": rows}


def _serialize_witnesses(collation: Collation) -> list[Json]:
    spellings_by_siglum = defaultdict(set)
    for unit in collation.units:
        for siglum, raw_siglum in unit.cited_as:
            spellings_by_siglum[siglum].add(raw_siglum)
    extant_counts = (collation.cells >= 0).sum(axis=0).tolist()
    rows = [
        {**witness._asdict(), "written": sorted(spellings_by_siglum[witness.siglum]), "extant": count}
        for witness, count in zip(collation.witnesses, extant_counts, strict=True)
    ]
    return sorted(rows, key=lambda row: get_siglum_sort_key(row["siglum"]))
