"""Presenter of agreement tables: `view` selects a tab, `witness` its relatives, `w1` and `w2` a pair."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from django.core.paginator import Paginator

from analysis.agreement.counting import find_columns
from analysis.agreement.probability import compute_wilson_interval, format_probability
from analysis.agreement.tables import AgreementResult
from analysis.core.table import Table
from analysis.errors import InputError
from analysis.formats.spreadsheet import encode_xlsx
from analysis.model.matrix import Matrix
from analysis.model.sigla import get_siglum_sort_key
from stemmaweb.core.urls import build_query_string
from stemmaweb.figures.agreement import build_heatmap, build_witness_map
from stemmaweb.runs.presenters import Presenter, ResultView, build_table_downloads
from stemmaweb.runs.services import load_problem
from stemmaweb.traditions.agreement_context import (
    ROWS_PER_PAGE,
    AgreementRatio,
    build_comparison_context,
    build_unit_urls,
    get_reading,
)
from stemmaweb.traditions.group_markers import build_group_markers

TABS = {
    "heatmap": "Heatmap",
    "map": "Map",
    "witnesses": "Witnesses and their relatives",
    "pairs": "All pairs",
    "majority": "Majority text",
}
SORT_ORDERS = {"agreement": "highest agreement", "p": "smallest p-value", "lowest": "lowest agreement"}
# Limits each Excel download to a million cells, which take about seven seconds to write.
MAX_EXCEL_WITNESSES = {"table": 350, "square": 1000}


def _load_matrix(view: ResultView) -> Matrix:
    return load_problem(view.run).matrix


def _parse_witness_column(view: ResultView, parameter_name: str) -> int:
    return find_columns(_load_matrix(view), [view.query.get(parameter_name, "")])[0]


def _get_pair_agreement(result: AgreementResult, first_index: int, second_index: int) -> AgreementRatio:
    agreement_count, shared_count = (
        int(counts[first_index, second_index]) for counts in result.relatedness.pair_counts
    )
    return AgreementRatio(
        agreement_count,
        shared_count,
        build_query_string(w1=result.sigla[first_index], w2=result.sigla[second_index]),
    )


def _get_majority_agreement(result: AgreementResult, witness: int) -> AgreementRatio:
    agreement_count, shared_count = (int(counts[witness]) for counts in result.relatedness.majority_counts)
    return AgreementRatio(agreement_count, shared_count, build_query_string(w1=result.sigla[witness]))


class PairTest(NamedTuple):
    expected: str
    threshold: str
    log_p: float
    p: str
    corrected_p: str
    is_significant: bool


def _build_pair_test(result: AgreementResult, first_index: int, second_index: int) -> PairTest | None:
    pair_index = result.get_pair_index(first_index, second_index)
    shared_count, threshold, log_p = (
        result.pair_counts.shared[pair_index],
        result.threshold.array[pair_index],
        result.log_p.array[pair_index],
    )
    if not shared_count:
        return None
    return PairTest(
        f"{result.expected.array[pair_index]:,.1f}",
        f"{threshold:,}" if threshold <= shared_count else "none",
        float(log_p),
        format_probability(log_p),
        format_probability(result.log_corrected.array[pair_index]),
        bool(result.is_significant[pair_index]),
    )


def _get_heatmap_order(view: ResultView) -> list[int]:
    result: AgreementResult = view.result
    fragment_indices = np.flatnonzero(result.relatedness.is_fragment).tolist()
    return [
        *result.order,
        *(fragment_indices if view.query.get("fragments") or len(result.order) < 2 else ()),
    ]


def _encode_heatmap_cells(view: ResultView) -> bytes:
    """Encode the lower triangle, row-major, as little-endian integers: agreements, then shared units."""
    order = np.array(_get_heatmap_order(view), dtype=np.int64)
    rows, columns = np.tril_indices(len(order))
    return view.result.pairs.array[:, order[rows], order[columns]].astype(view.result.pairs.dtype).tobytes()


def _build_heatmap_context(view: ResultView) -> dict[str, Any]:
    result: AgreementResult = view.result
    proportions = result.pair_counts.fraction[result.pair_counts.shared >= result.fragment_below]
    # Start at the 2nd percentile, so that outliers do not take up most of the colour scale.
    min_percentage = min(5 * int(20 * np.quantile(proportions, 0.02)), 95) if len(proportions) else 0
    sigla = [result.sigla[witness] for witness in _get_heatmap_order(view)]
    return {"figure": build_heatmap(sigla, min_percentage), "min_percentage": min_percentage}


def _build_square_table(view: ResultView) -> Table:
    """Build a square table of the heatmap's percentages."""
    order = _get_heatmap_order(view)
    sigla = [view.result.sigla[witness] for witness in order]
    proportions = view.result.relatedness.pair_counts.fraction[np.ix_(order, order)]
    cells = np.where(np.isnan(proportions), np.array(None), (100 * proportions).round(3)).tolist()
    return Table(("witness", *sigla), [(siglum, *row) for siglum, row in zip(sigla, cells, strict=True)])


