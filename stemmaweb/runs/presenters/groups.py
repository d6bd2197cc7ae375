"""Presenter of detected groups: `group` selects one, and `w1` and `w2` a pair of witnesses."""

from typing import Any
from urllib.parse import urlencode

from django.http import Http404

from analysis.agreement.groups import Group, GroupReading
from analysis.core.table import Table
from stemmaweb.runs.presenters import Presenter, ResultView, build_table_downloads
from stemmaweb.runs.services import load_problem
from stemmaweb.traditions.agreement_context import build_comparison_context, build_group_context


def _build_context(view: ResultView) -> dict[str, Any]:
    revision, groups = view.run.revision, view.result.groups
    if "w1" in view.query:
        return build_comparison_context(
            revision, load_problem(view.run).matrix, view.result.majority.array, view.query
        )
    save_queries = [urlencode({"siglum": group.core}, doseq=True) for group in groups]
    if "group" in view.query and groups:
        group_number = view.parse_integer("group", 1, 1, len(groups))
        tables_context = build_group_context(
            revision, load_problem(view.run).matrix, groups[group_number - 1], view.query
        )
        return tables_context | {"number": group_number, "save_query": save_queries[group_number - 1]}
    return {"groups": list(zip(groups, save_queries, strict=True))}


def _build_readings_table(view: ResultView) -> Table:
    rows = [
        (group_number, *reading[2:])
        for group_number, group in enumerate(view.result.groups, start=1)
        for reading in group.readings
    ]
    return Table(("group", *GroupReading._fields[2:]), rows)


def _build_group_table(view: ResultView) -> Table:
    if not (groups := view.result.groups):
        raise Http404
    group: Group = groups[view.parse_integer("group", 1, 1, len(groups)) - 1]
    return group.to_table()


PRESENTER = Presenter(
    _build_context, build_table_downloads({"readings": _build_readings_table, "group": _build_group_table})
)
