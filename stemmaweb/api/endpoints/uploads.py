"""Endpoints for uploads, which become a new tradition or a new revision."""

from typing import Annotated, Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from ninja import File, Form, Router, Status, UploadedFile
from pydantic import Field

from analysis.errors import InputError
from analysis.formats.import_types import Notice
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.api.endpoints import traditions
from stemmaweb.api.requests import RequestSchema, parse_json
from stemmaweb.api.responses import (
    MAX_WAIT_SECONDS,
    JobResponse,
    Limit,
    Offset,
    Page,
    ResponseSchema,
    WaitSeconds,
    build_endpoint_url,
    fetch_with_long_poll,
    serialize_job,
)
from stemmaweb.jobs.models import State
from stemmaweb.local_stemmata.persistence import ConflictError
from stemmaweb.traditions import models, uploads
from stemmaweb.traditions.access import get_tradition_for_user, get_upload_for_user

router = Router(tags=["Uploads"])

UploadedFiles = Annotated[
    list[UploadedFile], File(description="One collation, in one or more files, or as a zip.")
]
_MAX_NAME_LENGTH = 200


class Question(ResponseSchema):
    """A point on which the files are ambiguous."""

    key: str
    prompt: str
    answers: dict[str, str]
    """Each possible answer, with its meaning. Empty where the answer is typed."""
    chosen: str
    """The answer that was used to read the files."""
    effect: str


class Upload(JobResponse):
    files: list[str]
    kept: bool
    tradition: str | None
    """The key of the tradition that the upload created or corrects."""
    revision: int | None
    """The number of the revision that the upload created."""
    format: str | None
    counts: dict[str, int | float] | None
    """The numbers of witnesses, units and so on. `missing` is the fraction of cells without a reading."""
    warnings: list[str]
    questions: list[Question]
    differences: dict[str, Any] | None
    """What a correction would change."""


class Answers(RequestSchema):
    answers: dict[str, str]
    """Answers by question key. They replace all previous answers."""


class Keeping(RequestSchema):
    name: str = Field("", max_length=_MAX_NAME_LENGTH)
    """The name of the new tradition, or the reason for a correction."""


def _serialize_upload(request: HttpRequest, upload: models.Upload) -> Upload:
    preview, revision = upload.preview or {}, upload.revision
    tradition = revision.tradition if revision else upload.tradition
    return Upload(
        **serialize_job(upload.job, build_endpoint_url(request, "get_upload", upload.key)),
        files=list(upload.files.values_list("name", flat=True)),
        kept=revision is not None,
        tradition=tradition.key if tradition else None,
        revision=revision.number if revision else None,
        format=preview.get("format"),
        counts=preview.get("counts"),
        warnings=[str(Notice(**entry)) for entry in preview.get("notices", ())],
        questions=[entry | {"answers": dict(entry["answers"])} for entry in preview.get("questions", ())],
        differences=preview.get("differences"),
    )


def _poll_upload(request: HttpRequest, key: str, timeout_seconds: int, response: HttpResponse) -> Upload:
    return _serialize_upload(
        request,
        fetch_with_long_poll(lambda: get_upload_for_user(request.user, key), timeout_seconds, response),
    )


def _get_pending_upload(request: HttpRequest, key: str) -> models.Upload:
    upload = get_upload_for_user(request.user, key)
    if upload.revision:
        raise ConflictError("This upload has been kept already.")
    return upload


