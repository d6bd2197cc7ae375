"""The analysis `profile`: agreement along the text, which can reveal a change of exemplar."""

from collections.abc import Sequence
from itertools import groupby
from math import ceil
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from analysis.agreement.counting import (
    AgreementCounts,
    compute_majority_text,
    count_pairs,
    count_text_agreements,
)
from analysis.agreement.relatives import MajorityOptions, check_comparable
from analysis.agreement.serialization import PackedArray, to_records
from analysis.agreement.text_order import list_chapters, reorder_rows, sort_rows_by_reference
from analysis.core.arrays import FloatArray, Int64Array
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem, TerminologyResult
from analysis.model.collation import Cells
from analysis.model.matrix import Matrix

MAX_SEGMENTS = 200
_MIN_CHAPTERS = 3
_MIN_UNITS_PER_CHAPTER = 10
_MIN_UNITS_PER_SIDE = 20


class ProfileOptions(MajorityOptions):
    by: Literal["auto", "chapter", "window"] = Field(
        "auto",
        title="Divide the text",
        description="By the file's chapters, or by a window that moves along the units.",
        json_schema_extra={"labels": {"auto": "by chapter if there are several, otherwise by window"}},
    )
    window: int | None = Field(
        None,
        ge=2,
        title="Window",
        description="How many units a window holds. If empty, it is a tenth of the text and at least 30.",
    )
    order: Literal["references", "file"] = Field(
        "references",
        title="Order of the units",
        description="If every unit is named by chapter and verse, those settle the order of the text.",
        json_schema_extra={
            "labels": {"references": "by chapter and verse", "file": "as in the file"},
            "advanced": True,
        },
    )


class Segment(NamedTuple):
    name: str
    start: int
    stop: int


class AffiliationShift(NamedTuple):
    """The unit at which a witness most clearly changes its nearest relative."""

    witness: str
    # The first unit after the change.
    unit: int
    unit_name: str
    before: str
    after: str
    # Each relative's margin over the other on its own side of the change, as a fraction of the units.
    lead_before: float
    lead_after: float


class ProfileResult(TerminologyResult):
    sigla: tuple[str, ...]
    # None if the segments (`stretches`) are chapters.
    window: int | None
    # The matrix's rows in the order of the text. All other unit indices refer to this order.
    order: PackedArray
    stretches: tuple[Segment, ...]
    majority: PackedArray
    # [segment, agree or shared, witness]
    with_majority: PackedArray
    # [segment, nearest witness (or -1) or agree or shared, witness]
    nearest: PackedArray
    # Sorted by descending score.
    shifts: tuple[AffiliationShift, ...]

    @property
    def order_description(self) -> str:
        if (np.diff(self.order.array) > 0).all():
            return "in the file's order"
        return "after sorting the units by the chapter and verse in their names"

    def format_summary(self) -> list[str]:
        segment_description = f"overlapping windows of {self.window:,} units" if self.window else "chapters"
        return self.translate_sentences(
            f"Agreement was counted afresh in each of {len(self.stretches):,} {segment_description}, "
            f"{self.order_description}.",
            "A witness that keeps to one relative and then to another may have changed its exemplar there.",
            "Short stretches vary much by chance, so a change is a pointer to the readings, not a test.",
        )

    def to_table(self) -> Table:
        majority_counts, nearest_counts = self.with_majority.array, self.nearest.array
        rows = [
            (
                siglum,
                segment.name,
                *counts,
                *((self.sigla[other_witness], *pair) if other_witness >= 0 else (None,) * 3),
            )
            for witness, siglum in enumerate(self.sigla)
            for segment, counts, (other_witness, *pair) in zip(
                self.stretches,
                majority_counts[..., witness].tolist(),
                nearest_counts[..., witness].tolist(),
                strict=True,
            )
        ]
        header = ("witness", "stretch", "majority_agree", "majority_shared", "nearest", "agree", "shared")
        return Table(header, rows)

    def build_report(self) -> list[str | Table]:
        header = ("witness", "changes at", "nearest before", "lead, %", "nearest after", "lead, %")
        rows = [
            (
                shift.witness,
                shift.unit_name,
                shift.before,
                round(100 * shift.lead_before, 1),
                shift.after,
                round(100 * shift.lead_after, 1),
            )
            for shift in self.shifts[:20]
        ]
        changes: list[str | Table] = ["The clearest changes:", Table(header, rows)]
        empty_message = self.translate_sentences(
            "No witness changes its nearest relative with enough units on both sides."
        )
        return [
            *(changes if rows else empty_message),
            *self.translate_sentences("For every witness and stretch, add --csv."),
        ]

    def as_json(self) -> Json:
        return {
            "window": self.window,
            "stretches": [segment._asdict() for segment in self.stretches],
            "order": self.order.array.tolist(),
            "shifts": [shift._asdict() for shift in self.shifts],
            "profiles": to_records(self.to_table()),
        }


