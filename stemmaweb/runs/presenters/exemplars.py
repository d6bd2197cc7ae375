"""Presenter of changes of exemplar: `witness` selects the finding to plot."""

from typing import Any

import numpy as np

from analysis.agreement.counting import find_columns
from analysis.contamination.changepoints import compute_votes
from analysis.contamination.exemplars_result import ExemplarsResult
from analysis.errors import InputError
from stemmaweb.figures.contamination import build_lead_figure
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.services import load_problem

MAX_NONSIGNIFICANT_FINDINGS = 5
MAX_LISTED_UNITS = 400


def _build_context(view: ResultView) -> dict[str, Any]:
    result: ExemplarsResult = view.result
    context: dict[str, Any] = {
        "findings": result.findings[: len(result.significant_findings) + MAX_NONSIGNIFICANT_FINDINGS]
    }
    if not (
        siglum := view.query.get("witness")
        or next((candidate.witness for candidate in result.significant_findings), None)
    ):
        return context
    if not (
        finding := next((candidate for candidate in result.findings if candidate.witness == siglum), None)
    ):
        raise InputError(f"No change was found for “{siglum}”.")
    matrix, rows = load_problem(view.run).matrix, list(result.rows)
    states, units = matrix.states[rows], [matrix.units[row] for row in rows]
    cumulative_scores, evidence = {}, []
    for old_exemplar, new_exemplar in dict.fromkeys(
        (change.before, change.after) for change in finding.changes
    ):
        if f"{new_exemplar} against {old_exemplar}" not in cumulative_scores and old_exemplar != new_exemplar:
            unit_scores = compute_votes(states, *find_columns(matrix, [siglum, old_exemplar, new_exemplar]))
            cumulative_scores[f"{old_exemplar} against {new_exemplar}"] = unit_scores.cumsum().tolist()
            for supported_siglum, opposed_siglum, sign in (
                (old_exemplar, new_exemplar, 1),
                (new_exemplar, old_exemplar, -1),
            ):
                unit_indices = np.flatnonzero(unit_scores == sign).tolist()
                evidence.append(
                    (
                        supported_siglum,
                        opposed_siglum,
                        len(unit_indices),
                        [units[unit] for unit in unit_indices[:MAX_LISTED_UNITS]],
                    )
                )
    figure = build_lead_figure(
        [unit.name for unit in units], cumulative_scores, [change.place for change in finding.changes]
    )
    return context | {"finding": finding, "figure": figure, "evidence": evidence}


PRESENTER = Presenter(_build_context)
