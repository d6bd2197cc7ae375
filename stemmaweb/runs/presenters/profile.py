"""Presenter of agreement along the text: `witness` selects the profile, and `with` adds a relative."""

from collections import Counter
from typing import Any

from analysis.agreement.counting import find_columns
from analysis.agreement.profile import ProfileResult, count_segment_agreements
from analysis.agreement.text_order import reorder_rows
from analysis.model.collation import Cells
from analysis.model.sigla import get_siglum_sort_key
from stemmaweb.core.urls import build_query_string
from stemmaweb.figures.agreement import Curve, build_profile_figure
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.services import load_problem
from stemmaweb.traditions.agreement_context import MAJORITY_LABEL, AgreementRatio, build_comparison_context

MAX_PLOTTED_RELATIVES = 4
MAX_LISTED_SHIFTS = 25


def _select_relatives(view: ResultView, siglum: str, witness: int) -> list[str]:
    """Select the `with` parameter, then the exemplars of `siglum`'s shifts, then frequent neighbours."""
    result: ProfileResult = view.result
    shift_sigla = [
        exemplar
        for shift in result.shifts
        if shift.witness == siglum
        for exemplar in (shift.before, shift.after)
    ]
    nearest_counts = Counter(result.nearest.array[:, 0, witness].tolist())
    frequent_sigla = [result.sigla[relative] for relative, _ in nearest_counts.most_common() if relative >= 0]
    candidates = dict.fromkeys([view.query.get("with", ""), *shift_sigla, *frequent_sigla])
    return [relative for relative in candidates if relative and relative != siglum][:MAX_PLOTTED_RELATIVES]


def _build_context(view: ResultView) -> dict[str, Any]:
    result: ProfileResult = view.result
    matrix = reorder_rows(load_problem(view.run).matrix, result.order.array.tolist())
    if "w1" in view.query:
        return build_comparison_context(view.run.revision, matrix, result.majority.array, view.query)
    siglum = view.query.get("witness") or (result.shifts[0].witness if result.shifts else result.sigla[0])
    [witness] = find_columns(matrix, [siglum])

    def compute_agreements(reference_states: Cells, relative: str | None) -> list[AgreementRatio]:
        agreement_counts, shared_counts = (
            counts.tolist()
            for counts in count_segment_agreements(
                matrix.states[:, witness], reference_states, result.stretches
            )
        )
        return [
            AgreementRatio(
                agreement_counts[index],
                shared_counts[index],
                build_query_string(w1=siglum, w2=relative, **{"from": start + 1, "to": stop}),
            )
            for index, (_, start, stop) in enumerate(result.stretches)
        ]

    relatives = _select_relatives(view, siglum, witness)
    columns = [compute_agreements(result.majority.array, None)]
    for relative, column in zip(relatives, find_columns(matrix, relatives), strict=True):
        columns.append(compute_agreements(matrix.states[:, column], relative))
    majority_curve, *curves = (
        Curve(
            name,
            [
                agreement.ratio if 4 * agreement.shared_count >= segment.stop - segment.start else None
                for segment, agreement in zip(result.stretches, column, strict=True)
            ],
            [
                f"{segment.name}, with {name}: {agreement.agreement_count:,} of {agreement.shared_count:,}"
                for segment, agreement in zip(result.stretches, column, strict=True)
            ],
            [agreement.href for agreement in column],
        )
        for name, column in zip([MAJORITY_LABEL, *relatives], columns, strict=True)
    )
    tick_labels = [
        matrix.units[(start + stop) // 2].name if result.window else name
        for name, start, stop in result.stretches
    ]
    return {
        "witness": siglum,
        "sigla": sorted(result.sigla, key=get_siglum_sort_key),
        "figure": build_profile_figure(tick_labels, majority_curve, curves),
        "relatives": relatives,
        "rows": list(zip(result.stretches, zip(*columns, strict=True), strict=True)),
        "shifts": result.shifts[:MAX_LISTED_SHIFTS],
    }


PRESENTER = Presenter(_build_context)
