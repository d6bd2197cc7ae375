"""The review information that the passage page displays."""

from typing import Any

from stemmaweb.local_stemmata.view_state import ViewState
from stemmaweb.reviews.models import Remark
from stemmaweb.reviews.progress import ReviewState
from stemmaweb.traditions.review_policy import get_required_approvals


def get_review_summary(view_state: ViewState, key: str) -> dict[str, Any] | None:
    """Return the review state of the unit `key`, or None for a non-member or a pinned revision."""
    tradition = view_state.revision.tradition
    if view_state.is_pinned or not tradition.permissions.can_view_team:
        return None
    review_state = ReviewState(tradition, key)
    if (row := review_state.collation.row_by_key.get(key)) is None:
        return None
    unit = review_state.collation.units[row]
    return {
        "status": review_state.get_status(unit),
        "proposal_count": len(review_state.proposals.get(key, ())),
        "recheck": review_state.rechecks.get(key),
        "comment_count": tradition.remarks.filter(key=key, kind=Remark.Kind.COMMENT).count(),
        "can_save": tradition.permissions.can_edit and not get_required_approvals(tradition),
        "has_colleagues": tradition.memberships.count() > 1,
        "url": view_state.build_url("discussion", key=key),
        "propose_url": view_state.build_url("propose", key=key),
    }
