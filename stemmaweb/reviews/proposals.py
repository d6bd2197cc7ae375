"""Proposal lifecycle. A stored proposal is immutable; it is mapped to the current readings for display."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.db.models import Max

from analysis.coherence.editing import Passage, describe_assessment_changes, replace_passages
from analysis.errors import InputError
from analysis.recollation.transfer import PassageTransfer, transfer_assessment
from stemmaweb.accounts.models import User
from stemmaweb.local_stemmata.persistence import ConflictError
from stemmaweb.reviews.audit_log import add_remark, clean_comment_text
from stemmaweb.reviews.models import PASSAGE_ADAPTER, Proposal, Remark
from stemmaweb.traditions.loader import load_passage
from stemmaweb.traditions.models import Role, Tradition
from stemmaweb.traditions.review_policy import get_required_approvals
from stemmaweb.traditions.revisions import check_storable, create_revision, lock_tradition

Kind, State = Remark.Kind, Proposal.State


class Votes(NamedTuple):
    """Usernames. Only the latest vote of each member who currently may review is counted."""

    approvers: list[str]
    objectors: list[str]


class Applicability(NamedTuple):
    """How a proposal relates to the current state of its passage."""

    # None if the proposal does not fit the current readings, or the unit has been removed.
    passage: Passage | None
    # Changes of the local stemma since the proposal was made.
    intervening_changes: list[str]
    # Changes of the readings since the proposal was made.
    recheck_reasons: list[str]


def collect_open_votes(tradition: Tradition) -> dict[int, Votes]:
    """Return the votes of each open proposal by proposal id."""
    reviewers = tradition.memberships.filter(role__gte=Role.REVIEWER).values("user")
    vote_remarks = Remark.objects.filter(
        proposal__in=tradition.proposals.filter(state=State.OPEN),
        kind__in=(Kind.APPROVE, Kind.OBJECT),
        author__in=reviewers,
    )
    latest_votes = {
        (pk, username): kind
        for pk, username, kind in vote_remarks.values_list("proposal", "author__username", "kind")
    }
    votes: dict[int, Votes] = defaultdict(lambda: Votes([], []))
    for (pk, username), kind in latest_votes.items():
        (votes[pk].approvers if kind == Kind.APPROVE else votes[pk].objectors).append(username)
    return votes


def compute_applicability(proposal: Proposal, current_passage: Passage | None) -> Applicability:
    base_passage = load_passage(proposal.tradition.revisions.get(number=proposal.seen), proposal.key)
    if current_passage is None:
        return Applicability(None, [], ["the collation no longer has this unit"])
    proposal_transfer = transfer_assessment(proposal.proposed_passage, current_passage)
    base_transfer = (
        transfer_assessment(base_passage, current_passage)
        if base_passage
        else PassageTransfer(current_passage, [])
    )
    return Applicability(
        proposal_transfer.passage if proposal_transfer.is_applicable else None,
        describe_assessment_changes(base_transfer.passage, current_passage),
        proposal_transfer.warnings,
    )


def create_proposal(
    tradition: Tradition, author: User, base_revision_number: int, proposed_passage: Passage, reason: str
) -> Proposal:
    if not clean_comment_text(reason):
        raise InputError("Give your reason, so that the others can weigh it.")
    check_storable(PASSAGE_ADAPTER.dump_json(proposed_passage).decode())
    with lock_tradition(tradition):
        created_proposals = bulk_create_proposals(
            tradition, author, base_revision_number, [proposed_passage], reason
        )
    if not created_proposals:
        raise ConflictError("This very stemma has been proposed already. Approve that proposal instead.")
    return created_proposals[0]


def bulk_create_proposals(
    tradition: Tradition, author: User, base_revision_number: int, passages: Iterable[Passage], reason: str
) -> list[Proposal]:
    """Create a proposal for each passage that is not already proposed. The caller must hold the lock."""
    existing_proposals = tradition.proposals.order_by()
    max_number_by_key = dict(existing_proposals.values_list("key").annotate(Max("number")))
    open_keys = set(existing_proposals.filter(state=State.OPEN).values_list("key", flat=True))
    proposals = Proposal.objects.bulk_create(
        Proposal(
            tradition=tradition,
            author=author,
            key=unit_key,
            number=max_number_by_key.get(unit_key, 0) + 1,
            seen=base_revision_number,
            passage=PASSAGE_ADAPTER.dump_python(passage, mode="json"),
            reason=clean_comment_text(reason),
        )
        for passage in passages
        if (unit_key := passage.unit.key) not in open_keys
        or not any(
            _is_duplicate_proposal(open_proposal, passage)
            for open_proposal in existing_proposals.filter(key=unit_key, state=State.OPEN)
        )
    )
    Remark.objects.bulk_create(
        Remark(
            tradition=tradition,
            author=author,
            key=proposal.key,
            kind=Kind.PROPOSE,
            proposal=proposal,
            text=proposal.reason,
        )
        for proposal in proposals
    )
    return proposals


def _is_duplicate_proposal(proposal: Proposal, passage: Passage) -> bool:
    transfer = transfer_assessment(proposal.proposed_passage, passage)
    return transfer.is_applicable and not describe_assessment_changes(transfer.passage, passage)


def _check_proposal_open(proposal: Proposal) -> None:
    proposal.refresh_from_db(fields=["state"])
    if proposal.state != State.OPEN:
        raise ConflictError(f"{proposal} has been {proposal.state} meanwhile.")


def cast_vote(proposal: Proposal, member: User, kind: str, text: str) -> None:
    if member == proposal.author:
        raise InputError("Your own proposal is for the others to judge. You can withdraw it.")
    if kind == Kind.OBJECT and not clean_comment_text(text):
        raise InputError("Say why you object.")
    with lock_tradition(proposal.tradition):
        _check_proposal_open(proposal)
        add_remark(proposal.tradition, member, proposal.key, kind, text, proposal)


def close_proposal(proposal: Proposal, member: User, kind: str, text: str) -> None:
    """Reject or withdraw `proposal`, according to `kind`."""
    with lock_tradition(proposal.tradition):
        _check_proposal_open(proposal)
        proposal.state = State.REJECTED if kind == Kind.REJECT else State.WITHDRAWN
        proposal.save(update_fields=["state"])
        add_remark(proposal.tradition, member, proposal.key, kind, text, proposal)


def load_unchanged_passage(tradition: Tradition, base_revision_number: int, unit_key: str) -> Passage | None:
    """Return the current passage. Raise ConflictError if it has changed since `base_revision_number`.

    The caller must hold the tradition's lock.
    """
    current_passage = load_passage(tradition.get_current_revision(), unit_key)
    base_revision = tradition.revisions.filter(number=base_revision_number).first()
    if base_revision is None or load_passage(base_revision, unit_key) != current_passage:
        raise ConflictError("This passage was changed while you were reading. Look at it again, then decide.")
    return current_passage


def accept_proposal(proposal: Proposal, editor: User, base_revision_number: int, text: str = "") -> None:
    """Store `proposal` as the agreed stemma, and supersede the unit's other open proposals."""
    tradition, unit_key = proposal.tradition, proposal.key
    with lock_tradition(tradition):
        _check_proposal_open(proposal)
        current_passage = load_unchanged_passage(tradition, base_revision_number, unit_key)
        proposed_passage = compute_applicability(proposal, current_passage).passage
        if current_passage is None or proposed_passage is None:
            raise InputError(f"{proposal} no longer fits the readings, so it cannot be accepted.")
        approvers = collect_open_votes(tradition)[proposal.pk].approvers
        if (missing_approvals := get_required_approvals(tradition) - len(approvers)) > 0:
            raise InputError(
                f"{proposal} needs {missing_approvals} more approval{'s' * (missing_approvals > 1)}."
            )
        add_remark(tradition, editor, unit_key, Kind.ACCEPT, text, proposal)
        if changes := describe_assessment_changes(current_passage, proposed_passage):
            approver_suffix = f", approved by {', '.join(approvers)}" if approvers else ""
            summary = (
                f"{proposed_passage.unit.name}: {'; '.join(changes)}. "
                f"Proposed by {proposal.author}{approver_suffix}: {proposal.reason}"
            )
            create_revision(
                tradition,
                editor,
                summary,
                lambda head_collation: replace_passages(head_collation, [proposed_passage]),
                is_reviewed=True,
            )
        tradition.proposals.filter(key=unit_key, state=State.OPEN).update(state=State.SUPERSEDED)
        tradition.proposals.filter(pk=proposal.pk).update(state=State.ACCEPTED)
        if proposed_passage.unit.assessment or current_passage.unit.assessment:
            tradition.rechecks.filter(key=unit_key).delete()
        tradition.verdicts.filter(key=unit_key).delete()
        if proposed_passage.unit.assessment:
            tradition.verdicts.create(key=unit_key, status="agreed")


def add_comment(
    tradition: Tradition, member: User, unit_key: str, text: str, proposal: Proposal | None
) -> None:
    if not clean_comment_text(text):
        raise InputError("Write your comment first.")
    add_remark(tradition, member, unit_key, Kind.COMMENT, text, proposal)


def apply_proposal_action(
    proposal: Proposal, member: User, kind: str, base_revision_number: int, text: str
) -> None:
    """Approve, object to, accept, reject or withdraw `proposal`, according to `kind`.

    `member` must be at least a reviewer, and `proposal.tradition.permissions` must be set for `member`.
    """
    if kind in (Kind.ACCEPT, Kind.REJECT) and not proposal.tradition.permissions.can_edit:
        raise PermissionDenied("This needs the role of editor.")
    if kind in (Kind.APPROVE, Kind.OBJECT):
        cast_vote(proposal, member, kind, text)
    elif kind == Kind.ACCEPT:
        accept_proposal(proposal, member, base_revision_number, text)
    elif kind == Kind.WITHDRAW and proposal.author != member:
        raise InputError("Only its author can withdraw a proposal.")
    else:
        close_proposal(proposal, member, kind, text)
