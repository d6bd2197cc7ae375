"""Limits on queued jobs, storage and run time."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from analysis.errors import LimitError
from analysis.formats.import_types import Source
from stemmaweb.accounts.models import User
from stemmaweb.jobs import queue
from stemmaweb.jobs.limits import get_storage_usage
from stemmaweb.jobs.models import Job, State
from stemmaweb.runs.models import Run, StoredResult
from stemmaweb.teams.deletion import purge_expired_traditions
from stemmaweb.teams.models import Transfer
from stemmaweb.traditions import uploads
from stemmaweb.traditions.models import Tradition, Upload

pytestmark = pytest.mark.database

CSV_SOURCE = Source("table.csv", b"unit,A,B,C,D\none,a,a,b,b\ntwo,a,b,a,b\nthree,a,a,a,b\n")


def test_queue_limit_applies_per_account(settings, owner, owner_client, tradition):
    settings.QUEUED_JOBS_LIMIT = 2
    url = f"{tradition.get_absolute_url()}analyses/agreement/"
    assert [owner_client.post(url, {"seed": 1}).status_code for _ in range(2)] == [302, 302]
    assert "You have 2 jobs waiting or running" in owner_client.post(url, {"seed": 1}).text
    assert Run.objects.count() == 2
    queue.submit_job("any", User.objects.create_user("colleague"))
    cancelled_job_id = Run.objects.first().job_id
    queue.cancel_job(cancelled_job_id)
    assert owner_client.post(url, {"seed": 1}).status_code == 302
    with pytest.raises(LimitError):
        queue.retry_job(cancelled_job_id)


def test_reparsing_upload_consumes_no_extra_quota(settings, owner, run_pending_jobs):
    settings.QUEUED_JOBS_LIMIT, settings.STORAGE_LIMIT_GB = 1, 1.5 * len(CSV_SOURCE.content) / 10**9
    upload = uploads.register_upload(owner, [CSV_SOURCE])
    uploads.reparse_upload(upload, {})
    assert get_storage_usage(owner) == len(CSV_SOURCE.content)
    with pytest.raises(LimitError):
        uploads.register_upload(owner, [CSV_SOURCE])
    assert Upload.objects.count() == 1


def test_storage_usage_tracks_stored_data(owner, run_pending_jobs, finished_run_factory):
    upload = uploads.register_upload(owner, [CSV_SOURCE])
    run_pending_jobs()
    uploads.confirm_upload(upload, "Kept")
    run_pending_jobs()
    finished_run_factory(Tradition.objects.get(), "agreement")
    cell_bytes, result_bytes = 2 * 3 * 4, len(StoredResult.objects.get().content)
    assert get_storage_usage(owner) == len(CSV_SOURCE.content) + cell_bytes + result_bytes
    Tradition.objects.update(deleted_at=timezone.now() - timedelta(days=31))
    purge_expired_traditions()
    assert get_storage_usage(owner) == 0


def test_storage_limit_allows_archive_export(
    settings, owner, owner_client, tradition, finished_run_factory, run_pending_jobs
):
    finished_run_factory(tradition, "agreement")
    used_bytes, settings.STORAGE_LIMIT_GB = get_storage_usage(owner), 10**-8
    assert owner_client.post(reverse("archive", args=[tradition.key])).status_code == 302
    run_pending_jobs()
    archive = bytes(Transfer.objects.get().content)

    def post_archive():
        return owner_client.post(reverse("import-archive"), {"archive": SimpleUploadedFile("a.zip", archive)})

    response = post_archive()
    assert response.status_code == 429 and "that an account may store here" in response.text
    settings.STORAGE_LIMIT_GB = 1
    post_archive()
    run_pending_jobs()
    Job.objects.exclude(transfer=None).delete()
    assert get_storage_usage(owner) == used_bytes + len(archive)


def test_job_fails_at_time_limit_and_resumes_on_retry(settings, squares_handler, job, run_pending_jobs):
    queue.finish_part(queue.claim_part(job.pk, "worker"), {"square": 100}, None)
    Job.objects.update(worked_seconds=settings.JOB_HOURS_LIMIT * 3600)
    run_pending_jobs()
    job.refresh_from_db()
    assert (job.state, squares_handler.stored_results) == (State.FAILED, [])
    assert "24 hours of work" in job.error
    queue.retry_job(job.pk)
    run_pending_jobs()
    assert squares_handler.stored_results == [[100, 4, 9]]
