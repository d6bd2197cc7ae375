"""The witness comparison pages (Spencer, Wachtel and Howe 2002, Tables 4 and 5)."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString

from analysis.coherence.comparison import ALL_COUNT_NAMES, CountName, Relative
from analysis.errors import InputError
from analysis.model.apparatus import find_witness_column, sort_columns_by_siglum
from stemmaweb.core.html import format_html_fast
from stemmaweb.core.urls import encode_query
from stemmaweb.local_stemmata.view_state import ViewState, get_view_state

COUNT_LABELS: dict[CountName, str] = {
    "shared": "Shared",
    "agree": "Agree",
    "prior": "Prior",
    "posterior": "Posterior",
    "unclear": "Unclear",
    "norel": "Unrelated",
}
_DIRECTION_LABELS = {
    "ancestor": "Potential ancestors",
    "descendant": "Potential descendants",
    "undirected": "Undirected",
    "all": "All",
}
_MAX_LISTED_ANCESTORS = 3
_COUNT_CELLS_TEMPLATE = '<td class="n">{1:.1f}%</td>' + "".join(
    f'<td class="n"><a href="{{0}}&amp;count={count}">{{{index}:,}}</a></td>'
    for index, count in enumerate(ALL_COUNT_NAMES, start=2)
)


def _get_range_rows(view_state: ViewState) -> list[int] | None:
    return view_state.get_range_rows(view_state.revision) if any(view_state.range_bounds.values()) else None


def _resolve_witness_column(view_state: ViewState, parameter: str) -> int:
    siglum, selected_collation = (
        view_state.request.GET.get(parameter, ""),
        view_state.comparison_state.comparison.collation,
    )
    if (
        siglum in view_state.comparison_state.collation.column_by_siglum
        and siglum not in selected_collation.column_by_siglum
    ):
        raise InputError(f"The selection leaves out {siglum}.")
    return find_witness_column(selected_collation, siglum)


def _render_count_cells(
    pair_url_prefix: str, siglum: str, other_siglum: str, relative: Relative
) -> SafeString:
    url = pair_url_prefix + encode_query(siglum=siglum, other=other_siglum)
    return format_html_fast(
        _COUNT_CELLS_TEMPLATE,
        url,
        relative.percentage,
        *(getattr(relative, count) for count in ALL_COUNT_NAMES),
    )


def list_relatives(request: HttpRequest, key: str) -> HttpResponse:
    view_state = get_view_state(request, key)
    comparison = view_state.comparison_state.comparison
    sigla, columns = comparison.collation.sigla, sort_columns_by_siglum(comparison.collation)
    context: dict[str, Any] = {"sigla": [sigla[column] for column in columns], "count_labels": COUNT_LABELS}
    context["selected_siglum"] = request.GET.get("siglum")
    try:
        rows = _get_range_rows(view_state)
    except InputError as error:
        return view_state.render_page("relatives.html", context | {"error": error}, 400)
    tables = comparison.tables if rows is None else view_state.comparison_state.get_range_tables(tuple(rows))
    pair_url_prefix, relatives_url_prefix = (
        view_state.build_url_prefix(name, **view_state.range_bounds) for name in ("pair", "relatives")
    )

    @cache
    def render_witness_link(witness: int) -> SafeString:
        query = encode_query(siglum=sigla[witness])
        return format_html_fast(
            '<a dir="auto" href="{}{}">{}</a>', relatives_url_prefix, query, sigla[witness]
        )

    def build_table_rows(
        witness: int, relatives: list[Relative]
    ) -> list[tuple[Relative, SafeString, SafeString]]:
        return [
            (
                relative,
                render_witness_link(relative.witness),
                _render_count_cells(pair_url_prefix, sigla[witness], sigla[relative.witness], relative),
            )
            for relative in relatives
        ]

    if request.GET.get("siglum"):
        witness, active_filter = _resolve_witness_column(view_state, "siglum"), request.GET.get("show", "all")
        relatives = tables.list_relatives(witness)
        relatives_by_direction = {
            name: [relative for relative in relatives if name in ("all", relative.direction)]
            for name in _DIRECTION_LABELS
        }
        context |= {
            "siglum": sigla[witness],
            "extant_count": int(tables.shared[witness, witness]),
            "tabs": [
                (
                    title,
                    len(relatives_by_direction[name]),
                    view_state.build_current_url(show=name),
                    name == active_filter,
                )
                for name, title in _DIRECTION_LABELS.items()
            ],
            "rows": build_table_rows(witness, relatives_by_direction.get(active_filter, relatives)),
        }
    else:
        page = context["page"] = view_state.get_page(columns, 100)
        context["groups"] = [
            (
                render_witness_link(witness),
                build_table_rows(witness, tables.list_closest_ancestors(witness, _MAX_LISTED_ANCESTORS)),
            )
            for witness in page
        ]
    return view_state.render_page(
        "relatives.html", context | {"unit_count": len(comparison.collation.units if rows is None else rows)}
    )


def show_witness_pair(request: HttpRequest, key: str) -> HttpResponse:
    view_state = get_view_state(request, key)
    comparison, rows = view_state.comparison_state.comparison, _get_range_rows(view_state)
    collation, columns = (
        comparison.collation,
        (_resolve_witness_column(view_state, "siglum"), _resolve_witness_column(view_state, "other")),
    )
    rows_by_count = {
        str(count): comparison.units_of(*columns, count, rows).tolist() for count in ALL_COUNT_NAMES
    }
    selected_count = request.GET.get("count", "shared")
    if selected_count not in rows_by_count:
        raise InputError(f"There is no count called “{selected_count}”.")
    page = view_state.get_page(rows_by_count[selected_count], 200)
    context = {
        "siglum": collation.sigla[columns[0]],
        "other_siglum": collation.sigla[columns[1]],
        "selected_count": selected_count,
        "tabs": [
            (
                name,
                len(rows_by_count[count]),
                view_state.build_current_url(count=count, page=None),
                count == selected_count,
            )
            for count, name in COUNT_LABELS.items()
        ],
        "page": page,
        "rows": [
            (
                collation.units[row],
                [collation.units[row].readings[collation.cells[row, column]] for column in columns],
            )
            for row in page
        ],
        "relatives_link": view_state.build_url_prefix("relatives", **view_state.range_bounds),
    }
    return view_state.render_page("pair.html", context)