# Ninja requires all methods of a path to be on the same router.
@traditions.router.post("/traditions", response={201: Upload, 202: Upload})
def create_tradition(
    request: HttpRequest,
    response: HttpResponse,
    files: UploadedFiles,
    name: Annotated[str, Form(max_length=_MAX_NAME_LENGTH, description="Default: from the first file.")] = "",
    answers: Annotated[str, Form(description="A JSON object, from each question's key to an answer.")] = "{}",
    wait: WaitSeconds = MAX_WAIT_SECONDS,
) -> Status:
    """Upload files and create a tradition. On 201, `tradition` is its key; on 202, poll `url`.

    Check `warnings` and `questions`, which describe how the files were interpreted.
    """
    parsed_answers = parse_json(answers, "answers")
    if not (
        isinstance(parsed_answers, dict) and all(isinstance(item, str) for item in parsed_answers.values())
    ):
        raise InputError('Write an object such as {"question": "answer"}.', place="answers")
    with transaction.atomic():
        upload = uploads.register_upload(get_authenticated_user(request), uploads.read_uploaded_files(files))
        if parsed_answers:
            uploads.reparse_upload(upload, parsed_answers)
        uploads.confirm_upload(upload, name.strip() or uploads.get_default_name(upload))
    upload_status = _poll_upload(request, upload.key, wait, response)
    if upload_status.state == State.FAILED:
        uploads.discard_uploads(models.Upload.objects.filter(pk=upload.pk))
        attempted_answers = (
            f"{question.key}={question.chosen} (of {', '.join(question.answers)})"
            for question in upload_status.questions
        )
        raise InputError(
            upload_status.error
            + (f" The answers tried: {'; '.join(attempted_answers)}." if upload_status.questions else "")
        )
    return Status(201 if upload_status.kept else 202, upload_status)


@router.post("/uploads", response={201: Upload})
def create_upload(
    request: HttpRequest, response: HttpResponse, files: UploadedFiles, wait: WaitSeconds = 0
) -> Upload:
    """Parse files for a preview. They become a tradition only when the upload is kept."""
    upload = uploads.register_upload(get_authenticated_user(request), uploads.read_uploaded_files(files))
    return _poll_upload(request, upload.key, wait, response)


@router.post("/traditions/{key}/uploads", response={201: Upload})
def upload_correction(
    request: HttpRequest, response: HttpResponse, key: str, files: UploadedFiles, wait: WaitSeconds = 0
) -> Upload:
    """Compare a corrected collation with the current one. Keeping the upload creates the next revision."""
    tradition = get_tradition_for_user(request.user, key, models.Role.EDITOR)
    upload = uploads.register_upload(
        get_authenticated_user(request), uploads.read_uploaded_files(files), tradition
    )
    return _poll_upload(request, upload.key, wait, response)


@router.get("/uploads", response=Page[str])
def list_uploads(request: HttpRequest, offset: Offset = 0, limit: Limit = 100) -> Page[str]:
    """List the URLs of your uploads that are neither kept nor discarded."""
    keys = (
        get_authenticated_user(request)
        .uploads.filter(revision=None)
        .order_by("-pk")
        .values_list("key", flat=True)
    )
    return Page[str].from_rows(
        request,
        keys,
        offset,
        limit,
        lambda rows: [build_endpoint_url(request, "get_upload", key) for key in rows],
    )


@router.get("/uploads/{key}", response=Upload)
def get_upload(request: HttpRequest, response: HttpResponse, key: str, wait: WaitSeconds = 0) -> Upload:
    return _poll_upload(request, key, wait, response)


@router.delete("/uploads/{key}", response={204: None})
def discard_upload(request: HttpRequest, key: str) -> Status:
    uploads.discard_uploads(models.Upload.objects.filter(pk=_get_pending_upload(request, key).pk))
    return Status(204, None)


@router.put("/uploads/{key}/answers", response=Upload)
def answer_questions(
    request: HttpRequest, response: HttpResponse, key: str, body: Answers, wait: WaitSeconds = 0
) -> Upload:
    """Parse the files again with these answers."""
    uploads.reparse_upload(_get_pending_upload(request, key), body.answers)
    return _poll_upload(request, key, wait, response)


@router.post("/uploads/{key}/keep", response=Upload)
def keep_upload(
    request: HttpRequest, response: HttpResponse, key: str, body: Keeping, wait: WaitSeconds = 0
) -> Upload:
    """Store the files as the preview shows them."""
    upload = _get_pending_upload(request, key)
    if not upload.job.is_done:
        raise ConflictError(f"An upload can be kept only when its job is done, but it is {upload.job.state}.")
    uploads.confirm_upload(upload, body.name.strip() or uploads.get_default_name(upload))
    return _poll_upload(request, key, wait, response)