def _build_map_context(view: ResultView) -> dict[str, Any]:
    sigla = [view.result.sigla[witness] for witness in view.result.order]
    markers = build_group_markers(view.run.revision.tradition, view.query)
    urls = [build_query_string(witness=siglum) for siglum in sigla]
    return {"figure": build_witness_map(sigla, view.result.places, urls, markers), "markers": markers}


def _build_witnesses_context(view: ResultView) -> dict[str, Any]:
    result: AgreementResult = view.result
    relatedness = result.relatedness
    close_counts = (relatedness.is_close_relative & ~relatedness.has_low_overlap).sum(axis=1)
    rows = [
        {
            "siglum": siglum,
            "href": build_query_string(witness=siglum),
            "extant_count": f"{relatedness.pair_counts.shared[witness, witness]:,}",
            "is_fragment": relatedness.is_fragment[witness],
            "majority": _get_majority_agreement(result, witness),
            "close_count": "–" if relatedness.is_fragment[witness] else f"{close_counts[witness]:,}",
            "nearest": None if nearest_index is None else result.sigla[nearest_index],
            "nearest_agreement": None
            if nearest_index is None
            else _get_pair_agreement(result, witness, nearest_index),
        }
        for witness, siglum in sorted(enumerate(result.sigla), key=lambda item: get_siglum_sort_key(item[1]))
        for nearest_index in [result.find_nearest_witness(witness)]
    ]
    return {"rows": rows}


def _build_pairs_context(view: ResultView) -> dict[str, Any]:
    result: AgreementResult = view.result
    order = name if (name := view.query.get("order", "")) in SORT_ORDERS else "agreement"
    proportions, shared_counts = result.pair_counts.fraction, result.pair_counts.shared
    pair_indices = np.flatnonzero(
        shared_counts >= (1 if view.query.get("fragments") else result.fragment_below)
    )
    sort_keys = {"agreement": -proportions, "p": result.log_p.array, "lowest": proportions}[order]
    sorted_indices = pair_indices[np.lexsort((-shared_counts[pair_indices], sort_keys[pair_indices]))]
    page = Paginator(range(len(sorted_indices)), ROWS_PER_PAGE).get_page(view.query.get("page"))
    rows = [
        {
            "sigla": [
                (result.sigla[witness_index], build_query_string(witness=result.sigla[witness_index]))
                for witness_index in (first_index, second_index)
            ],
            "is_fragment": result.relatedness.has_low_overlap[first_index, second_index],
            "agreement": _get_pair_agreement(result, first_index, second_index),
            "test": _build_pair_test(result, first_index, second_index),
        }
        for first_index, second_index in zip(
            *(members[sorted_indices[list(page)]] for members in result.pair_indices), strict=True
        )
    ]
    return {"rows": rows, "page": page, "orders": SORT_ORDERS, "order": order}


def _build_majority_rows(view: ResultView, rows: range) -> list[tuple[Any, ...]]:
    matrix, majority = _load_matrix(view), view.result.majority.array
    return [
        (
            matrix.units[row],
            get_reading(matrix.units[row], majority[row]),
            int(matrix.attestation[row, majority[row]]) if majority[row] >= 0 else None,
            int(matrix.attestation[row].sum()),
        )
        for row in rows
    ]


def _build_majority_context(view: ResultView) -> dict[str, Any]:
    majority = view.result.majority.array
    page = Paginator(range(len(majority)), ROWS_PER_PAGE).get_page(view.query.get("page"))
    rows = _build_majority_rows(view, range(page.start_index() - 1, page.end_index()))
    urls = build_unit_urls(view.run.revision, [unit for unit, *_ in rows])
    return {
        "rows": [(href, *row) for href, row in zip(urls, rows, strict=True)],
        "page": page,
        "undecided_count": int((majority < 0).sum()),
    }


def _build_majority_table(view: ResultView) -> Table:
    rows = [
        (unit.name, reading and reading.label, reading and reading.text, support_count, extant_count)
        for unit, reading, support_count, extant_count in _build_majority_rows(
            view, range(len(view.result.majority.array))
        )
    ]
    return Table(("unit", "reading", "text", "witnesses", "extant"), rows)


def _build_relative_rows(result: AgreementResult, witness: int) -> list[dict[str, Any]]:
    relatedness = result.relatedness
    rows = []
    for relative_index in relatedness.rank_relatives(witness):
        agreement = _get_pair_agreement(result, witness, relative_index)
        agreement_count, shared_count = result.non_majority.array[:, witness, relative_index].tolist()
        fallback_kind = "loose" if relatedness.is_loose_relative[witness, relative_index] else ""
        rows.append(
            {
                "siglum": result.sigla[relative_index],
                "href": build_query_string(witness=result.sigla[relative_index]),
                "is_fragment": bool(relatedness.has_low_overlap[witness, relative_index]),
                "agreement": agreement,
                "majority": _get_majority_agreement(result, relative_index),
                "non_majority": AgreementRatio(
                    agreement_count, shared_count, agreement.href + "&show=non-majority"
                ),
                "kind": "close" if relatedness.is_close_relative[witness, relative_index] else fallback_kind,
                "test": _build_pair_test(result, witness, relative_index),
            }
        )
    return rows


