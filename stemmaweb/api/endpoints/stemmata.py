"""Endpoints that change a local stemma, directly or through a proposal."""

from datetime import datetime
from typing import Annotated, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from analysis.coherence import editing
from analysis.coherence.editing import MAX_CONNECTIVITY, MAX_NOTE_LENGTH, Edit, Passage
from analysis.errors import InputError
from analysis.recollation.differences import find_passage
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.api.endpoints.traditions import (
    Stemma,
    UnitKey,
    VariationUnit,
    get_unit_index_or_404,
    serialize_units,
)
from stemmaweb.api.requests import PositiveInteger, RequestSchema
from stemmaweb.api.responses import Limit, Offset, Page, ResponseSchema, build_endpoint_url
from stemmaweb.local_stemmata.edit_session import EditSession
from stemmaweb.local_stemmata.persistence import ConflictError, save_passages
from stemmaweb.reviews import models, proposals
from stemmaweb.traditions.access import get_member_tradition, get_revision_by_number, get_tradition_for_user
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role, Tradition

router = Router(tags=["Local stemmata and proposals"])

_MAX_SPLITS = 100


class Split(RequestSchema):
    reading: str
    witnesses: list[str]
    """These witnesses move to a copy of the reading, such as b2 for b, whose source is unknown."""


class Change(RequestSchema):
    """The fields are applied in this order. Omitted fields change nothing."""

    base_revision: PositiveInteger
    """The revision in which you read the unit."""
    clear: bool = False
    """Remove the assessment, but keep the note."""
    join: list[str] = Field([], max_length=_MAX_SPLITS)
    """Split readings to merge back into their original readings."""
    split: list[Split] = Field([], max_length=_MAX_SPLITS)
    sources: dict[str, list[str]] = {}
    """For each reading to change, the complete list of its source readings."""
    initial: str | None = None
    """The reading of the initial text. Null leaves the unit without one."""
    connectivity: int | None = Field(None, ge=1, le=MAX_CONNECTIVITY)
    note: str = Field("", max_length=MAX_NOTE_LENGTH)
    reason: str = ""
    """Recorded in the history. Required for a proposal."""


class Comment(RequestSchema):
    text: str


class Decision(RequestSchema):
    action: Literal["approve", "object", "accept", "reject", "withdraw"]
    """Reviewers approve or object, editors accept or reject, and the author withdraws."""
    text: str = ""
    """Required for `object`."""
    base_revision: PositiveInteger | None = None
    """Required for `accept`: the revision in which you read the proposal."""


class Proposal(ResponseSchema):
    id: int
    url: str
    unit: str
    number: int
    """The sequence number within the unit, as shown on the site."""
    state: models.Proposal.State
    author: str
    created_at: datetime
    base_revision: int
    reason: str
    stemma: Stemma
    """The proposed stemma, with the reading labels of `base_revision`."""
    splits: dict[str, list[str]]
    """The witnesses of each split reading in the proposed stemma."""


class Remark(ResponseSchema):
    kind: models.Remark.Kind
    author: str
    created_at: datetime
    text: str


class ProposalInFull(Proposal):
    revision: int
    """The number of the tradition's current revision."""
    changes: list[str] | None
    """The changes that accepting would make now. Null if the proposal is closed or no longer applies."""
    doubts: list[str]
    """Changes to the unit since the proposal was made."""
    approving: list[str]
    objecting: list[str]
    remarks: list[Remark]


