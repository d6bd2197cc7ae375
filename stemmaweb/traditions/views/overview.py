"""The home page and the overview page of a tradition."""

from django.contrib.auth.decorators import login_required
from django.forms import modelform_factory
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.core.limits import MAX_UPLOAD_BYTES
from analysis.errors import InputError
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.traditions.access import get_requested_revision, get_tradition_for_user, list_current_revisions
from stemmaweb.traditions.loader import load_collation, load_evidence
from stemmaweb.traditions.models import Role, Tradition
from stemmaweb.traditions.preview import build_matrix_sample, compute_collation_counts
from stemmaweb.traditions.responses import render_revision
from stemmaweb.traditions.revisions import create_tradition
lazy from analysis.simulate import simulate_example

MAX_LISTED_REVISIONS = 10


def show_home(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return render(request, "front.html")
    context = {
        "revisions": list_current_revisions(request.user),
        "uploads": request.user.uploads.filter(revision=None).defer("preview"),
        "max_bytes": MAX_UPLOAD_BYTES,
    }
    return render(request, "traditions/home.html", context)


@login_required
@require_POST
def add_example(request: HttpRequest) -> HttpResponse:
    revision = create_tradition(
        get_authenticated_user(request), "An example tradition", simulate_example().collation, "Simulated"
    )
    return redirect(revision.tradition)


def show_overview(request: HttpRequest, key: str) -> HttpResponse:
    revision = get_requested_revision(request, key)
    revisions = revision.tradition.revisions.filter(number__lte=revision.number)
    collation = load_collation(revision)
    upload_revision = revisions.exclude(upload=None).select_related("upload").order_by("number").last()
    context = {
        "latest_revisions": revisions.select_related("author").order_by("-number")[:MAX_LISTED_REVISIONS],
        "counts": compute_collation_counts(collation, load_evidence(revision)),
        "sample": build_matrix_sample(collation),
        "upload": upload_revision and upload_revision.upload,
    }
    return render_revision(request, revision, "traditions/overview.html", context)


@require_POST
def rename_tradition(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.EDITOR)
    form = modelform_factory(Tradition, fields=["name"])(request.POST, instance=tradition)
    if not form.is_valid():
        raise InputError(str(form.errors["name"][0]), place="Name")
    # Save only `name`: a concurrent revision may have changed `head`.
    tradition.save(update_fields=["name"])
    return redirect(tradition)
