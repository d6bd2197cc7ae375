"""Views for exporting and importing archives."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.core.limits import MAX_UNPACKED_BYTES
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.downloads import build_download_response
from stemmaweb.jobs import queue
from stemmaweb.jobs.models import Job, State
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.jobs.responses import handle_job_panel
from stemmaweb.teams.models import Transfer
from stemmaweb.traditions.access import get_tradition_for_user
from stemmaweb.traditions.models import Role, Tradition


@transaction.atomic
def _start_transfer(
    request: HttpRequest, job_kind: str, tradition: Tradition | None = None, content: bytes | None = None
) -> HttpResponse:
    user = get_authenticated_user(request)
    if tradition:
        # Exports do not count towards the storage limit, so retain only the user's latest per tradition.
        Job.objects.filter(
            kind=job_kind, owner=user, transfer__tradition=tradition, state=State.DONE
        ).delete()
    job = queue.submit_job(
        job_kind, user, size_bytes=len(content or b""), is_temporary=job_kind == Transfer.EXPORT_JOB_KIND
    )
    return redirect(Transfer.objects.create(user=user, job=job, tradition=tradition, content=content))


def export_archive(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.OWNER)
    if request.method == "POST":
        return _start_transfer(request, Transfer.EXPORT_JOB_KIND, tradition=tradition)
    return render(request, "teams/archive.html", {"tradition": tradition})


@login_required
def import_archive(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        file = request.FILES.get("archive")
        if file and (file.size or 0) <= MAX_UNPACKED_BYTES:
            return _start_transfer(request, Transfer.IMPORT_JOB_KIND, content=file.read())
        messages.error(request, f"Choose an archive of at most {MAX_UNPACKED_BYTES // 10**6} MB.")
    return render(request, "teams/import.html", {"max_bytes": MAX_UNPACKED_BYTES})


def _get_transfer_or_404(request: HttpRequest, key: str) -> Transfer:
    transfers = Transfer.objects.defer("content").select_related("job", "tradition")
    transfer = get_object_or_404(transfers, key=key, user_id=request.user.pk or 0)
    if transfer.tradition:
        transfer.tradition = get_tradition_for_user(request.user, transfer.tradition.key, Role.OWNER)
    return transfer


def show_transfer(request: HttpRequest, key: str) -> HttpResponse:
    transfer = _get_transfer_or_404(request, key)
    context = {
        "transfer": transfer,
        "tradition": transfer.tradition,
        "progress": compute_job_progress(transfer.job),
    }
    return render(request, f"teams/{'import' if transfer.is_import else 'archive'}.html", context)


def handle_transfer_job(request: HttpRequest, key: str) -> HttpResponse:
    transfer = _get_transfer_or_404(request, key)
    return handle_job_panel(request, transfer.job, transfer.get_absolute_url())


def download_archive(request: HttpRequest, key: str) -> HttpResponse:
    transfer = _get_transfer_or_404(request, key)
    if not (transfer.tradition and transfer.content):
        raise Http404
    filename = f"{transfer.tradition.name[:60]} archive {transfer.created_at:%Y-%m-%d}.zip"
    return build_download_response(bytes(transfer.content), filename)