def _build_edit_session(tradition: Tradition, key: str, change: Change) -> EditSession:
    """Convert `change` to the edits that the passage page would make to the unit with this `key`."""
    current_revision, provided_fields = tradition.get_current_revision(), change.model_fields_set
    get_unit_index_or_404(load_collation(current_revision), key)
    edit_session = EditSession.from_edits(
        key, get_revision_by_number(tradition, change.base_revision), current_revision, ()
    )
    edits = [Edit(action="clear")] * change.clear
    edits += [Edit(action="join", reading=label) for label in change.join]
    edits += [
        Edit(action="split", reading=split.reading, names=tuple(split.witnesses)) for split in change.split
    ]
    edits += _build_arc_edits(editing.apply_edits(edit_session.base_passage, edits), change)
    if "connectivity" in provided_fields:
        edits.append(Edit(action="connectivity", connectivity=change.connectivity))
    if "note" in provided_fields:
        edits.append(Edit(action="note", note=change.note))
    return EditSession(key, edit_session.revision, tuple(edits))


def _build_arc_edits(passage: Passage, change: Change) -> list[Edit]:
    current_stemma = Stemma.from_unit(passage.unit)
    if change.initial is not None and change.sources.get(change.initial):
        raise InputError(f"{change.initial} cannot both be the initial reading and have a source.")
    changed_sources = {
        label: new_sources
        for label, new_sources in change.sources.items()
        if new_sources != current_stemma.sources.get(label)
    }
    # Remove arcs before adding any, so that reversing an arc creates no intermediate cycle.
    edits = [
        Edit(
            action="sources",
            reading=label,
            names=tuple(set(new_sources) & set(current_stemma.sources.get(label, ()))),
        )
        for label, new_sources in changed_sources.items()
    ]
    if "initial" in change.model_fields_set and change.initial != current_stemma.initial:
        action: Literal["initial", "sources"] = "sources" if change.initial is None else "initial"
        edits.append(
            Edit(
                action=action,
                reading=str(current_stemma.initial if change.initial is None else change.initial),
            )
        )
    return edits + [
        Edit(action="sources", reading=label, names=tuple(new_sources))
        for label, new_sources in changed_sources.items()
        if new_sources
    ]


def _serialize_proposal(request: HttpRequest, proposal: models.Proposal) -> Proposal:
    proposed_passage = proposal.proposed_passage
    return Proposal(
        id=proposal.pk,
        url=build_endpoint_url(request, "get_proposal", proposal.tradition.key, proposal.pk),
        unit=proposal.key,
        number=proposal.number,
        state=models.Proposal.State(proposal.state),
        author=proposal.author.username,
        created_at=proposal.created_at,
        base_revision=proposal.seen,
        reason=proposal.reason,
        stemma=Stemma.from_unit(proposed_passage.unit),
        splits={
            reading.label: proposed_passage.list_witnesses(reading.label)
            for reading in proposed_passage.unit.readings
            if editing.is_split(reading)
        },
    )


def _get_proposal_or_404(request: HttpRequest, key: str, pk: int, required_role: Role) -> models.Proposal:
    return get_object_or_404(get_member_tradition(request, key, required_role).proposals, pk=pk)


@router.patch("/traditions/{key}/stemma", response=VariationUnit)
def change_stemma(request: HttpRequest, key: str, unit: UnitKey, body: Change) -> VariationUnit:
    """Change a unit's local stemma. Requires the editor role. Creates a revision unless nothing differs.

    Returns 409 if this unit has changed since `base_revision`; changes to other units do not conflict.
    """
    tradition = get_tradition_for_user(request.user, key, Role.EDITOR)
    edit_session = _build_edit_session(tradition, unit, body)
    if edit_session.revision.number != tradition.head:
        raise ConflictError(
            f"{edit_session.base_passage.unit.name} has been changed since revision {body.base_revision}, "
            f"so nothing was saved. Read it again in revision {tradition.head}."
        )
    changes = [(edit_session.base_passage, edit_session.passage)]
    saved_revision = (
        save_passages(tradition, get_authenticated_user(request), changes, reason=body.reason)
        or edit_session.revision
    )
    return serialize_units(saved_revision, [load_collation(saved_revision).row_by_key[unit]])[0]


