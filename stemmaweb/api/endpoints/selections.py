"""Endpoints for saved selections and exports."""

from typing import TYPE_CHECKING, Literal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router, Status
from pydantic import Field

from analysis.errors import InputError
from analysis.formats.writer import FORMATS
from analysis.model.selection import Selection
from stemmaweb.api.authentication import PUBLIC_ENDPOINT_OPTIONS
from stemmaweb.api.endpoints.traditions import RevisionParameter
from stemmaweb.api.requests import PositiveInteger, RequestSchema
from stemmaweb.api.responses import (
    PUBLIC_FILE_ENDPOINT_OPTIONS,
    JobResponse,
    ResponseSchema,
    WaitSeconds,
    build_endpoint_url,
    fetch_with_long_poll,
    require_job_done,
    serialize_job,
)
from stemmaweb.core.downloads import build_download_response
from stemmaweb.exports.services import build_export_filename, get_export_or_404, start_export
from stemmaweb.traditions import models
from stemmaweb.traditions.access import get_requested_revision, get_tradition_for_user
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.preview import summarize_selection
from stemmaweb.traditions.revisions import lock_tradition
from stemmaweb.traditions.selection_form import NameForm

router = Router(tags=["Selections and exports"])

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[tuple(FORMATS)]


class NamedSelection(RequestSchema):
    name: str = Field(min_length=1, max_length=100)
    settings: Selection
    """Omitted settings take their defaults."""


class SavedSelection(ResponseSchema):
    id: int
    name: str
    settings: Selection


class SelectionWithEffect(SavedSelection):
    effect: dict[str, int | str]
    """The current numbers of selected witnesses and units, or `error` if the selection is now invalid."""


class SelectionRequest(RequestSchema):
    selection_id: PositiveInteger | None = None
    """The id of a saved selection. Default: the whole collation."""
    selection: Selection | None = None
    """Settings for this request only, as an alternative to `selection_id`."""

    def get_named_selection(self, tradition: models.Tradition) -> tuple[str, Selection | None]:
        """Return (name, selection). The name is empty unless `selection_id` refers to a saved selection."""
        if self.selection_id is None:
            return "", self.selection
        if self.selection is not None:
            raise InputError("Give either selection_id or selection, not both.")
        if saved_selection := tradition.selections.filter(pk=self.selection_id).first():
            return saved_selection.name, saved_selection.selection
        raise InputError(f"This tradition has no selection with the id {self.selection_id}.")


class ExportWanted(SelectionRequest):
    format: FormatName


class Export(JobResponse):
    file: str | None
    """The file's URL, once the job is done. It is kept for a day, or until 20 later exports are done."""


def _serialize_selection(saved_selection: models.SavedSelection) -> SavedSelection:
    return SavedSelection(
        id=saved_selection.pk, name=saved_selection.name, settings=saved_selection.selection
    )


def _save_selection(saved_selection: models.SavedSelection, body: NamedSelection) -> SelectionWithEffect:
    effect = summarize_selection(
        load_collation(saved_selection.tradition.get_current_revision()), body.settings
    )
    if "error" in effect:
        raise InputError(effect["error"])
    with lock_tradition(saved_selection.tradition):
        name_form = NameForm({"name": body.name}, instance=saved_selection)
        if not name_form.is_valid():
            raise InputError(str(name_form.errors["name"][0]), place="name")
        saved_selection.values = body.settings.model_dump(mode="json")
        saved_selection.save()
    return SelectionWithEffect(**dict(_serialize_selection(saved_selection)), effect=effect)


@router.get("/traditions/{key}/selections", response=list[SavedSelection], **PUBLIC_ENDPOINT_OPTIONS)
def list_selections(request: HttpRequest, key: str) -> list[SavedSelection]:
    return [*map(_serialize_selection, get_tradition_for_user(request.user, key).selections.all())]


@router.post("/traditions/{key}/selections", response={201: SelectionWithEffect})
def create_selection(request: HttpRequest, key: str, body: NamedSelection) -> SelectionWithEffect:
    return _save_selection(
        models.SavedSelection(tradition=get_tradition_for_user(request.user, key, models.Role.EDITOR)), body
    )


@router.get(
    "/traditions/{key}/selections/{selection}", response=SelectionWithEffect, **PUBLIC_ENDPOINT_OPTIONS
)
def get_selection(request: HttpRequest, key: str, selection: PositiveInteger) -> SelectionWithEffect:
    tradition = get_tradition_for_user(request.user, key)
    saved_selection = get_object_or_404(tradition.selections, pk=selection)
    effect = summarize_selection(load_collation(tradition.get_current_revision()), saved_selection.selection)
    return SelectionWithEffect(**dict(_serialize_selection(saved_selection)), effect=effect)


@router.put("/traditions/{key}/selections/{selection}", response=SelectionWithEffect)
def replace_selection(
    request: HttpRequest, key: str, selection: PositiveInteger, body: NamedSelection
) -> SelectionWithEffect:
    """Replace a saved selection. Existing runs keep their original settings."""
    tradition = get_tradition_for_user(request.user, key, models.Role.EDITOR)
    return _save_selection(get_object_or_404(tradition.selections, pk=selection), body)


@router.delete("/traditions/{key}/selections/{selection}", response={204: None})
def delete_selection(request: HttpRequest, key: str, selection: PositiveInteger) -> Status:
    get_object_or_404(
        get_tradition_for_user(request.user, key, models.Role.EDITOR).selections, pk=selection
    ).delete()
    return Status(204, None)


@router.post("/traditions/{key}/exports", response={201: Export}, **PUBLIC_ENDPOINT_OPTIONS)
def create_export(
    request: HttpRequest,
    response: HttpResponse,
    key: str,
    body: ExportWanted,
    revision: RevisionParameter = None,
    wait: WaitSeconds = 0,
) -> Export:
    """Export the collation for another program. TEI without a selection is lossless."""
    requested_revision = get_requested_revision(request, key)
    owner = request.user if request.user.is_authenticated else None
    export = start_export(
        requested_revision, body.format, body.get_named_selection(requested_revision.tradition)[1], owner
    )
    return get_export(request, response, key, export.key, wait)


@router.get("/traditions/{key}/exports/{export}", response=Export, **PUBLIC_ENDPOINT_OPTIONS)
def get_export(
    request: HttpRequest, response: HttpResponse, key: str, export: str, wait: WaitSeconds = 0
) -> Export:
    job = fetch_with_long_poll(lambda: get_export_or_404(request.user, key, export), wait, response).job
    return Export(
        **serialize_job(job, build_endpoint_url(request, "get_export", key, export)),
        file=build_endpoint_url(request, "fetch_export", key, export) if job.is_done else None,
    )


@router.get("/traditions/{key}/exports/{export}/file", **PUBLIC_FILE_ENDPOINT_OPTIONS)
def fetch_export(request: HttpRequest, key: str, export: str) -> HttpResponse:
    finished_export = require_job_done(get_export_or_404(request.user, key, export))
    return build_download_response(
        bytes(finished_export.content or b""),
        build_export_filename(finished_export.revision, finished_export.format),
    )
