"""Endpoints for traditions and the contents of their revisions."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from django.http import HttpRequest
from ninja import Query, Router, Status
from ninja.errors import HttpError

from analysis.coherence.editing import build_working_stemma, list_sources
from analysis.errors import InputError
from analysis.model.apparatus import build_entries, find_unit_row, sort_columns_by_siglum
from analysis.model.collation import Collation, Unit
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.api.authentication import PUBLIC_ENDPOINT_OPTIONS
from stemmaweb.api.requests import PositiveInteger
from stemmaweb.api.responses import Limit, Offset, Page, ResponseSchema, build_endpoint_url
from stemmaweb.teams import deletion
from stemmaweb.traditions import models
from stemmaweb.traditions.access import get_requested_revision, get_tradition_for_user, list_current_revisions
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.review_policy import get_required_approvals

router = Router(tags=["Traditions"])

# Declared for validation and OpenAPI. `get_requested_revision` reads the value from the request.
RevisionParameter = Annotated[PositiveInteger | None, Query(description="Default: the current revision.")]
UnitKey = Annotated[str, Query(description="The key of a variation unit.")]


class Tradition(ResponseSchema):
    key: str
    name: str
    url: str
    page: str
    """The URL of the tradition's web page."""
    revision: int
    """The number of the current revision."""
    kind: str
    """`text` or `languages`."""
    simulated: bool
    published: bool
    witnesses: int
    units: int
    changed_at: datetime


class TraditionInFull(Tradition):
    role: str | None
    """Your role: reader, reviewer, editor or owner. Null if you are not a member."""
    approvals_needed: int | None
    """If above 0, local stemmata change only through proposals. Null if you are not a member."""


class Revision(ResponseSchema):
    number: int
    created_at: datetime
    author: str | None
    """Null unless you are a member, as is `summary`."""
    summary: str | None
    witnesses: int
    units: int


class Witness(ResponseSchema):
    siglum: str
    manuscript: str
    """Empty for a main text, as is `hand`."""
    hand: str
    layer: bool
    """Whether this is a hand that the file does not list as a separate witness."""
    declared: bool
    not_before: int | None
    not_after: int | None
    note: str
    extant: int
    """The number of units at which the witness has a reading."""


class Reading(ResponseSchema):
    label: str
    text: str | None
    """Empty for an omission; null where the file gives only a code."""
    types: list[str]
    parent: str | None
    """The reading of which it is a subreading, or from which it was split."""
    candidates: list[str]
    """For an ambiguous reading, the readings that it may represent."""
    witnesses: list[str]


class Stemma(ResponseSchema):
    assessed: bool
    """If false, `sources` contains only the arcs that the collation implies, as for subreadings."""
    initial: str | None
    sources: dict[str, list[str]]
    """The source readings of each reading. A reading without any is initial or of unknown source."""
    connectivity: int | None
    note: str

    @classmethod
    def from_unit(cls, unit: Unit) -> Stemma:
        stemma = build_working_stemma(unit)
        return cls(
            assessed=unit.assessment is not None,
            initial=stemma.initial,
            sources={label: list_sources(stemma, label) for label in stemma.nodes},
            connectivity=stemma.connectivity,
            note=stemma.note,
        )


class VariationUnit(ResponseSchema):
    key: str
    """Unique, and preserved when the collation is uploaded again."""
    name: str
    revision: int
    lemma: str | None
    section: str
    types: list[str]
    weight: float
    note: str
    readings: list[Reading]
    missing: dict[str, list[str]]
    """The witnesses without a reading, by reason."""
    stemma: Stemma


def _serialize_tradition(request: HttpRequest, current_revision: models.Revision) -> Tradition:
    tradition = current_revision.tradition
    return Tradition(
        key=tradition.key,
        name=tradition.name,
        url=build_endpoint_url(request, "get_tradition", tradition.key),
        page=request.build_absolute_uri(tradition.get_absolute_url()),
        revision=current_revision.number,
        kind=current_revision.kind,
        simulated=current_revision.simulated,
        published=tradition.published,
        witnesses=current_revision.witness_count,
        units=current_revision.unit_count,
        changed_at=current_revision.created_at,
    )


def serialize_units(revision: models.Revision, unit_indices: Iterable[int]) -> list[VariationUnit]:
    return [
        VariationUnit(
            **entry.unit._asdict()
            | {
                "revision": revision.number,
                "readings": [
                    attestation.reading._asdict() | {"witnesses": attestation.sigla}
                    for attestation in entry.readings + entry.ambiguous
                ],
                "missing": {reason.label: sigla for reason, sigla in entry.missing},
                "stemma": Stemma.from_unit(entry.unit),
            }
        )
        for entry in build_entries(load_collation(revision), unit_indices)
    ]


