"""The unit page, with its forms for correcting cells and merging readings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from analysis.errors import InputError
from analysis.model.apparatus import build_entry, find_unit_row, sort_columns_by_siglum
from analysis.model.collation import MissingReason, Reading, Unit
from analysis.model.edits import find_or_create_reading, format_cell
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.traditions import corrections
from stemmaweb.traditions.access import get_requested_revision
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Revision, Role
from stemmaweb.traditions.responses import render_revision
from stemmaweb.traditions.templatetags.readings import build_unit_url


def show_unit(request: HttpRequest, key: str) -> HttpResponse:
    revision = get_requested_revision(request, key, Role.EDITOR if request.method == "POST" else Role.READER)
    unit_key, validation_error = request.GET.get("key", ""), None
    if request.method == "POST":
        try:
            revision = _apply_correction(request, revision, unit_key)
        except InputError as error:
            # Render the current revision; the form retains the submitted values.
            revision, validation_error = revision.tradition.get_current_revision(), error
        else:
            messages.success(request, f"Saved as revision {revision.number}. {revision.summary}")
            return redirect(build_unit_url(unit_key, revision))
    collation = load_collation(revision)
    row = find_unit_row(collation, unit_key)
    context = {
        "entry": build_entry(collation, row),
        "row": row,
        "previous_unit": collation.units[row - 1] if row else None,
        "next_unit": collation.units[row + 1] if row + 1 < len(collation.units) else None,
        "sigla": [collation.sigla[column] for column in sort_columns_by_siglum(collation)],
        "choices": {
            name: format_cell(value) for name, value in _build_cell_choices(collation.units[row]).items()
        },
        "error": validation_error,
    }
    return render_revision(
        request, revision, "traditions/unit.html", context, 409 if validation_error else 200
    )


def _build_cell_choices(unit: Unit) -> dict[str, Reading | MissingReason]:
    """Return the possible cell values by their option value in the form."""
    readings: dict[str, Reading | MissingReason] = {
        f"reading:{reading.label}": reading for reading in unit.readings
    }
    return readings | {f"missing:{reason.name}": reason for reason in MissingReason}


def _apply_correction(request: HttpRequest, base_revision: Revision, unit_key: str) -> Revision:
    """Apply the posted correction. `base_revision` is the revision that the form was rendered from."""
    form_data, author = request.POST, get_authenticated_user(request)
    reason = form_data.get("why", "")
    if "merge" in form_data:
        return corrections.save_reading_merge(
            base_revision, author, unit_key, form_data.get("source", ""), form_data.get("target", ""), reason
        )
    collation = load_collation(base_revision)
    unit = collation.units[find_unit_row(collation, unit_key)]
    choice, wording = form_data.get("value", ""), form_data.get("wording", "").strip()
    value = _build_cell_choices(unit).get(choice)
    if wording and choice:
        raise InputError("Either choose a reading from the list or type a new wording, not both.")
    if wording or choice == "omission":
        value = find_or_create_reading(unit, wording)
    if value is None:
        raise InputError("Choose a reading from the list, or type a new wording.")
    return corrections.save_cell_correction(
        base_revision, author, unit_key, form_data.get("siglum", ""), value, reason
    )
