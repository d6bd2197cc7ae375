"""HTTP responses for pages that display the progress of a job."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRefresh

from stemmaweb.jobs import queue
from stemmaweb.jobs.models import Job
from stemmaweb.jobs.progress import compute_job_progress


def handle_job_panel(request: HttpRequest, job: Job, redirect_url: str) -> HttpResponse:
    """Handle the polls and POSTs of templates/jobs/panel.html. The caller must have checked access."""
    if request.method == "POST":
        (queue.retry_job if "retry" in request.POST else queue.cancel_job)(job.pk)
        return redirect(redirect_url)
    if not job.is_active:
        return HttpResponseClientRefresh()
    return render(request, "jobs/progress.html", {"progress": compute_job_progress(job)})
