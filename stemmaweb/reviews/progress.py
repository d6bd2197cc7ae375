"""Review statuses, tasks and range assignments."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from analysis.coherence.editing import needs_assessment
from analysis.errors import InputError
from analysis.model.collation import Unit
from analysis.model.selection import Selection
from analysis.model.unit_filter import select_units
from analysis.model.unit_references import compute_text_ranks
from stemmaweb.accounts.models import User
from stemmaweb.reviews.audit_log import add_remark
from stemmaweb.reviews.models import Assignment, Proposal, Remark
from stemmaweb.reviews.proposals import collect_open_votes, load_unchanged_passage
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role, Tradition
from stemmaweb.traditions.review_policy import get_required_approvals
from stemmaweb.traditions.revisions import lock_tradition

STATUSES = ("agreed", "disputed", "proposed", "draft", "unassessed")


class StatusSummary(NamedTuple):
    counts: list[tuple[str, int]]
    agreed_count: int
    total_count: int


class ReviewTask(NamedTuple):
    key: str
    name: str
    description: str


class ReviewState:
    """The current review state of a tradition. With `unit_key`, only that unit's data is loaded."""

    def __init__(self, tradition: Tradition, unit_key: str | None = None) -> None:
        self.tradition = tradition
        self.collation = load_collation(tradition.get_current_revision())
        key_filter = {} if unit_key is None else {"key": unit_key}
        self.verdicts = dict(tradition.verdicts.filter(**key_filter).values_list("key", "status"))
        self.rechecks = {recheck.key: recheck for recheck in tradition.rechecks.filter(**key_filter)}
        # (proposal id, author id) of each open proposal, by unit key.
        self.proposals: dict[str, list[tuple[int, int]]] = defaultdict(list)
        open_proposals = tradition.proposals.filter(state=Proposal.State.OPEN, **key_filter)
        for proposal_key, pk, author_id in open_proposals.values_list("key", "pk", "author"):
            self.proposals[proposal_key].append((pk, author_id))
        self.votes = collect_open_votes(tradition) if self.proposals else {}

    def get_status(self, unit: Unit) -> str:
        """Return one of `STATUSES`, or "" if the unit has nothing to assess."""
        verdict = self.verdicts.get(unit.key)
        if proposals := self.proposals.get(unit.key):
            is_contested = len(proposals) > 1 or self.votes[proposals[0][0]].objectors
            return "disputed" if is_contested or verdict == "disputed" else "proposed"
        return verdict or ("draft" if unit.assessment else "unassessed" if needs_assessment(unit) else "")

    @cached_property
    def statuses(self) -> list[str]:
        return list(map(self.get_status, self.collation.units))

    def summarize_statuses(self, rows: Iterable[int]) -> StatusSummary:
        counts = Counter(map(self.statuses.__getitem__, rows))
        return StatusSummary(
            [(status, counts[status]) for status in STATUSES], counts["agreed"], counts.total() - counts[""]
        )

    @cached_property
    def assigned_ranges(self) -> list[tuple[Assignment, set[int]]]:
        """The assignments of current members, each with its rows."""
        assignments = self.tradition.assignments.filter(member__in=self.tradition.memberships.values("user"))
        return [
            (assignment, set(assignment.get_range_rows(self.collation)))
            for assignment in assignments.select_related("member")
        ]

    def list_assignees(self, row: int) -> list[User]:
        return list(
            dict.fromkeys(assignment.member for assignment, rows in self.assigned_ranges if row in rows)
        )

    def get_unit_name(self, unit_key: str) -> str:
        if unit_key in self.collation.row_by_key:
            return self.collation.units[self.collation.row_by_key[unit_key]].name
        return self.rechecks[unit_key].name if unit_key in self.rechecks else unit_key

    def list_tasks(self, member: User) -> list[ReviewTask]:
        """Return the units that await an action by `member`, in collation order."""
        permissions, required_approvals = self.tradition.permissions, get_required_approvals(self.tradition)
        tasks = {
            unit_key: "check it against the corrected collation"
            for unit_key in self.rechecks
            if permissions.can_edit
        }
        for unit_key, proposals in self.proposals.items():
            for pk, author_id in proposals:
                approvers, objectors = self.votes[pk]
                if permissions.can_edit and len(approvers) >= required_approvals:
                    tasks[unit_key] = "accept or reject a proposal"
                elif (
                    permissions.can_review
                    and author_id != member.pk
                    and member.username not in approvers + objectors
                ):
                    tasks.setdefault(unit_key, "approve or object to a proposal")
                elif author_id == member.pk and objectors:
                    tasks.setdefault(unit_key, "answer an objection")
        sorted_keys = sorted(tasks, key=lambda unit_key: self.collation.row_by_key.get(unit_key, -1))
        return [
            ReviewTask(unit_key, self.get_unit_name(unit_key), tasks[unit_key]) for unit_key in sorted_keys
        ]


def set_status(
    tradition: Tradition, member: User, unit_key: str, status: str, base_revision_number: int, text: str
) -> None:
    """Set `status` to "agreed" or "disputed". Any other value clears the verdict.

    `text` is logged as the reason. Raises ConflictError if the unit changed since `base_revision_number`.
    """
    with lock_tradition(tradition):
        passage = load_unchanged_passage(tradition, base_revision_number, unit_key)
        if status == "agreed":
            if passage is None or passage.unit.assessment is None:
                raise InputError("There is no local stemma here to agree on.")
            if get_required_approvals(tradition):
                raise InputError("Agreement needs approvals here. Propose the stemma as it stands.")
            if tradition.proposals.filter(key=unit_key, state=Proposal.State.OPEN).exists():
                raise InputError("Accept or reject the open proposals first.")
            tradition.rechecks.filter(key=unit_key).delete()
        tradition.verdicts.filter(key=unit_key).delete()
        if is_verdict := status in ("agreed", "disputed"):
            tradition.verdicts.create(key=unit_key, status=status)
        event = f"marked it as {status}" if is_verdict else "reopened it"
        add_remark(
            tradition, member, unit_key, Remark.Kind.EVENT, f"{event}: {text}" if text.strip() else event
        )


def resolve_recheck(tradition: Tradition, editor: User, unit_key: str, base_revision_number: int) -> None:
    with lock_tradition(tradition):
        load_unchanged_passage(tradition, base_revision_number, unit_key)
        if tradition.rechecks.filter(key=unit_key).delete()[0]:
            add_remark(
                tradition, editor, unit_key, Remark.Kind.EVENT, "checked it against the corrected collation"
            )


def assign_range(
    tradition: Tradition, editor: User, member_id: int, range_start: str, range_end: str
) -> None:
    """Assign a range to a member. Each bound is a unit or section name; an empty bound is open."""
    collation = load_collation(tradition.get_current_revision())
    membership = tradition.memberships.filter(user=member_id, role__gte=Role.REVIEWER).first()
    if membership is None:
        raise InputError("Choose a reviewer, an editor or an owner.")
    range_collation, ranks = (
        select_units(collation, Selection(from_unit=range_start, to_unit=range_end)),
        compute_text_ranks(collation),
    )
    units = sorted(range_collation.units, key=lambda unit: ranks[collation.row_by_key[unit.key]])
    first_unit, last_unit = units[0], units[-1]
    tradition.assignments.create(
        member=membership.user, first=first_unit.key, last=last_unit.key, in_text_order=True
    )
    add_remark(
        tradition,
        editor,
        "",
        Remark.Kind.EVENT,
        f"assigned {first_unit.name} – {last_unit.name} to {membership.user}",
    )
