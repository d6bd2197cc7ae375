"""Revisions and remarks by other members that a member has not yet marked as read."""

from typing import NamedTuple

from django.db.models import QuerySet

from stemmaweb.accounts.models import User
from stemmaweb.reviews.models import Bookmark, Remark
from stemmaweb.traditions.models import Revision, Tradition
from stemmaweb.traditions.revisions import lock_tradition


class UnreadActivity(NamedTuple):
    # Number of the last revision marked as read; 0 if none.
    last_read_revision: int
    revisions: QuerySet[Revision]
    remarks: QuerySet[Remark]

    def count_items(self) -> int:
        return self.revisions.count() + self.remarks.count()


def get_unread_activity(tradition: Tradition, member: User) -> UnreadActivity:
    bookmark = tradition.bookmarks.filter(member=member).first() or Bookmark()
    return UnreadActivity(
        bookmark.revision,
        tradition.revisions.filter(number__gt=bookmark.revision).exclude(author=member).order_by("-number"),
        tradition.remarks.filter(pk__gt=bookmark.remark).exclude(author=member).order_by("-pk"),
    )


def mark_activity_read(tradition: Tradition, member: User, revision_number: int, remark_id: int) -> None:
    """Mark activity as read up to `revision_number` and `remark_id`. Later items stay unread."""
    with lock_tradition(tradition):
        bookmark, _ = tradition.bookmarks.get_or_create(member=member)
        bookmark.revision, bookmark.remark = (
            max(bookmark.revision, min(revision_number, tradition.head)),
            max(bookmark.remark, remark_id),
        )
        bookmark.save()
