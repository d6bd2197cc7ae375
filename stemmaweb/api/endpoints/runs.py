"""Endpoints for analyses, runs and results."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from ninja import Query, Router
from pydantic import Field, ValidationError

from analysis.errors import InputError
from analysis.framework import declaration
from analysis.framework.registry import ANALYSIS_MODULES, MAX_SEED, find_analysis
from analysis.model.selection import Selection
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.api.authentication import PUBLIC_ENDPOINT_OPTIONS
from stemmaweb.api.endpoints.selections import SelectionRequest
from stemmaweb.api.endpoints.traditions import RevisionParameter
from stemmaweb.api.errors import build_error_response, format_validation_errors
from stemmaweb.api.requests import allow_any_query_parameters
from stemmaweb.api.responses import (
    PUBLIC_FILE_ENDPOINT_OPTIONS,
    JobResponse,
    Limit,
    Offset,
    Page,
    ResponseSchema,
    WaitSeconds,
    build_endpoint_url,
    fetch_with_long_poll,
    require_job_done,
    serialize_job,
    to_plain_json,
)
from stemmaweb.core.cache import memoize
from stemmaweb.core.compression import decompress_zlib
from stemmaweb.jobs import queue
from stemmaweb.runs import models, services
from stemmaweb.runs.citations import build_run_citation, format_methods_paragraph
from stemmaweb.runs.file_responses import send_bundle, send_result_file
from stemmaweb.runs.files import BUNDLE_FILENAME
from stemmaweb.runs.presenters import get_downloads
from stemmaweb.traditions.access import get_requested_revision, get_tradition_for_user
from stemmaweb.traditions.models import Role

router = Router(tags=["Analyses"])

if TYPE_CHECKING:
    AnalysisName = str
else:
    AnalysisName = Literal[tuple(ANALYSIS_MODULES)]


class Analysis(ResponseSchema):
    name: str
    title: str
    purpose: str
    seeded: bool
    """Whether the seed affects the result."""
    parameters: dict[str, Any]
    """A JSON Schema, with each parameter's meaning and default."""


class RunWanted(SelectionRequest):
    analysis: AnalysisName
    parameters: dict[str, Any] = {}
    """They must match the analysis's JSON Schema. Omitted parameters take their defaults."""
    seed: int = Field(1, ge=0, le=MAX_SEED)


class Run(JobResponse):
    key: str
    analysis: str
    tradition: str
    revision: int
    author: str | None
    """Null unless you are a member."""
    created_at: datetime
    permalink: str
    summary: str
    """What the result shows and what it does not."""


class Citation(ResponseSchema):
    text: str
    bibtex: str


class RunInFull(Run):
    selection_name: str
    selection: dict[str, Any]
    parameters: dict[str, Any]
    seed: int
    versions: dict[str, str]
    result: str | None = None
    """The URL of the result. This and the following fields are set once the run is done."""
    methods: str | None = None
    """The methods paragraph, ready for an article."""
    citation: Citation | None = None
    downloads: dict[str, str] = {}
    """The URL of each file, by filename."""


class Table(Page[list[Any]]):
    header: list[str]
    """The column names for the rows in `items`."""


def _serialize_analysis(name: str) -> Analysis:
    analysis = find_analysis(name)
    return Analysis(
        name=name,
        title=analysis.title,
        purpose=analysis.purpose,
        seeded=analysis.seeded,
        parameters=analysis.parameters.model_json_schema(),
    )


def _get_run_or_404(request: HttpRequest, key: str, required_role: Role = Role.READER) -> models.Run:
    # A share token grants access to one page, and must not reveal the tradition's key.
    if key.startswith(models.SHARE_TOKEN_PREFIX):
        raise Http404
    return services.get_run_or_404(request.user, key, required_role)


def _serialize_run(request: HttpRequest, run: models.Run, *, is_member: bool) -> Run:
    return Run(
        **serialize_job(run.job, build_endpoint_url(request, "get_run", run.key)),
        key=run.key,
        analysis=run.analysis_name,
        tradition=run.revision.tradition.key,
        revision=run.revision.number,
        author=run.author.username if is_member else None,
        created_at=run.created_at,
        permalink=request.build_absolute_uri(run.get_absolute_url()),
        summary=run.summary,
    )


@memoize(50, len, lambda run: (run.pk, run.key))
def _load_result_json(run: models.Run) -> bytes:
    if run.analysis.result.as_json is declaration.Result.as_json:
        return decompress_zlib(run.stored.content)
    return to_plain_json(services.load_result(run).as_json())


@router.get("/analyses", response=list[Analysis], **PUBLIC_ENDPOINT_OPTIONS)
def list_analyses(request: HttpRequest) -> list[Analysis]:
    return [*map(_serialize_analysis, ANALYSIS_MODULES)]


@router.get("/analyses/{name}", response=Analysis, **PUBLIC_ENDPOINT_OPTIONS)
def get_analysis(request: HttpRequest, name: AnalysisName) -> Analysis:
    return _serialize_analysis(name)


