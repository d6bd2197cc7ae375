"""The witness list and the witness page."""

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from analysis.model import search
from analysis.model.apparatus import find_witness_column, sort_columns_by_siglum
from analysis.model.collation import MissingReason
from analysis.model.correctors import get_manuscript_siglum
from analysis.model.edits import get_cell_value
from analysis.model.extent import compute_extant_fractions, find_gaps
from analysis.model.sigla import get_siglum_sort_key
from stemmaweb.traditions.access import get_requested_revision
from stemmaweb.traditions.loader import get_cached_matrix, load_evidence
from stemmaweb.traditions.responses import render_revision

READINGS_PER_PAGE = 50
MAX_LISTED_GAPS = 100
EXTENT_BAR_SEGMENT_COUNT = 200


def list_witnesses(request: HttpRequest, key: str) -> HttpResponse:
    revision = get_requested_revision(request, key)
    collation = load_evidence(revision)
    extant_counts = np.count_nonzero(collation.cells >= 0, axis=0).tolist()
    context = {
        "rows": [
            (collation.witnesses[column], extant_counts[column], extant_counts[column] / len(collation.units))
            for column in sort_columns_by_siglum(collation)
        ],
        "has_dates": any(witness.not_before or witness.not_after for witness in collation.witnesses),
    }
    return render_revision(request, revision, "traditions/witnesses.html", context)


def show_witness(request: HttpRequest, key: str) -> HttpResponse:
    revision = get_requested_revision(request, key)
    collation = load_evidence(revision)
    siglum = request.GET.get("siglum", "")
    column = find_witness_column(collation, siglum)
    witness, cells = collation.witnesses[column], collation.cells[:, column]
    main_siglum = witness.manuscript if witness.manuscript in collation.column_by_siglum else None
    matrix = get_cached_matrix(load_evidence(revision), search.build_search_selection(collation))
    if main_siglum:
        distinctive_mask = (cells >= 0) & (
            cells != collation.cells[:, collation.column_by_siglum[main_siglum]]
        )
    else:
        distinctive_mask = search.match_agreement(matrix, [siglum], exclusive=True)
    page = Paginator(np.flatnonzero(distinctive_mask).tolist(), READINGS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    readings = []
    for row in page:
        unit = collation.units[row]
        if main_siglum:
            reference_reading = get_cell_value(collation, unit.key, main_siglum)
        else:
            states_by_frequency = np.argsort(-matrix.attestation[row], kind="stable")
            reference_reading = unit.readings[
                states_by_frequency[states_by_frequency != matrix.states[row, column]][0]
            ]
        readings.append((unit, unit.readings[cells[row]], reference_reading))
    gaps = [
        gap
        for gap in find_gaps(collation, column)
        if not (main_siglum and gap.reason == MissingReason.NOT_CITED)
    ]
    longest_gap_indices = sorted(range(len(gaps)), key=lambda index: -gaps[index].length)[:MAX_LISTED_GAPS]
    hand_sigla = [
        other_witness.siglum
        for other_witness in collation.witnesses
        if get_manuscript_siglum(other_witness) == get_manuscript_siglum(witness)
    ]
    extant_count = int(np.count_nonzero(cells >= 0))
    context = {
        "witness": witness,
        "main_siglum": main_siglum,
        "hands": sorted(set(hand_sigla) - {siglum, main_siglum or siglum}, key=get_siglum_sort_key),
        "groups": [group for group in revision.tradition.groups.all() if siglum in group.sigla],
        "extant_count": extant_count,
        "extant_fraction": extant_count / len(cells),
        "extant_fractions": compute_extant_fractions(collation, column, EXTENT_BAR_SEGMENT_COUNT),
        "boundary_units": (collation.units[0], collation.units[-1]),
        "gaps": [gaps[index] for index in sorted(longest_gap_indices)],
        "gap_count": len(gaps),
        "page": page,
        "readings": readings,
    }
    return render_revision(request, revision, "traditions/witness.html", context)
