"""Views for saved selections."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.framework.option_fields import format_settings
from analysis.model.collation import Collation
from analysis.model.unit_filter import list_sections
from stemmaweb.traditions.access import get_requested_revision
from stemmaweb.traditions.loader import load_evidence
from stemmaweb.traditions.models import Role, SavedSelection, Tradition
from stemmaweb.traditions.preview import summarize_selection
from stemmaweb.traditions.responses import render_revision
from stemmaweb.traditions.selection_form import NameForm, SelectionForm

# Browsers are slow to filter longer lists of suggestions.
MAX_UNIT_SUGGESTIONS = 2_000


def list_selections(request: HttpRequest, key: str) -> HttpResponse:
    revision = get_requested_revision(request, key)
    collation = load_evidence(revision)
    rows = [
        (
            saved_selection,
            format_settings(saved_selection.selection, changed_only=True),
            summarize_selection(collation, saved_selection.selection),
        )
        for saved_selection in revision.tradition.selections.all()
    ]
    return render_revision(request, revision, "traditions/selections.html", {"rows": rows})


def edit_selection(request: HttpRequest, key: str, number: int | None = None) -> HttpResponse:
    revision = get_requested_revision(request, key, Role.EDITOR)
    collation, saved_selection = load_evidence(revision), _get_or_build_selection(revision.tradition, number)
    if number and "delete" in request.POST:
        saved_selection.delete()
        return redirect("selections", key)
    name_form = NameForm(request.POST or None, instance=saved_selection)
    form = SelectionForm(collation, request.POST or None, saved_selection.selection)
    summary = (
        _summarize_form_selection(collation, form)
        if form.is_bound
        else summarize_selection(collation, saved_selection.selection)
    )
    if name_form.is_valid() and "error" not in summary:
        saved_selection.values = form.options.model_dump(mode="json")
        saved_selection.save()
        return redirect("selections", key)
    unit_suggestions = list_sections(collation)
    if len(collation.units) <= MAX_UNIT_SUGGESTIONS:
        unit_suggestions += [unit.name for unit in collation.units]
    context = {
        "saved_selection": saved_selection,
        "name_form": name_form,
        "form": form,
        "summary": summary,
        "unit_suggestions": unit_suggestions[:MAX_UNIT_SUGGESTIONS],
        "groups": {group.name: group.sigla for group in revision.tradition.groups.all()},
    }
    return render_revision(request, revision, "traditions/selection.html", context)


@require_POST
def preview_selection(request: HttpRequest, key: str, number: int | None = None) -> HttpResponse:
    """Render the witness and unit counts for the unsaved form values."""
    revision = get_requested_revision(request, key, Role.EDITOR)
    collation = load_evidence(revision)
    form = SelectionForm(
        collation, request.POST, _get_or_build_selection(revision.tradition, number).selection
    )
    context = {"summary": _summarize_form_selection(collation, form), "terms": revision.terminology}
    return render(request, "traditions/selection.html#summary", context)


def _get_or_build_selection(tradition: Tradition, number: int | None) -> SavedSelection:
    if number:
        return get_object_or_404(tradition.selections, pk=number)
    return SavedSelection(tradition=tradition, values={})


def _summarize_form_selection(collation: Collation, form: SelectionForm) -> dict[str, Any]:
    if form.is_valid():
        return summarize_selection(collation, form.options)
    name, errors = next(iter(form.errors.items()))
    return {"error": f"{form[name].label}: {errors[0]}" if name in form.fields else errors[0]}