@router.get("/traditions/{key}/proposals", response=Page[Proposal])
def list_proposals(
    request: HttpRequest,
    key: str,
    state: models.Proposal.State | None = None,
    unit: Annotated[str | None, Query(description="Only those for the unit with this key.")] = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> Page[Proposal]:
    """List proposals, oldest first. For members only."""
    filters = {name: value for name, value in (("state", state), ("key", unit)) if value is not None}
    queryset = get_member_tradition(request, key).proposals.filter(**filters).select_related("author")
    return Page[Proposal].from_rows(
        request,
        queryset,
        offset,
        limit,
        lambda rows: [_serialize_proposal(request, proposal) for proposal in rows],
    )


@router.post("/traditions/{key}/proposals", response={201: ProposalInFull})
def create_proposal(request: HttpRequest, key: str, unit: UnitKey, body: Change) -> ProposalInFull:
    """Propose a change. Requires the reviewer role or higher. An empty change proposes the current stemma."""
    tradition = get_member_tradition(request, key, Role.REVIEWER)
    edit_session = _build_edit_session(tradition, unit, body)
    if edit_session.is_empty:
        raise InputError("There is nothing to propose. Give `initial` or `sources`.")
    new_proposal = proposals.create_proposal(
        tradition,
        get_authenticated_user(request),
        edit_session.revision.number,
        edit_session.passage,
        body.reason,
    )
    return get_proposal(request, key, new_proposal.pk)


@router.get("/traditions/{key}/proposals/{proposal}", response=ProposalInFull)
def get_proposal(request: HttpRequest, key: str, proposal: PositiveInteger) -> ProposalInFull:
    stored_proposal = _get_proposal_or_404(request, key, proposal, Role.READER)
    tradition, changes, warnings = stored_proposal.tradition, None, []
    if stored_proposal.state == models.Proposal.State.OPEN:
        current_passage = find_passage(load_collation(tradition.get_current_revision()), stored_proposal.key)
        proposal_status = proposals.compute_applicability(stored_proposal, current_passage)
        changes = (
            editing.describe_assessment_changes(current_passage, proposal_status.passage)
            if current_passage and proposal_status.passage
            else None
        )
        warnings = proposal_status.intervening_changes + proposal_status.recheck_reasons
    votes = proposals.collect_open_votes(tradition)[stored_proposal.pk]
    return ProposalInFull(
        **dict(_serialize_proposal(request, stored_proposal)),
        approving=votes.approvers,
        objecting=votes.objectors,
        revision=tradition.head,
        changes=changes,
        doubts=warnings,
        remarks=[
            Remark(
                kind=models.Remark.Kind(remark.kind),
                author=remark.author.username,
                created_at=remark.created_at,
                text=remark.text,
            )
            for remark in stored_proposal.remarks.select_related("author")
        ],
    )


@router.post("/traditions/{key}/proposals/{proposal}/comments", response={201: ProposalInFull})
def comment_on_proposal(
    request: HttpRequest, key: str, proposal: PositiveInteger, body: Comment
) -> ProposalInFull:
    stored_proposal = _get_proposal_or_404(request, key, proposal, Role.REVIEWER)
    proposals.add_comment(
        stored_proposal.tradition,
        get_authenticated_user(request),
        stored_proposal.key,
        body.text,
        stored_proposal,
    )
    return get_proposal(request, key, proposal)


@router.post("/traditions/{key}/proposals/{proposal}/decisions", response=ProposalInFull)
def decide_on_proposal(
    request: HttpRequest, key: str, proposal: PositiveInteger, body: Decision
) -> ProposalInFull:
    """Record a decision. Accepting needs the required approvals, and makes the proposal the agreed stemma."""
    stored_proposal = _get_proposal_or_404(request, key, proposal, Role.REVIEWER)
    if body.action == "accept" and body.base_revision is None:
        raise InputError(
            "To accept, give the revision in which you read the proposal.", place="base_revision"
        )
    proposals.apply_proposal_action(
        stored_proposal, get_authenticated_user(request), body.action, body.base_revision or 0, body.text
    )
    return get_proposal(request, key, proposal)