def count_segment_agreements(first: Cells, second: Cells, segments: Sequence[Segment]) -> AgreementCounts:
    """Return [segment] counts for two texts, each given as [unit] states."""
    is_shared = (first >= 0) & (second >= 0)
    starts, stops = np.array([segment[1:] for segment in segments]).T
    cumulative_counts = (
        np.concatenate([[0], flags.cumsum()]) for flags in (is_shared & (first == second), is_shared)
    )
    return AgreementCounts(*(total[stops] - total[starts] for total in cumulative_counts))


def _get_row_order(problem: Problem[ProfileOptions]) -> list[int]:
    units = problem.matrix.units
    return list(range(len(units))) if problem.parameters.order == "file" else sort_rows_by_reference(units)


def _split_into_segments(matrix: Matrix, options: ProfileOptions) -> tuple[list[Segment], int | None]:
    units = matrix.units
    if len(units) < 2:
        raise InputError("Agreement along the text needs at least two units; the selection has one.")
    chapters: list[Segment] = []
    for name, run in groupby(list_chapters(units)):
        start = chapters[-1].stop if chapters else 0
        chapters.append(Segment(name or units[start].name, start, start + len(list(run))))
    max_chapter_count = min(MAX_SEGMENTS, len(units) // _MIN_UNITS_PER_CHAPTER)
    has_usable_chapters = _MIN_CHAPTERS <= len(chapters) <= max_chapter_count and not options.window
    if options.by == "chapter" or (options.by == "auto" and has_usable_chapters):
        if not 1 < len(chapters) <= MAX_SEGMENTS:
            raise InputError(
                f"Dividing by chapter needs from 2 to {MAX_SEGMENTS} chapters, and the file marks "
                f"{len(chapters):,}. Divide by window."
            )
        return chapters, None
    size = options.window or min(max(len(units) // 10, 30), max(len(units) // 2, 1))
    if size >= len(units):
        raise InputError(f"The window must be shorter than the text, which has {len(units):,} units.")
    last_start = len(units) - size
    if (step := max(size // 4, ceil(last_start / (MAX_SEGMENTS - 1)))) > size:
        raise InputError(f"For so long a text, the window needs {ceil(len(units) / MAX_SEGMENTS):,} units.")
    return [
        Segment(f"{units[start].name} – {units[start + size - 1].name}", start, start + size)
        for start in (*range(0, last_start, step), last_start)
    ], size


def _find_nearest_witnesses(pairs: AgreementCounts) -> Int64Array:
    """Return each witness's best agreeing witness among those extant at over half of its units, or -1."""
    fractions = np.where(2 * pairs.shared > pairs.shared.diagonal()[:, None], pairs.fraction, -1)
    np.fill_diagonal(fractions, -1)
    return np.where(fractions.max(axis=1) >= 0, fractions.argmax(axis=1), -1)


def _compute_margins(
    texts: Cells, nearest_witnesses: Int64Array, competitors: Int64Array
) -> tuple[FloatArray, Int64Array]:
    """Return each witness's margin of agreement with `nearest_witnesses` over `competitors`.

    `texts` is [witness, unit]. The result is ([witness] margins, [witness] unit counts). Only units where all
    three are extant count: a witness that lacks the most variable passages would otherwise seem nearer.
    """
    nearest_states, competitor_states = texts[nearest_witnesses], texts[competitors]
    is_shared = (texts >= 0) & (nearest_states >= 0) & (competitor_states >= 0)
    unit_counts = np.count_nonzero(is_shared, axis=1)
    nearest_counts, competitor_counts = (
        np.count_nonzero(is_shared & (texts == other_states), axis=1)
        for other_states in (nearest_states, competitor_states)
    )
    return (nearest_counts - competitor_counts) / np.maximum(unit_counts, 1), unit_counts


def _find_shifts(matrix: Matrix, breakpoints: Sequence[int], monitor: Monitor) -> list[AffiliationShift]:
    texts = np.ascontiguousarray(matrix.states.T)
    total_counts = np.array(count_pairs(matrix.states))
    prefix_counts = np.zeros_like(total_counts)
    best_shift_by_witness: dict[int, tuple[float, AffiliationShift]] = {}
    for index, (previous_row, split_row) in enumerate(zip([0, *breakpoints], breakpoints, strict=False)):
        monitor(0.5 + 0.5 * index / len(breakpoints))
        prefix_counts += count_pairs(matrix.states[previous_row:split_row])
        nearest_before, nearest_after = (
            _find_nearest_witnesses(AgreementCounts(*prefix_counts)),
            _find_nearest_witnesses(AgreementCounts(*(total_counts - prefix_counts))),
        )
        sides = (
            _compute_margins(texts[:, :split_row], nearest_before, nearest_after),
            _compute_margins(texts[:, split_row:], nearest_after, nearest_before),
        )
        margins, extents = np.stack(sides, axis=1)
        # Margins are weighted by their unit counts, and both sides must have a positive one.
        scores = (margins * np.sqrt(extents)).min(axis=0)
        is_candidate = (
            (nearest_before >= 0)
            & (nearest_after >= 0)
            & (extents.min(axis=0) >= _MIN_UNITS_PER_SIDE)
            & (scores > 0)
        )
        for witness in np.flatnonzero(is_candidate).tolist():
            if witness not in best_shift_by_witness or scores[witness] > best_shift_by_witness[witness][0]:
                first, second = matrix.sigla[nearest_before[witness]], matrix.sigla[nearest_after[witness]]
                shift_fields = matrix.sigla[witness], split_row, matrix.units[split_row].name
                best_shift_by_witness[witness] = (
                    scores[witness],
                    AffiliationShift(*shift_fields, first, second, *margins[:, witness].tolist()),
                )
    return [
        shift
        for _, shift in sorted(best_shift_by_witness.values(), key=lambda scored_shift: -scored_shift[0])
    ]


def _build_result(
    problem: Problem[ProfileOptions], outcomes: Sequence[Json], monitor: Monitor
) -> ProfileResult:
    order = _get_row_order(problem)
    matrix = reorder_rows(problem.matrix, order)
    segments, window = _split_into_segments(matrix, problem.parameters)
    majority = compute_majority_text(matrix, problem.parameters.majority_of)
    majority_counts, nearest_counts = [], []
    all_witnesses = np.arange(len(matrix.sigla))
    for index, (_, start, stop) in enumerate(segments):
        monitor(0.5 * index / len(segments))
        majority_counts.append(count_text_agreements(matrix.states[start:stop], majority[start:stop]))
        pairs = count_pairs(matrix.states[start:stop])
        nearest_witnesses = _find_nearest_witnesses(pairs)
        nearest_counts.append(
            [nearest_witnesses, *(counts[all_witnesses, nearest_witnesses] for counts in pairs)]
        )
    starts = {segment.start for segment in segments}
    # Windows start no later than one window from the end; their ends cover the rest.
    breakpoints = starts | {segment.stop for segment in segments if segment.stop > max(starts)}
    return ProfileResult(
        kind=matrix.collation.kind,
        sigla=matrix.sigla,
        window=window,
        order=PackedArray.from_array(order),
        stretches=tuple(segments),
        majority=PackedArray.from_array(majority),
        with_majority=PackedArray.from_array(majority_counts),
        nearest=PackedArray.from_array(nearest_counts),
        shifts=tuple(_find_shifts(matrix, sorted(breakpoints - {0, len(matrix.units)}), monitor)),
    )


def _check_problem(problem: Problem[ProfileOptions]) -> None:
    check_comparable(problem)
    _split_into_segments(reorder_rows(problem.matrix, _get_row_order(problem)), problem.parameters)


def _describe_methods(options: ProfileOptions, result: ProfileResult) -> str:
    segment_description = f"a moving window of {result.window:,} units" if result.window else "each chapter"
    return (
        f"Agreement was counted in {segment_description}, {result.order_description}, "
        "over the units where both witnesses have one certain reading. "
        f"{options.describe_majority()} A witness's nearest relative in a stretch was the best agreeing of "
        "those extant at more than half of its units there. Its clearest change was the division of the text "
        "at which its nearest relatives before and after led each other most, each lead being weighted by "
        "the square root of the units behind it."
    )


ANALYSIS = Analysis(
    name="profile",
    title="Agreement along the text",
    purpose="Does a witness change its allegiance part of the way through the text?",
    parameters=ProfileOptions,
    result=ProfileResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=_check_problem,
)
