"""Response schemas and helpers shared by the endpoints: pagination and job status."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from ninja import Query
from ninja.renderers import JSONRenderer
from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from stemmaweb.api.authentication import PUBLIC_ENDPOINT_OPTIONS
from stemmaweb.api.requests import MAX_JSON_INTEGER
from stemmaweb.core.urls import build_query_string
from stemmaweb.exports.models import Export
from stemmaweb.jobs.long_polling import wait_for_job
from stemmaweb.jobs.models import Job, State
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.local_stemmata.persistence import ConflictError
from stemmaweb.runs.models import Run
from stemmaweb.traditions.models import Upload

MAX_WAIT_SECONDS = 30

Offset = Annotated[int, Query(ge=0, le=MAX_JSON_INTEGER, description="How many items to skip.")]
Limit = Annotated[int, Query(ge=1, le=1000, description="The maximum number of items to return.")]
WaitSeconds = Annotated[
    int, Query(ge=0, le=MAX_WAIT_SECONDS, description="The maximum wait for the job, in seconds.")
]
_FILE_RESPONSE_SPEC = {"description": "The file.", "content": {"*/*": {}}}
PUBLIC_FILE_ENDPOINT_OPTIONS = PUBLIC_ENDPOINT_OPTIONS | {
    "openapi_extra": PUBLIC_ENDPOINT_OPTIONS["openapi_extra"] | {"responses": {200: _FILE_RESPONSE_SPEC}}
}


def to_plain_json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null")


class ApiRenderer(JSONRenderer):
    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return to_plain_json(data)


class ResponseSchema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page[T](ResponseSchema):
    count: int
    """The total number of items on all pages."""
    next: str | None
    """The URL of the next page."""
    items: list[T]

    @classmethod
    def from_rows(
        cls,
        request: HttpRequest,
        rows: QuerySet | Sequence[Any],
        offset: int,
        limit: int,
        serialize_rows: Callable[[Any], Sequence[T]],
        fixed_query_parameters: Mapping[str, int] | None = None,
        **fields: Any,
    ) -> Self:
        """Build the page for `rows[offset : offset + limit]`.

        Args:
            serialize_rows: Converts that slice to `items`.
            fixed_query_parameters: Added to the URL of the next page.
            fields: Values for the additional fields of a subclass.
        """
        total_count = rows.count() if isinstance(rows, QuerySet) else len(rows)
        query = build_query_string(
            request.GET, **{**(fixed_query_parameters or {}), "offset": offset + limit}
        )
        next_url = request.build_absolute_uri(query) if offset + limit < total_count else None
        return cls(
            count=total_count,
            next=next_url,
            items=list(serialize_rows(rows[offset : offset + limit])),
            **fields,
        )


def build_endpoint_url(request: HttpRequest, endpoint_name: str, *args: object) -> str:
    return request.build_absolute_uri(reverse(f"api:{endpoint_name}", "stemmaweb.api.application", args))


class JobResponse(ResponseSchema):
    url: str
    """Poll this URL, with `wait`, until `finished` is true."""
    state: Literal["waiting", "running", "done", "failed", "cancelled"]
    finished: bool
    """Whether the job is done, failed or cancelled."""
    progress: float
    """From 0 to 1."""
    best: float | None
    """The best score so far, while a search runs."""
    note: str
    error: str
    """The error message, if the job failed."""
    may_retry: bool


def serialize_job(job: Job, url: str) -> dict[str, Any]:
    progress = compute_job_progress(job) if job.is_active else None
    return {
        "url": url,
        "state": job.state,
        "finished": not job.is_active,
        "progress": progress.fraction if progress else float(job.is_done),
        "best": progress and progress.best_score,
        "note": progress.note if progress else "",
        "error": job.error,
        "may_retry": job.may_retry and job.state in (State.FAILED, State.CANCELLED),
    }


def require_job_done[JobModelT: (Export, Run, Upload)](instance: JobModelT) -> JobModelT:
    if not instance.job.is_done:
        raise ConflictError(
            f"There is no result: the job's state is “{instance.job.state}”. {instance.job.error}".strip()
        )
    return instance


def fetch_with_long_poll[JobModelT: (Export, Run, Upload)](
    fetch_instance: Callable[[], JobModelT], timeout_seconds: int, response: HttpResponse
) -> JobModelT:
    """Return `fetch_instance()`, after waiting up to `timeout_seconds` for its job to end.

    `fetch_instance` must check access; it is called again after the wait. If the job is still active,
    Retry-After is set on `response`.
    """
    instance = fetch_instance()
    if timeout_seconds and instance.job.is_active:
        wait_for_job(instance.job_id, timeout_seconds)
        instance = fetch_instance()
    if instance.job.is_active:
        response.headers["Retry-After"] = "1"
    return instance
