"""Views for uploading, previewing and confirming a collation."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from analysis.core.terminology import VOCABULARIES
from analysis.framework.declaration import Json
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.jobs.responses import handle_job_panel
from stemmaweb.traditions import uploads
from stemmaweb.traditions.access import get_upload_for_user
from stemmaweb.traditions.models import Upload
from stemmaweb.traditions.responses import receive_files


@login_required
@require_POST
def create_upload(request: HttpRequest) -> HttpResponse:
    return receive_files(request)


def show_upload(request: HttpRequest, key: str) -> HttpResponse:
    upload = get_upload_for_user(request.user, key)
    if upload.revision:
        tradition = upload.revision.tradition
        return redirect("review", tradition.key) if upload.tradition else redirect(tradition)
    if request.method == "POST":
        return _handle_preview_form(request, upload)
    context = {
        "upload": upload,
        "preview": upload.preview,
        "terms": VOCABULARIES[(upload.preview or {}).get("kind", "text")],
        "progress": compute_job_progress(upload.job),
        "has_unanswered_question": any(
            question["answers"] and not question["chosen"] for question in _get_upload_questions(upload)
        ),
    }
    template = (
        "traditions/reimport_preview.html"
        if upload.tradition and upload.job.is_done
        else "traditions/upload.html"
    )
    return render(
        request,
        template,
        {**context, "tradition": upload.tradition, "name": uploads.get_default_name(upload)},
    )


def _get_upload_questions(upload: Upload) -> list[Json]:
    return upload.preview["questions"] if upload.preview and not upload.job.is_active else []


def _handle_preview_form(request: HttpRequest, upload: Upload) -> HttpResponse:
    if "discard" in request.POST:
        uploads.discard_uploads(Upload.objects.filter(pk=upload.pk))
        return redirect(upload.tradition or "home")
    questions = _get_upload_questions(upload)
    submitted_answers = {
        question["key"]: request.POST.get(f"answer-{question['key']}", str(question["chosen"])).strip()
        for question in questions
    }
    changed_answers = {
        question["key"]: submitted_answers[question["key"]]
        for question in questions
        if submitted_answers[question["key"]] != question["chosen"]
    }
    if "reset" in request.POST:
        uploads.reparse_upload(upload, {})
    elif changed_answers:
        # This takes precedence over "keep": the user must preview the result of the new answers first.
        uploads.reparse_upload(upload, upload.answers | changed_answers)
    elif "keep" in request.POST and upload.job.is_done:
        uploads.confirm_upload(
            upload, request.POST.get("name", "").strip()[:200] or uploads.get_default_name(upload)
        )
    return redirect(upload)


def show_upload_job(request: HttpRequest, key: str) -> HttpResponse:
    upload = get_upload_for_user(request.user, key)
    return handle_job_panel(request, upload.job, upload.get_absolute_url())
