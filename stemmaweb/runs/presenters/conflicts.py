"""Presenter of the compatibility matrix: `row` and `column` select a cell."""

from typing import Any

from analysis.contamination.conflicts_result import ConflictsResult
from stemmaweb.figures.contamination import build_matrix_figure
from stemmaweb.runs.presenters import Presenter, ResultView

MAX_LISTED_UNITS = 25


def _build_cell_context(view: ResultView) -> dict[str, Any]:
    result: ConflictsResult = view.result
    bounds = result.bounds
    row, column = (view.parse_integer(name, 1, 1, len(bounds) - 1) - 1 for name in ("row", "column"))
    # On the diagonal, each pair of units is counted twice.
    multiplicity = 2 if row == column else 1
    return {
        "row": row + 1,
        "column": column + 1,
        "segments": [
            result.units[bounds[bin_index] : bounds[bin_index + 1]]
            for bin_index in dict.fromkeys((row, column))
        ],
        "conflict_count": int(result.conflicts.array[row, column]) // multiplicity,
        "pair_count": int(result.pair_counts[row, column]) // multiplicity,
    }


def _build_context(view: ResultView) -> dict[str, Any]:
    result: ConflictsResult = view.result
    top_conflict_units = sorted(result.units, key=lambda unit: -unit.conflicts)[:MAX_LISTED_UNITS]
    return {
        "cell": _build_cell_context(view) if "row" in view.query else None,
        "figure": build_matrix_figure(result),
        "row_count": len(result.bounds) - 1,
        "is_binned": len(result.bounds) <= len(result.units),
        "top_conflicts": [
            (unit, unit.conflicts / (len(result.units) - 1)) for unit in top_conflict_units if unit.conflicts
        ],
    }


PRESENTER = Presenter(_build_context)
