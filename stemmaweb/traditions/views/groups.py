"""Views for saved witness groups."""

import re
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.agreement.counting import compute_majority_text, find_columns
from analysis.agreement.groups import build_group
from analysis.agreement.relatives import Relatedness, compute_relatedness
from analysis.core.text import normalize_text
from analysis.formats.spreadsheet import encode_csv, encode_xlsx
from analysis.model.matrix import Matrix
from analysis.model.selection import Selection
from analysis.model.sigla import get_siglum_sort_key, parse_sigla
from stemmaweb.core.cache import memoize_weakly
from stemmaweb.core.downloads import build_download_response
from stemmaweb.core.forms import apply_field_terminology
from stemmaweb.figures.markers import assign_markers
from stemmaweb.traditions.access import get_requested_revision, get_tradition_for_user
from stemmaweb.traditions.agreement_context import build_comparison_context, build_group_context
from stemmaweb.traditions.loader import get_cached_matrix, load_evidence
from stemmaweb.traditions.models import Role, WitnessGroup

WRITERS = {"csv": encode_csv, "xlsx": encode_xlsx}


class GroupForm(forms.Form):
    name = forms.CharField(max_length=100)
    sigla = forms.CharField(
        label="Witnesses",
        help_text="Their sigla, separated by commas, spaces or new lines.",
        widget=forms.Textarea({"rows": 4}),
    )

    def __init__(self, group: WitnessGroup, request: HttpRequest) -> None:
        sigla = group.sigla if group.pk else request.GET.getlist("siglum")
        separator = "\n" if any(re.search("[,;]", siglum) for siglum in sigla) else ", "
        super().__init__(request.POST or None, initial={"name": group.name, "sigla": separator.join(sigla)})
        self.group = group
        apply_field_terminology(self, group.tradition.get_current_revision().terminology)

    def clean_name(self) -> str:
        name = normalize_text(self.cleaned_data["name"])
        if self.group.tradition.groups.filter(name=name).exclude(pk=self.group.pk).exists():
            raise forms.ValidationError("Another group has this name.")
        return name

    def clean_sigla(self) -> list[str]:
        column_by_siglum = load_evidence(self.group.tradition.get_current_revision()).column_by_siglum
        sigla = sorted(
            set(parse_sigla(self.cleaned_data["sigla"], column_by_siglum)), key=get_siglum_sort_key
        )
        if unknown_sigla := [siglum for siglum in sigla if siglum not in column_by_siglum]:
            raise forms.ValidationError(f"The collation has no witness “{unknown_sigla[0]}”.")
        if not sigla:
            raise forms.ValidationError("Name at least one witness.")
        return sigla


def list_groups(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key)
    groups = list(tradition.groups.all())
    markers = assign_markers({group.name: group.sigla for group in groups})
    rows = list(zip(groups, markers.legend, strict=True))
    return render(
        request,
        "traditions/groups.html",
        {"tradition": tradition, "revision": tradition.get_current_revision(), "rows": rows},
    )


@memoize_weakly
def _get_cached_relatedness(matrix: Matrix) -> Relatedness:
    return compute_relatedness(matrix, compute_majority_text(matrix))


def show_group(request: HttpRequest, key: str, number: int) -> HttpResponse:
    revision = get_requested_revision(request, key)
    saved_group = get_object_or_404(revision.tradition.groups, pk=number)
    witnesses = load_evidence(revision).witnesses
    # Correctors are excluded unless they are members of the group.
    selected_sigla = tuple(
        witness.siglum for witness in witnesses if not witness.layer or witness.siglum in saved_group.sigla
    )
    matrix = get_cached_matrix(load_evidence(revision), Selection(witnesses=selected_sigla, min_extant=0))
    majority = compute_majority_text(matrix)
    present_sigla = [siglum for siglum in saved_group.sigla if siglum in matrix.collation.column_by_siglum]
    context: dict[str, Any] = {
        "tradition": revision.tradition,
        "revision": revision,
        "saved_group": saved_group,
        "absent": [siglum for siglum in saved_group.sigla if siglum not in present_sigla],
    }
    if "w1" in request.GET:
        context |= build_comparison_context(revision, matrix, majority, request.GET)
    elif present_sigla:
        group = build_group(
            matrix, majority, _get_cached_relatedness(matrix), find_columns(matrix, present_sigla)
        )
        if writer := WRITERS.get(suffix := request.GET.get("download", "")):
            return build_download_response(writer(group.to_table()), f"{saved_group.name}.{suffix}")
        context |= build_group_context(revision, matrix, group, request.GET)
    return render(request, "traditions/group.html", context)


def edit_group(request: HttpRequest, key: str, number: int | None = None) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.EDITOR)
    saved_group = (
        get_object_or_404(tradition.groups, pk=number) if number else WitnessGroup(tradition=tradition)
    )
    if number and "delete" in request.POST:
        saved_group.delete()
        return redirect("groups", key)
    form = GroupForm(saved_group, request)
    if form.is_valid():
        saved_group.name, saved_group.sigla = form.cleaned_data["name"], form.cleaned_data["sigla"]
        saved_group.save()
        return redirect("groups", key)
    return render(
        request,
        "traditions/group_form.html",
        {
            "tradition": tradition,
            "revision": tradition.get_current_revision(),
            "saved_group": saved_group,
            "form": form,
        },
    )
