"""Views that export a revision or download its original files."""

import io

from django import forms
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from analysis.errors import InputError
from analysis.formats.export import export_collation
from analysis.formats.writer import FORMATS
from stemmaweb.exports.services import (
    build_export_filename,
    get_export_or_404,
    is_slow_export,
    load_original_upload,
    start_export,
)
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.jobs.responses import handle_job_panel
from stemmaweb.traditions.access import get_requested_revision, require_membership
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Tradition, Upload
from stemmaweb.traditions.responses import render_revision

FORMAT_DESCRIPTIONS = {
    "tei": "for open-cbgm and teiphy, and for your archive: it alone holds local stemmata and notes",
    "nexus": "for PAUP*, SplitsTree and Mesquite",
    "phylip": "for IQ-TREE and RAxML",
    "csv": "a plain table, for R and other programs",
    "xlsx": "a table to read and to edit",
}


class ExportForm(forms.Form):
    format = forms.ChoiceField(
        choices=[
            (
                name,
                f"{spec.title}, {FORMAT_DESCRIPTIONS[name]}" if name in FORMAT_DESCRIPTIONS else spec.title,
            )
            for name, spec in FORMATS.items()
        ],
        initial="tei",
        widget=forms.RadioSelect,
    )

    def __init__(self, tradition: Tradition, request: HttpRequest) -> None:
        super().__init__(request.POST or None, initial=request.GET.dict())
        self.fields["selection"] = forms.ModelChoiceField(
            tradition.selections.all(),
            required=False,
            empty_label="The whole collation",
            help_text="The whole collation as TEI loses nothing. The other formats hold what an analysis "
            "sees: for correctors, choose a selection with each hand as its own witness.",
        )


def create_export(request: HttpRequest, key: str) -> HttpResponseBase:
    revision = get_requested_revision(request, key)
    form = ExportForm(revision.tradition, request)
    if form.is_valid():
        format_name, saved_selection = form.cleaned_data["format"], form.cleaned_data["selection"]
        selection = saved_selection.selection if saved_selection else None
        if is_slow_export(revision, format_name):
            owner = request.user if request.user.is_authenticated else None
            return redirect(start_export(revision, format_name, selection, owner))
        try:
            return _build_attachment_response(
                export_collation(load_collation(revision), format_name, selection),
                build_export_filename(revision, format_name),
            )
        except InputError as error:
            form.add_error(None, str(error))
    uploads = Upload.objects.filter(
        revision__tradition=revision.tradition, revision__number__lte=revision.number
    )
    context = {"form": form, "uploads": uploads.defer("preview").order_by("-revision__number")}
    return render_revision(request, revision, "exports/index.html", context)


def download_original(request: HttpRequest, key: str) -> FileResponse:
    revision = get_requested_revision(request, key)
    # Members only: an original file can also contain other sheets, comments and author names.
    require_membership(revision.tradition)
    return _build_attachment_response(*load_original_upload(get_object_or_404(Upload, revision=revision)))


def show_export(request: HttpRequest, key: str, export_key: str) -> HttpResponse:
    export = get_export_or_404(request.user, key, export_key)
    context = {
        "export": export,
        "filename": build_export_filename(export.revision, export.format),
        "progress": compute_job_progress(export.job),
    }
    return render_revision(request, export.revision, "exports/export.html", context)


def handle_export_job(request: HttpRequest, key: str, export_key: str) -> HttpResponse:
    export = get_export_or_404(request.user, key, export_key)
    if request.method == "POST":
        require_membership(export.revision.tradition)
    return handle_job_panel(request, export.job, export.get_absolute_url())


def download_export(request: HttpRequest, key: str, export_key: str) -> FileResponse:
    export = get_export_or_404(request.user, key, export_key)
    if export.content is None:
        raise Http404
    return _build_attachment_response(
        bytes(export.content), build_export_filename(export.revision, export.format)
    )


def _build_attachment_response(content: bytes, filename: str) -> FileResponse:
    """Preserve `filename`, and use a binary content type so that browsers never render uploaded content."""
    return FileResponse(
        io.BytesIO(content), as_attachment=True, filename=filename, content_type="application/octet-stream"
    )
