"""The review log (remarks), and logged changes of the approval policy."""

from analysis.coherence.editing import MAX_NOTE_LENGTH
from analysis.core.text import replace_unstorable_characters
from analysis.errors import InputError
from stemmaweb.accounts.models import User
from stemmaweb.reviews.models import Proposal, Remark
from stemmaweb.traditions.models import Policy, Tradition
from stemmaweb.traditions.review_policy import get_required_approvals
from stemmaweb.traditions.revisions import lock_tradition

MAX_APPROVALS = 20


def set_required_approvals(tradition: Tradition, owner: User, approval_count: int) -> None:
    if approval_count > MAX_APPROVALS:
        raise InputError(f"At most {MAX_APPROVALS} approvals can be required.")
    with lock_tradition(tradition):
        if approval_count != get_required_approvals(tradition):
            Policy.objects.update_or_create(tradition=tradition, defaults={"approvals": approval_count})
            add_remark(
                tradition, owner, "", Remark.Kind.EVENT, f"set the approvals needed to {approval_count}"
            )


def clean_comment_text(text: str) -> str:
    if len(text) > MAX_NOTE_LENGTH:
        raise InputError(f"A comment or reason may have up to {MAX_NOTE_LENGTH:,} characters.")
    return replace_unstorable_characters("\n".join(text.strip().splitlines()))


def add_remark(
    tradition: Tradition, author: User, unit_key: str, kind: str, text: str, proposal: Proposal | None = None
) -> Remark:
    """Append a remark to the log. Takes the lock, so that remarks are committed in the order of their ids."""
    with lock_tradition(tradition):
        return tradition.remarks.create(
            author=author, key=unit_key, kind=kind, text=clean_comment_text(text), proposal=proposal
        )