def get_unit_index_or_404(collation: Collation, key: str) -> int:
    try:
        return find_unit_row(collation, key)
    except InputError as error:
        raise HttpError(404, str(error)) from None


@router.get("/traditions", response=Page[Tradition])
def list_traditions(request: HttpRequest, offset: Offset = 0, limit: Limit = 100) -> Page[Tradition]:
    """List the traditions of which you are a member, most recently changed first."""
    current_revisions = list_current_revisions(get_authenticated_user(request))
    return Page[Tradition].from_rows(
        request,
        current_revisions,
        offset,
        limit,
        lambda rows: [_serialize_tradition(request, revision) for revision in rows],
    )


@router.get("/traditions/{key}", response=TraditionInFull, **PUBLIC_ENDPOINT_OPTIONS)
def get_tradition(request: HttpRequest, key: str) -> TraditionInFull:
    tradition = get_tradition_for_user(request.user, key)
    membership = tradition.memberships.filter(user_id=request.user.pk or 0).first()
    return TraditionInFull(
        **dict(_serialize_tradition(request, tradition.get_current_revision())),
        role=membership.get_role_display().lower() if membership else None,
        approvals_needed=get_required_approvals(tradition) if membership else None,
    )


@router.delete("/traditions/{key}", response={204: None})
def delete_tradition(request: HttpRequest, key: str) -> Status:
    """Delete a tradition. Requires the owner role. It can be restored on the site for 30 days."""
    deletion.soft_delete_tradition(get_tradition_for_user(request.user, key, models.Role.OWNER))
    return Status(204, None)


@router.get("/traditions/{key}/revisions", response=Page[Revision], **PUBLIC_ENDPOINT_OPTIONS)
def list_revisions(request: HttpRequest, key: str, offset: Offset = 0, limit: Limit = 100) -> Page[Revision]:
    """List the tradition's revisions, newest first."""
    tradition = get_tradition_for_user(request.user, key)
    is_member = tradition.permissions.can_view_team

    def serialize_revision(revision: models.Revision) -> Revision:
        return Revision(
            number=revision.number,
            created_at=revision.created_at,
            author=revision.author.username if is_member and revision.author else None,
            summary=revision.summary if is_member else None,
            witnesses=revision.witness_count,
            units=revision.unit_count,
        )

    revisions = tradition.revisions.select_related("author").order_by("-number")
    return Page[Revision].from_rows(
        request, revisions, offset, limit, lambda rows: [*map(serialize_revision, rows)]
    )


@router.get("/traditions/{key}/witnesses", response=list[Witness], **PUBLIC_ENDPOINT_OPTIONS)
def list_witnesses(request: HttpRequest, key: str, revision: RevisionParameter = None) -> list[Witness]:
    """List all witnesses, including correctors, in their customary order."""
    collation = load_collation(get_requested_revision(request, key))
    extant_counts = (collation.cells >= 0).sum(axis=0).tolist()
    return [
        Witness(**collation.witnesses[witness_index]._asdict(), extant=extant_counts[witness_index])
        for witness_index in sort_columns_by_siglum(collation)
    ]


@router.get("/traditions/{key}/units", response=Page[VariationUnit], **PUBLIC_ENDPOINT_OPTIONS)
def list_units(
    request: HttpRequest, key: str, revision: RevisionParameter = None, offset: Offset = 0, limit: Limit = 100
) -> Page[VariationUnit]:
    """List the units in text order, with readings and local stemmata. `next` is pinned to one revision."""
    requested_revision = get_requested_revision(request, key)
    unit_indices = range(requested_revision.unit_count)
    return Page[VariationUnit].from_rows(
        request,
        unit_indices,
        offset,
        limit,
        lambda page_indices: serialize_units(requested_revision, page_indices),
        {"revision": requested_revision.number},
    )


@router.get("/traditions/{key}/unit", response=VariationUnit, **PUBLIC_ENDPOINT_OPTIONS)
def get_unit(
    request: HttpRequest, key: str, unit: UnitKey, revision: RevisionParameter = None
) -> VariationUnit:
    requested_revision = get_requested_revision(request, key)
    return serialize_units(
        requested_revision, [get_unit_index_or_404(load_collation(requested_revision), unit)]
    )[0]
