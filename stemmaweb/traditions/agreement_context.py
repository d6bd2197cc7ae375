"""Template context shared by the agreement pages: witness comparisons and group tables."""

from typing import Any, NamedTuple

import numpy as np
from django.core.paginator import Paginator
from django.http import QueryDict
from django.utils.safestring import SafeString

from analysis.agreement.counting import find_columns
from analysis.agreement.groups import Group
from analysis.errors import InputError
from analysis.model.collation import Cells, Reading, Unit
from analysis.model.matrix import Matrix
from stemmaweb.core.html import format_html_fast, join_html
from stemmaweb.core.integers import parse_integer
from stemmaweb.core.template_filters import format_percentage
from stemmaweb.core.urls import build_query_string
from stemmaweb.traditions.models import Revision
from stemmaweb.traditions.templatetags.readings import build_unit_url, render_labelled_reading

ROWS_PER_PAGE = 200
MAX_GROUP_TABLE_SIZE = 30
MAJORITY_LABEL = "the majority text"


class AgreementRatio(NamedTuple):
    """Agreement counts of two witnesses, and the URL of the page that lists the counted units."""

    agreement_count: int
    shared_count: int
    href: str

    @property
    def ratio(self) -> float | None:
        return self.agreement_count / self.shared_count if self.shared_count else None

    @property
    def percentage(self) -> str:
        # Display 100.0% only for complete agreement, never as a result of rounding.
        return format_percentage(
            min(self.agreement_count / self.shared_count, 0.999)
            if self.agreement_count < self.shared_count
            else self.ratio
        )

    @property
    def cell_html(self) -> SafeString:
        if not self.shared_count:
            return SafeString('<td class="n muted" data-value="">no units</td>')
        return format_html_fast(
            '<td class="n" data-value="{}">{} <a class="count" href="{}">{}</a></td>',
            self.ratio,
            self.percentage,
            self.href,
            f"{self.agreement_count:,} of {self.shared_count:,}",
        )


def build_unit_urls(revision: Revision, units: list[Unit]) -> list[str]:
    return [build_unit_url(unit.key, revision) for unit in units]


def get_reading(unit: Unit, state: int) -> Reading | None:
    return unit.readings[state] if state >= 0 else None


def _parse_unit_range(query: QueryDict, unit_count: int) -> tuple[int, int]:
    """Convert the 1-based, inclusive parameters `from` and `to` to slice bounds."""
    first_unit = parse_integer(query.get("from") or "1", 1, unit_count)
    last_unit = parse_integer(query.get("to") or str(unit_count), 1, unit_count)
    if first_unit is None or last_unit is None or first_unit > last_unit:
        raise InputError(
            f"“from” and “to” must be unit numbers from 1 to {unit_count:,}, in ascending order."
        )
    return first_unit - 1, last_unit


def _render_comparison_row(
    name: str, href: str, is_agreement: bool, readings: list[Reading | None]
) -> SafeString:
    return format_html_fast(
        '<tr><td><a dir="auto" href="{}">{}</a></td><td>{}</td><td>{}</td></tr>',
        href,
        name,
        "agree" if is_agreement else SafeString("<strong>differ</strong>"),
        join_html(map(render_labelled_reading, readings), "</td><td>"),
    )


def build_comparison_context(
    revision: Revision, matrix: Matrix, majority: Cells, query: QueryDict
) -> dict[str, Any]:
    """Build the context of agreement/comparison.html, which compares two witnesses unit by unit.

    Args:
        revision: The revision that unit links point to.
        matrix: The selected witnesses and units.
        majority: State of the majority text, shape (unit_count,); negative where there is none.
        query: The sigla `w1` and `w2` (default: the majority text), the unit range `from` and `to`, the
            filter `show`, and `page`.
    """
    sigla = [query.get("w1", ""), *([query["w2"]] if query.get("w2") else [])]
    state_columns = [matrix.states[:, find_columns(matrix, [str(siglum)])[0]] for siglum in sigla]
    first_states, second_states = (*state_columns, majority)[:2]
    start, stop = _parse_unit_range(query, len(matrix.units))
    shared_mask = (first_states >= 0) & (second_states >= 0)
    shared_mask[:start] = shared_mask[stop:] = False
    agreement_mask = shared_mask & (first_states == second_states)
    filters = {
        "all": ("All shared units", shared_mask),
        "agree": ("Agreements", agreement_mask),
        "differ": ("Differences", shared_mask & ~agreement_mask),
    }
    if len(sigla) > 1:
        filters["non-majority"] = (
            "Agreements against the majority",
            agreement_mask & (majority >= 0) & (first_states != majority),
        )
    active_filter = name if (name := query.get("show", "")) in filters else "all"
    page = Paginator(np.flatnonzero(filters[active_filter][1]).tolist(), ROWS_PER_PAGE).get_page(
        query.get("page")
    )
    rows = [
        (
            unit.name,
            build_unit_url(unit.key, revision),
            agreement_mask[row],
            [get_reading(unit, states[row]) for states in (*state_columns, majority)],
        )
        for row in page
        for unit in [matrix.units[row]]
    ]
    return {
        "comparison": {
            "first": sigla[0],
            "second": (*sigla, MAJORITY_LABEL)[1],
            "columns": [*sigla, "Majority text"],
            "span": (start or stop < len(shared_mask))
            and (matrix.units[start].name, matrix.units[stop - 1].name),
            "total": AgreementRatio(int(agreement_mask.sum()), int(shared_mask.sum()), ""),
            "kinds": [(name, title, int(mask.sum())) for name, (title, mask) in filters.items()],
            "shown": active_filter,
            "rows": rows,
            "lines": join_html(_render_comparison_row(*row) for row in rows),
        },
        "page": page,
    }


def build_group_context(revision: Revision, matrix: Matrix, group: Group, query: QueryDict) -> dict[str, Any]:
    """Build the context of agreement/group.html.

    Its links set the query parameters `w1` and `w2`, which the calling view must pass to
    `build_comparison_context`.
    """
    sigla = group.core[:MAX_GROUP_TABLE_SIZE]
    (agreement_counts, shared_counts), majority_counts = (
        group.pairs.array.tolist(),
        group.with_majority.array.T.tolist(),
    )
    rows = [
        (
            row_siglum,
            AgreementRatio(
                majority_counts[row][0], majority_counts[row][1], build_query_string(w1=row_siglum)
            ),
            [
                AgreementRatio(
                    agreement_counts[row][column],
                    shared_counts[row][column],
                    build_query_string(w1=row_siglum, w2=column_siglum),
                )
                if column_siglum != row_siglum
                else None
                for column, column_siglum in enumerate(sigla)
            ],
        )
        for row, row_siglum in enumerate(group.core)
    ]
    page = Paginator(group.readings, ROWS_PER_PAGE).get_page(query.get("page"))
    units = [matrix.units[reading.unit] for reading in page]
    readings = [
        (group_reading, unit.readings[group_reading.state], href)
        for group_reading, unit, href in zip(page, units, build_unit_urls(revision, units), strict=True)
    ]
    return {"group": group, "columns": sigla, "rows": rows, "readings": readings, "page": page}