@router.get("/traditions/{key}/runs", response=Page[Run], **PUBLIC_ENDPOINT_OPTIONS)
def list_runs(request: HttpRequest, key: str, offset: Offset = 0, limit: Limit = 100) -> Page[Run]:
    """List the tradition's runs, newest first."""
    tradition = get_tradition_for_user(request.user, key)
    runs = models.Run.objects.filter(revision__tradition=tradition).order_by("-pk")
    return Page[Run].from_rows(
        request,
        runs.select_related("revision__tradition", "job", "author"),
        offset,
        limit,
        lambda rows: [
            _serialize_run(request, run, is_member=tradition.permissions.can_view_team) for run in rows
        ],
    )


@router.post("/traditions/{key}/runs", response={201: RunInFull})
def start_run(
    request: HttpRequest,
    response: HttpResponse,
    key: str,
    body: RunWanted,
    revision: RevisionParameter = None,
    wait: WaitSeconds = 0,
) -> RunInFull:
    """Start a run. Requires the reviewer role or higher. Poll `url` until `finished` is true."""
    requested_revision, analysis = (
        get_requested_revision(request, key, Role.REVIEWER),
        find_analysis(body.analysis),
    )
    try:
        parameters = analysis.parameters.model_validate(body.parameters)
    except ValidationError as error:
        raise InputError(format_validation_errors(error.errors(), "parameters")) from None
    selection_name, selection = body.get_named_selection(requested_revision.tradition)
    run = services.start_run(
        get_authenticated_user(request),
        requested_revision,
        analysis,
        parameters,
        selection or Selection(),
        selection_name=selection_name,
        seed=body.seed,
    )
    return get_run(request, response, run.key, wait)


@router.get("/runs/{key}", response=RunInFull, **PUBLIC_ENDPOINT_OPTIONS)
def get_run(request: HttpRequest, response: HttpResponse, key: str, wait: WaitSeconds = 0) -> RunInFull:
    run = fetch_with_long_poll(lambda: _get_run_or_404(request, key), wait, response)
    run_details = RunInFull(
        **dict(_serialize_run(request, run, is_member=run.revision.tradition.permissions.can_view_team)),
        selection_name=run.selection_name,
        selection=run.selection_values,
        parameters=run.parameter_values,
        seed=run.seed,
        versions=run.versions,
    )
    if run.job.is_done:
        run_details.result = build_endpoint_url(request, "get_result", key)
        run_details.methods = format_methods_paragraph(run)
        run_details.citation = Citation(**build_run_citation(run, run_details.permalink)._asdict())
        run_details.downloads = {
            name: build_endpoint_url(request, "download_result", key, name)
            for name in (*get_downloads(run), BUNDLE_FILENAME)
        }
    return run_details


@router.post("/runs/{key}/cancel", response=RunInFull)
def cancel_run(request: HttpRequest, response: HttpResponse, key: str) -> RunInFull:
    """Cancel a run. A finished run is not changed."""
    queue.cancel_job(_get_run_or_404(request, key, Role.REVIEWER).job_id)
    return get_run(request, response, key)


@router.post("/runs/{key}/retry", response=RunInFull)
def retry_run(request: HttpRequest, response: HttpResponse, key: str, wait: WaitSeconds = 0) -> RunInFull:
    """Resume a cancelled or failed run. Nothing changes unless `may_retry` is true."""
    queue.retry_job(_get_run_or_404(request, key, Role.REVIEWER).job_id)
    return get_run(request, response, key, wait)


@router.get("/runs/{key}/result", response=dict[str, Any], **PUBLIC_ENDPOINT_OPTIONS)
def get_result(request: HttpRequest, key: str) -> HttpResponse:
    """Return the result, as the analysis's command writes it with `--json`."""
    return HttpResponse(
        _load_result_json(require_job_done(_get_run_or_404(request, key))), content_type="application/json"
    )


@router.get("/runs/{key}/table", response=Table, **PUBLIC_ENDPOINT_OPTIONS)
def get_result_table(
    request: HttpRequest,
    key: str,
    offset: Offset = 0,
    limit: Annotated[
        int, Query(ge=1, le=100_000, description="The maximum number of rows to return.")
    ] = 10_000,
) -> Table:
    """Return the result's table, as the analysis's command writes it with `--csv`."""
    header, rows = services.load_result(require_job_done(_get_run_or_404(request, key))).to_table()
    return Table.from_rows(request, rows, offset, limit, list, header=header)


@router.get("/runs/{key}/downloads/{name}", **PUBLIC_FILE_ENDPOINT_OPTIONS)
@allow_any_query_parameters
def download_result(request: HttpRequest, key: str, name: str) -> HttpResponseBase:
    """Return a file in `downloads`. It accepts the result page's query parameters, such as a tree's root."""
    run = require_job_done(_get_run_or_404(request, key))
    file_response = (
        send_bundle(request, run) if name == BUNDLE_FILENAME else send_result_file(request, run, name)
    )
    if file_response.status_code == 409:
        return build_error_response(
            409,
            "The file is still being written. Retry the request.",
            **{"Retry-After": file_response["Retry-After"]},
        )
    return file_response
