"""The apparatus in text order, optionally filtered by a search."""

from typing import Any

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict

from analysis.core.arrays import IndexArray
from analysis.errors import InputError
from analysis.model import search
from analysis.model.apparatus import build_entries, find_unit_row, order_lemma_first
from analysis.model.collation import Collation
from analysis.model.matrix import list_reading_types
from analysis.model.sigla import parse_sigla
from analysis.model.unit_filter import list_sections
from stemmaweb.core.cache import memoize_weakly
from stemmaweb.traditions.access import get_requested_revision
from stemmaweb.traditions.loader import get_cached_matrix, load_evidence
from stemmaweb.traditions.models import Revision
from stemmaweb.traditions.responses import render_revision

UNITS_PER_PAGE = 40
# Above this many sigla, a unit's longest attestation and its lists of missing witnesses are collapsed.
MAX_EXPANDED_SIGLA = 20


@memoize_weakly
def _get_search_facets(collation: Collation) -> dict[str, Any]:
    return {"sections": list_sections(collation), "has_types": bool(list_reading_types(collation))}


def show_apparatus(request: HttpRequest, key: str) -> HttpResponse:
    revision = get_requested_revision(request, key)
    collation = load_evidence(revision)
    context: dict[str, Any] = dict(_get_search_facets(collation))
    try:
        rows = _search_units(revision, request.GET)
    except InputError as error:
        rows, context["error"] = np.arange(0), error
    page_number: Any = request.GET.get("page")
    if page_number is None and "at" in request.GET:
        page_number = (
            int(np.searchsorted(rows, find_unit_row(collation, request.GET["at"]))) // UNITS_PER_PAGE + 1
        )
    page = Paginator(rows.tolist(), UNITS_PER_PAGE).get_page(page_number)
    is_brief = not request.GET.get("full")
    max_sigla = MAX_EXPANDED_SIGLA if is_brief else len(collation.sigla)
    entries = []
    for row, entry in zip(page, build_entries(collation, page, brief=is_brief), strict=True):
        lemma, attestations = order_lemma_first(entry)
        longest_attestation = max(attestations, key=lambda attestation: len(attestation.sigla), default=None)
        collapsed_attestation = (
            longest_attestation
            if longest_attestation and len(longest_attestation.sigla) > max_sigla
            else None
        )
        entries.append(
            entry._asdict()
            | {"row": row, "lemma": lemma, "readings": attestations, "collapsed": collapsed_attestation}
        )
    context |= {"page": page, "entries": entries, "max_sigla": max_sigla}
    return render_revision(request, revision, "traditions/apparatus.html", context)


def _search_units(revision: Revision, query: QueryDict) -> IndexArray:
    collation = load_evidence(revision)
    match_mask = np.ones(len(collation.units), dtype=bool)
    if section := query.get("section"):
        match_mask &= np.array([unit.section == section for unit in collation.units])
    if search_text := query.get("text", "").strip():
        match_mask &= search.match_text(collation, search_text)
    agreeing_sigla, opposing_sigla = (
        _resolve_sigla(revision, query.get(name, "")) for name in ("agree", "against")
    )
    if not agreeing_sigla and (opposing_sigla or query.get("alone")):
        raise InputError(f"Name the {revision.terminology.witnesses} that should agree.")
    if agreeing_sigla or query.get("varying"):
        matrix = get_cached_matrix(
            load_evidence(revision),
            search.build_search_selection(collation, fold_subreadings=bool(query.get("fold"))),
        )
        if agreeing_sigla:
            match_mask &= search.match_agreement(
                matrix, agreeing_sigla, opposing_sigla, exclusive=bool(query.get("alone"))
            )
        if query.get("varying"):
            match_mask &= search.match_variable_units(matrix)
    return np.flatnonzero(match_mask)


def _resolve_sigla(revision: Revision, input_text: str) -> list[str]:
    """Expand sigla and group names, separated by commas or spaces, to a list of sigla."""
    if not input_text:
        return []
    sigla_by_name = dict(revision.tradition.groups.values_list("name", "sigla"))
    sigla_by_name |= {siglum: [siglum] for siglum in load_evidence(revision).sigla}
    names = parse_sigla(input_text, sigla_by_name)
    if unknown_names := [name for name in names if name not in sigla_by_name]:
        raise InputError(
            f"The collation has no {revision.terminology.witness} or group “{unknown_names[0]}”."
        )
    return [siglum for name in names for siglum in sigla_by_name[name]]
