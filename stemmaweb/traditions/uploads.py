"""Upload lifecycle: registration, preview job, optional reparsing, then confirmation or deletion."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import PurePath

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from analysis.core.limits import check_upload_size
from analysis.core.text import replace_unstorable_characters
from analysis.errors import InputError
from analysis.formats.import_types import Source
from stemmaweb.accounts.models import User
from stemmaweb.jobs import queue
from stemmaweb.jobs.models import Job
from stemmaweb.traditions.models import Tradition, Upload

UNCONFIRMED_LIFETIME = timedelta(days=7)


def read_uploaded_files(files: Sequence[UploadedFile]) -> Iterable[Source]:
    if not files:
        raise InputError("Choose a file first.")
    check_upload_size(sum(file.size or 0 for file in files))
    return (Source(file.name or "", file.read()) for file in files)


def get_default_name(upload: Upload) -> str:
    if upload.tradition:
        return upload.name or "a corrected collation"
    title = upload.preview and upload.preview.get("title")
    return (upload.name or title or PurePath(upload.files.values_list("name", flat=True)[0]).stem)[:200]


@transaction.atomic
def register_upload(owner: User, sources: Iterable[Source], tradition: Tradition | None = None) -> Upload:
    """Store `sources` and queue their preview job. With `tradition`, the upload is a re-import into it."""
    discard_uploads(Upload.objects.filter(created_at__lt=timezone.now() - UNCONFIRMED_LIFETIME))
    files = list(sources)
    total_bytes = sum(len(source.content) for source in files)
    job = queue.submit_job("reupload" if tradition else "import", owner, size_bytes=total_bytes)
    upload = Upload.objects.create(owner=owner, tradition=tradition, job=job)
    for source in files:
        upload.files.create(name=replace_unstorable_characters(source.name), content=source.content)
    return upload


def reparse_upload(upload: Upload, answers: Mapping[str, str]) -> None:
    """Queue a new preview, parsed with `answers` to the reader's questions (by question key)."""
    _replace_job(
        upload,
        answers={key: replace_unstorable_characters(answer) for key, answer in answers.items()},
        name="",
    )


def confirm_upload(upload: Upload, name: str) -> None:
    """Queue the job that stores the upload. `name` is the tradition's name, or the reason for a re-import."""
    _replace_job(upload, name=replace_unstorable_characters(name))


@transaction.atomic
def _replace_job(upload: Upload, **values: object) -> None:
    """Set `values` on the upload and replace its job, so that a double submission is stored once."""
    locked_upload = Upload.objects.select_for_update().filter(pk=upload.pk, revision=None).first()
    if locked_upload:
        Upload.objects.filter(pk=upload.pk).update(job=queue.supersede_job(locked_upload.job), **values)
        Job.objects.filter(pk=locked_upload.job_id).delete()


@transaction.atomic
def discard_uploads(uploads: QuerySet[Upload]) -> None:
    unconfirmed_uploads = uploads.filter(revision=None)
    job_ids = list(unconfirmed_uploads.values_list("job", flat=True))
    unconfirmed_uploads.delete()
    Job.objects.filter(pk__in=job_ids).delete()