def _build_relatives_context(view: ResultView) -> dict[str, Any]:
    result: AgreementResult = view.result
    witness = _parse_witness_column(view, "witness")
    rows = _build_relative_rows(result, witness)
    hidden_count = 0
    if not view.query.get("fragments") and not result.relatedness.is_fragment[witness]:
        # Hide fragments if there are many: correctors that agree at 1 of 1 would outrank real relatives.
        hidden_count = sum(row["is_fragment"] for row in rows)
        hidden_count = hidden_count if hidden_count > 20 else 0
        rows = [row for row in rows if not (hidden_count and row["is_fragment"])]
    close_rows = [row for row in rows if row["kind"] == "close" and not row["is_fragment"]]
    loose_rows = [row for row in rows if row["kind"]]
    for boundary_key, members in (("is_last_close", close_rows), ("is_last_loose", loose_rows)):
        if members:
            members[-1][boundary_key] = True
    return {
        "witness": result.sigla[witness],
        "is_fragment": result.relatedness.is_fragment[witness],
        "majority_agreement": _get_majority_agreement(result, witness),
        "rows": rows,
        "close_count": len(close_rows),
        "hidden_count": hidden_count,
    }


def _build_relatives_table(view: ResultView) -> Table:
    header = ("witness", "agree", "shared", "majority_agree", "majority_shared", "non_majority_agree")
    rows = [
        (
            row["siglum"],
            *(count for name in ("agreement", "majority", "non_majority") for count in row[name][:2]),
            row["kind"],
            row["is_fragment"],
            row["test"] and round(row["test"].log_p, 6),
        )
        for row in _build_relative_rows(view.result, _parse_witness_column(view, "witness"))
    ]
    return Table((*header, "non_majority_shared", "relative", "fragmentary", "log10_p"), rows)


def _build_comparison_context(view: ResultView) -> dict[str, Any]:
    result: AgreementResult = view.result
    context = build_comparison_context(
        view.run.revision, _load_matrix(view), result.majority.array, view.query
    )
    if not view.query.get("w2") or context["comparison"]["span"]:
        return context
    first_index, second_index = _parse_witness_column(view, "w1"), _parse_witness_column(view, "w2")
    if first_index == second_index:
        return context
    agreement_count, shared_count, _ = _get_pair_agreement(result, first_index, second_index)
    return context | {
        "verdict": result.describe_pair(first_index, second_index),
        "test": _build_pair_test(result, first_index, second_index),
        "interval": shared_count
        and compute_wilson_interval(agreement_count, shared_count, result.confidence),
    }


_CONTEXT_BUILDERS = {
    "heatmap": _build_heatmap_context,
    "map": _build_map_context,
    "witnesses": _build_witnesses_context,
    "pairs": _build_pairs_context,
    "majority": _build_majority_context,
}


def _build_context(view: ResultView) -> dict[str, Any]:
    tab = name if (name := view.query.get("view", "")) in TABS else "heatmap"
    template_name, context_builder = tab, _CONTEXT_BUILDERS[tab]
    if "w1" in view.query:
        tab, template_name, context_builder = "pairs", "pair", _build_comparison_context
    elif "witness" in view.query:
        tab, template_name, context_builder = "witnesses", "relatives", _build_relatives_context
    return context_builder(view) | {
        "tabs": TABS,
        "tab": tab,
        "tab_template": f"agreement/{template_name}.html",
        "is_detail": template_name != tab,
        "sigla": sorted(view.result.sigla, key=get_siglum_sort_key),
        "excel_limits": MAX_EXCEL_WITNESSES,
    }


def _render_limited_xlsx(name: str, view: ResultView) -> bytes:
    if len(view.result.sigla) > (limit := MAX_EXCEL_WITNESSES[name]):
        raise InputError(f"This table is written for Excel up to {limit:,} witnesses. Choose CSV.")
    return encode_xlsx(_TABLE_BUILDERS[name](view))


_TABLE_BUILDERS = {
    "table": lambda view: view.result.to_table(),
    "square": _build_square_table,
    "witnesses": lambda view: view.result.build_witness_table(),
    "relatives": _build_relatives_table,
    "majority": _build_majority_table,
}

PRESENTER = Presenter(
    _build_context,
    {
        "heatmap.bin": _encode_heatmap_cells,
        **build_table_downloads(_TABLE_BUILDERS),
        **{f"{name}.xlsx": partial(_render_limited_xlsx, name) for name in MAX_EXCEL_WITNESSES},
    },
)
